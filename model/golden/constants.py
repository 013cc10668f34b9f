"""A design's parameters in the form that the rule takes them."""

import functools
from typing import Any, NamedTuple

import numpy as np

from svmgen.spec import Design
from svmgen.spec.noise import generator

from .arrays import Integers


class Constants(NamedTuple):
    """A design's rules as shifts and limits."""

    dropped: int  # rule 2: low bits of W that the classifier does not see
    padding: int  # rule 2: zeros below F
    unit_margin: int  # rule 5
    fraction: int  # rule 6: fraction bits that make its inside an integer
    step_shift: int  # at the largest γ, and a class weight of 1
    decay_shift: int
    last_gamma_step: int
    always_decays: int
    guard: int  # 0 for none
    lean_shift: int  # the fraction bits of its count
    lowest: int
    highest: int
    random_bits: int  # that stochastic rounding draws for a sample, from a generator of this length and tap
    length: int
    tap: int

    @classmethod
    def of(cls, design: Design) -> "Constants":
        decay = design.gamma_shift + design.lambda_shift
        step = design.bw - design.learner_bx - design.int_bits - design.gamma_shift
        fraction, is_stochastic = max(decay, -step) + design.gamma_steps - 1, design.rounding == "stochastic"
        length, tap, _ = generator(design) if is_stochastic else (0, 0, 0)
        return cls(
            dropped=design.bw - design.classifier_bits,
            padding=design.bf - design.classifier_bits,
            unit_margin=1 << design.score_fraction_bits,
            fraction=fraction,
            step_shift=fraction + step,
            decay_shift=fraction - decay,
            last_gamma_step=design.gamma_steps - 1,
            always_decays=int(design.decay == "always"),
            guard=design.guard or 0,
            lean_shift=max(design.class_shifts),
            lowest=-(1 << (design.bw - 1)),
            highest=(1 << (design.bw - 1)) - 1,
            random_bits=design.rounding_bits * is_stochastic,
            length=length,
            tap=tap,
        )


class Tables(NamedTuple):
    """All that the rule needs to know of a design.

    Attributes:
        masks: For each weight, the bits of its feature that the core reads.
        offsets: For each weight, the r·2^n of docs/core/rounding.md where the random bits are all 0.
        class_shifts: Each label's class weight as a shift, and last that of the labels which name no class.
        generator: The first bits of stochastic rounding.
        word: The narrowest type that holds every intermediate value.
    """

    constants: Integers
    masks: Integers
    offsets: Integers
    class_shifts: Integers
    generator: int
    word: Any


@functools.lru_cache(maxsize=10_000)
def tables_of(design: Design) -> Tables:
    constants, bx = Constants.of(design), design.learner_bx
    bits = _bits_needed(design, constants)
    word = np.int32 if bits <= 32 else np.int64 if bits <= 64 else object
    masks = [-1 << (bx - kept) if kept else 0 for kept in design.feature_bits or (bx,) * design.learner_dim]
    rows = constants, (*masks, -1), _offsets(design), (*design.class_shifts, 0)
    start = generator(design).start if constants.length else 0
    return Tables._make([*(np.array(each, word) for each in rows), start, word])


def _bits_needed(design: Design, constants: Constants) -> int:
    step = design.learner_bx + 1 + constants.step_shift + max(design.class_shifts)
    update = max(step, design.bw + constants.decay_shift) + 1
    if design.rounding != "truncate":
        update = max(update, constants.fraction + 1) + 1
    return max(design.score_bits + 1, update, constants.fraction + 1, constants.length + 1)


def _offsets(design: Design) -> list[int]:
    bits, indices = design.rounding_bits, range(design.learner_dim + 1)
    if design.rounding == "stochastic":
        return [int(f"{index % (1 << bits):0{bits}b}"[::-1], 2) for index in indices]
    return [1 << (bits - 1) if design.rounding == "nearest" else 0] * len(indices)
