"""The test rows, which no choice has seen: how a core does on them, and whether they are like the training rows."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from svmgen.model.bounds import confidence_interval
from svmgen.model.data import Split
from svmgen.model.golden import FixedPointSVM, quantise_features
from svmgen.model.golden.arrays import Integers, Labels, row_slices
from svmgen.model.trained import TrainedModel
from svmgen.spec import Design

from .candidate import core_predictions
from .evaluator import Evaluator
from .metric import Metric, Rows, Tally, percent, rows_by_group

ORDERS = 30  # of the training rows, in which a core learns from zero
_LEAST_ROWS = 5  # of a class, for missing all of them to be more than bad luck
_ENOUGH_ROWS = 20
# Leads over chance, in standard deviations. A search has had its pick on the validation rows.
_TEST_LEAD, _VALIDATION_LEAD = 2.0, 3.0
_COMPARED_ROWS = 2000
_SIGNIFICANCE = 0.001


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
        weights = _learned_weights(evaluator, design, split) if design.learns else ()
        learned = [core_predictions(design, each, split.x_test) for each in weights]

        def tallies(rows: Rows) -> tuple[Tally, Tally | None]:
            y = split.test_labels[rows]
            return Tally.of(loaded[rows], y, classes), Tally.of(learned[0][rows], y, classes) if learned else None

        by_group = {} if split.groups_test is None else rows_by_group(split.groups_test)
        groups = [GroupTest(evaluator.data.group_names[group], *tallies(rows)) for group, rows in by_group.items()]
        groups.sort(key=lambda each: -evaluator.metric.share(each.loaded.wrong, each.loaded.rows))
        differing = int((loaded != in_float).sum())
        mismatch = differing / len(loaded), confidence_interval(differing, len(loaded))
        reference, shipped, *from_zero = (
            Tally.of(each, split.test_labels, classes) for each in (in_float, loaded, *learned)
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


def _learned_weights(evaluator: Evaluator, design: Design, split: Split) -> Integers:
    """Those that the core learns from zero, whatever it resets to, in each order from the seed's own."""
    x, untrained, found = quantise_features(design, split.x_train), replace(design, reset_weights=None), []
    for part in row_slices(ORDERS, evaluator.samples):
        order = np.transpose([evaluator.order((evaluator.seed + step) % (2**31 - 1)) for step in range(ORDERS)[part]])
        found.append(FixedPointSVM(untrained, order.shape[1]).fit(x, evaluator.y, order).weights)
    return np.concatenate(found)


def missed_class(tally: Tally, classes: Sequence[str], which: str) -> str | None:
    """A sentence, if the core finds no row of some class among its training or test rows."""
    for name, rows, recall in zip(classes, tally.rows, tally.recall, strict=True):
        if recall == 0 and (rows >= _LEAST_ROWS or which == "training"):
            return f"It finds none of the {rows:,} {which} rows of {name!r}."
    return None


def loses_to_guessing(metric: Metric, tally: Tally) -> bool:
    """Whether ignoring the features does as well on these rows."""
    return bool(metric.overall.figure(tally.wrong, tally.rows) >= metric.overall.guess(tally.rows)[0] > 0)


def like_chance(metric: Metric, tested: Tally, validated: Sequence[float], validation_rows: ArrayLike) -> str | None:
    """A sentence, unless the core is shown to beat chance. `validated` has each class's error on validation rows."""
    if sum(tested.rows) >= _ENOUGH_ROWS and loses_to_guessing(metric, tested):
        figure, (guess, how) = metric.overall.figure(tested.wrong, tested.rows), metric.overall.guess(tested.rows)
        return f"Its test {metric.overall} of {percent(figure)} is no better than the {percent(guess)} of {how}."
    on_test = [np.nan if each is None else 1 - each for each in tested.recall]
    if _lead(on_test, tested.rows) >= _TEST_LEAD or _lead(validated, validation_rows) >= _VALIDATION_LEAD:
        return None
    return (
        f"Its balanced error is {percent(float(np.nanmean(validated)))} on validation rows and "
        f"{percent(tested.balanced_error)} on test rows, which with so few rows of a class cannot be told from the "
        f"{percent(1 - 1 / len(on_test))} of guessing."
    )


def _lead(errors: ArrayLike, rows: ArrayLike) -> float:
    """By how many standard deviations the mean recall is above that of drawing a class at random."""
    known, chance = ~np.isnan(errors) & (np.asarray(rows) > 0), 1 / np.size(rows)
    deviation = np.sqrt((chance * (1 - chance) / np.asarray(rows)[known]).sum())
    return float((1 - np.asarray(errors)[known] - chance).sum() / deviation) if known.any() else 0.0


def does_far_worse(tested: Tally, validated: ArrayLike) -> bool:
    """Whether the test rows' error or balanced error is far above that of validation rows, beyond chance."""
    known = np.flatnonzero((np.array(tested.rows) > 0) & ~np.isnan(validated))
    if not len(known):
        return False
    wrong, rows, errors = np.take(tested.wrong, known), np.take(tested.rows, known), np.take(validated, known)
    least = [confidence_interval(*each)[0] for each in zip(wrong.tolist(), rows.tolist(), strict=True)]
    pairs = [
        (confidence_interval(int(wrong.sum()), int(rows.sum()))[0], float(errors @ rows / rows.sum())),
        (float(np.mean(least)), float(errors.mean())),
    ]
    return any(found > expected + np.clip(expected / 2, 0.03, 0.08) for found, expected in pairs)


def features_differ(split: Split) -> bool:
    """Whether some feature of some class has another distribution in the test rows, beyond chance."""
    from scipy.stats import ks_2samp

    p_values = []
    for label in np.intersect1d(split.train_labels, split.test_labels):
        sides = split.x_train[split.train_labels == label], split.x_test[split.test_labels == label]
        some = [rows[:: len(rows) // _COMPARED_ROWS + 1] for rows in sides]
        if min(map(len, some)) >= _LEAST_ROWS:
            p_values += ks_2samp(*some, method="asymp").pvalue.tolist()
    return bool(p_values) and min(p_values) * len(p_values) < _SIGNIFICANCE
