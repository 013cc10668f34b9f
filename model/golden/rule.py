"""Equation (4) of the paper, compiled: as the core's arithmetic, and in floating point.

The numbered rules are those of docs/core/datapath.md. Beside that page, rounding.md, field.md and datapath.md give the
options that change a result.
"""

from typing import Any

from svmgen.util.jit import inner, jit

from ..lanes import lanes


def rule(design: Any, core: Any, samples: Any, seen: Any) -> None:
    """Each run takes the samples in turn: it predicts each, and learns from those that ask for it.

    The numbers may be 64-bit integers, lanes of designs side by side, or Python's integers of any size. `banks.py`
    describes the four tuples of arrays.
    """
    constants, masks, offsets, class_shifts = design
    weights, lean, steps_taken, generator = core
    rows, labels, orders, learns, shown, gamma_shift = samples
    predictions, scores, inside_margins, clamps = seen
    runs, classifiers, places = weights.shape

    for run in range(runs):
        (dropped, padding, unit_margin, fraction, step_shift, decay_shift, last_gamma_step, always_decays,
         guard, lean_shift, lowest, highest, random_bits, length, tap) = constants[run]  # fmt: skip
        zero, halvings, answers = dropped & 0, min(last_gamma_step, gamma_shift), 0
        own_order = run % len(orders)
        for t in range(len(learns)):
            row = orders[own_order, t]
            label, drawn = labels[row], zero

            if learns[t]:  # the next bits of stochastic rounding, of which `generator` holds a window
                drawn, left = generator[run] & ((1 << random_bits) - 1), random_bits
                while left > 0:
                    window, count = generator[run], min(left, length - tap)
                    fresh = (window ^ (window >> tap)) & ((1 << count) - 1)
                    generator[run], left = (window >> count) | (fresh << (length - count)), left - count

            best = winner = zero
            for k in range(classifiers):
                score, own = zero, k * (rows.shape[1] > 1)
                for i in range(places):  # rules 2 and 4
                    score += (weights[run, k, i] >> dropped) * (rows[row, own, i] & masks[run, i])
                score = score << padding
                winner += (k - winner) * (score > best)
                best = max(best, score) if k else score
                if shown[t] and scores.size:
                    scores[run, answers, k] = score
                if not learns[t]:
                    continue

                y = 1 if label == k + (classifiers == 1) else -1
                inside_margin = y * score <= unit_margin  # rule 5
                toward_label = y * (lean[run, k] >> lean_shift)
                stepping = inside_margin & ((toward_label < guard) | (guard == 0))
                leaning = (stepping | (toward_label < 0)) & (guard > 0)
                lean[run, k] += ((zero + y) * leaning) << class_shifts[run, label]
                steps_taken[run] += stepping
                inside_margins[run, k] = zero + inside_margin

                changing = stepping | (always_decays > 0)
                if changing:  # rule 6, in which W is whole and so can stand outside the floor
                    step = ((zero + y) * stepping) << (step_shift + class_shifts[run, label] - halvings)
                    decay, kept = decay_shift - halvings, zero - changing
                    for i in range(places):
                        w, x = weights[run, k, i], rows[row, own, i] & masks[run, i]
                        new = w + (((x * step - (w << decay) + (offsets[run, i] ^ drawn)) >> fraction) & kept)
                        weights[run, k, i] = min(max(new, lowest), highest)
                        if clamps.size:
                            clamps[run, k, i] = zero + (new > highest) - (new < lowest)

            if shown[t]:
                predictions[run, answers] = winner if classifiers > 1 else zero + (best > -1)
                answers += 1


one_by_one, _in_lanes = jit(rule), inner(rule)


@jit
def side_by_side(design: Any, core: Any, samples: Any, seen: Any) -> None:
    """The rule on arrays that have a last axis of lanes, with a design in each lane."""
    _in_lanes(_as_lanes(design), _as_lanes(core), samples, _as_lanes(seen))


@inner
def _as_lanes(four: Any) -> Any:
    return lanes(four[0]), lanes(four[1]), lanes(four[2]), lanes(four[3])


@jit
def descend(weights: Any, rates: Any, decays: Any, always_decays: bool, rows: Any, labels: Any, orders: Any) -> None:
    """In floating point, with a run in each lane.

    Runs are on the first and the last axis, and those that share the first share an order. `rates` is by label.
    Each sum is taken in one order and without fused steps, so every processor gives the same bits.
    """
    w, rate, decay = lanes(weights), lanes(rates), lanes(decays)
    blocks, classifiers, places = w.shape
    for block in range(blocks):
        shrink, zero = decay[block] - 1.0, decay[block] * 0.0
        for row in orders[block % len(orders)]:
            label = labels[row]
            for k in range(classifiers):
                # Four sums, so that no addition has to wait for the one before.
                a = b = c = d = zero
                for i in range(0, places - 3, 4):
                    a += w[block, k, i] * rows[row, i]
                    b += w[block, k, i + 1] * rows[row, i + 1]
                    c += w[block, k, i + 2] * rows[row, i + 2]
                    d += w[block, k, i + 3] * rows[row, i + 3]
                for i in range(places - places % 4, places):
                    a += w[block, k, i] * rows[row, i]
                y = 1.0 if label == k + (classifiers == 1) else -1.0
                inside_margin = y * (a + b + c + d) <= 1.0
                if always_decays or inside_margin:
                    step = rate[block, label] * y * inside_margin
                    kept = decay[block] if always_decays else 1.0 + shrink * inside_margin
                    for i in range(places):
                        w[block, k, i] = w[block, k, i] * kept + step * rows[row, i]
