"""The one judge of candidates. It owns the split, the folds, the training schedule and the metric."""

import copy
import hashlib
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import pairwise
from typing import Any, NamedTuple, TypeVar, cast

import numpy as np
from numpy.typing import ArrayLike, NDArray

from svmgen.model.data import Dataset, Scaler, Split
from svmgen.model.data.dataset import unscaled_split
from svmgen.model.data.spelling import find_class
from svmgen.model.data.splitting import PARTS, fifths
from svmgen.model.data.table import listed
from svmgen.model.golden import FixedPointSVM, FloatSVM, quantise_features, quantise_weights, real_weights, sample_order
from svmgen.model.golden.arrays import Floats, Integers, Labels, decide, row_slices, signs
from svmgen.model.golden.schedule import labelled_rows
from svmgen.spec import Design, InputError
from svmgen.spec.design import MAX_CLASS_SHIFT

from .candidate import Candidate, Pretrained, batches, core_predictions
from .field_trial import FULL, Effort, FieldRows, FieldTrial
from .folds import Folds, check_divisible
from .metric import Metric, Rows, Tally, Weights, class_sizes, errors_by_class, rows_by_group, sums_by_class
from .settings import Settings

Model = FloatSVM | FixedPointSVM
_T = TypeVar("_T")
_CHECKPOINTS = 16
# For `balanced_weights`, by the metric and by whether the core adapts.
_POWERS = {
    ("error", False): [0.0],
    ("error", True): [0.0, 0.5],
    ("balanced", False): [0.5, 0.8, 1.0, 1.25],
    ("balanced", True): [0.25, 0.5, 0.8, 1.0],
}
_GUARDS = (1, 2, 4, 8, 16, 64)
_AT_ONCE = 256
_REPLAY_WORK = 16_000_000  # the rows that are replayed, times the weights
_REPLAY_ROWS = (4000, 60_000)  # the least and the most
# Features are ranked on the validation rows too. Dropping them all flatters a design by about so many wrong rows.
_DROPPING_ROWS = 3.0


class Validation(NamedTuple):
    """How a candidate did on validation rows, over the folds and their checkpoints."""

    error: float  # the metric's figure
    loss: float  # the hinge loss, or NaN if it was not asked for
    fold_weights: Floats  # as the learner stores them, with the folds first
    peak: float  # the largest weight at any checkpoint
    class_errors: Floats  # NaN for a class without validation rows
    worst_error: float = np.nan  # the metric's figure if each fold had stopped at its worst checkpoint


class Screened(NamedTuple):
    """The metric on validation rows by their labels, and by their `Chances`, in which luck has less part."""

    error: float
    expected: float
    stepping: float  # the share of training samples on which a classifier takes a step


@dataclass(frozen=True, eq=False)
class Chances:
    """For each training row and class, a mix of the row's label and the chance that the model gives that class."""

    values: Floats

    def __repr__(self) -> str:
        return f"Chances({hashlib.sha256(self.values.tobytes()).hexdigest()[:16]})"


class _Stream(NamedTuple):
    """The row of each sample that a core meets, and which it learns from. Those `shown` go through the `judged`."""

    fold: int
    rows: Rows
    learns: NDArray[np.bool_]
    shown: NDArray[np.bool_] | bool
    judged: Rows


