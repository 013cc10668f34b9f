"""Choosing a kernel front end on validation rows: its vectors, the scaling, the kernel's width and all bit widths."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, cast

import numpy as np

from svmgen.model.data import Scaler
from svmgen.model.golden.arrays import Floats, Labels, decide
from svmgen.model.imported.foreign import ForeignModel
from svmgen.model.imported.matching import MatchedModel
from svmgen.model.kernel.descent import Recipe, trained
from svmgen.model.kernel.machine import Examples, RbfMachine, first_machine
from svmgen.model.kernel.rounding import KernelWidths, RoundedMachine, TableRounding, rounded, table_rounding
from svmgen.spec import InputError
from svmgen.spec.kernel import MAX_KERNEL_BX, MAX_TABLE_BITS, KernelFrontEnd

from .candidate import FrontEndChoice, RowScores
from .evaluator import Evaluator
from .importing import matched, origin_of
from .metric import Metric, Rows, Tally, class_sizes, leads

_ENOUGH_ROWS = 800
_ENOUGH_OF_A_CLASS = 50  # where classes count alike
_SOFTNESS = 0.1  # of a margin
_MOST_BLENDS = 20_000
LADDER = (2, 4, 8, 16, 32, 64, 128)
_ROWS_PER_VECTOR = 4  # the fewest, on a rung of the ladder
_PROBE_VECTORS = 32  # with so many, the scaling for the whole ladder is chosen
_JITTERS = (0.125, 0.25, 0.5, 0.75)
_JITTER_ALLOWANCE = 1.02  # jitter pays more in a full run than in a short one
_COST = 16.0
_MOST_SAMPLES = 100_000
_USUAL = KernelWidths(bx=6, centre_bits=5, table_bits=6, bf=6)
_WIDEST = KernelWidths(bx=10, centre_bits=10, table_bits=8, bf=10)
_NARROWEST = KernelWidths(bx=2, centre_bits=2, table_bits=4, bf=4)  # below 4 bits, the learner on chip suffers
_MOST_JUDGED_ROWS = 50_000
_ATTEMPTS = 4
# A figure may exceed the best by the first number, plus the second as a share of the best.
_WIDTH_TOLERANCE = (0.0005, 0.03)
_FAR_OFF = 8  # quarters of that tolerance
_VECTOR_TOLERANCE = (0.001, 0.1)
# Runs of training, as shares of a full one.
_SHORT, _TRIAL, _FINISH = 0.25, 0.08, 0.25


class KernelFolds:
    """As many of the evaluator's folds as it takes to judge a machine, since each costs a run of training.

    With a `teacher`, which is an imported model, machines learn its labels and are chosen by them. The
    rows of each true class then count alike, so that a rare one keeps the recall that the teacher gave it.

    Attributes:
        labels: What a machine should give each training row.
        resolution: The error that one validation row makes. Differences below it are luck.
    """

    def __init__(self, evaluator: Evaluator, teacher: MatchedModel | None = None) -> None:
        self._evaluator, self._teacher, self._metric = evaluator, teacher, evaluator.metric.overall
        self._counting = Metric(balanced=True) if teacher else self._metric
        self.imported = origin_of(teacher, evaluator) if teacher else None
        self.labels = self.imported.on_training if self.imported else evaluator.y
        folds = evaluator.folds()
        count = next((each for each in range(1, folds.count) if self._suffice(folds.validation[:each])), folds.count)
        self._validation = folds.validation[:count]
        self._fitting = [self._taught(rows) for rows in folds.fitting[:count]]
        self._rows = np.concatenate(self._validation)
        self.resolution = 1 / len(self._rows)

    def examples(self, scaler: Scaler) -> list[Examples]:
        """What each fold trains on."""
        return [self._scaled(scaler, *each) for each in self._fitting]

    def all_examples(self, scaler: Scaler) -> Examples:
        return self._scaled(scaler, *self._taught(np.arange(len(self.labels))))

    def held_out(self, scaler: Scaler, scorers: Sequence[Callable[[Floats], Floats]]) -> RowScores:
        """`scorers` has one for each fold."""
        parts = (scaler.transform(self._evaluator.x[rows]) for rows in self._validation)
        return RowScores(self._rows, np.concatenate([score(x) for score, x in zip(scorers, parts, strict=True)]))

    def soft_error(self, judged: RowScores) -> float:
        """The metric's error, with a row near the boundary counting in part. Luck moves it less than a count."""
        scores, y = judged.scores, self.labels[judged.rows]
        margins = leads(scores, y[:, None] == np.arange(self._evaluator.classes)) / 2
        weights = self._counting.row_weights(self._evaluator.y[judged.rows], self._evaluator.classes)
        return float(np.average(1 - np.tanh(margins / (2 * _SOFTNESS)), weights=weights) / 2)

    def errors(self, held_out: RowScores) -> tuple[float, Floats]:
        """The metric's error against the true labels, and each class's. A class without rows has NaN."""
        classes = self._evaluator.classes
        tally = Tally.of(decide(held_out.scores, classes), self._evaluator.y[held_out.rows], classes)
        return float(self._metric.figure(tally.wrong, tally.rows)), tally.class_errors

    def _suffice(self, parts: Sequence[Rows]) -> bool:
        sizes = class_sizes(self._evaluator.y[np.concatenate(parts)], self._evaluator.classes)
        least = 1 if self._counting.is_plain else _ENOUGH_OF_A_CLASS
        return bool(sizes.sum() >= _ENOUGH_ROWS and sizes.min() >= least)

    def _taught(self, rows: Rows) -> tuple[Floats, Labels, Floats]:
        """Rows, labels and weights. A teacher labels blends of two rows too, to show its boundary."""
        evaluator, classes = self._evaluator, self._evaluator.classes
        x, y = evaluator.x[rows], self.labels[rows]
        if self._teacher is None:
            return x, y, np.array(evaluator.class_weights or (1,) * classes, float)[y]
        rng, count = np.random.default_rng(evaluator.seed), min(4 * len(rows), _MOST_BLENDS)
        weights = self._counting.row_weights(evaluator.y[rows], classes)
        near, far = x[rng.choice(len(x), (2, count), p=weights / weights.sum())]
        blends = near + rng.uniform(0, 0.5, (count, 1)) * (far - near)
        weights = np.append(weights, np.full(count, min(1.0, len(rows) / count)))  # together no more than the rows
        return np.vstack([x, blends]), np.concatenate([y, self._teacher.classify(blends)]), weights

    def _scaled(self, scaler: Scaler, x: Floats, y: Labels, weights: Floats) -> Examples:
        return Examples(scaler.transform(x), y, self._evaluator.classes, weights, len(y))


