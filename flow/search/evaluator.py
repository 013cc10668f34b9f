"""The one judge of candidates. It owns the split, the folds, the training schedule and the metric."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from svmgen.model.data import Dataset, Scaler, Split
from svmgen.model.data.dataset import Labels, unscaled_split
from svmgen.model.golden import FixedPointSVM, FloatSVM, quantise_features, sample_order
from svmgen.model.golden.arrays import Floats, Integers, decide, row_slices, signs
from svmgen.model.trained import TrainedModel
from svmgen.spec import Design, InputError

from ..wording import percent
from .candidate import Candidate, core_predictions
from .folds import PARTS, Folds, Learner, Rows, checkpoints, float_learner, train_through
from .parts import check_parts
from .settings import Settings, scalings

TEST_SEEDS = 30
_TEST_VALUES_AT_ONCE = 1 << 24


class Validation(NamedTuple):
    """How a candidate did on validation rows, as means over the folds and their checkpoints."""

    error: float
    loss: float  # the hinge loss, or NaN if it was not asked for
    fold_weights: Floats  # as the learner stores them, with the folds first
    peak: float  # the largest weight at any checkpoint


class Evaluator:
    """Sets the test rows aside, and trains and judges candidates on the rest. It travels to a worker whole.

    Attributes:
        x, y, x_test: The training rows, their labels as a core takes them, and the test rows. None are scaled yet.
        samples: How many samples training gets. By default ten passes, within limits.
        shares: Each class's share of the training rows.
        allowance: A factor for tolerances, since one that suits balanced classes would swallow a rare class whole.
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
        self.samples = settings.samples or min(max(10 * len(self.y), 10_000), 100_000)
        self.shares = np.bincount(np.maximum(self.y, 0), minlength=self.classes) / len(self.y)
        self.allowance = min(1.0, 5 * self.classes * float(self.shares.min()))

    def __reduce__(self) -> tuple[Any, ...]:
        return Evaluator, (self.data, self.settings)

    @cached_property
    def scalers(self) -> list[Scaler]:
        """The scalings that the settings leave to choose among, fitted to the training rows."""
        return [scaling.fit(self.x) for scaling in scalings(self.settings)]

    def split(self, scaler: Scaler, seed: int | None = None) -> Split:
        """The scaled training and test rows. A seed splits afresh, and fits the same kind of scaler afresh."""
        return self.data.split(scaler, self.seed) if seed is None else self.data.split(scaler.scaling, seed)

    def folds(self, repeat: int = 0) -> Folds:
        """The folds of the training rows. Each repeat has its own, with their own orders."""
        return Folds(self.y, self.samples, self.seed + repeat, self.groups, self.data.ordered)

    def order(self, seed: int) -> Rows:
        """The row of each sample, when a model trains on all training rows."""
        return sample_order(len(self.y), self.samples, seed)

    def mistakes(self, predictions: Labels, y: Labels) -> Any:
        """The metric, summed over the rows, which are the last axis. Each wrong prediction counts as one."""
        return (predictions != y).sum(axis=-1)

    def error(self, predictions: Labels, y: Labels) -> float:
        """The metric's mean over the rows."""
        return float(self.mistakes(predictions, y) / len(y))

    def caveats(self, validation_error: float) -> list[str]:
        """A warning, if a model with this error is hardly better than guessing."""
        guessing, label = 1 - float(self.shares.max()), "commoner" if self.classes == 2 else "commonest"
        versus = f"is hardly better than the {percent(guessing)} of always giving the {label} label"
        return [f"A validation error of {percent(validation_error)} {versus}."] * (validation_error > 0.9 * guessing)

    def validate(
        self, candidates: Sequence[Candidate], repeats: range = range(1), in_float: bool = False, with_loss: bool = True
    ) -> list[Validation]:
        """Train candidates together on each fold of each repeat: bit-exact if they share B_X, or in floating point."""
        all_folds, designs = [self.folds(repeat) for repeat in repeats], [each.design for each in candidates]
        used = np.isin(np.arange(len(self.y)), [folds.rows for folds in all_folds])
        place, y = np.cumsum(used) - 1, self.y[used]
        order = place[np.transpose([each for folds in all_folds for each in folds.orders])]
        held_out = [place[rows] for folds in all_folds for rows in folds.validation]

        # The rows stand once for each scaler, and a candidate's order leads into its own copy.
        scalers = list(dict.fromkeys(each.scaler for each in candidates))
        copy_of = np.array([scalers.index(each.scaler) for each in candidates])
        scaled = (scaler.transform(self.x[used]) for scaler in scalers)
        copies = np.array([each if in_float else quantise_features(designs[0], each) for each in scaled])
        groups = [np.flatnonzero(copy_of == index) for index in range(len(scalers))]
        learner = float_learner if in_float else FixedPointSVM
        model: Learner = learner([design for design in designs for _ in held_out])
        judges: list[Learner] = [learner([designs[index] for index in group]) for group in groups]
        units = np.array([1.0 if in_float else 2.0**design.score_fraction_bits for design in designs])

        stops, (wrong, loss, peak) = checkpoints(self.samples), np.zeros((3, len(designs)))
        total = np.zeros((len(designs), len(held_out), *model.weights.shape[1:]))
        all_rows = copies.reshape(-1, self.data.dim), np.tile(y, len(scalers))
        for _ in train_through(model, *all_rows, order, stops, copy_of * len(y)):
            weights = model.weights.reshape(total.shape)
            total += weights
            peak = np.maximum(peak, np.abs(weights, dtype=float).reshape(len(designs), -1).max(axis=1))
            for judge, group, x in zip(judges, groups, copies, strict=True):
                for run, rows in enumerate(held_out):
                    judge.weights = weights[group, run]
                    for part in row_slices(len(rows), len(group) * designs[0].classifiers + self.data.dim):
                        scores, labels = judge.score(x[rows[part]]), y[rows[part]]
                        wrong[group] += self.mistakes(decide(scores, self.classes), labels)
                        loss[group] += self._hinge(scores, labels, units[group]) if with_loss else np.nan
        judged = len(stops) * sum(map(len, held_out))
        return list(map(Validation, (wrong / judged).tolist(), (loss / judged).tolist(), total / len(stops), peak))

    def _hinge(self, scores: Integers, y: Labels, units: Floats) -> Any:
        """Each run's hinge loss. Of many classes it is halved, since two would count twice with a classifier each."""
        margins = (signs(y, self.classes) * scores.astype(np.float64)).reshape(len(units), -1) / units[:, None]
        return np.maximum(0, 1 - margins).sum(axis=1) / (1 if self.classes == 2 else 2)

    def float_weights(self, design: Design, split: Split) -> Floats:
        """The weights of SGD in floating point on all training rows, averaged over the checkpoints."""
        model = FloatSVM(design.dim, design.gamma, design.lambda_, classes=self.classes)
        pauses = train_through(model, split.x_train, split.y_train, self.order(self.seed), checkpoints(self.samples))
        return np.asarray(np.mean([model.weights.copy() for _ in pauses], axis=0))

    def learn(self, design: Design, splits: Mapping[int, Split]) -> Integers:
        """For each seed's split, the weights that the core learns from zero, whatever it resets to."""
        x = np.concatenate([quantise_features(design, split.x_train) for split in splits.values()])
        y = np.concatenate([split.y_train for split in splits.values()])
        sizes = [len(split.y_train) for split in splits.values()]  # which differ where whole groups are held out
        runs = zip(splits, sizes, np.cumsum(sizes) - sizes, strict=True)
        order = np.transpose([sample_order(size, self.samples, seed) + first for seed, size, first in runs])
        return FixedPointSVM(replace(design, reset_weights=None), len(splits)).fit(x, y, order).weights

    def test(self, design: Design, splits: Mapping[int, Split]) -> list[float]:
        """For each seed's split, the error on its test rows after learning on chip."""
        learned = zip(self.learn(design, splits), splits.values(), strict=True)
        return [self.error(core_predictions(design, weights, split.x_test), split.y_test) for weights, split in learned]

    def test_over_seeds(self, candidate: Candidate) -> list[float]:
        """The test error for each of thirty seeds, from the evaluator's own. Each has its split, scaler and order."""
        seeds = [(self.seed + offset) % (2**31 - 1) for offset in range(TEST_SEEDS)]
        together = max(1, _TEST_VALUES_AT_ONCE // self.data.x.size)
        batches = (seeds[first : first + together] for first in range(0, TEST_SEEDS, together))
        splits = ({seed: self.split(candidate.scaler, seed) for seed in batch} for batch in batches)
        return [error for each in splits for error in self.test(candidate.design, each)]

    def trained_model(self, candidate: Candidate, weights: Floats) -> TrainedModel:
        """All that a host needs to feed the candidate's core, with these real weights."""
        layout = ("classes", "columns", "file_columns", "label_position", "read_options")
        fields = candidate._asdict() | {field: getattr(self.data, field) for field in layout}
        return TrainedModel(weights=weights, samples=self.samples, seed=self.seed, **fields)
