"""The named coverage points, and which of them a design can reach."""

from fractions import Fraction

from svmgen.spec import Design

POINTS = {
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
    "load_meets_update": "A load overrides an update with another value.",
    "load_hides_saturation": "A load overrides the only update that would have set `saturated`.",
    "load_with_sample": "A load and a sample arrive at the same edge.",
    "load_bias": "The bias is loaded.",
    "load_out_of_range": "A load names an index above D.",
    "reset_in_flight": "Reset meets a latched sample, an offered sample and a load.",
    "back_to_back": "A sample directly follows a training sample.",
    "gap": "A clock without a sample directly follows a sample.",
    "predict_only": "A sample inside the margin is only predicted.",
}


def unreachable(design: Design) -> set[str]:
    """The points that no stimulus can hit in this design."""
    bits = design.classifier_bits
    half_range = 1 << design.bw - 1
    largest_step = Fraction(half_range, 1 << design.int_bits + design.gamma_shift)
    decay_at_top = Fraction(half_range - 1, 1 << design.gamma_shift + design.lambda_shift)
    impossible = {
        # With one feature and no integer bits, such short weights give no score just above 1.
        "margin_above_one_positive": (
            design.dim == 1 and design.int_bits == 0 and (bits == 1 or (bits == 2 and design.bx > 1))
        ),
        # One-bit products are never negative, and the bias stops at -1.
        "margin_above_one_negative": bits == 1 and design.bx == 1,
        "saturate_high": largest_step - decay_at_top < 1,
        "saturate_low": not design.has_clamp,
        "load_hides_saturation": not design.has_clamp,
        "load_out_of_range": design.dim + 1 == 1 << design.index_bits,
    }
    return {name for name, holds in impossible.items() if holds}