class Evaluator:
    """Sets the test rows aside, and trains and judges candidates on the rest. It travels to a worker whole.

    Attributes:
        x, y, x_test: The training rows, their class numbers, and the test rows. None are scaled yet.
        groups: The group of each training row, or None.
        samples: How many samples training gets. By default ten passes, within limits.
        shares: Each class's share of the training rows.
        allowance: A factor for tolerances, since an error that suits balanced classes would swallow a rare class whole.
    """

    def __init__(self, data: Dataset, settings: Settings) -> None:
        self.data, self.settings, self.seed, self.classes = data, settings, settings.seed, len(data.classes)
        split = unscaled_split(data, self.seed)
        self.x, self.x_test, self.groups = split.x_train, split.x_test, split.groups_train
        self.y = split.train_labels
        if len(self.y) < 2 * PARTS:
            raise InputError(f"{data.source} has {len(self.y)} training rows, and choosing a design needs {2 * PARTS}.")
        check_divisible(data, self.y, self.groups)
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
        return [self.data.fitted(scaling, self.x) for scaling in self.settings.scalings]

    @cached_property
    def class_weights(self) -> Weights | None:
        """Those that the user gave, or else those that suit the metric."""
        if isinstance(given := self.settings.class_weight, Mapping):
            return _named_weights(given, self.data)
        return balanced_weights(class_sizes(self.y, self.classes)) if given or not self.metric.is_plain else None

    @property
    def guards(self) -> Sequence[int]:
        """The limits that the settings leave to choose among for a guard."""
        return [self.settings.guard] if isinstance(self.settings.guard, int) else _GUARDS

    @cached_property
    def weightings(self) -> Sequence[Weights | None]:
        """The class weights that they leave to choose among for a guarded core, from the least for a rare class."""
        found: list[Weights]
        if self.settings.class_weight is not None:
            found = [self.class_weights or (1,)]
        elif self.metric.min_sensitivity is not None:  # the alarm counts 2^shift times as much
            found = [(1 << max(-shift, 0), 1 << max(shift, 0)) for shift in range(-2, MAX_CLASS_SHIFT + 1)]
        else:
            powers = _POWERS[self.metric.key, self.settings.adapt]
            found = [balanced_weights(class_sizes(self.y, self.classes), power) for power in powers]
        return [None if set(each) == {1} else each for each in dict.fromkeys(found)]

    @cached_property
    def factory(self) -> "Evaluator":
        """The evaluator for training before a guarded core is shipped, to which its rates of learning do not apply."""
        if not self.settings.guarded:
            return self
        return Evaluator(self.data, replace(self.settings, adapt=False, gamma=None, lambda_=None, int_bits=None))

    def variant(self, settings: Settings, scalers: list[Scaler] | None = None) -> "Evaluator":
        """An evaluator of the same rows for other settings. It has these scalers, or else the very same ones."""
        if settings is self.settings and not scalers:
            return self
        twin = Evaluator(self.data, settings)
        twin.scalers = scalers or self.scalers
        return twin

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
        """All that a strategy may want to know of some candidates.

        Those that carry weights are judged by replays, in the worse order. Others share a scaler, and learn from zero
        on each fold: bit-exact if they share B_X too, or in floating point.
        """
        if not candidates[0].start:
            return self._learned(candidates, in_float)
        return _in_batches(candidates, self._replayed)

    def screen(
        self, candidates: Sequence[Candidate], repeats: range = range(1), chances: Chances | None = None
    ) -> list[Screened]:
        """Their errors alone, which is quick enough for thousands. They share their scaler and, if they learn, B_X.

        Each repeat has folds and orders of its own.
        """
        first, designs = candidates[0], [each.design for each in candidates]
        if first.start and first.design.learns:
            return [Screened(each.error, each.error, 1.0) for each in self.validate(candidates)]
        counts, stepping, dropped = _ErrorCounts(self, len(designs), chances), *np.zeros((2, len(designs)))
        if first.design.learns:
            cores = self._run(candidates, [(counts, each) for each in self._trainings(repeats)])
            stepping = np.mean([core.steps_taken / (self.samples * first.design.classifiers) for core in cores], axis=0)
            dropped = np.array([each.has_weight.count(False) / each.dim for each in designs])
        else:  # each rounds its features in its own way, so they cannot run side by side
            x = first.scaler.transform(self.x)
            for fold, rows in enumerate(self.folds().validation):
                held = [(design, _fold_weights(design, start)[fold]) for design, _, start in candidates]
                counts.add(np.array([core_predictions(*each, x[rows]) for each in held]), rows)
        expected = counts.expected + _DROPPING_ROWS * dropped * self.allowance / len(self.y)
        return list(map(Screened, counts.errors.tolist(), expected.tolist(), stepping.tolist()))

    def validate_by_fold(self, by_fold: Sequence[Sequence[Candidate]]) -> Floats:
        """The figures of cores that have another front end in each fold, as they learn on from their weights."""
        orders = self._replays if self.settings.adapt else [list(self._trainings(range(1)))]
        counts = [_ErrorCounts(self, len(by_fold[0])) for _ in orders]
        for fold, candidates in enumerate(by_fold):
            pairs = zip(counts, orders, strict=True)
            list(self._run(candidates, [(own, each) for own, order in pairs for each in order if each.fold == fold]))
        return np.asarray(np.max([each.errors for each in counts], axis=0))

    def field_trials(self, candidates: Sequence[Candidate], effort: Effort = FULL) -> list[FieldTrial]:
        """The field trial of each candidate on the training rows, from the weights that it carries."""
        labels = self.settings.labels if self.settings.adapt else None

        def trials(batch: Sequence[Candidate]) -> list[FieldTrial]:
            first, scaler, _ = batch[0]
            x = quantise_features(first, scaler.transform(self.x))
            stored = np.array([quantise_weights(design, start.weights) for design, _, start in batch if start])
            field = FieldRows(first, x, self.y, self.metric, self.samples, labels, effort)
            return field.trials([each.design for each in batch], stored)

        return _in_batches(candidates, trials)

    def _run(
        self, candidates: Sequence[Candidate], streams: Iterable[tuple["_ErrorCounts", _Stream]]
    ) -> Iterator[FixedPointSVM]:
        """Take cores through each stream, from its fold's weights or else from zero, and yield them after it."""
        first, core = candidates[0], FixedPointSVM([each.design for each in candidates])
        lesson, unused = core.lesson(quantise_features(first.design, first.scaler.transform(self.x)), self.y), core
        starts = np.array([_fold_weights(design, start) for design, _, start in candidates if start])
        for counts, stream in streams:
            if first.start:
                core.weights, core.lean = starts[:, stream.fold % starts.shape[1]], 0
            else:
                core = copy.copy(unused)
            counts.add(core.take(lesson, stream.rows, stream.learns, stream.shown), stream.judged)
            yield core

    def _trainings(self, repeats: range) -> Iterator[_Stream]:
        """Each fold's training, in which its validation rows pass without their labels at each checkpoint."""
        stops = checkpoints(self.samples)
        for folds in map(self.folds, repeats):
            for fold, (order, held_out) in enumerate(zip(folds.orders, folds.validation, strict=True)):
                places = np.repeat(stops, len(held_out))
                learns = np.insert(np.ones(len(order), bool), places, False)
                yield _Stream(fold, np.insert(order, places, np.tile(held_out, len(stops))), learns, ~learns, held_out)

    @cached_property
    def _replays(self) -> list[list[_Stream]]:
        """In one order or two, the rows that each fold's weights have not seen, with a stream for each group."""
        runs: list[tuple[int, Rows]] = []
        for fold, later in enumerate(map(np.sort, self.folds().later)):
            parts = [slice(None)] if self.groups is None else rows_by_group(self.groups[later]).values()
            runs += [(fold, later[part]) for part in parts]
        orders = [runs]
        if not self.data.ordered:
            # Nothing says that the rows are in time order, so a design must not depend on their long runs. A new
            # group can bring its classes in any order, so there the worse of the two counts.
            rng = np.random.default_rng([self.seed, 3])
            shuffled = [(fold, rng.permutation(rows)) for fold, rows in runs]
            orders = [runs + shuffled] if self.groups is None else [runs, shuffled]
        affordable = np.clip(_REPLAY_WORK / (self.classes * (self.data.dim + 1)), *_REPLAY_ROWS)
        kept = min(1.0, affordable / sum(len(rows) for order in orders for _, rows in order))

        def stream(fold: int, rows: Rows) -> _Stream:
            rows = rows[: int(np.ceil(kept * len(rows)))]
            return _Stream(fold, rows, labelled_rows(len(rows), self.settings.labels), True, rows)

        return [[stream(*run) for run in order] for order in orders]

    def _replayed(self, batch: Sequence[Candidate]) -> list[Validation]:
        starts = np.array([_fold_weights(design, start) for design, _, start in batch])
        counts = [_ErrorCounts(self, len(batch)) for _ in self._replays]
        streams = [(own, each) for own, order in zip(counts, self._replays, strict=True) for each in order]
        peak = np.max([_peaks(starts), *(_peaks(core.weights) for core in self._run(batch, streams))], axis=0)
        errors = np.max([each.errors for each in counts], axis=0).tolist()
        return list(map(Validation, errors, [np.nan] * len(batch), starts, peak, counts[-1].class_errors))

    def _learned(self, candidates: Sequence[Candidate], in_float: bool) -> list[Validation]:
        """The same training as in `screen`, but it pauses at each checkpoint, for the scores and the weights."""
        folds, designs, classes = self.folds(), [each.design for each in candidates], self.classes
        used = np.isin(np.arange(len(self.y)), folds.rows)
        place, scaled = np.cumsum(used) - 1, candidates[0].scaler.transform(self.x[used])
        x: Integers = scaled if in_float else quantise_features(designs[0], scaled)
        units = np.array([1.0 if in_float else 2.0**design.score_fraction_bits for design in designs])

        stops, peak, totals = checkpoints(self.samples), np.zeros(len(designs)), []
        hinge = np.zeros((len(designs), classes))
        looks = np.zeros((len(stops), folds.count, *hinge.shape))
        for fold, (order, rows) in enumerate(zip(folds.orders, folds.validation, strict=True)):
            model: Model = float_learner(designs) if in_float else FixedPointSVM(designs)
            totals.append(np.zeros(model.weights.shape))
            for look, weights in enumerate(train_through(model, x, self.y[used], place[order], stops)):
                totals[fold] += weights
                peak = np.maximum(peak, _peaks(weights))
                for part in row_slices(len(rows), len(designs) * designs[0].classifiers + self.data.dim):
                    scores, y = model.score(x[place[rows[part]]]), self.y[rows[part]]
                    looks[look, fold] += sums_by_class(decide(scores, classes) != y, y, classes)
                    hinge += _hinge(scores, y, units, classes)
        rows_by_class = class_sizes(self.y[np.concatenate(folds.validation)], classes)
        wrong, sizes = looks.sum(axis=(0, 1)), len(stops) * rows_by_class
        worst = self.metric.share(looks, rows_by_class).max(axis=0).sum(axis=0)
        class_weights = 2.0 ** np.array([design.class_shifts for design in designs])
        errors, loss = self.metric.figure(wrong, sizes), np.vecdot(class_weights, hinge) / (class_weights @ sizes)
        weights, class_errors = np.stack(totals, axis=1) / len(stops), errors_by_class(wrong, sizes)
        return list(map(Validation, errors.tolist(), loss.tolist(), weights, peak, class_errors, worst.tolist()))


