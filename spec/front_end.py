"""What a front end is: a part ahead of the learner, which turns the samples that it takes into others."""

from abc import ABC, abstractmethod
from dataclasses import asdict, dataclass
from typing import Any, ClassVar, NamedTuple

from .timing import Timing


class SampleShape(NamedTuple):
    """The samples that pass from one part of a core to the next.

    Attributes:
        dim: The features of a sample.
        bits: The width of a feature.
        lanes: How many features pass at one edge in a folded core. None in any other, where all do.
    """

    dim: int
    bits: int
    lanes: int | None

    @property
    def word_features(self) -> int:
        """How many features pass at one edge."""
        return self.lanes or self.dim

    @property
    def words(self) -> int:
        """The edges that a sample's features take."""
        return -(-self.dim // self.word_features)


@dataclass(frozen=True, kw_only=True)
class FrontEnd(ABC):
    """The parameters of one front end. A field of `Parameters` that holds one enters it in the registry.

    Each layer looks up its own code for a front end by the class.

    Attributes:
        noun: What messages call it.
        size_advice: What a user can give fewer of, when a design is past the size limits.
        bulky_fields: Those that results leave out.
    """

    noun: ClassVar[str]
    size_advice: ClassVar[str]
    bulky_fields: ClassVar[tuple[str, ...]] = ()

    @property
    def record(self) -> dict[str, Any]:
        """Its fields as results give them."""
        return {name: value for name, value in asdict(self).items() if name not in self.bulky_fields}

    @property
    def inputs_per_output(self) -> int:
        """How many samples it takes for each that it gives."""
        return 1

    @abstractmethod
    def check(self, takes: SampleShape) -> None:
        """Refuse samples that it cannot take."""

    @abstractmethod
    def gives(self, takes: SampleShape) -> SampleShape:
        """The samples that it makes of these."""

    @abstractmethod
    def timing(self, takes: SampleShape, stages: int, behind: Timing, learns: bool) -> Timing:
        """The timing at its inputs, given the core's pipeline stages and the timing of all that stands behind it."""

    @abstractmethod
    def title(self, takes: SampleShape) -> str:
        """What the datasheet calls a datapath that starts with it."""

    @property
    @abstractmethod
    def option_text(self) -> str:
        """What it is, for a summary."""

    @property
    @abstractmethod
    def bits(self) -> int:
        """The size of what training chose for it."""
