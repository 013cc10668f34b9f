"""The decisions that `--arith` makes about a datapath. None of them changes a bit at the ports."""

from dataclasses import dataclass


@dataclass(frozen=True, kw_only=True)
class Techniques:
    """How a datapath is built. With none of these techniques, it is the paper's.

    Attributes:
        operators: Arithmetic is written with `*` and `+`, and not in adder cells.
        carry_save: One tree adds all partial products, and the lanes only learn. The logic around it is built to move
            little: idle operands are held at zero, gates decode the margin, a weight's high bits only count, the
            results have no reset, and a wide core has several registers of the label.
        speculative_update: Each lane computes its weight with and without the step, and the margin, which comes late
            and glitches, only chooses between the two.
        few_resets: A weight is reset by a load, and the features, which nothing counts before a sample, not at all.
    """

    operators: bool = False
    carry_save: bool = False
    speculative_update: bool = False
    few_resets: bool = False


PRESETS = {
    "ripple": Techniques(),
    "carry-save": Techniques(carry_save=True, speculative_update=True, few_resets=True),
    "behavioral": Techniques(operators=True),
}
