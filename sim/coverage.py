"""The named coverage points, and which of them a design can reach."""

from fractions import Fraction

from svmgen.spec import Design
from svmgen.spec.design import MAX_CLASSES

_ARITHMETIC = {
    "most_negative_operands": "Every feature and every feature's weight is at its most negative value.",
    "most_negative_feature_negated": "A step with y = -1 negates the most negative feature.",
    "score_zero": "The score is exactly 0.",
    "score_just_negative": "The score is one unit below 0.",
    "margin_below_one_positive": "Training with y = +1 at a margin one unit below 1.",
    "margin_exactly_one_positive": "Training with y = +1 at a margin of exactly 1.",
    "margin_above_one_positive": "Training with y = +1 at a margin one unit above 1.",
    "margin_below_one_negative": "Training with y = -1 at a margin one unit below 1.",
    "margin_exactly_one_negative": "Training with y = -1 at a margin of exactly 1.",
    "margin_above_one_negative": "Training with y = -1 at a margin one unit above 1.",
    "saturate_high": "An update is clamped at the largest weight.",
    "saturate_low": "An update is clamped at the most negative weight.",
    "load_bias": "The bias is loaded.",
    "predict_only": "A sample inside the margin is only predicted.",
}
_PARALLEL = {
    "load_meets_update": "A load overrides an update with another value.",
    "load_hides_saturation": "A load overrides the only update that would have set `saturated`.",
    "load_with_sample": "A load and a sample arrive at the same edge.",
    "reset_in_flight": "Reset meets a latched sample, an offered sample and a load.",
    "back_to_back": "A sample directly follows a training sample.",
    "gap": "A clock without a sample directly follows a sample.",
}
_NO_BUS = {"load_out_of_range": "A load names an index above D."}
_CLASSES = {
    "tie_for_best": "Several classes share the largest score.",
    "last_class_wins": "The prediction is class K - 1.",
}
_CLASSES_NO_BUS = {
    "label_out_of_range": "A training sample's label is K or more.",
    "load_class_out_of_range": "A load names a class of K or more.",
}
_HANDSHAKES = {
    "input_stalled": "Features are offered while the core is not ready.",
    "result_stalled": "A result is not taken at once.",
    "request_while_result_waits": "A weight is read or written while a result waits.",
    "reset_while_working": "Reset meets a sample that is under way.",
}
_FOLDED = {
    "request_between_words": "A weight is read or written between two words of a sample.",
    "request_with_last_word": "A request and a sample's last word pass at the same edge.",
}
_BUS = {
    "packet_too_short": "A packet ends early, or lacks a byte.",
    "packet_too_long": "A packet does not end in time.",
    "packet_bad_label": "A training packet names no class.",
    "flag_cleared": "A flag that is set is cleared.",
    "access_refused": "An address names nothing.",
}
_FROZEN = {
    "smallest_score": "A score is the smallest that its weights can give.",
    "largest_score": "A score is the largest that its weights can give.",
    "consecutive_samples": "A sample directly follows a sample.",
    "reset_between_samples": "Reset meets a latched and an offered sample.",
}
POINTS = _ARITHMETIC | _PARALLEL | _NO_BUS | _CLASSES | _CLASSES_NO_BUS | _HANDSHAKES | _FOLDED | _BUS | _FROZEN


def points(design: Design) -> list[str]:
    """Those that belong to this kind of core."""
    if not design.learns:
        return [*_FROZEN, "gap"]
    ports = _HANDSHAKES | _BUS if design.bus else _NO_BUS | (_HANDSHAKES | _FOLDED if design.lanes else _PARALLEL)
    classes = {} if design.classes == 2 else _CLASSES if design.bus else _CLASSES | _CLASSES_NO_BUS
    # With stochastic rounding some clamps happen only by chance, which no directed sample can force.
    sure, possible = (_clamps(design, luck) for luck in (False, True))
    return [name for name in (*_ARITHMETIC, *ports, *classes) if sure.get(name) == possible.get(name)]


def _clamps(design: Design, luck: bool) -> dict[str, bool]:
    """Whether a full step outward from a limit is clamped, with the rounding at its most or its least helpful."""
    half_range = 1 << design.bw - 1
    step = Fraction(half_range, 1 << design.int_bits + design.gamma_shift)
    decay = Fraction(1, 1 << design.gamma_shift + design.lambda_shift)
    least = most = Fraction(design.rounding == "nearest", 2)
    if design.rounding == "stochastic":
        most = 1 - Fraction(1, 1 << design.rounding_bits)
    low = step - half_range * decay > (least if luck else most)
    high = step - (half_range - 1) * decay + (most if luck else least) >= 1
    # The directed case of a hidden clamp is a downward one.
    return {"saturate_high": high, "saturate_low": low, "load_hides_saturation": low or (luck and high)}


def unreachable(design: Design) -> set[str]:
    """The points that no stimulus can hit in this design."""
    bits = design.classifier_bits
    impossible = {
        # With one feature and no integer bits, such short weights give no score just above 1.
        "margin_above_one_positive": (
            design.dim == 1 and design.int_bits == 0 and (bits == 1 or (bits == 2 and design.bx > 1))
        ),
        # One-bit products are never negative, and the bias stops at -1.
        "margin_above_one_negative": bits == 1 and design.bx == 1,
        **{name: not happens for name, happens in _clamps(design, luck=True).items()},
        "load_out_of_range": design.dim + 1 == 1 << design.index_bits,
        "label_out_of_range": design.classes == 1 << design.class_bits,
        "load_class_out_of_range": design.classes == 1 << design.class_bits,
        "request_between_words": design.words == 1,
        "packet_bad_label": design.classes == MAX_CLASSES,
    }
    return {name for name in points(design) if impossible.get(name)}
