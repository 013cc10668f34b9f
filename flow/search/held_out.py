"""How a core does on the test rows, which no choice has seen."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from svmgen.model.bounds import confidence_interval
from svmgen.model.data import Split
from svmgen.model.data.dataset import Labels
from svmgen.model.trained import TrainedModel

from ..tally import Tally, rows_by_group
from .candidate import core_predictions
from .evaluator import Evaluator
from .folds import Rows

ORDERS = 30  # of the training rows, in which a core learns from zero


class GroupTest(NamedTuple):
    """One group's test rows, with the weights loaded and, unless the core is frozen, learned from zero."""

    name: str
    loaded: Tally
    learned: Tally | None


class Spread(NamedTuple):
    """A figure over many orders of the training rows."""

    median: float
    worst: float


@dataclass(frozen=True)
class HeldOut:
    """The test rows. `mismatch` is the loaded core against floating point, and `groups` has the worst first.

    `from_zero` has a tally for each order in which the core learned from zero, and is empty for a frozen core.
    """

    in_float: Tally
    loaded: Tally
    from_zero: tuple[Tally, ...]
    mismatch: float
    mismatch_interval: tuple[float, float]
    groups: tuple[GroupTest, ...]

    @classmethod
    def of(cls, evaluator: Evaluator, model: TrainedModel, split: Split, in_float: Labels) -> "HeldOut":
        design, classes = model.design, model.design.classes
        loaded = core_predictions(design, model.load_values, split.x_test)
        weights = evaluator.learn(design, split, ORDERS) if design.learns else ()
        learned = [core_predictions(design, each, split.x_test) for each in weights]

        def tallies(rows: Rows) -> tuple[Tally, Tally | None]:
            y = split.y_test[rows]
            return Tally.of(loaded[rows], y, classes), Tally.of(learned[0][rows], y, classes) if learned else None

        by_group = {} if split.groups_test is None else rows_by_group(split.groups_test)
        groups = [GroupTest(evaluator.data.group_names[group], *tallies(rows)) for group, rows in by_group.items()]
        groups.sort(key=lambda each: -evaluator.metric.share(each.loaded.wrong, each.loaded.rows))
        differing = int((loaded != in_float).sum())
        mismatch = differing / len(loaded), confidence_interval(differing, len(loaded))
        reference, shipped, *from_zero = (
            Tally.of(each, split.y_test, classes) for each in (in_float, loaded, *learned)
        )
        return cls(reference, shipped, tuple(from_zero), *mismatch, tuple(groups))

    @property
    def rows(self) -> int:
        return sum(self.loaded.rows)

    @property
    def learned(self) -> Tally | None:
        """The first of those orders, which is the one that the simulation runs."""
        return self.from_zero[0] if self.from_zero else None

    @property
    def float_error(self) -> float:
        return self.in_float.error

    @property
    def loaded_error(self) -> float:
        return self.loaded.error

    @property
    def learned_error(self) -> float | None:
        return self.learned.error if self.learned else None

    def spread(self, figure: str) -> Spread:
        """That of the "error" or the "balanced_error", when the core learns from zero."""
        figures = [getattr(each, figure) for each in self.from_zero]
        return Spread(float(np.median(figures)), max(figures))

    def recall_spread(self, number: int) -> Spread | None:
        """Likewise of a class's recall, if it has rows."""
        found = [recall for each in self.from_zero if (recall := each.recall[number]) is not None]
        return Spread(float(np.median(found)), min(found)) if found else None
