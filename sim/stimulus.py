"""What all stimulus is made with: seeded random values, and the coverage points that it must bring about."""

import random
from collections.abc import Callable, Mapping, Sequence

from svmgen.spec import Design

from .transactions import RESET, Place, Script, places, write_all

# Groups of coverage points: which designs have the group, and the meaning of each point by its name.
Points = Sequence[tuple[Callable[[Design], object], Mapping[str, str]]]
_MOST_PLACES = 64


def signed_range(bits: int) -> tuple[int, int]:
    return -(1 << (bits - 1)), (1 << (bits - 1)) - 1


class Dice(random.Random):
    """Seeded random values for one design's ports."""

    def __init__(self, design: Design, seed: int) -> None:
        super().__init__(seed)
        self._design = design

    def number(self, bits: int, small: bool = False) -> int:
        """Often an extreme. With `small`, short numbers are as likely as long ones."""
        lowest, highest = signed_range(bits)
        if self.random() < 0.15:
            return self.choice((lowest, highest, 0, -1))
        return self.randint(lowest, highest) >> (self.randrange(bits) if small else 0)

    def weight(self, small: bool = False) -> int:
        return self.number(self._design.bw, small)

    def features(self, count: int, small: bool = False) -> list[int]:
        return [self.number(self._design.bx, small) for _ in range(count)]

    def label(self) -> int:
        return self.randrange(self._design.classes)

    def gamma_shift(self) -> int:
        """Any that the port can carry."""
        return self.getrandbits(self._design.gamma_shift_bits)

    def restoring(self, chance: float) -> bool:
        return self._design.restore and self.random() < chance

    def place(self) -> Place:
        """Any that the ports can name, whether or not a weight is there."""
        row = self.getrandbits((self._design.classifiers - 1).bit_length())
        if (centres := self._design.centre_map) and (draw := self.random()) < 0.4:
            coordinate = centres.index(self.randrange(centres.vectors), self.randrange(centres.dim))
            return row, self.getrandbits(centres.index_bits) if draw < 0.1 else coordinate
        return row, self.getrandbits(self._design.index_bits)

    def some_places(self) -> list[Place]:
        """All weights of a small core, and a draw from a large one's, in any order."""
        return self.sample(places(self._design), min(self._design.weight_count, _MOST_PLACES))

    def fresh_start(self) -> Script:
        """A reset, and then a full-size weight in every place, so that each lane has one at least once."""
        design = self._design
        return [RESET, *write_all(design, [self.weight() for _ in range(design.weight_count * design.learns)])]
