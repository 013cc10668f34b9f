"""A design that a search has settled on, and how it does on the test rows, which no choice has seen."""

from dataclasses import dataclass
from functools import cached_property, partial
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from svmgen.model.bounds import confidence_interval
from svmgen.model.data import Dataset, Split
from svmgen.model.data.dataset import Labels
from svmgen.model.data.table import listed
from svmgen.model.golden import quantise_features
from svmgen.model.golden.arrays import float_predictions
from svmgen.model.trained import TrainedModel
from svmgen.spec import Design
from svmgen.spec.display import Displayed

from ..adapt.replay import Adaptation, Rehearsal
from ..tally import Tally, rows_by_group
from ..wording import percent, widths
from .candidate import core_predictions
from .evaluator import Evaluator
from .folds import Rows
from .importing import Imported
from .settings import Settings

if TYPE_CHECKING:
    from .kernels import FrontEndChoice

FEW_ROWS = 20  # of one class, which leave its recall uncertain by some 20 points
_HARDLY_BETTER = 0.9


class GroupTest(NamedTuple):
    """One group's test rows, with the weights loaded and, unless the core is frozen, learned from zero."""

    name: str
    loaded: Tally
    learned: Tally | None


@dataclass(frozen=True)
class HeldOut:
    """The test rows. `mismatch` is the loaded core against floating point, and `groups` has the worst first."""

    in_float: Tally
    loaded: Tally
    learned: Tally | None  # None for a frozen core
    mismatch: float
    mismatch_interval: tuple[float, float]
    groups: tuple[GroupTest, ...]

    @property
    def rows(self) -> int:
        return sum(self.loaded.rows)

    @property
    def float_error(self) -> float:
        return self.in_float.error

    @property
    def loaded_error(self) -> float:
        return self.loaded.error

    @property
    def learned_error(self) -> float | None:
        return self.learned.error if self.learned else None


