"""Equation (4) of the paper in floating point, with a run in each lane."""

from typing import Any

from svmgen.util.jit import jit

from ..lanes import lanes


@jit
def descend(weights: Any, rates: Any, decays: Any, always_decays: bool, rows: Any, labels: Any, orders: Any) -> None:
    """Runs are on the first and the last axis, and those that share the first share an order. `rates` is by label.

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
