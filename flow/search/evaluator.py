"""The one judge of candidates. It owns the split, the folds, the training schedule and the metric."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np

from svmgen.model.data import Dataset, Scaler, Split
from svmgen.model.data.dataset import Labels, unscaled_split
from svmgen.model.data.resemblance import fifths
from svmgen.model.golden import FixedPointSVM, quantise_features, quantise_weights, sample_order
from svmgen.model.golden.arrays import Floats, Integers, decide, row_slices, signs
from svmgen.model.trained import TrainedModel
from svmgen.spec import Design, InputError

from ..tally import Tally
from .candidate import Candidate, Validation, batches
from .class_weights import Weights, balanced_weights, named_weights, weightings
from .field_trial import FULL, Effort, FieldRows, FieldTrial
from .folds import PARTS, Folds, Learner, Rows, checkpoints, float_learner, train_through
from .metric import Metric, class_sizes, errors_by_class, sums_by_class
from .parts import check_parts
from .replaying import Replayer
from .settings import Settings, scalings, with_guard

_GUARDS = (1, 2, 4, 8, 16, 64)
_TRIED_AT_ONCE = 256


class Evaluator:
    """Sets the test rows aside, and trains and judges candidates on the rest. It travels to a worker whole.

    Attributes:
        x, y, x_test: The training rows, their labels as a core takes them, and the test rows. None are scaled yet.
        groups: The group of each training row, or None.
        samples: How many samples training gets. By default ten passes, within limits.
        shares: Each class's share of the training rows.
        allowance: A factor for tolerances, since an error that suits balanced classes would swallow a rare class whole.
    """

    def __init__(self, data: Dataset, settings: Settings) -> None:
        self.data, self.settings, self.seed, self.classes = data, settings, settings.seed, len(data.classes)
        split = unscaled_split(data, self.seed)
        self.x, self.y, self.x_test, self.groups = split.x_train, split.y_train, split.x_test, split.groups_train
        if len(self.y) < 2 * PARTS:
            raise InputError(f"{data.source} has {len(self.y)} training rows, and choosing a design needs {2 * PARTS}.")
        check_parts(data, split)
        if (self.x == self.x[0]).all():
            raise InputError(f"{data.source} has no feature that varies, so there is nothing to learn from.")
        self._folds: dict[int, Folds] = {}
        self.metric = Metric(settings.metric == "balanced", settings.min_sensitivity)
        self.samples = settings.samples or min(max(10 * len(self.y), 10_000), 100_000)
        self.shares = class_sizes(self.y, self.classes) / len(self.y)
        self.allowance = min(1.0, 5 * self.classes * float(self.shares.min())) if self.metric.is_plain else 1.0

    def __reduce__(self) -> tuple[Any, ...]:
        return Evaluator, (self.data, self.settings)

    @cached_property
    def scalers(self) -> list[Scaler]:
        """The scalings that the settings leave to choose among, fitted to the training rows."""
        return [scaling.fit(self.x) for scaling in scalings(self.settings)]

    @cached_property
    def class_weights(self) -> Weights | None:
        """Those that the user gave, or else those that suit the metric."""
        if isinstance(given := self.settings.class_weight, Mapping):
            return named_weights(given, self.data)
        return balanced_weights(class_sizes(self.y, self.classes)) if given or not self.metric.is_plain else None

    @property
    def guards(self) -> Sequence[int]:
        """The limits that the settings leave to choose among for a guard."""
        return [self.settings.guard] if isinstance(self.settings.guard, int) else _GUARDS

    @cached_property
    def weightings(self) -> Sequence[Weights | None]:
        """The class weights that they leave to choose among for a guarded core."""
        if self.settings.class_weight is not None:
            found = [self.class_weights or (1,)]
        else:
            found = weightings(class_sizes(self.y, self.classes), self.metric, self.settings.adapt)
        return [None if set(each) == {1} else each for each in found]

    @cached_property
    def factory(self) -> "Evaluator":
        """The evaluator for training before a guarded core is shipped, to which its rates of learning do not apply."""
        if not self.settings.guarded:
            return self
        return Evaluator(self.data, replace(self.settings, adapt=False, gamma=None, lambda_=None, int_bits=None))

    def guarding(self) -> "Evaluator":
        """An evaluator of the same rows, for which a core that learns must have a guard."""
        twin = Evaluator(self.data, with_guard(self.settings))
        twin.scalers = twin.factory.scalers = self.scalers
        return twin

    def behind(self, scaler: Scaler) -> "Evaluator":
        """An evaluator of the same rows for which this is the only scaler, as where it holds a kernel front end."""
        twin = Evaluator(self.data, self.settings)
        twin.scalers = twin.factory.scalers = [scaler]
        return twin

    @cached_property
    def replayer(self) -> Replayer:
        return Replayer(self)

    def split(self, scaler: Scaler) -> Split:
        """The scaled training and test rows."""
        return self.data.split(scaler, self.seed)

    def folds(self, repeat: int = 0) -> Folds:
        """The folds of the training rows. Each repeat has its own, with their own orders."""
        if repeat not in self._folds:
            self._folds[repeat] = self._new_folds(self.seed + repeat)
        return self._folds[repeat]

    def _new_folds(self, seed: int) -> Folds:
        all_parts = self.settings.adapt or not self.metric.is_plain
        if self.settings.adapt and self.groups is None:
            with suppress(InputError):  # a file that is sorted by class has no later rows of some
                return Folds(self.y, self.samples, seed, ordered=True, all_parts=True)
        dealt = None
        if self.data.split_by != "rows" and self.groups is None and not self.data.ordered:
            dealt = fifths(self.x, self.y, self.data.split_by == "blocks", np.random.default_rng([seed, 4]))
        return Folds(self.y, self.samples, seed, self.groups, self.data.ordered, all_parts, dealt)

    def order(self, seed: int) -> Rows:
        """The row of each sample, when a model trains on all training rows."""
        return sample_order(len(self.y), self.samples, seed)

    def figure(self, tally: Tally) -> float:
        """The metric's figure for these rows."""
        return float(self.metric.figure(tally.wrong, tally.rows))

    def validate(self, candidates: Sequence[Candidate], in_float: bool = False) -> list[Validation]:
        """Train candidates of one scaler together on each fold: bit-exact if they share B_X, or in floating point.

        Those that start from trained weights are judged by replays instead.
        """
        if candidates[0].start:
            return self.replayer.validate(candidates)
        folds, designs = self.folds(), [each.design for each in candidates]
        used = np.isin(np.arange(len(self.y)), folds.rows)
        place, scaled, y = np.cumsum(used) - 1, candidates[0].scaler.transform(self.x[used]), self.y[used]
        x: Integers = scaled if in_float else quantise_features(designs[0], scaled)
        held_out = [place[rows] for rows in folds.validation]
        units = np.array([1.0 if in_float else 2.0**design.score_fraction_bits for design in designs])

        stops, peak, totals = checkpoints(self.samples), np.zeros(len(designs)), []
        hinge = np.zeros((len(designs), self.classes))
        looks = np.zeros((len(stops), len(held_out), *hinge.shape))
        for fold, (order, rows) in enumerate(zip(folds.orders, held_out, strict=True)):
            model: Learner = float_learner(designs) if in_float else FixedPointSVM(designs)
            totals.append(np.zeros(model.weights.shape))
            for look, _ in enumerate(train_through(model, x, y, place[order], stops)):
                totals[fold] += (weights := model.weights)
                peak = np.maximum(peak, np.abs(weights, dtype=float).reshape(len(designs), -1).max(axis=1))
                for part in row_slices(len(rows), len(designs) * designs[0].classifiers + self.data.dim):
                    scores, labels = model.score(x[rows[part]]), y[rows[part]]
                    looks[look, fold] += sums_by_class(decide(scores, self.classes) != labels, labels, self.classes)
                    hinge += self._hinge(scores, labels, units)
        rows_by_class = class_sizes(y[np.concatenate(held_out)], self.classes)
        wrong, sizes = looks.sum(axis=(0, 1)), len(stops) * rows_by_class
        worst = self.metric.share(looks, rows_by_class).max(axis=0).sum(axis=0)
        class_weights = 2.0 ** np.array([design.class_shifts for design in designs])
        errors, loss = self.metric.figure(wrong, sizes), np.vecdot(class_weights, hinge) / (class_weights @ sizes)
        class_errors = errors_by_class(wrong, sizes)
        weights = np.stack(totals, axis=1) / len(stops)
        return list(map(Validation, errors.tolist(), loss.tolist(), weights, peak, class_errors, worst.tolist()))

    def field_trials(self, candidates: Sequence[Candidate], effort: Effort = FULL) -> list[FieldTrial]:
        """The field trial of each candidate on the training rows, from the weights that it carries."""
        found: dict[Candidate, FieldTrial] = {}
        labels = self.settings.labels if self.settings.adapt else None
        for batch in batches(candidates, _TRIED_AT_ONCE):
            first, scaler, _ = batch[0]
            x = quantise_features(first, scaler.transform(self.x))
            stored = np.array([quantise_weights(design, start.weights) for design, _, start in batch if start])
            field = FieldRows(first, x, self.y, self.metric, self.samples, labels, effort)
            found |= zip(batch, field.trials([each.design for each in batch], stored), strict=True)
        return [found[each] for each in candidates]

    def _hinge(self, scores: Integers, y: Labels, units: Floats) -> Floats:
        """Each run's hinge loss by class. Of many it is halved, since two would count twice with a classifier each."""
        margins = (signs(y, self.classes) * scores.astype(np.float64)).reshape(len(units), len(y), -1)
        losses = np.maximum(0, 1 - margins / units[:, None, None]).sum(axis=2)
        return sums_by_class(losses, y, self.classes) / (1 if self.classes == 2 else 2)

    def float_weights(self, designs: Sequence[Design], split: Split) -> Floats:
        """Each design's weights by SGD in floating point on all training rows, averaged over the checkpoints."""
        model = float_learner(designs)
        pauses = train_through(model, split.x_train, split.y_train, self.order(self.seed), checkpoints(self.samples))
        return np.asarray(np.mean([model.weights.copy() for _ in pauses], axis=0))

    def learn(self, design: Design, split: Split, orders: int = 1) -> Integers:
        """The weights that the core learns from zero, whatever it resets to, in so many orders from the seed's own."""
        x, untrained, found = quantise_features(design, split.x_train), replace(design, reset_weights=None), []
        for part in row_slices(orders, self.samples):
            order = np.transpose([self.order((self.seed + offset) % (2**31 - 1)) for offset in range(orders)[part]])
            found.append(FixedPointSVM(untrained, order.shape[1]).fit(x, split.y_train, order).weights)
        return np.concatenate(found)

    def trained_model(self, candidate: Candidate, weights: Floats) -> TrainedModel:
        """All that a host needs to feed the candidate's core, with these real weights."""
        layout = ("classes", "columns", "file_columns", "label_position", "read_options", "split_by")
        fields = {key: getattr(self.data, key) for key in layout}
        return TrainedModel(
            design=candidate.design,
            scaler=candidate.scaler,
            weights=weights,
            samples=self.samples,
            seed=self.seed,
            **fields,
        )
