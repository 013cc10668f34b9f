"""Choosing a table core's trees on validation rows: the scaling and the price of a gate."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from svmgen.model.data import Scaler
from svmgen.model.golden.arrays import Floats, Integers, Labels, decide
from svmgen.model.golden.front_end import TableMap
from svmgen.model.golden.quantise import quantise
from svmgen.model.tables.ensemble import FEATURE_BITS, VALUE_BITS, ZERO, Ensemble, TableRecipe, TrainedTables, real
from svmgen.model.tables.path import growing, promise, pruned
from svmgen.spec import TableFrontEnd, TargetError
from svmgen.spec.front_end import SampleShape

from .candidate import FrontEndChoice, RowScores
from .evaluator import Evaluator
from .folds import thinned
from .metric import Rows, Tally, alarm_score, class_sizes

_PROBED_ROWS, _MOST_ROWS = 3000, 30_000
_PATIENCE = 3  # sizes that gain nothing, after which no larger one is tried
_MOST_GATES = {False: 4000, True: 25_000}  # by whether the core learns
_TOLERANCE = (0.0005, 0.05)  # the error may exceed the best by the first number, plus the second as a share of the best
_OFFERED = 5


class TableSize(NamedTuple):
    """Tables that were trained at one price of a gate, with the metric's figure on validation rows."""

    tables: int
    counters: int
    comparisons: int
    error: float


@dataclass(frozen=True, eq=False, kw_only=True)
class TableChoice(FrontEndChoice):
    """Tables, and how they were found.

    Attributes:
        trained, in_folds: On all training rows, and alike on those of each fold.
        sizes: All that were tried.
    """

    part: TableFrontEnd
    recipe: TableRecipe
    trained: TrainedTables
    in_folds: tuple[TrainedTables, ...]
    sizes: tuple[TableSize, ...]
    advice = "try --kernel auto"

    def classify(self, x: Floats) -> Labels:
        return decide(_scores(self.trained, quantise(x, self.bx)), max(len(self.part.trees), 2))

    @property
    def record(self) -> dict[str, Any]:
        return {"sizes": [each._asdict() for each in self.sizes]}


class _Judged(NamedTuple):
    trained: TrainedTables
    in_folds: tuple[TrainedTables, ...]
    scores: Floats
    error: float
    class_errors: Floats


def choose_tables(evaluator: Evaluator, several: bool = False) -> list[TableChoice]:
    """Last the smallest tables that do about as well as any, and with `several` some smaller ones before them."""
    settings, folds, everyone = evaluator.settings, evaluator.folds(), np.arange(len(evaluator.y))
    recipe = TableRecipe(learns=settings.learns, drifts=settings.adapt)

    def start(scaler: Scaler, rows: Rows, most: int = _MOST_ROWS) -> Ensemble:
        return _ensemble(evaluator, scaler, recipe, rows, most)

    scaler = min(evaluator.scalers, key=lambda each: promise(start(each, everyone, _PROBED_ROWS)))
    held_out = [quantise(scaler.transform(evaluator.x[rows]), FEATURE_BITS) for rows in folds.validation]
    seen = quantise(scaler.transform(evaluator.x[folds.rows]), FEATURE_BITS)
    grown, errors = [], list[float]()
    for ensembles in growing([start(scaler, rows) for rows in (everyone, *folds.fitting)]):
        grown.append(ensembles)
        errors += [found.error] if (found := _judged(evaluator, ensembles, held_out, seen)) else []
        is_stale = len(errors) > _PATIENCE and min(errors[-_PATIENCE:]) >= min(errors[:-_PATIENCE])
        if ensembles[0].gates > _MOST_GATES[recipe.learns] or is_stale:
            break
    by_price = zip(*map(pruned, zip(*grown, strict=True)), strict=True)
    judged = [found for each in by_price if (found := _judged(evaluator, each, held_out, seen))]
    if not judged:
        raise TargetError(f"No comparison of the features of {evaluator.data.source} tells its classes apart.")
    sizes = tuple(TableSize(**each.trained.part.record, error=each.error) for each in judged)

    best = min(each.error for each in judged)
    limit = best + _TOLERANCE[0] * evaluator.allowance + _TOLERANCE[1] * best
    if settings.error is not None and best <= settings.error:
        limit = settings.error
    last = next(at for at, each in enumerate(judged) if each.error <= limit)
    better = [each for at, each in enumerate(judged[: last + 1]) if all(each.error < one.error for one in judged[:at])]
    return [
        TableChoice(
            scaler=scaler,
            part=each.trained.part,
            bx=FEATURE_BITS,
            bf=VALUE_BITS,
            int_bits=0,
            weights=real(each.trained.values, 0),
            held_out=RowScores(np.concatenate(folds.validation), each.scores / ZERO),
            validation_error=each.error,
            class_errors=tuple(each.class_errors.tolist()),
            recipe=recipe,
            trained=each.trained,
            in_folds=each.in_folds,
            sizes=sizes,
        )
        for each in better[-_OFFERED if several else -1 :]
    ]


def _ensemble(evaluator: Evaluator, scaler: Scaler, recipe: TableRecipe, rows: Rows, most: int) -> Ensemble:
    """Thinning spares a rare class, and its weight makes up for that."""
    classes, everyone = evaluator.classes, evaluator.y[rows]
    rows = thinned(np.sort(rows), evaluator.y[np.sort(rows)], most, least=most // (2 * classes))
    y, sizes = evaluator.y[rows], class_sizes(everyone, classes)
    worth = 1 / sizes.clip(1) if not evaluator.metric.is_plain else np.ones(classes)
    if evaluator.settings.class_weight is not None:
        worth = np.array(evaluator.class_weights or (1,) * classes, float)
    weights = (worth * sizes / class_sizes(y, classes).clip(1))[y]
    x = quantise(scaler.transform(evaluator.x[rows]), FEATURE_BITS)
    return Ensemble(x, y, weights, classes, recipe, evaluator.seed)


def _scores(trained: TrainedTables, x: Integers) -> Floats:
    """With the classifiers on the last axis, if there are several."""
    part, values = trained
    addressed = TableMap(part, SampleShape(x.shape[1], FEATURE_BITS, None)).transform(x)
    scores = np.einsum("nki,ki->nk", addressed.reshape(len(x), len(values), -1), values[:, :-1]).astype(float)
    return np.asarray(scores if len(values) > 1 else scores[:, 0])


def _judged(
    evaluator: Evaluator, ensembles: Sequence[Ensemble], held_out: list[Integers], seen: Integers
) -> _Judged | None:
    """Those of all rows come first, and then each fold's. None while one of them compares nothing."""
    if not all(each.compares for each in ensembles):
        return None
    (trained, *in_folds), classes = (each.finished() for each in ensembles), evaluator.classes
    folds = evaluator.folds()
    scores, own = np.concatenate(list(map(_scores, in_folds, held_out))), _scores(trained, seen)
    sides = [(scores, evaluator.y[np.concatenate(folds.validation)]), (own, evaluator.y[folds.rows])]
    if (wanted := evaluator.metric.min_sensitivity) is not None:
        lift = -int(min(alarm_score(each[y == 1], wanted) for each, y in sides if y.any()))
        trained, *in_folds = (each.raised(lift) for each in (trained, *in_folds))
        scores += lift
        own += lift
    tallies = [Tally.of(decide(each, classes), y, classes) for each, y in sides]
    # The tables that are shipped are not the folds', and their own search may have ended in a worse place.
    return _Judged(trained, tuple(in_folds), scores, max(map(evaluator.figure, tallies)), tallies[0].class_errors)
