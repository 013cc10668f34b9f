"""A design that a search has settled on, and how it does on the test rows, which no choice has seen."""

from dataclasses import dataclass
from functools import cached_property, partial
from typing import TYPE_CHECKING

import numpy as np

from svmgen.model.bounds import confidence_interval
from svmgen.model.data import Dataset, Split
from svmgen.model.data.dataset import Labels
from svmgen.model.data.table import listed
from svmgen.model.golden import quantise_features
from svmgen.model.golden.arrays import float_predictions
from svmgen.model.trained import TrainedModel, unread_columns
from svmgen.spec import Design
from svmgen.util.display import Displayed

from ..adapt.presenting import helps, verdict
from ..adapt.replay import Adaptation, Rehearsal
from ..tally import Tally
from ..trial_text import trial_verdict
from ..wording import percent, widths
from .candidate import Candidate, Pretrained, core_predictions
from .evaluator import Evaluator
from .field_trial import FieldTrial
from .fitness import does_far_worse, features_differ, like_chance, loses_to_guessing, missed_class
from .held_out import HeldOut
from .importing import Imported
from .metric import class_sizes, hidden_class
from .settings import Settings

if TYPE_CHECKING:
    from .kernels import FrontEndChoice

FEW_ROWS = 20  # of one class, which leave its recall uncertain by some 20 points
_HARDLY_BETTER = 0.9
_MOST_LOST_RECALL = 0.03


@dataclass(frozen=True, eq=False, kw_only=True, repr=False)
class Recommendation(Displayed):
    """A design with its scaler and weights, and the data and settings that it was chosen for.

    Attributes:
        validation_error: The metric's figure on validation rows.
        class_errors: Each class's error there, with the trained weights.
        imported: Where the weights came from, if they were not trained here.
        front: How a kernel core's front end was found.
        warnings: Those that choosing it gave.
    """

    data: Dataset
    settings: Settings
    split: Split
    model: TrainedModel
    validation_error: float
    class_errors: tuple[float, ...] = ()
    imported: Imported | None = None
    front: "FrontEndChoice | None" = None
    warnings: tuple[str, ...] = ()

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
        return HeldOut.of(self.evaluator, self.model, self.split, self.reference[1])

    @cached_property
    def field_trial(self) -> FieldTrial | None:
        """What a life of learning does to the trained weights, on the training rows. None for a frozen core."""
        shipped = Candidate(self.design, self.model.scaler, Pretrained.alone(self.model.weights))
        return self.evaluator.field_trials([shipped])[0] if self.design.learns else None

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
        return [column.name for column in unread_columns(self.model)]

    @cached_property
    def has_shifted(self) -> bool:
        """Whether test rows from another file, group or time are unlike the training rows, and do far worse."""
        if (
            self.data.x_test is None
            and self.data.groups is None
            and not self.data.ordered
            and self.data.split_by != "blocks"
        ):
            return False
        return does_far_worse(self.test.loaded, self.class_errors) and features_differ(self.split)

    @cached_property
    def unfit(self) -> str | None:
        """Why the core must not be recommended, if it misses a whole class or is no better than chance."""
        evaluator, classes, split = self.evaluator, self.data.classes, self.split
        seen = Tally.of(
            core_predictions(self.design, self.model.load_values, split.x_train), split.y_train, len(classes)
        )
        tested = self.adaptation.overall.adapting if self.adaptation else self.test.loaded
        validated = (
            self.class_errors,
            class_sizes(evaluator.y[np.concatenate(evaluator.folds().validation)], len(classes)),
        )
        reason = (
            missed_class(seen, classes, "training")
            or missed_class(tested, classes, "test")
            or like_chance(evaluator.metric, tested, *validated)
        )
        if reason is None:
            return None
        if self.has_shifted and not self.settings.adapt:
            advice = "The test rows are unlike the training rows, so try --adapt."
        elif evaluator.metric.is_plain and evaluator.shares.max() > 1.5 * evaluator.shares.min():
            advice = "Try --metric balanced."
        else:
            advice = f"Try {'' if self.design.kernel else '--kernel auto, '}more rows or more telling features."
        return f"{reason} {advice}"

    def loses_to_guessing(self, tally: Tally) -> bool:
        """Whether ignoring the features does as well on these rows."""
        return loses_to_guessing(self.evaluator.metric, tally)

    @property
    def findings(self) -> list[str]:
        """The caveats that follow from the core's own figures."""
        trial = self.field_trial
        found = [
            f"This core is not recommended. {self.unfit}" if self.unfit else self._guessing(),
            trial_verdict(trial, self.design, self.data.classes) if trial and not trial.passed else None,
            self._shift(),
            self._missed_class(),
            self._missed_sensitivity(),
            self._lost_recall(),
            self._few_rows(),
            verdict(self.adaptation) if self.adaptation and not helps(self.adaptation) else None,
        ]
        return [each for each in found if each]

    @property
    def caveats(self) -> list[str]:
        """What to know before using this core: its findings, and the warnings that reading and choosing gave."""
        return list(dict.fromkeys([*self.findings, *self.warnings, *self.data.warnings]))

    @cached_property
    def evaluator(self) -> Evaluator:
        return Evaluator(self.data, self.settings)

    def _worst_validation(self) -> float:
        return self.validation_error

    def _guessing(self) -> str | None:
        metric, validated = self.evaluator.metric, self._worst_validation()
        guess, how = metric.guess(self.evaluator.shares * len(self.evaluator.y))
        if not _HARDLY_BETTER * guess < validated <= 1:
            return None
        return f"A validation {metric} of {percent(validated)} is hardly better than the {percent(guess)} of {how}."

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
        errors = np.nan_to_num(self.class_errors)
        if not self.evaluator.metric.is_plain or (rarest := hidden_class(errors, self.evaluator.shares)) is None:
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

    def _lost_recall(self) -> str | None:
        """Agreeing with an imported model on most rows can hide that a rare class is lost."""
        if not self.imported:
            return None
        theirs, ours = self.test.in_float, self.test.loaded
        lost = (np.subtract(ours.wrong, theirs.wrong) - 1) / np.maximum(ours.rows, 1)  # one row is luck
        if lost.max() <= _MOST_LOST_RECALL:
            return None
        at, advice = int(lost.argmax()), "give --kernel more vectors" if self.front else "lower --mismatch"
        return (
            f"On the test rows, the core finds {percent(ours.recall[at])} of {self.data.classes[at]!r}, and the "
            f"imported model {percent(theirs.recall[at])}: {advice}."
        )

    def _few_rows(self) -> str | None:
        few = [name for name, rows in zip(self.data.classes, self.test.loaded.rows, strict=True) if rows < FEW_ROWS]
        if not few:
            return None
        subject = f"The class {listed(few)} has" if len(few) == 1 else f"The classes {listed(few)} have"
        return f"{subject} fewer than {FEW_ROWS} test rows, which is too few to tell the recall."

    def _facts(self) -> dict[str, object]:
        facts: dict[str, object] = {
            "data": self.data.source,
            "widths": widths(self.design),
            "test error": percent(self.test.loaded_error),
        }
        return facts | {"caveats": len(self.caveats)}
