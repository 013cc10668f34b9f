"""Which coverage points a design has, and which of those it can reach."""

from fractions import Fraction

from svmgen.hdl.top import has_clock_gates
from svmgen.spec import Design
from svmgen.spec.design import MAX_CLASSES

from .kernel.coverage import ruled_out, unsolved
from .kinds import kind_of
from .points import points_of_other_options


def points(design: Design) -> list[str]:
    """The names of the coverage points that belong to this design."""
    others = points_of_other_options(design)
    names = [name for name in kind_of(design).points if name not in others]
    # With stochastic rounding some clamps happen only by chance, which no directed sample can force.
    sure, possible = (_clamps(design, luck) for luck in (False, True))
    names = [name for name in names if sure.get(name) == possible.get(name)]
    # Behind a front end, a point for which no stimulus was found need not be out of reach, so it is neither.
    undecided = unsolved(design) - _impossible(design) if design.kernel else set()
    return [name for name in names if name not in undecided]


def _clamps(design: Design, luck: bool) -> dict[str, bool]:
    """Whether the largest step outward from a limit is clamped, with the rounding at its most or its least helpful."""
    half_range = 1 << (design.bw - 1)
    step = Fraction(half_range, 1 << (design.int_bits + design.gamma_shift))
    decay = Fraction(1, 1 << (design.gamma_shift + design.lambda_shift))
    least = most = Fraction(design.rounding == "nearest", 2)
    if design.rounding == "stochastic":
        most = 1 - Fraction(1, 1 << design.rounding_bits)
    weights = design.class_weights or (1, 1)
    low, own_low = (
        c * step - half_range * decay > (least if luck else most) for c in (max(weights), weights[design.classes == 2])
    )
    high = max(weights) * step - (half_range - 1) * decay + (most if luck else least) >= 1
    # The directed case of a hidden clamp is a downward one, with the first classifier's own label. A step as large as
    # the largest weight can clamp others as well.
    hidden = low or high if luck else own_low and weights[design.classes == 2] * step < half_range
    return {"saturate_high": high, "saturate_low": low, "load_hides_saturation": hidden}


def unreachable(design: Design) -> set[str]:
    """The points that no stimulus can hit in this design."""
    return _impossible(design).intersection(points(design))


def _impossible(design: Design) -> set[str]:
    bits, features, x_bits = design.classifier_bits, sum(design.has_weight) - 1, max(design.read_bits)
    always_inside = bits == x_bits == features == 1  # with one such product besides the bias, no score is beyond ±1
    impossible = {
        # With one feature and no integer bits, such short weights give no score just above 1.
        "margin_above_one_positive": (
            features == 1 and design.int_bits == 0 and (bits == 1 or (bits == 2 and x_bits > 1))
        ),
        # One-bit products are never negative, and the bias stops at -1.
        "margin_above_one_negative": bits == 1 and x_bits == 1,
        **{name: not happens for name, happens in _clamps(design, luck=True).items()},
        "load_out_of_range": design.learner_dim + 1 == 1 << design.index_bits,
        "label_out_of_range": design.classes == 1 << design.class_bits,
        "load_class_out_of_range": design.classes == 1 << design.class_bits,
        **dict.fromkeys(["weights_kept", "lean_returns_without_step"], always_inside),
        "some_classifiers_step": always_inside and not design.guard,
        "gamma_shift_out_of_range": design.gamma_steps == 1 << design.gamma_shift_bits,
        **dict.fromkeys(["scan_opens_gates", "enable_moves_in_pulse"], not has_clock_gates(design)),
        "request_between_words": design.words == 1,
        **dict.fromkeys(["packet_bad_label", "header_bad_label"], design.classes == MAX_CLASSES),
    }
    return {name for each in (impossible, ruled_out(design) if design.kernel else {}) for name in each if each[name]}
