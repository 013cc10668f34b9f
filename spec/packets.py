"""The layout of samples and results on a bus. Numbers are little-endian, and a packet is a whole number of beats.

A bus without streams takes the beats of a sample as 32-bit writes to its registers.
"""

from dataclasses import dataclass
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from .design import Design

# The first byte of a sample, and of a result, holds a class below this bit.
TRAIN_BIT = 7
# In a burst, this bit is all that is set in the result of a sample that was dropped.
DROPPED_BIT = 8
WORD_BITS = 32  # of a register


@dataclass(frozen=True)
class Packets:
    """A sample is one beat of header, then the features. A result is a header as long as a score, then the scores."""

    design: "Design"

    @property
    def beat_bytes(self) -> int:
        return (self.design.stream_bits or WORD_BITS) // 8

    @property
    def feature_bytes(self) -> int:
        return next(size for size in (1, 2, 4) if 8 * size >= self.design.bx)

    @property
    def score_bytes(self) -> int:
        return next(size for size in (4, 8, 16) if 8 * size >= self.design.score_bits)

    @property
    def beat_features(self) -> int:
        return self.beat_bytes // self.feature_bytes

    @property
    def sample_beats(self) -> int:
        return 1 + -(-self.design.dim // self.beat_features)

    @property
    def result_beats(self) -> int:
        return -(-(1 + self.design.classifiers) * self.score_bytes // self.beat_bytes)

    @property
    def sample_bytes(self) -> int:
        return self.sample_beats * self.beat_bytes

    @property
    def result_bytes(self) -> int:
        return self.result_beats * self.beat_bytes