@dataclass(frozen=True, eq=False, kw_only=True, repr=False)
class Recommendation(Displayed):
    """A design with its scaler and weights, and the data and settings that it was chosen for.

    Attributes:
        validation_error: The metric's figure on validation rows.
        class_errors: Each class's error there, with the trained weights.
        imported: Where the weights came from, if they were not trained here.
        front: How a kernel core's front end was found.
    """

    data: Dataset
    settings: Settings
    split: Split
    model: TrainedModel
    validation_error: float
    class_errors: tuple[float, ...] = ()
    imported: Imported | None = None
    front: "FrontEndChoice | None" = None

    @property
    def design(self) -> Design:
        """The core to generate."""
        return self.model.design

    @cached_property
    def reference(self) -> tuple[Labels, Labels]:
        """What floating point, or else the imported model, predicts for the training rows and for the test rows."""
        if self.imported:
            return self.imported.on_training, self.imported.on_test
        predict = self.front.machine.predict if self.front else partial(float_predictions, self.model.weights)
        return predict(self.split.x_train), predict(self.split.x_test)

    @cached_property
    def test(self) -> HeldOut:
        """The golden model's figures on the test rows. Learning starts from zero, whatever the core resets to."""
        design, split, evaluator, in_float = self.design, self.split, self.evaluator, self.reference[1]
        loaded, learned = core_predictions(design, self.model.load_values, split.x_test), None
        if design.learns:
            learned = core_predictions(design, evaluator.learn(design, split)[0], split.x_test)

        def tallies(rows: Rows | slice = slice(None)) -> tuple[Tally, Tally | None]:
            y, classes = split.y_test[rows], design.classes
            return Tally.of(loaded[rows], y, classes), None if learned is None else Tally.of(learned[rows], y, classes)

        by_group = {} if split.groups_test is None else rows_by_group(split.groups_test)
        groups = [GroupTest(self.data.group_names[group], *tallies(rows)) for group, rows in by_group.items()]
        groups.sort(key=lambda each: -evaluator.metric.share(each.loaded.wrong, each.loaded.rows))
        differing = int((loaded != in_float).sum())
        mismatch = differing / len(loaded), confidence_interval(differing, len(loaded))
        return HeldOut(Tally.of(in_float, split.y_test, design.classes), *tallies(), *mismatch, tuple(groups))

    @cached_property
    def adaptation(self) -> Adaptation | None:
        """If it was chosen for adapting, the test rows as the golden model replays them."""
        if not self.settings.adapt:
            return None
        split, x = self.split, quantise_features(self.design, self.split.x_test)
        groups = split.groups_test, self.data.group_names
        return Rehearsal(self.model, x, split.y_test, *groups, labels=self.settings.labels).adaptation()

    @property
    def unused_columns(self) -> list[str]:
        """The columns of the data that the core does not read, whose sensors need not be built."""
        bits = iter(self.design.feature_bits or (1,) * self.design.dim)
        return [column.name for column in self.data.columns if not sum(next(bits) for _ in column.feature_names)]

    @property
    def has_shifted(self) -> bool:
        """Whether test rows from another file, group or time do far worse than validation rows, beyond chance."""
        if self.data.x_test is None and self.data.groups is None and not self.data.ordered:
            return False
        loaded, validated = self.test.loaded, np.array(self.class_errors)
        known = np.flatnonzero((np.array(loaded.rows) > 0) & ~np.isnan(validated))
        if not len(known):
            return False
        wrong, rows, validated = np.take(loaded.wrong, known), np.take(loaded.rows, known), validated[known]
        least = [confidence_interval(*each)[0] for each in zip(wrong.tolist(), rows.tolist(), strict=True)]
        pairs = [
            (confidence_interval(int(wrong.sum()), int(rows.sum()))[0], float(validated @ rows / rows.sum())),
            (float(np.mean(least)), float(validated.mean())),
        ]
        return any(tested > expected + np.clip(expected / 2, 0.03, 0.08) for tested, expected in pairs)

    def loses_to_guessing(self, tally: Tally) -> bool:
        """Whether ignoring the features does as well on these rows."""
        metric = self.evaluator.metric.overall
        return bool(metric.figure(tally.wrong, tally.rows) >= metric.guess(tally.rows)[0] > 0)

    @property
    def caveats(self) -> list[str]:
        """What to know before using this core."""
        found = [self._guessing(), self._shift(), self._missed_class(), self._missed_sensitivity(), self._few_rows()]
        return [each for each in found if each]

    @cached_property
    def evaluator(self) -> Evaluator:
        return Evaluator(self.data, self.settings)

    def _worst_validation(self) -> float:
        return self.validation_error

    def _guessing(self) -> str | None:
        metric, loaded, validated = self.evaluator.metric, self.test.loaded, self._worst_validation()
        guess, how = metric.guess(self.evaluator.shares * len(self.evaluator.y))
        if _HARDLY_BETTER * guess < validated <= 1:
            return f"A validation {metric} of {percent(validated)} is hardly better than the {percent(guess)} of {how}."
        if not self.loses_to_guessing(loaded):
            return None
        kind = metric.overall
        figure, (guess, how) = kind.figure(loaded.wrong, loaded.rows), kind.guess(loaded.rows)
        return f"The trained weights' test {kind} of {percent(figure)} is no better than the {percent(guess)} of {how}."

    def _shift(self) -> str | None:
        if not self.has_shifted:
            return None
        loaded, advice = self.test.loaded, "Design with --adapt, and run `svmgen adapt` to see what learning regains."
        return (
            f"The data has shifted: with the trained weights, the test rows have an error of {percent(loaded.error)} "
            f"and a balanced error of {percent(loaded.balanced_error)}, where validation rows had a balanced error "
            f"of {percent(float(np.nanmean(self.class_errors)))}. "
            + ("`svmgen adapt` shows what learning in the field regains." if self.settings.adapt else advice)
        )

    def _missed_class(self) -> str | None:
        """A low error can hide that a rare class is often missed."""
        errors, rarest = np.nan_to_num(self.class_errors), int(self.evaluator.shares.argmin())
        hidden = errors[rarest] > max(0.2, 4 * errors @ self.evaluator.shares)
        if not self.evaluator.metric.is_plain or not hidden:
            return None
        flags = "--metric balanced" + " or --min-sensitivity" * (self.design.classes == 2)
        return (
            f"The error hides that {percent(errors[rarest])} of the validation rows of {self.data.classes[rarest]!r} "
            f"are missed: if they matter most, give {flags}."
        )

    def _missed_sensitivity(self) -> str | None:
        wanted, loaded = self.settings.min_sensitivity, self.test.loaded
        if (
            wanted is None
            or not (rows := loaded.rows[1])
            or confidence_interval(rows - loaded.wrong[1], rows)[1] >= wanted
        ):
            return None
        return f"The test rows' sensitivity of {percent(loaded.recall[1])} is below {percent(wanted)}, beyond chance."

    def _few_rows(self) -> str | None:
        few = [name for name, rows in zip(self.data.classes, self.test.loaded.rows, strict=True) if rows < FEW_ROWS]
        if not few:
            return None
        subject = f"The class {listed(few)} has" if len(few) == 1 else f"The classes {listed(few)} have"
        return f"{subject} fewer than {FEW_ROWS} test rows, which is too few to tell the recall."

    def _facts(self) -> dict[str, object]:
        errors = {"test error, loaded": self.test.loaded_error, "learned on chip": self.test.learned_error}
        figures = {name: percent(error) for name, error in errors.items() if error is not None}
        return {"data": self.data.source, "widths": widths(self.design), **figures}