class _ErrorCounts:
    """Adds up each candidate's wrong rows by class: by the labels, and by any chances."""

    def __init__(self, evaluator: Evaluator, count: int, chances: Chances | None = None) -> None:
        self._y, self._classes, self._metric = evaluator.y, evaluator.classes, evaluator.metric
        # A sensitivity is promised on the labels themselves.
        self._chances = chances if self._metric.min_sensitivity is None else None
        self._wrong, self._sizes = np.zeros((2, count, self._classes)), np.zeros((2, self._classes))

    def add(self, predictions: Integers, rows: Rows) -> None:
        """Each candidate's predictions go through these rows, once or several times."""
        looks, y = predictions.reshape(len(predictions), -1, len(rows)), self._y[rows]
        self._wrong[0] += sums_by_class((looks != y.astype(np.int8)).sum(axis=1, dtype=np.uint8), y, self._classes)
        self._sizes[0] += looks.shape[1] * class_sizes(y, self._classes)
        for label, chances in enumerate(self._chances.values[rows].T if self._chances else ()):
            self._wrong[1, :, label] += (looks != label).sum(axis=1, dtype=np.uint8) @ chances
            self._sizes[1, label] += looks.shape[1] * chances.sum()

    @property
    def errors(self) -> Floats:
        return np.asarray(self._metric.figure(self._wrong[0], self._sizes[0]))

    @property
    def expected(self) -> Floats:
        return np.asarray(self._metric.figure(self._wrong[1], self._sizes[1])) if self._chances else self.errors

    @property
    def class_errors(self) -> Floats:
        return errors_by_class(self._wrong[0], self._sizes[0])


