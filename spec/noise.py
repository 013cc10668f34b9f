"""The parameters of the generator behind stochastic rounding. docs/core/rounding.md says what is done with them."""

import hashlib
from typing import NamedTuple

from .design import Design

# x^length + x^tap + 1 is primitive, and its period is a prime, so no stride shortens it.
_TAPS = {31: 13, 89: 38}


class Generator(NamedTuple):
    length: int
    tap: int
    start: int


def generator(design: Design) -> Generator:
    length = min(each for each in _TAPS if each >= design.rounding_bits)
    digest = int.from_bytes(hashlib.sha256(str(design.rounding_seed).encode()).digest())
    return Generator(length, _TAPS[length], 1 + digest % ((1 << length) - 1))
