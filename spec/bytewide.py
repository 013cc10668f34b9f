"""What a host sees on the byte-wide interface, which docs/core/bytes.md specifies."""

from dataclasses import dataclass
from enum import IntEnum

from .parameters import Parameters

COMMAND_BITS = 3
ADDRESS_BITS = 5
STANDS_BIT = 7  # in the byte at RESULT, above the class
SATURATED_BIT, LEARNED_BIT = 0, 1  # in the byte at FLAGS
# On a board's serial line:
BAUD = 1_000_000
QUEUED_COMMANDS = 256
RESET_COMMAND = 8


class ByteCommand(IntEnum):
    """Each but READ shifts its byte into the message, and then acts on that."""

    READ = 0
    SHIFT = 1
    START = 2
    WORD = 3
    FETCH = 4
    STORE = 5
    RESTORE = 6


class ByteAddress(IntEnum):
    """Where READ finds the lowest byte of each number."""

    RESULT = 0
    FLAGS = 1
    IDENTITY = 4
    WEIGHT = 8
    SCORE = 16


def bytes_for(bits: int) -> int:
    return max(-(-bits // 8), 1)


@dataclass(frozen=True)
class Messages:
    """The numbers that a host shifts in. Each is given as the widths of its fields, from the lowest."""

    design: Parameters

    @property
    def word(self) -> tuple[int, ...]:
        """For each feature or channel of a word, the top bits that the core reads."""
        design = self.design
        if window := design.window:
            read = {each.channel for each, bits in zip(window.features, design.used_bits, strict=True) if bits}
            return tuple(design.bx * (channel in read) for channel in range(design.dim))
        bits, lanes = design.used_bits, design.word_features
        return tuple(max(bits[lane::lanes]) for lane in range(lanes))

    @property
    def header(self) -> tuple[int, ...]:
        """The label with the bit that asks for training, and `gamma_shift`."""
        return 8, self.design.gamma_shift_bits

    @property
    def place(self) -> tuple[int, ...]:
        """A class, and the index of one of its weights or of a centre's coordinate."""
        design = self.design
        index_bits = design.centre_map.index_bits if design.centre_map else design.index_bits
        return (design.classifiers - 1).bit_length(), index_bits * design.learns

    @property
    def value_bits(self) -> int:
        centres = self.design.centre_map
        return (centres.value_bits if centres else self.design.bw) * self.design.learns

    @property
    def write(self) -> tuple[int, ...]:
        """A place, and its new value."""
        return *self.place, self.value_bits

    @property
    def longest(self) -> int:
        """The most bits that any has."""
        return max(map(sum, (self.word, self.header, self.write)))
