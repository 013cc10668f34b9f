"""Where the weight port finds the centres of a core that keeps them in a memory."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from .design import Design


@dataclass(frozen=True)
class CentreMap:
    """The top bit of `weight_index` is high. Its lowest bits number the feature, and those between the centre."""

    design: "Design"
    coordinate_bits: int

    @property
    def feature_bits(self) -> int:
        return (self.design.dim - 1).bit_length()

    @property
    def number_bits(self) -> int:
        return (self.design.learner_dim - 1).bit_length()

    @property
    def index_bits(self) -> int:
        """The width of `weight_index`."""
        return 1 + max(self.design.index_bits, self.number_bits + self.feature_bits)

    @property
    def value_bits(self) -> int:
        """The width of `weight_value` and `read_value`."""
        return max(self.design.bw, self.coordinate_bits)

    def index(self, centre: int, feature: int) -> int:
        return (1 << (self.index_bits - 1)) + (centre << self.feature_bits) + feature

    def locate(self, index: int) -> tuple[int, int] | None:
        """The centre and the feature of the coordinate at this index, if one is there."""
        centre, feature = divmod(index - self.index(0, 0), 1 << self.feature_bits)
        return (centre, feature) if 0 <= centre < self.design.learner_dim and feature < self.design.dim else None
