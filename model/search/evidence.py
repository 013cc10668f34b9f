"""The bounds beside their measurements, and how learning converges, for a design that has been chosen."""

from dataclasses import dataclass, replace

import numpy as np

from svmgen.model.bounds import MismatchBound, certified_rows, confidence_interval, least_bx, monotone_error_bound
from svmgen.model.golden import FixedPointSVM
from svmgen.util.display import Displayed

from .candidate import mismatches, with_classifier
from .choice import Choice
from .evaluator import float_learner, loss_curves

_TABLE_BITS = 16
_CURVE_POINTS = 60
_CURVE_ROWS = 5000


@dataclass(frozen=True)
class BoundRow:
    """One pair of widths. All figures are shares of the training rows, except the last two.

    Attributes:
        eq9, per_sample: The bound on the mismatch as printed, and with each row's term capped.
        measured: The bit-exact mismatch.
        certified: Rows on which the core cannot differ from floating point.
        error_bound: The bound on the error that follows from `per_sample`.
        test_mismatch, test_interval: The bit-exact mismatch on the test rows, and its 95% interval.
    """

    bx: int
    bf: int
    eq9: float
    per_sample: float
    measured: float
    certified: float
    error_bound: float
    test_mismatch: float
    test_interval: tuple[float, float]


@dataclass(frozen=True, repr=False)
class Bounds(Displayed):
    """`table` has all widths up to 16 bits or past the choice. `geometric` maps B_F to the least B_X of (8)."""

    table: tuple[BoundRow, ...]
    geometric: dict[int, int | None]

    def at(self, bx: int, bf: int) -> BoundRow:
        """The row for these widths."""
        return {(row.bx, row.bf): row for row in self.table}[bx, bf]

    def _facts(self) -> dict[str, object]:
        return {"rows": len(self.table), "geometric bounds": len(self.geometric)}


def tabulate_bounds(choice: Choice) -> Bounds:
    """Every bound for the chosen weights, each beside its measurement. Those of a kernel core are in its `front`."""
    if choice.front:
        return Bounds((), {})
    design, weights, split = choice.design, choice.model.weights, choice.split
    x, test_rows = split.x_train, len(split.x_test)
    bound = MismatchBound(weights, x, design.int_bits)
    in_float, test_in_float = choice.reference
    p_fl = float(np.mean(in_float == split.train_labels))
    clipping = choice.imported.clipping if choice.imported else 0.0
    all_bx = range(1, min(max(_TABLE_BITS, design.bx + 2), 32) + 1)
    all_bf = range(design.int_bits + 1, min(max(_TABLE_BITS, design.bf + 2), 32) + 1)
    table = []
    for bx in all_bx:
        designs = [with_classifier(design, bx, bf) for bf in all_bf]
        on_training = mismatches(designs, weights, x, in_float).sum(axis=1).tolist()
        on_test = mismatches(designs, weights, split.x_test, test_in_float).sum(axis=1).tolist()
        certified = certified_rows(designs, weights, x, in_float).mean(axis=1).tolist()
        for bf, seen, unseen, sure in zip(all_bf, on_training, on_test, certified, strict=True):
            capped = bound.per_sample(bx, bf)
            table.append(
                BoundRow(
                    bx=bx,
                    bf=bf,
                    eq9=bound.eq9(bx, bf),
                    per_sample=capped,
                    measured=seen / len(x),
                    certified=sure,
                    error_bound=monotone_error_bound(p_fl, capped + clipping),
                    test_mismatch=unseen / test_rows,
                    test_interval=confidence_interval(unseen, test_rows),
                )
            )
    return Bounds(tuple(table), {bf: least_bx(weights, x, bf, design.int_bits) for bf in all_bf})


@dataclass(frozen=True)
class Convergence:
    """The loss (3) on training rows after so many samples: in floating point, and in the core by its B_W."""

    samples: list[int]
    in_float: list[float]
    by_bw: dict[int, list[float]]


def trace_convergence(choice: Choice) -> Convergence:
    """Follow the chosen core from zero, and the one that equation (11) would give."""
    design, x, y = replace(choice.design, reset_weights=None), choice.split.x_train, choice.split.train_labels
    designs = list({each.bw: each for each in (with_classifier(design, design.bx, design.bf), design)}.values())
    stops = sorted({0, *np.geomspace(1, choice.model.samples, _CURVE_POINTS).round().astype(int).tolist()})
    order = choice.evaluator.order(choice.model.seed)
    stride = len(y) // _CURVE_ROWS + 1
    [in_float] = loss_curves(float_learner([design]), [design], x, y, order, stops, stride).tolist()
    curves = loss_curves(FixedPointSVM(designs), designs, x, y, order, stops, stride).tolist()
    return Convergence(stops, in_float, {each.bw: curve for each, curve in zip(designs, curves, strict=True)})
