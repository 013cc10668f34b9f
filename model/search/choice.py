"""A design that a search has settled on, what led to it, and what to know before using it."""

import math
from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any, cast

import numpy as np

from svmgen.model.bounds import confidence_interval
from svmgen.model.data import Dataset, Split
from svmgen.model.data.table import listed
from svmgen.model.golden import quantise_features
from svmgen.model.golden.arrays import Floats, Labels, float_predictions
from svmgen.model.trained import TrainedModel, unread_columns
from svmgen.spec import Design
from svmgen.spec.design import MAX_BW
from svmgen.util.display import Displayed

from .adaptation import Adaptation, Replay
from .candidate import Candidate, FrontEndChoice, Hardware, Imported, Pretrained, core_predictions
from .drift import MOST_SHORTFALL, Drift, drift
from .evaluator import Evaluator
from .field_trial import FieldTrial
from .freezing import Freezing
from .guarding import NONE_PASSES, NoLearnerError
from .held_out import HeldOut, does_far_worse, features_differ, like_chance, missed_class
from .metric import Tally, class_sizes, hidden_class, percent
from .settings import Settings
from .widths import LearningTrial
from .window_table import WindowTable

FEW_ROWS = 20  # of one class, which leave its recall uncertain by some 20 points
_HARDLY_BETTER = 0.9
_MOST_LOST_RECALL = 0.03


