"""The decisions that `--arith` and `--clock-gate` make about a datapath. None of them changes a bit at the ports."""

from dataclasses import dataclass, replace


@dataclass(frozen=True, kw_only=True)
class Techniques:
    """How a datapath is built. With none of these techniques, it is the paper's.

    Attributes:
        operators: Arithmetic is written with `*` and `+`, and not in adder cells.
        compressor_tree: One carry-save tree adds all partial products, and the lanes only learn.
        isolate_operands: The operands of logic that is not needed in this clock are held at zero, so it does not move.
        reset_by_load: Reset loads zero into each weight, which saves a multiplexer for each of its bits.
        unreset_features: The feature registers have no reset, since nothing counts them before a sample is written.
        speculative_update: Each lane computes its weight with and without the step, and the margin, which comes late
            and glitches, only chooses between the two.
        coarse_margin: The margin comparison adds only the whole part of the score.
        compact_update: A lane that changes its weight only on a step adds just the step's own bits. The bits above
            them count up or down through gates, which rest unless a carry or a borrow reaches them.
        decoded_margin: The margin comparison has no adder: gates decode it from the score, and the sign chooses last.
        masked_results: The result registers have no reset. Their outputs are held at zero until the first result.
        label_copies: A wide core has several registers of the label, so that it reaches each update together with the
            features. A late label would make every step glitch.
    """

    operators: bool = False
    compressor_tree: bool = False
    isolate_operands: bool = False
    reset_by_load: bool = False
    unreset_features: bool = False
    speculative_update: bool = False
    coarse_margin: bool = False
    compact_update: bool = False
    decoded_margin: bool = False
    masked_results: bool = False
    label_copies: bool = False


PRESETS = {
    "ripple": Techniques(),
    "carry-save": Techniques(
        compressor_tree=True,
        isolate_operands=True,
        reset_by_load=True,
        unreset_features=True,
        speculative_update=True,
        coarse_margin=True,
    ),
    "behavioral": Techniques(operators=True),
}
# What a preset gains with `--clock-gate`.
GATED_PRESETS = PRESETS | {
    "carry-save": replace(
        PRESETS["carry-save"], compact_update=True, decoded_margin=True, masked_results=True, label_copies=True
    )
}
