"""The named coverage points, and those of each kind of core."""

from svmgen.spec import Design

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
    "flag_cleared": "A flag that is set is cleared.",
    "access_refused": "An address names nothing.",
    "partial_strobes": "A write lacks a strobe.",
}
_PACKETS = {
    "packet_too_short": "A packet ends early, or lacks a byte.",
    "packet_too_long": "A packet does not end in time.",
    "packet_bad_label": "A training packet names no class.",
}
BURST_POINTS = {
    "burst_of_samples": "A packet holds several good samples.",
    "burst_ends_in_mid_sample": "A burst's packet ends before its last sample does.",
    "burst_drops_inner_sample": "A bad sample in a burst is followed by another sample.",
}
_SAMPLE_REGISTERS = {
    "header_in_mid_sample": "A header follows a half-written sample.",
    "features_without_header": "Features are written with no sample open.",
    "header_bad_label": "A training header names no class.",
    "header_refused": "A header is written while `enable` is 0.",
    "result_discarded": "A header directly follows a sample, whose result is never read.",
    "score_before_ready": "A score is read while no result is ready.",
    "chosen_class_met": "A result has the class in `irq_class`.",
    "irq_raised": "An event or a flag is set that is enabled.",
    "irq_masked": "Events or flags are set, and none of them is enabled.",
}
_APB = {"other_peripheral_addressed": "A write passes on the bus with `psel` low."}
_FROZEN = {
    "smallest_score": "A score is the smallest that its weights can give.",
    "largest_score": "A score is the largest that its weights can give.",
    "consecutive_samples": "A sample directly follows a sample.",
    "reset_between_samples": "Reset meets a registered and an offered sample.",
}
_DECAY = {
    "weights_kept": "A training sample is outside the margin of a classifier.",
    "some_classifiers_step": "On one sample, some classifiers step and others do not.",
}
_GUARD = {
    "guard_stops_positive": "The guard stops a step with y = +1.",
    "guard_stops_negative": "The guard stops a step with y = -1.",
    "guard_releases": "A classifier at one limit of the guard steps toward the other.",
    "lean_returns_without_step": "A label outside the margin moves a classifier's lean toward zero.",
    "guard_ignores_prediction": "A prediction's label opposes a lean that is at its limit.",
}
_CLASS_WEIGHTS = {
    "largest_class_weight": "A step has the largest class weight.",
    "smallest_class_weight": "A step has the smallest class weight.",
}
_GAMMA = {
    "largest_gamma": "A step has a `gamma_shift` of 0.",
    "smallest_gamma": "A step has a `gamma_shift` of N - 1.",
    "gamma_shift_out_of_range": "A step has a `gamma_shift` of N or more.",
}
_GAMMA_BUS = {"gamma_shift_written_in_packet": "`gamma_shift` is written while a sample hangs half-way."}
_RESTORE = {"restore_changes_all_bits": "A restore changes every bit of every weight."}
_RESTORE_NO_BUS = {"restore_with_sample": "A restore and a sample, or its last word, pass at the same edge."}
_RESTORE_PARALLEL = {
    "restore_meets_update": "A restore overrides an update.",
    "restore_meets_load": "A restore overrides a load.",
}
_RESTORE_HANDSHAKES = {"restore_while_result_waits": "The weights are restored while a result waits."}
_FEATURE_BITS = {
    "unread_bits_set": "In a training sample, every bit that the core does not read is high.",
    "load_dropped_feature": "A value other than zero is written to a dropped feature's weight.",
}
_CLOCK_GATES = {
    "scan_opens_gates": "With `scan_enable` high in an idle core, every gated clock pulses.",
    "enable_moves_in_pulse": "A clock gate's enable changes while the clock is high.",
}
_KERNEL = {
    "on_centre": "A sample lies exactly on a centre.",
    "largest_distance": "A squared distance is the largest that the core can meet.",
    "table_first_entry": "A distance takes the table's first value.",
    "table_last_entry": "A distance takes the table's last value.",
    "beyond_table": "A distance is past the table's last index.",
    "centre_moved": "A sample meets a centre that the host has changed.",
    "centres_restored": "A restore brings back a centre that the host has changed.",
}
_STAGES = {
    "pipeline_full": "A sample enters a pipeline that has one in every stage.",
    "lone_sample": "A sample reaches the last stage with no other behind it.",
    "reset_in_full_pipeline": "Reset meets a sample in every stage.",
}
_OVERLAP = {
    "word_while_working": "A word passes while the core works on the sample before.",
    "word_while_result_waits": "A word passes while the result of the sample before waits.",
    "last_word_held_back": "A sample's last word is offered before the result of the one before has passed.",
    "reset_with_two_samples": "Reset meets a sample under way, and words of the next.",
}
_FIELD = _DECAY | _GUARD | _CLASS_WEIGHTS | _GAMMA | _RESTORE | _FEATURE_BITS | _CLOCK_GATES

