"""The field trial of docs/methods/field-trial.md: what a life of learning leaves of a core's trained weights."""

import copy
import itertools
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from svmgen.model.golden import FixedPointSVM
from svmgen.model.golden.arrays import Floats, Integers, Labels
from svmgen.model.golden.front_end import learner_features
from svmgen.model.golden.schedule import labelled_rows
from svmgen.spec import Design

from .drift import Drift
from .folds import thinned
from .metric import Metric, Rows, class_sizes, errors_by_class, percent, sums_by_class

MOST_RISE = 0.01  # in error
MOST_LOSS = 0.08  # in recall
LEAST_LABELS = 10_000
_LIVES = 100  # times the training rows in order, and times the samples of training when they are shuffled
_WORK = 500_000_000  # the labels of a stream, times the weights
_RARE = 0.5  # of an even share
_MORE_ENROLMENTS, _USUAL_TURN = 64, 40
_FEW_ROWS = 100  # of a class, which have not shown all that it can be
_STRANGERS = 1000  # rows that are made up for such a class
_MOST_STRANGE_LOSS = 0.04  # in mean recall
_AT_ONCE = 1 << 20
_AFTER = {
    "ordered": "as it learns from the rows in order",
    "shuffled": "as it learns from the shuffled rows",
    "enrolment": "after it is taught each class in turn",
    "unfamiliar": "after it is taught rows that differ a little from its training rows",
}


class Effort(NamedTuple):
    """The most rows that teach and that judge, the looks at a stream, the orders of rows, and enrolment's lengths."""

    rows: int
    judged: int
    looks: int
    orders: int
    turns: tuple[int, ...]


FULL = Effort(rows=50_000, judged=10_000, looks=24, orders=4, turns=(10, 100, 1000))
BRIEF = Effort(rows=2000, judged=1500, looks=6, orders=2, turns=(20, 300))  # only weeds out candidates


class TrialStage(NamedTuple):
    """The worst look at a core in one part of the trial.

    Attributes:
        kind: "alone", "ordered", "shuffled", "enrolment" or "unfamiliar".
        fed: The number of the class that was alone.
        labels: How many labels the part's longest run gave.
        before, after: Each class's error with the trained weights, and at that look. NaN for a class without rows.
        strain: The largest loss at that look, as a multiple of its limit. Above 1 the core fails.
        weights: The stored weights at that look.
    """

    kind: str
    fed: int | None
    labels: int
    before: Floats
    after: Floats
    strain: float
    weights: Integers


@dataclass(frozen=True, eq=False)
class FieldTrial:
    """How one core fared. `shares` are the classes' shares of the rows, and `rare` is the number of any rare class.

    `drift` is measured only for a core that has been chosen, and has no part in passing.
    """

    stages: tuple[TrialStage, ...]
    shares: Floats
    rare: int | None
    drift: Drift | None = None

    @property
    def worst(self) -> TrialStage:
        """The stage that came nearest to a limit, or went furthest past one."""
        return max(self.stages, key=lambda each: each.strain)

    @property
    def passed(self) -> bool:
        """Whether every stage stayed within the limits."""
        return self.worst.strain <= 1

    def figures(self, stage: TrialStage, classes: Sequence[str]) -> dict[str, tuple[float, float]]:
        """What a stage is judged by, with the trained weights and at the worst look."""
        pair = np.array([stage.before, stage.after])
        recall = 1 - pair
        if stage.fed is None:
            found = {"error": np.nansum(pair * self.shares, axis=1), "balanced error": np.nanmean(pair, axis=1)}
            named = self.rare
        elif len(others := [each for each in range(len(classes)) if each != stage.fed]) == 1:
            found, [named] = {}, others
        else:
            found = {"mean recall of the others": np.nanmean(recall[:, others], axis=1)}
            named = self.rare if self.rare in others else None
        if named is not None:
            found[f"recall of {classes[named]!r}"] = recall[:, named]
        return {name: (float(before), float(after)) for name, (before, after) in found.items()}

    def verdict(self, design: Design, classes: Sequence[str]) -> str:
        """Whether the core passes, or else where it fails worst."""
        if self.passed:
            return (
                f"The core passes the field trial: no run of one class cost the others over {100 * MOST_LOSS:g} points "
                f"of recall, and no stream of all classes added over {100 * MOST_RISE:g} point of error."
            )
        stage = self.worst

        def strain(figure: tuple[str, tuple[float, float]]) -> float:
            name, (before, after) = figure
            return (after - before) / MOST_RISE if name.endswith("error") else (before - after) / MOST_LOSS

        name, (before, after) = max(self.figures(stage, classes).items(), key=strain)
        when = _AFTER[stage.kind] if stage.fed is None else f"after a run of {classes[stage.fed]!r} alone"
        advice = " It has no guard against forgetting: for a core that learns in the field, use `svmgen explore`."
        if design.guard:
            advice = " Design it again, with rows like these among the training rows."
        change = f"{when}, its {name} goes from {percent(before)} to {percent(after)}"
        return f"The core fails the field trial: {change}." + advice


