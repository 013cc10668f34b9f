"""The named coverage points, and those of each kind of core."""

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
    "reset_in_flight": "Reset meets a registered sample, an offered sample and a load.",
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
    "reset_between_samples": "Reset meets a registered and an offered sample.",
}
POINTS = _ARITHMETIC | _PARALLEL | _NO_BUS | _CLASSES | _CLASSES_NO_BUS | _HANDSHAKES | _FOLDED | _BUS | _FROZEN
MANY_CLASS_POINTS = (*_CLASSES, *_CLASSES_NO_BUS)

PARALLEL_POINTS = (*_ARITHMETIC, *_NO_BUS, *_PARALLEL, *MANY_CLASS_POINTS)
FOLDED_POINTS = (*_ARITHMETIC, *_NO_BUS, *_HANDSHAKES, *_FOLDED, *MANY_CLASS_POINTS)
AXI_POINTS = (*_ARITHMETIC, *_HANDSHAKES, *_BUS, *_CLASSES)
FROZEN_POINTS = (*_FROZEN, "gap")