@dataclass(frozen=True, eq=False, kw_only=True, repr=False)
class Choice(Displayed):
    """A chosen design, and what led to it. `test` says how it does, and `caveats` what to know before using it.

    Attributes:
        model: The design with its scaler and floating-point weights.
        start: Those weights, beside the ones that each fold trained.
        validation_error: The metric's figure on validation rows, as tuned. For a guarded core it is that of replays.
        class_errors: Each class's error there, with the trained weights.
        warnings: Those that choosing it gave.

    The other attributes follow the paper's method. A core that `explore_designs` found has no `target`, and lacks them.

    Attributes:
        target: The mismatch that was aimed at.
        candidates: How many scalings and rates were tried.
        validation_loss: The hinge loss of floating-point SGD, or NaN for a guarded core.
        bound_widths: The cheapest (B_X, B_F) by the capped bound.
        measured_widths: The cheapest (B_X, B_F) whose measured mismatch meets the target too.
        trials: The widths at which learning was tried.
        freezing: How the bits of a frozen core were found. It has no trials.
    """

    evaluator: Evaluator
    hardware: Hardware
    split: Split
    model: TrainedModel
    start: Pretrained
    validation_error: float
    class_errors: tuple[float, ...]
    warnings: tuple[str, ...] = ()
    target: float | None = None
    candidates: int = 1
    validation_loss: float = math.nan
    bound_widths: tuple[int, int] | None = None
    measured_widths: tuple[int, int] | None = None
    trials: tuple[LearningTrial, ...] = ()
    freezing: Freezing | None = None

    @classmethod
    def of(
        cls, evaluator: Evaluator, hardware: Hardware, shipped: Candidate, error: float, by_class: Floats, **facts: Any
    ) -> "Choice":
        """For a candidate that carries its weights, and has these validation errors."""
        design, scaler, start = shipped.design, shipped.scaler, cast(Pretrained, shipped.start)
        layout = ("classes", "columns", "file_columns", "label_position", "read_options", "split_by")
        given: dict[str, Any] = {key: getattr(evaluator.data, key) for key in layout} | {"samples": evaluator.samples}
        model = TrainedModel(design=design, scaler=scaler, weights=start.weights, seed=evaluator.seed, **given)
        facts |= {"validation_error": error, "class_errors": tuple(by_class.tolist()), "split": evaluator.split(scaler)}
        return cls(evaluator=evaluator, hardware=hardware, model=model, start=start, **facts)

    @property
    def data(self) -> Dataset:
        """The rows that it was chosen for."""
        return self.evaluator.data

    @property
    def settings(self) -> Settings:
        """What was asked for, with the metric settled."""
        return self.evaluator.settings

    @property
    def imported(self) -> Imported | None:
        """Where the weights came from, if they were not trained here."""
        return self.start.imported

    @property
    def front(self) -> FrontEndChoice | None:
        """How its front end was found, if it has one."""
        return self.start.front

    @property
    def trial(self) -> LearningTrial:
        """How the chosen widths learned."""
        design = self.design
        chosen = design.learner_bx, design.bf, design.bw
        return next(each for each in self.trials if (each.bx, each.bf, each.bw) == chosen)

    @property
    def design(self) -> Design:
        """The core to generate, or for recordings the part of `shipped.design` behind its window."""
        return self.model.design

    @cached_property
    def shipped(self) -> TrainedModel:
        """The model that is saved. For recordings it takes raw samples, where `model` takes a window's features."""
        return self.data.raw_model(self.model) if isinstance(self.data, WindowTable) else self.model

    @cached_property
    def reference(self) -> tuple[Labels, Labels]:
        """What floating point, or else the imported model, predicts for the training rows and for the test rows."""
        if self.imported:
            return self.imported.on_training, self.imported.on_test
        predict = self.front.classify if self.front else partial(float_predictions, self.model.weights)
        return predict(self.split.x_train), predict(self.split.x_test)

    @cached_property
    def test(self) -> HeldOut:
        """The golden model's figures on the test rows. Learning starts from zero, whatever the core resets to."""
        return HeldOut.of(self.evaluator, self.model, self.split, self.reference[1])

    @cached_property
    def field_trial(self) -> FieldTrial | None:
        """What a life of learning does to the trained weights, on the training rows. None for a frozen core."""
        if not self.design.learns:
            return None
        shipped = Candidate(self.design, self.model.scaler).carrying(self.model.weights)
        return replace(self.evaluator.field_trials([shipped])[0], drift=self.drift)

    @cached_property
    def drift(self) -> Drift:
        """What a core that learns does when its sensors drift."""
        rows = self.evaluator
        return drift(self.design, self.model.load_values, self.model.scaler, rows.x, rows.y, rows.metric)

    @property
    def ignores_drift(self) -> bool:
        """Whether it is a table core that learns, and is not shown to recover nearly as a linear core does."""
        if not (self.design.tables and self.design.learns):
            return False
        linear = self.front.linear_recovery if self.front else None
        return linear is None or self.drift.recovered > linear + MOST_SHORTFALL

    @cached_property
    def adaptation(self) -> Adaptation | None:
        """If it was chosen for adapting, the test rows as the golden model replays them."""
        if not self.settings.adapt:
            return None
        split, x = self.split, quantise_features(self.design, self.split.x_test)
        groups = split.groups_test, self.data.group_names
        return Replay(self.model, x, split.test_labels, *groups, labels=self.settings.labels).adaptation()

    @property
    def tested(self) -> Tally:
        """The test rows, as the core will meet them: adapting if it was chosen for that."""
        return self.adaptation.overall.adapting if self.adaptation else self.test.loaded

    @property
    def on_training(self) -> Tally:
        """The training rows, with the weights loaded."""
        predictions = core_predictions(self.design, self.model.load_values, self.split.x_train)
        return Tally.of(predictions, self.evaluator.y, self.design.classes)

    @property
    def unused_columns(self) -> list[str]:
        """The columns of the data that the core does not read, whose sensors need not be built."""
        return [column.name for column in unread_columns(self.shipped)]

    @cached_property
    def has_shifted(self) -> bool:
        """Whether test rows from another file, group or time are unlike the training rows, and do far worse."""
        data = self.data
        if data.x_test is None and data.groups is None and not data.ordered and data.split_by != "blocks":
            return False
        return does_far_worse(self.test.loaded, self.class_errors) and features_differ(self.split)

    @property
    def missed_in_new_logs(self) -> str | None:
        """A class's held-out windows are of few logs or people, so missing them all does not make the core useless."""
        missed = isinstance(self.data, WindowTable) and missed_class(self.tested, self.data.classes, "test")
        if not missed:
            return None
        return f"{missed} Record that class in more logs and from more people, or let the core learn them with --adapt."

    @cached_property
    def unfit(self) -> str | None:
        """Why the core must not be recommended, if it misses a whole class or is no better than chance."""
        evaluator, classes = self.evaluator, self.data.classes
        validated = class_sizes(evaluator.y[np.concatenate(evaluator.folds().validation)], len(classes))
        reason = (
            missed_class(self.on_training, classes, "training")
            or (None if self.missed_in_new_logs else missed_class(self.tested, classes, "test"))
            or like_chance(evaluator.metric, self.tested, self.class_errors, validated)
        )
        if reason is None:
            return None
        if self.has_shifted and not self.settings.adapt:
            advice = "The test rows are unlike the training rows, so try --adapt."
        elif evaluator.metric.is_plain and evaluator.shares.max() > 1.5 * evaluator.shares.min():
            advice = "Try --metric balanced."
        else:
            advice = f"Try {'' if self.front else '--kernel auto, '}more rows or more telling features."
        return f"{reason} {advice}"

    @property
    def findings(self) -> list[str]:
        """The caveats that follow from the core's own figures."""
        trial = self.field_trial
        found = [
            self._poor_import(),
            self.missed_in_new_logs,
            f"This core is not recommended. {self.unfit}" if self.unfit else self._guessing(),
            trial.verdict(self.design, self.data.classes) if trial and not trial.passed else None,
            self._ignored_drift(),
            self._shift(),
            self._missed_class(),
            self._missed_sensitivity(),
            self._lost_recall(),
            self._few_rows(),
            self.adaptation.verdict if self.adaptation and not self.adaptation.helps else None,
            self._loose_target(),
            self._poor_learning(),
        ]
        return [each for each in found if each]

    @property
    def caveats(self) -> list[str]:
        """What to know before using this core: its findings, and the warnings that reading and choosing gave."""
        return list(dict.fromkeys([*self.findings, *self.warnings, *self.data.warnings]))

    def _guessing(self) -> str | None:
        metric, validated = self.evaluator.metric, max(self.validation_error, self.trial.error if self.trials else 0)
        guess, how = metric.guess(self.evaluator.shares * len(self.evaluator.y))
        if not _HARDLY_BETTER * guess < validated <= 1:
            return None
        return f"A validation {metric} of {percent(validated)} is hardly better than the {percent(guess)} of {how}."

    def _ignored_drift(self) -> str | None:
        if not self.ignores_drift:
            return None
        before, moved, recovered = map(percent, self.drift[:3])
        ending = "." if self.settings.adapt else ". If your sensors drift, give --adapt."
        if self.front and (linear := self.front.linear_recovery) is not None:
            ending = f", where a linear core comes to {percent(linear)}. So it is not recommended for adapting."
        return (
            "This table core follows changed labels, and not a drifting sensor: its thresholds are wired, so learning "
            "only gives the regions between them other classes. With every feature moved by half a standard "
            f"deviation, its {self.drift.metric} on the training rows goes from {before} to {moved}, and learning "
            f"takes it to {recovered}{ending}"
        )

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
            or not loaded.rows[1]
            or confidence_interval(loaded.confusion[1][1], loaded.rows[1])[1] >= wanted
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
        at, advice = int(lost.argmax()), self.front.advice if self.front else "lower --mismatch"
        return (
            f"On the test rows, the core finds {percent(ours.recall[at])} of {self.data.classes[at]!r}, and the "
            f"imported model {percent(theirs.recall[at])}: {advice}."
        )

    def _few_rows(self) -> str | None:
        few = [name for name, rows in zip(self.data.classes, self.test.loaded.rows, strict=True) if rows < FEW_ROWS]
        if not few:
            return None
        subject = f"The class {listed(few)} has" if len(few) == 1 else f"The classes {listed(few)} have"
        advice = ": record more, or give a shorter --window" * bool(self.shipped.design.window)
        return f"{subject} fewer than {FEW_ROWS} test rows, which is too few to tell the recall{advice}."

    def _poor_import(self) -> str | None:
        """The imported model may do much worse than training on the data itself."""
        own = float(np.nansum(self.class_errors * self.evaluator.shares))
        if not self.imported or self.imported.error <= own + max(0.05, min(own / 2, 0.1)):
            return None
        return (
            f"The imported model errs on {percent(self.imported.error)} of the training rows, and SGD on "
            f"{percent(own)} in validation. If it was trained on rows that were scaled, as by svm-scale, or had their "
            "features in another order, give the data in that form."
        )

    def _loose_target(self) -> str | None:
        rarest, classes = float(self.evaluator.shares.min()), self.design.classes
        is_at_risk = rarest < min(0.5 / classes, 4 * (self.target or 0))  # rare is under half of an even share
        if not is_at_risk or not self.evaluator.metric.is_plain or self.front or self.unfit:
            return None
        return (
            f"The rarest class has {percent(rarest)} of the rows, so a mismatch of {percent(self.target)} can cost "
            "much of it: lower --mismatch."
        )

    def _poor_learning(self) -> str | None:
        if not self.trials or self.design.guard or self.trial.tracks:
            return None
        advice = "try a smaller --gamma or a larger --lambda"
        if not self.hardware.fits(replace(self.design, bw=min(max(each.bw for each in self.trials) + 1, MAX_BW))):
            advice = f"{self.design.size_advice}, as a wider core is past the size limits"
        return (
            "No width made learning on chip track floating point, so this is the closest: load the weights, "
            f"or {advice}."
        )

    def _facts(self) -> dict[str, object]:
        design = self.design
        facts = {"data": self.data.source, "widths": (design.bx, design.bf, design.bw)}
        return facts | {"test error": percent(self.test.loaded_error), "caveats": len(self.caveats)}


def first_to_pass(choices: Iterable[Choice]) -> Choice:
    """The first of some guarded cores that passes the field trial, and keeps any sensitivity as it learns."""
    for choice in choices:
        if choice.trial.error <= 1 and choice.field_trial and choice.field_trial.passed:
            return choice
    raise NoLearnerError(NONE_PASSES)