class _Look(NamedTuple):
    labels: int
    before: Floats
    after: Floats
    weights: Integers


class FieldRows:
    """Quantised rows in the file's order, on which cores with these features are tried.

    `samples` are those of training. `labels` is the share of labelled rows for cores that adapt, whose streams are
    judged by what they predict as the rows pass. It is None for others, which must be right at any moment.

    `are_new` says that the weights were not trained on such rows. They may then favour one class by mistake, so a look
    at which the classes' mean recall is far higher than theirs is no loss.
    """

    def __init__(
        self,
        design: Design,
        x: Integers,
        y: Labels,
        metric: Metric,
        samples: int,
        labels: float | None,
        effort: Effort,
        are_new: bool = False,
    ) -> None:
        self._metric, self._labels, self._effort, self._are_new = metric, labels, effort, are_new
        sizes = class_sizes(y, design.classes)
        self.shares, self._present = sizes / len(y), np.flatnonzero(sizes)
        rarest = int(self._present[sizes[self._present].argmin()])
        self.rare = rarest if self.shares[rarest] < _RARE / len(self._present) else None
        if metric.min_sensitivity is not None:
            self.rare = 1

        stream = thinned(np.arange(len(y)), y, effort.rows)
        judged = thinned(np.arange(len(y)), y, effort.judged, least=effort.judged // max(design.classes, 4))
        # Following a drift takes steps that are large for a class with few rows, so it gets a standard error more.
        self._noise = 0.5 / np.sqrt(class_sizes(y[judged], design.classes).clip(1)) * (labels is not None)
        used = np.union1d(stream, judged)
        self._stream, self._judged = np.searchsorted(used, stream), np.searchsorted(used, judged)
        self._runs = {int(each): self._stream[y[stream] == each] for each in self._present}
        scarce = [each for each in self._runs if sizes[each] < _FEW_ROWS and not are_new]
        strangers = [_strangers(x[y == each], design.bx) for each in scarce]
        self._x = np.concatenate([x[used], *strangers])
        if design.linear is not design:
            self._x = learner_features(design, self._x)
        self._y = np.concatenate([y[used], np.repeat(np.array(scarce, y.dtype), _STRANGERS)])
        self._strange = {each: np.flatnonzero(self._y == each)[-_STRANGERS:] for each in scarce}
        # A core without a guard need not pass, and shows its faults early.
        most = _WORK // design.weight_count if effort is FULL and design.guard else 0
        self._ordered_life, self._life = (max(min(_LIVES * each, most), LEAST_LABELS) for each in (len(y), samples))

    def trials(self, designs: Sequence[Design], stored: Integers) -> list[FieldTrial]:
        """The trial of each design, from these stored weights. None depends on which others are tried with it."""
        cores = _Cores([each.linear for each in designs], stored, self._x, self._y)
        frozen, rng = cores.errors(cores.new(), self._judged), np.random.default_rng(0)
        worn = cores.new()
        shuffled = list(self._wear(cores, worn, frozen, np.concatenate(self._shuffles(rng)), self._life))
        parts: list[tuple[str, int | None, Iterator[_Look] | list[_Look]]] = [
            *(("alone", fed, self._alone(cores, worn, frozen, rows, rng)) for fed, rows in self._runs.items()),
            ("ordered", None, self._wear(cores, cores.new(), frozen, self._stream, self._ordered_life)),
            ("shuffled", None, shuffled),
            ("enrolment", None, self._enrolments(cores, frozen, rng)),
        ]
        if self._strange:
            parts.append(("unfamiliar", None, self._unfamiliar(cores, frozen, rng)))
        stages = [self._worst(kind, fed, list(looks)) for kind, fed, looks in parts[len(self._runs) == 1 :]]
        return [FieldTrial(each, self.shares, self.rare) for each in zip(*stages, strict=True)]

    def _shuffles(self, rng: np.random.Generator) -> list[Rows]:
        return [rng.permutation(self._stream) for _ in range(-(-LEAST_LABELS // len(self._stream)))]

    def _orders(self, rows: Rows, rng: np.random.Generator) -> list[Rows]:
        """In turn as recorded, from evenly spaced starts, and shuffled."""
        count = self._effort.orders
        return [
            rng.permutation(rows) if index % 2 else np.roll(rows, -index * len(rows) // count) for index in range(count)
        ]

    def _alone(
        self, cores: "_Cores", worn: FixedPointSVM, frozen: Floats, rows: Rows, rng: np.random.Generator
    ) -> Iterator[_Look]:
        """A pass that changes no weight and no lean leaves the core as it was, so no later pass can change any."""
        for order, start in itertools.product(self._orders(rows, rng), (None, worn)):
            core, labels, state = cores.new(start), 0, None
            while state != (state := (core.weights.tobytes(), core.lean.tobytes())):
                if labels >= LEAST_LABELS and not cores.are_guarded:
                    break
                cores.teach(core, order)
                labels += len(order)
            yield _Look(labels, frozen, cores.errors(core, self._judged), core.weights)

    def _wear(self, cores: "_Cores", core: FixedPointSVM, frozen: Floats, cycle: Rows, life: int) -> Iterator[_Look]:
        """The rows over and over. Looks are closer together at first, and as many again are spread over the life."""
        looks, done, period = self._effort.looks, 0, len(self._stream)
        if self._labels is not None:  # each takes a whole pass
            looks, frozen = looks // 3, cores.errors(cores.new(), self._stream)
        stops = np.union1d(np.geomspace(10, life, looks // 2), np.linspace(0, life, looks // 2 + 1)[1:])
        for stop in np.unique(stops.round().astype(int)).tolist():
            for start in range(done, stop, _AT_ONCE):
                cores.teach(core, np.resize(np.roll(cycle, -start), min(_AT_ONCE, stop - start)))
            done = max(done, stop)
            if self._labels is None:
                yield _Look(stop, frozen, cores.errors(core, self._judged), core.weights)
            else:
                rows = np.roll(cycle[done // period * period % len(cycle) :][:period], -done)
                errors = cores.errors(core, rows, labelled_rows(period, self._labels))
                done += period
                yield _Look(stop, frozen, errors, core.weights)

    def _enrolments(self, cores: "_Cores", frozen: Floats, rng: np.random.Generator) -> Iterator[_Look]:
        runs = list(zip(*(self._orders(rows, rng) for rows in self._runs.values()), strict=True))

        def look(by_class: Sequence[Rows], order: Rows, length: int) -> _Look:
            rows = np.concatenate([np.resize(by_class[each], length) for each in order])
            cores.teach(core := cores.new(), rows)
            return _Look(len(rows), frozen, cores.errors(core, self._judged), core.weights)

        for length, (index, by_class) in itertools.product(self._effort.turns, enumerate(runs)):
            turns = np.arange(len(by_class)) if index < 2 else rng.permutation(len(by_class))
            for order in (turns, turns[::-1]) if self._effort is FULL else [turns[:: (-1) ** index]]:
                yield look(by_class, order, length)
        # Many classes have many orders, of which a few can undo a core that all the others leave alone.
        for index in range(_MORE_ENROLMENTS * (self._effort is FULL and len(self._runs) > 2)):
            yield look(runs[index % len(runs)], rng.permutation(len(self._runs)), _USUAL_TURN)

    def _unfamiliar(self, cores: "_Cores", frozen: Floats, rng: np.random.Generator) -> Iterator[_Look]:
        """Trained weights seldom step on the rows that trained them, so those hide what one step can do."""
        runs = list((self._runs | self._strange).values())
        for _ in range(self._effort.looks * self._effort.orders):
            rows = np.concatenate([rng.choice(runs[each], _USUAL_TURN) for each in rng.permutation(len(runs))])
            cores.teach(core := cores.new(), rows)
            yield _Look(len(rows), frozen, cores.errors(core, self._judged), core.weights)

    def _worst(self, kind: str, fed: int | None, looks: Sequence[_Look]) -> list[TrialStage]:
        strains = np.array([self._strain(each, kind, fed) for each in looks])
        labels = max(each.labels for each in looks)
        return [
            TrialStage(kind, fed, labels, look.before[run], look.after[run], float(strains[at, run]), look.weights[run])
            for run, at in enumerate(strains.argmax(axis=0).tolist())
            for look in [looks[at]]
        ]

    def _strain(self, look: _Look, kind: str, fed: int | None) -> Floats:
        lost, others = np.nan_to_num(look.after - look.before), self._present[self._present != fed]
        if kind == "unfamiliar":
            return np.asarray(lost[:, others].mean(axis=1) / _MOST_STRANGE_LOSS).round(9)
        losses = [lost[:, others].mean(axis=1) / MOST_LOSS]
        if self.rare not in (None, fed):
            losses.append(lost[:, self.rare] / (MOST_LOSS + self._noise[self.rare]))
        if fed is None:
            losses.append(lost @ self.shares / MOST_RISE)
            if not self._metric.is_plain:
                noise = np.linalg.norm(self._noise[others]) / len(others)
                losses.append(lost[:, others].mean(axis=1) / (MOST_RISE + noise))
        is_mended = self._are_new & (lost[:, self._present].mean(axis=1) < -MOST_LOSS)
        return np.where(is_mended, 0, np.max(losses, axis=0).round(9))


def _strangers(x: Integers, bits: int) -> Integers:
    """Rows of one class, each moved by half the difference between two others."""
    own, first, second = x[np.random.default_rng(0).integers(len(x), size=(3, _STRANGERS))]
    moved = np.round(own + (first.astype(float) - second) / 2)
    return np.asarray(moved.clip(-(1 << (bits - 1)), (1 << (bits - 1)) - 1), x.dtype)


class _Cores:
    """Learners with their trained weights, and the rows that they meet."""

    def __init__(self, designs: Sequence[Design], stored: Integers, x: Integers, y: Labels) -> None:
        self.are_guarded, self._classes = all(each.guard for each in designs), designs[0].classes
        self._loaded, self._y = FixedPointSVM(designs), y
        self._loaded.weights, self._lesson = stored, self._loaded.lesson(x, y)

    def new(self, like: FixedPointSVM | None = None) -> FixedPointSVM:
        """As after reset, or with another's weights and leans."""
        core = copy.copy(self._loaded)
        if like:
            core.weights, core.lean = like.weights, like.lean
        return core

    def teach(self, core: FixedPointSVM, rows: Rows) -> None:
        core.take(self._lesson, rows, True, False)

    def errors(self, core: FixedPointSVM, rows: Rows, labelled: Any = False) -> Floats:
        """By design and class. The core learns from any labelled rows as they pass."""
        y = self._y[rows]
        wrong = core.take(self._lesson, rows, labelled, True) != y
        return errors_by_class(sums_by_class(wrong, y, self._classes), class_sizes(y, self._classes))