class KernelTrial(NamedTuple):
    """Widths that were tried, with the model's size and its bit-exact validation error."""

    vectors: int
    bx: int
    centre_bits: int
    table_bits: int
    bf: int
    model_bits: int
    error: float


@dataclass(frozen=True, eq=False, kw_only=True)
class KernelChoice(FrontEndChoice):
    """A kernel front end, and how it was found.

    Attributes:
        machine: The floating-point form, before any rounding. It takes scaled rows.
        trials: The widths that were tried, in order.
        rounding: The mismatch that tables of a few widths cause on the training rows, or on 50,000 of them, and its
            bound.
    """

    part: KernelFrontEnd
    machine: RbfMachine
    trials: tuple[KernelTrial, ...]
    rounding: tuple[TableRounding, ...]
    advice = "give --kernel more vectors"

    def classify(self, x: Floats) -> Labels:
        return self.machine.classify(x)

    @property
    def record(self) -> dict[str, Any]:
        return {key: [each._asdict() for each in getattr(self, key)] for key in ("trials", "rounding")}


def choose_kernels(
    evaluator: Evaluator, foreign: ForeignModel | None = None, several: bool = False
) -> list[KernelChoice]:
    """With the vectors that the settings give, or else the fewest that do about as well as more.

    `foreign` is a model to compress. Without one, `several` gives each rung of the ladder up to that choice.
    """
    vectors, rows = evaluator.settings.kernel, len(evaluator.y)
    if isinstance(vectors, int) and vectors > rows:
        raise InputError(f"{vectors:,} vectors are more than the {rows:,} training rows: give fewer, or auto.")
    model = None if foreign is None else matched(foreign, evaluator)
    search = _KernelSearch(evaluator, KernelFolds(evaluator, model))
    sizes = [vectors] if isinstance(vectors, int) else search.rungs()[0 if several and not model else -1 :]
    return list(map(search.finish, sizes))


