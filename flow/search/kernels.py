"""Choosing a kernel front end on validation rows: its vectors, the scaling, the kernel's width and all bit widths."""

import math
from dataclasses import dataclass, replace
from typing import NamedTuple, cast

import numpy as np

from svmgen.model.data import Scaler
from svmgen.model.golden.arrays import Floats
from svmgen.model.imported.foreign import ForeignModel
from svmgen.model.imported.matching import match
from svmgen.model.kernel.descent import Recipe, trained
from svmgen.model.kernel.examples import Examples
from svmgen.model.kernel.machine import RbfMachine
from svmgen.model.kernel.mismatch import TableRounding, table_rounding
from svmgen.model.kernel.rounding import KernelWidths, RoundedMachine, rounded
from svmgen.model.kernel.seeding import first_machine
from svmgen.spec import InputError
from svmgen.spec.kernel import MAX_KERNEL_BX, MAX_TABLE_BITS, MAX_VECTORS, KernelFrontEnd
from svmgen.util.errors import whole_number

from ..tally import Tally
from .evaluator import Evaluator
from .importing import Imported
from .kernel_folds import KernelFolds, RowScores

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
class FrontEndChoice:
    """A front end and the weights to load behind it, trained on all training rows.

    Attributes:
        weights: Real, for the kernel values as fractions in [-1, 1], with the bias last. They lie on the grid of `bf`
            and `int_bits`, and margins are about 1.
        machine: The floating-point form, before any rounding. It takes scaled rows.
        held_out: The bit-exact scores of validation rows, from machines that were trained alike without them.
        validation_error, class_errors: The error or balanced error of those scores, and each class's error.
        trials: The widths that were tried, in order.
        rounding: The mismatch that tables of a few widths cause on the training rows, or on 50,000 of them, and its
            bound.
        imported: The model that was compressed, if there is one.
    """

    scaler: Scaler
    kernel: KernelFrontEnd
    bx: int
    bf: int
    int_bits: int
    weights: Floats
    machine: RbfMachine
    held_out: RowScores
    validation_error: float
    class_errors: tuple[float, ...]
    trials: tuple[KernelTrial, ...]
    rounding: tuple[TableRounding, ...]
    imported: Imported | None = None


def choose_front_end(
    evaluator: Evaluator, vectors: int | None, foreign: ForeignModel | None = None, most_bx: int = MAX_KERNEL_BX
) -> FrontEndChoice:
    """With so many vectors, or with None the fewest that do about as well as more. `foreign` is a model to compress."""
    if vectors is not None:
        vectors = whole_number("The number of vectors", vectors, 1, MAX_VECTORS)
        if vectors > (rows := len(evaluator.y)):
            raise InputError(f"{vectors:,} vectors are more than the {rows:,} training rows: give fewer, or auto.")
    model = None if foreign is None else match(foreign, evaluator.data, evaluator.x, evaluator.y)
    folds = KernelFolds(evaluator, model.predict if model else None)
    search = _FrontEndSearch(evaluator, folds, most_bx)
    choice = search.finish(vectors or search.rungs()[-1])
    if model is None:
        return choice
    error, on_test = Tally.of(folds.labels, evaluator.y, evaluator.classes).error, model.predict(evaluator.x_test)
    return replace(
        choice,
        imported=Imported(
            model.foreign.source, 1.0, error, 0.0, folds.labels, on_test, getattr(foreign, "vectors", None)
        ),
    )


def front_ends(evaluator: Evaluator, most_bx: int = MAX_KERNEL_BX) -> list[FrontEndChoice]:
    """What `choose_front_end` gives for each rung of the ladder, up to its own choice."""
    search = _FrontEndSearch(evaluator, KernelFolds(evaluator), most_bx)
    return [search.finish(vectors) for vectors in search.rungs()]


class _Fitted(NamedTuple):
    """A machine in floating point for each fold, how they were trained, and their soft error."""

    scaler: Scaler
    examples: list[Examples]
    recipe: Recipe
    machines: list[RbfMachine]
    figure: float


class _FrontEndSearch:
    def __init__(self, evaluator: Evaluator, folds: KernelFolds, most_bx: int) -> None:
        self._evaluator, self._folds = evaluator, folds
        bx = min(_WIDEST.bx, most_bx)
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

    def finish(self, vectors: int) -> FrontEndChoice:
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
        return FrontEndChoice(
            scaler=fitted.scaler,
            kernel=cast(KernelFrontEnd, final.design.kernel),
            bx=widths.bx,
            bf=widths.bf,
            int_bits=final.design.int_bits,
            weights=final.weights,
            machine=machine,
            held_out=held_out,
            validation_error=error,
            class_errors=tuple(class_errors.tolist()),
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
