"""What a bench asks of a front end or a learner. All samples are those at the part's own inputs."""

import itertools
from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Sequence
from typing import ClassVar

from svmgen.spec import Design

from ..reference import Reference
from ..stimulus import Dice, Points, signed_range
from ..transactions import Place, Sample, Script, Write
from .corners import first_place, label_for
from .landmarks import Landmarks, solved_corners


class ChainPart(ABC):
    """The defaults suit a learner, whose weights multiply its inputs. A front end has a part `behind` it."""

    points: ClassVar[Points]

    def __init__(self, design: Design, behind: "ChainPart | None" = None) -> None:
        self.design, self.behind = design, behind
        self.onward: list[ChainPart] = [self, *(behind.onward if behind else ())]

    @abstractmethod
    def corners(self) -> Script:
        """Directed cases for this part and all behind it. They mean the same however many clocks each step takes."""

    def rough_corners(self) -> Script:
        """Those that are still worth running where a front end can give only samples that are like theirs."""
        return self.corners()

    def odd_weights(self) -> Script:
        """With an odd weight for each output of a front end, no wrong one leaves the first score as it is."""
        design, (lowest, highest) = self.design, signed_range(self.design.classifier_bits)
        odd = [each for each in (1, -1, 3, -3, 5, -5, 7) if lowest <= each <= highest]
        for index in range(design.learner_dim * design.learns):
            yield Write((0, index), odd[index % len(odd)] << (design.bw - design.classifier_bits))

    def through(self, script: Script) -> Script:
        """A script for the learner, with each sample replaced by one that gives it the most similar features."""
        return script

    def features(self, dice: Dice, small: bool = False) -> list[int]:
        """A random sample that is worth running."""
        return dice.features(self.design.values_per_result, small)

    def features_without(self, dice: Dice, index: int) -> list[int] | None:
        """One that gives the weights at this index a zero to multiply, if one is known."""
        return [each * (place != index) for place, each in enumerate(self.features(dice))]

    def moving(self, index: int, direction: int) -> Sample:
        """A training sample that steps this weight of the first classifier up or down, and few others."""
        x = [signed_range(self.design.bx)[0] * (place == index) for place in range(self.design.dim)]
        return Sample(x, label_for(self.design, 0, -direction))

    def clamping(self) -> list[Write | Sample]:
        """Writes and a sample that push the first weight below its range, in most cores that can clamp."""
        index, lowest = first_place(self.design)[1], signed_range(self.design.bw)[0]
        return [Write((0, index), lowest), Write((0, self.design.learner_dim), lowest), self.moving(index, -1)]

    def solved_corners(self, known: Landmarks) -> Script:
        """The corners of this learner's arithmetic, with samples that a front end is known to give it."""
        return solved_corners(known)

    def reached(self, x: Sequence[int]) -> list[int]:
        """The indices of the weights that a directed sample is about."""
        return [index for index, feature in enumerate(x) if feature]

    def touched_places(self, sample: Sample) -> list[Place]:
        """A few of those weights, with the bias, in a few classifiers."""
        design, indices = self.design, self.reached(sample.x)
        rows = {0, sample.y % design.classifiers, design.classifiers - 1}
        return list(itertools.product(sorted(rows), sorted({*indices[:2], *indices[-1:], design.learner_dim})))

    def count_sample(self, hits: Counter[str], reference: Reference, x: Sequence[int]) -> Sequence[int]:
        """Count the points of the front ends, and return the learner's features."""
        return x

    def count_scores(self, hits: Counter[str], scores: Sequence[int]) -> None:  # noqa: B027
        """Count the points that a result's scores decide. A learner behind a front end has none."""

    def count_restore(self, hits: Counter[str], reference: Reference) -> None:  # noqa: B027
        """Count the points of a restore that is about to act."""

    def impossible(self) -> set[str]:
        """The points that no stimulus can hit."""
        return set()

    def undecided(self) -> set[str]:
        """Those that may be within reach, though no directed case is sure to hit them. They are not asked for."""
        return set()