def _in_batches(candidates: Sequence[Candidate], judge: Callable[[Sequence[Candidate]], list[_T]]) -> list[_T]:
    found = {
        each: one for batch in batches(candidates, _AT_ONCE) for each, one in zip(batch, judge(batch), strict=True)
    }
    return [found[each] for each in candidates]


def _fold_weights(design: Design, start: Pretrained | None) -> Integers:
    return quantise_weights(design, cast(Pretrained, start).fold_weights)


def _peaks(weights: Integers) -> Floats:
    """The largest weight of each run."""
    return np.asarray(np.abs(weights, dtype=float).reshape(len(weights), -1).max(axis=1))


def _hinge(scores: Integers, y: Labels, units: Floats, classes: int) -> Floats:
    """Each run's hinge loss by class. With several classifiers it is halved, since a mistake costs two of them."""
    margins = (signs(y, classes) * scores.astype(np.float64)).reshape(len(units), len(y), -1)
    losses = np.maximum(0, 1 - margins / units[:, None, None])
    return sums_by_class(losses.sum(axis=2), y, classes) / min(losses.shape[2], 2)


def _named_weights(given: Mapping[str, int], data: Dataset) -> Weights:
    """A weight for each class, from those of some labels."""
    found: dict[str, int] = {}
    for label, weight in given.items():
        if (name := find_class(label, data.classes, data.read_options.get("case") == "keep")) is None:
            raise InputError(f"--class-weight names {label!r}, which is not among the labels {listed(data.classes)}.")
        if found.setdefault(name, weight) != weight:
            raise InputError(f"--class-weight gives the label {name!r} two weights: keep one.")
    return tuple(found.get(name, 1) for name in data.classes)