POINTS = _ARITHMETIC | _PARALLEL | _NO_BUS | _CLASSES | _CLASSES_NO_BUS | _HANDSHAKES | _FOLDED | _BUS | _FROZEN
POINTS |= _FIELD | _GAMMA_BUS | _RESTORE_NO_BUS | _RESTORE_PARALLEL | _RESTORE_HANDSHAKES | _KERNEL
POINTS |= _STAGES | _OVERLAP
POINTS |= _PACKETS | BURST_POINTS | _SAMPLE_REGISTERS | _APB

_PLAIN = (*_CLASSES, *_CLASSES_NO_BUS, *_FIELD, *_RESTORE_NO_BUS, *_KERNEL)
PARALLEL_POINTS = (*_ARITHMETIC, *_NO_BUS, *_PARALLEL, *_PLAIN, *_RESTORE_PARALLEL, *_STAGES)
FOLDED_POINTS = (*_ARITHMETIC, *_NO_BUS, *_HANDSHAKES, *_FOLDED, *_PLAIN, *_RESTORE_HANDSHAKES, *_OVERLAP)
# On a bus, those of the core and those of the bus are joined.
LEARNING_ON_BUS_POINTS = (*_ARITHMETIC, *_CLASSES, *_FIELD, *_GAMMA_BUS, *_RESTORE_HANDSHAKES, *_KERNEL)
FROZEN_ON_BUS_POINTS = ("smallest_score", "largest_score", *_CLOCK_GATES, *_KERNEL)
AXI_POINTS = (*_HANDSHAKES, *_BUS, *_PACKETS, *BURST_POINTS)
AXI_LITE_POINTS = ("request_while_result_waits", "reset_while_working", *_BUS, *_SAMPLE_REGISTERS)
APB_POINTS = (*AXI_LITE_POINTS, *_APB)
FROZEN_POINTS = (*_FROZEN, "gap", *_CLOCK_GATES, *_KERNEL, *_STAGES)
# Behind a front end, these need a sample with suitable kernel values.
SOLVED_POINTS = (*(name for name in _ARITHMETIC if name != "load_bias"), *_DECAY, *_GUARD, "load_hides_saturation")


def points_of_other_options(design: Design) -> set[str]:
    """The points that belong to options which this design does not have."""
    options = [
        (design.classes > 2, [*_CLASSES, *_CLASSES_NO_BUS, "some_classifiers_step"]),
        (design.decay == "step", [*_DECAY]),
        (design.guard is not None, [*_GUARD]),
        (design.class_weights is not None, [*_CLASS_WEIGHTS]),
        (design.gamma_steps > 1, [*_GAMMA, *_GAMMA_BUS]),
        (design.restore, [*_RESTORE, *_RESTORE_NO_BUS, *_RESTORE_PARALLEL, *_RESTORE_HANDSHAKES]),
        (min(design.read_bits) < design.learner_bx, ["unread_bits_set"]),
        (not all(design.has_weight), ["load_dropped_feature"]),
        (design.learns, ["packet_bad_label", "header_bad_label", "request_while_result_waits"]),
        (design.clock_gate, [*_CLOCK_GATES]),
        (design.pipeline > 0, [*_STAGES]),
        (design.overlaps, [*_OVERLAP]),
        (design.kernel is not None, [*_KERNEL]),
        (design.centre_map is not None, ["centre_moved", "centres_restored"]),
        (design.restore, ["centres_restored"]),
        (design.kernel is None, ["smallest_score", "largest_score"]),
    ]
    return {name for has_it, names in options if not has_it for name in names}