class _Fitted(NamedTuple):
    """A machine in floating point for each fold, how they were trained, and their soft error."""

    scaler: Scaler
    examples: list[Examples]
    recipe: Recipe
    machines: list[RbfMachine]
    figure: float


class _KernelSearch:
    def __init__(self, evaluator: Evaluator, folds: KernelFolds) -> None:
        self._evaluator, self._folds = evaluator, folds
        bx = min(_WIDEST.bx, evaluator.settings.narrowest_design(evaluator.data).stream_bits or MAX_KERNEL_BX)
        self._widest = _WIDEST._replace(bx=bx, centre_bits=bx)
        # A full run of training looks at about twelve times the samples of the linear learner.
        samples = min(evaluator.samples, 15 * len(evaluator.y), _MOST_SAMPLES)
        batch = 64 if samples < 20_000 else 128 if samples < 50_000 else 256
        self._recipe = Recipe(max(12 * samples // batch, 200), batch, _COST, seed=evaluator.seed, reach=1.0)
        self._length = 1 + samples / _MOST_SAMPLES  # of the runs that give the result

    def rungs(self) -> list[int]:
        """The ladder, up to the first rung that does about as well as the best."""
        evaluator = self._evaluator
        ladder = [each for each in LADDER if each * _ROWS_PER_VECTOR <= len(evaluator.y)] or [LADDER[0]]
        ladder = [each for each in ladder if 2 * each >= evaluator.classes] or ladder[-1:]
        probe = self._probe(min(_PROBE_VECTORS, ladder[-1]))
        recipe = probe.recipe._replace(steps=2 * probe.recipe.steps)
        figures = [self._from_basis(probe.scaler, vectors, recipe).figure for vectors in ladder]
        limit = min(figures) + self._tolerance(min(figures), _VECTOR_TOLERANCE)
        return ladder[: 1 + next(rung for rung, figure in enumerate(figures) if figure <= limit)]

    def finish(self, vectors: int) -> KernelChoice:
        folds, probe = self._folds, self._probe(vectors)
        fitted = self._fit(probe.scaler, probe.examples, probe.machines, _scaled(probe.recipe, self._length / _SHORT))
        widths, trials = self._widths(fitted)
        _, held_out = self._round(fitted, widths, _FINISH)
        error, class_errors = folds.errors(held_out)

        examples, recipe = folds.all_examples(fitted.scaler), fitted.recipe
        machine = trained(fitted.machines[0], examples, recipe._replace(pace=0.5))
        some = np.random.default_rng(recipe.seed).permutation(len(folds.labels))[:_MOST_JUDGED_ROWS]
        rows = fitted.scaler.transform(self._evaluator.x[some])
        # With few numbers to round, luck in their rounding does not average out.
        seeds = range(recipe.seed, recipe.seed + (_ATTEMPTS if vectors <= LADDER[-1] else 1))
        attempts = (
            rounded(machine, examples, _rounding(recipe, _FINISH)._replace(seed=seed), widths) for seed in seeds
        )
        final = min(attempts, key=lambda each: folds.soft_error(RowScores(some, each.scores(rows))))
        around = range(widths.table_bits - 2, min(widths.table_bits + 2, MAX_TABLE_BITS) + 1)
        return KernelChoice(
            scaler=fitted.scaler,
            part=cast(KernelFrontEnd, final.design.kernel),
            bx=widths.bx,
            bf=widths.bf,
            int_bits=final.design.int_bits,
            weights=final.weights,
            machine=machine,
            held_out=held_out,
            validation_error=error,
            class_errors=tuple(class_errors.tolist()),
            imported=folds.imported,
            trials=trials,
            rounding=tuple(table_rounding(final, rows, bits) for bits in around),
        )

    def _probe(self, vectors: int) -> _Fitted:
        """The best of short runs: first of the scalings, and then of more and more jitter."""
        recipe, scalers = _scaled(self._recipe, _SHORT), self._evaluator.scalers
        best = min((self._from_basis(scaler, vectors, recipe) for scaler in scalers), key=lambda each: each.figure)
        start = best.machines
        best = self._fit(best.scaler, best.examples, start, recipe)
        least = best.figure
        for jitter in _JITTERS:
            tried = self._fit(best.scaler, best.examples, start, recipe._replace(jitter=jitter))
            if tried.figure > _JITTER_ALLOWANCE * least:
                break
            best, least = tried, min(least, tried.figure)
        return best

    def _from_basis(self, scaler: Scaler, vectors: int, recipe: Recipe) -> _Fitted:
        examples = self._folds.examples(scaler)
        return self._fit(scaler, examples, [first_machine(each, vectors, recipe.seed) for each in examples], recipe)

    def _fit(self, scaler: Scaler, examples: list[Examples], starts: list[RbfMachine], recipe: Recipe) -> _Fitted:
        machines = [trained(start, each, recipe) for start, each in zip(starts, examples, strict=True)]
        held_out = self._folds.held_out(scaler, [machine.scores for machine in machines])
        return _Fitted(scaler, examples, recipe, machines, self._folds.soft_error(held_out))

    def _round(self, fitted: _Fitted, widths: KernelWidths, share: float) -> tuple[RoundedMachine, RowScores]:
        recipe, pairs = _rounding(fitted.recipe, share), zip(fitted.machines, fitted.examples, strict=True)
        machines = [rounded(machine, examples, recipe, widths) for machine, examples in pairs]
        return machines[0], self._folds.held_out(fitted.scaler, [machine.scores for machine in machines])

    def _widths(self, fitted: _Fitted) -> tuple[KernelWidths, tuple[KernelTrial, ...]]:
        """Narrow one width after another from the widest. Each may use up a further quarter of the tolerance."""
        figures: dict[KernelWidths, float] = {}
        trials: list[KernelTrial] = []

        def figure(widths: KernelWidths) -> float:
            if widths not in figures:
                machine, held_out = self._round(fitted, widths, _TRIAL)
                figures[widths], design = self._folds.soft_error(held_out), machine.design
                error, _ = self._folds.errors(held_out)
                trials.append(KernelTrial(design.learner_dim, *widths, design.model_bits, error))
            return figures[widths]

        widths, best = self._widest, figure(self._widest)
        share = self._tolerance(best, _WIDTH_TOLERANCE) / len(widths)
        for done, name in enumerate(("centre_bits", "bx", "bf", "table_bits"), 1):
            limit, most = max(best + done * share, figure(widths)), getattr(widths, name)
            least = min(widths.centre_bits if name == "bx" else getattr(_NARROWEST, name), most)
            at = {bits: widths._replace(**{name: bits}) for bits in range(least, most + 1)}
            bits = min(max(getattr(_USUAL, name), least), most)
            while bits < most and figure(at[bits]) > limit:
                if figure(at[bits]) <= min(figure(at[bits + 1]) + share, best + _FAR_OFF * share):
                    break  # another bit gains less than luck can
                bits += 1
            while bits > least and figure(at[bits - 1]) <= limit:
                bits -= 1
            widths = at[bits]
        return widths, tuple(trials)

    def _tolerance(self, best: float, tolerance: tuple[float, float]) -> float:
        return max(tolerance[0] * self._evaluator.allowance, self._folds.resolution) + tolerance[1] * best


def _scaled(recipe: Recipe, share: float) -> Recipe:
    return recipe._replace(steps=math.ceil(share * recipe.steps))


def _rounding(recipe: Recipe, share: float) -> Recipe:
    return _scaled(recipe, share)._replace(pace=0.3)