def balanced_weights(sizes: ArrayLike, power: float = 1.0) -> Weights:
    """The powers of two that come nearest to making all classes count alike. `power` goes less far, or further."""
    rows = np.maximum(sizes, 1)
    shifts = np.round(power * np.log2(rows.max() / rows)).clip(0, MAX_CLASS_SHIFT)
    return tuple(1 << int(shift) for shift in shifts)


def checkpoints(samples: int) -> list[int]:
    """Moments in the last quarter of training. SGD wanders, so it is judged on their mean and not on one."""
    return [samples - step * samples // (4 * _CHECKPOINTS) for step in reversed(range(_CHECKPOINTS))]


def float_learner(designs: Sequence[Design]) -> FloatSVM:
    """SGD in floating point, with one run at each design's γ, λ and class weights. They share one rule of decay."""
    gammas, lambdas = [each.gamma for each in designs], [each.lambda_ for each in designs]
    first, class_weights = designs[0], 2.0 ** np.array([each.class_shifts for each in designs])
    return FloatSVM(first.dim, gammas, lambdas, classes=first.classes, class_weights=class_weights, decay=first.decay)


def train_through(model: Model, x: NDArray[Any], y: Labels, order: Rows, stops: Sequence[int]) -> Iterator[Integers]:
    """Train, and yield the weights after each stop's number of samples."""
    for done, stop in pairwise([0, *stops]):
        model.fit(x, y, order[done:stop])
        yield model.weights


def loss_curves(
    model: Model, designs: Sequence[Design], x: Floats, y: Labels, order: Rows, stops: Sequence[int], stride: int = 1
) -> Floats:
    """Train a model that has a run for each design. For each run and stop, the loss (3) on every `stride`-th row."""
    judge, in_float, losses = float_learner(designs), isinstance(model, FloatSVM), []
    for weights in train_through(model, x if in_float else quantise_features(designs[0], x), y, order, stops):
        judge.weights = np.array(weights if in_float else list(map(real_weights, designs, weights)))
        losses.append(judge.loss(x[::stride], y[::stride]))
    return np.transpose(losses)
