"""What every codec gives, and numbers as they stand on ports."""

import functools
from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from typing import ClassVar, NamedTuple

from svmgen.spec import Design

from ..reference import Result, Weights
from ..transactions import Sample, WeightAccess

# By port: its number, or the numbers that share its bits equally, with the first lowest.
PortValues = dict[str, int | Sequence[int]]

_TABLED_BITS = 16


def bits(values: Sequence[int], width: int) -> str:
    """Values in two's complement as one string of bits, with the first in the lowest."""
    mask, pattern = (1 << width) - 1, f"0{width}b"
    if width <= _TABLED_BITS:
        texts = _texts(width)
        return "".join([texts[value & mask] for value in reversed(values)])
    return "".join([format(value & mask, pattern) for value in reversed(values)])


@functools.cache
def _texts(width: int) -> list[str]:
    """Looking the bits up is several times faster than formatting them, and a bench does it for every weight."""
    return [f"{value:0{width}b}" for value in range(1 << width)]


def number(text: str, signed: bool) -> int | str:
    """The value of a string of bits, or the string itself if it has an X or a Z."""
    return text if text.strip("01") else int(text, 2) - (1 << len(text) if signed and text[0] == "1" else 0)


class Channel(NamedTuple):
    """The handshake ports of one kind of transaction. Where one is unnamed, that step happens at every edge."""

    request_ready: str = ""
    answer_valid: str = ""
    answer_ready: str = ""


class Codec(ABC):
    """Turns transactions into transfers: the port values that pass at one handshake. Other inputs are low."""

    channels: ClassVar[Mapping[type[Sample | WeightAccess], Channel]]

    def __init__(self, design: Design) -> None:
        self.design = design

    def reset(self, active: bool) -> dict[str, int]:
        """The level of the reset port."""
        return {self.design.reset_port: active == self.design.reset_level}

    @abstractmethod
    def requests(self, transaction: Sample | WeightAccess) -> list[PortValues]:
        """The inputs of each transfer that the transaction takes."""

    @abstractmethod
    def results(self, result: Result) -> list[PortValues]:
        """The outputs of each transfer that answers a sample."""

    @abstractmethod
    def answers(self, access: WeightAccess, stored: int) -> list[PortValues]:
        """The outputs of each transfer that answers an access to a weight that holds `stored`."""

    def setup(self) -> list[PortValues]:
        """The inputs of any one write that must come before the first sample. It uses the channel of `Write`."""
        return []

    def awaited(self, channel: Channel, request: PortValues) -> str:
        """The output that is high in the last clock of this request. Without one, the request lasts one clock."""
        return channel.request_ready

    def visible(self, weights: Weights) -> PortValues:
        """The outputs that show the weights at all times, if there are any."""
        return {}
