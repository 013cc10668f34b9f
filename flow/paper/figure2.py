"""The experiments behind the paper's Fig. 2, each over many seeded runs on the training rows."""

from dataclasses import dataclass

import numpy as np

from svmgen.model.bounds import MismatchBound, least_bx, monotone_error_bound
from svmgen.model.data import Split
from svmgen.model.golden import FixedPointSVM, FloatSVM, quantise_weights, sample_order
from svmgen.model.golden.arrays import Floats, Labels
from svmgen.model.search.candidate import core_predictions
from svmgen.model.search.evaluator import loss_curves
from svmgen.spec import Design

from ..render.plots import new_axes, plain_log_ticks, png

RUNS = 30
SAMPLES = 2000
BF = 6
ALL_BX = range(1, 11)
LEARNING_BX = 6
ALL_BW = (11, 10, 7, 6, 5)
_MAX_ROWS = 5000
_CURVE_STOPS = [*range(0, 100, 2), *range(100, SAMPLES + 1, 20)]


@dataclass(frozen=True)
class Classification:
    """Fig. 2(a), by B_X at B_F = 6. Measurements are means over the runs. Bounds are medians, as (9) has outliers."""

    float_error: float
    weight_norm: float
    error: dict[int, float]
    mismatch: dict[int, float]
    eq9: dict[int, float]
    per_sample: dict[int, float]
    geometric_bx: int | None

    def error_bound(self, mismatch: float) -> float:
        return monotone_error_bound(1 - self.float_error, mismatch)


@dataclass(frozen=True)
class Learning:
    """Fig. 2(b): the mean loss (3) after so many samples, and the mean error at the end."""

    samples: list[int]
    float_loss: list[float]
    float_error: float
    loss: dict[int, list[float]]
    error: dict[int, float]


def run_figure2(split: Split, seed: int) -> tuple[Classification, Learning]:
    rng = np.random.default_rng([seed, 2])
    rows = rng.permutation(len(split.train_labels))[:_MAX_ROWS]
    x, y = split.x_train[rows], split.train_labels[rows]
    order = np.stack([sample_order(len(y), SAMPLES, int(rng.integers(2**31))) for _ in range(RUNS)], axis=1)
    runs = {bw: [Design(dim=x.shape[1], bx=LEARNING_BX, bf=BF, bw=bw)] * RUNS for bw in ALL_BW}
    model, losses, errors = FloatSVM(x.shape[1], runs=RUNS), {}, {}
    float_loss = loss_curves(model, runs[ALL_BW[0]], x, y, order, _CURVE_STOPS).mean(axis=0).tolist()
    float_error = float(np.mean(model.classify(x) != y))
    for bw, designs in runs.items():
        core = FixedPointSVM(designs)
        losses[bw] = loss_curves(core, designs, x, y, order, _CURVE_STOPS).mean(axis=0).tolist()
        errors[bw] = float(np.mean(core_predictions(designs, core.weights, x) != y))
    return _classify(model, x, y, float_error), Learning(_CURVE_STOPS, float_loss, float_error, losses, errors)


def _classify(model: FloatSVM, x: Floats, y: Labels, float_error: float) -> Classification:
    bounds = [MismatchBound(weights, x) for weights in model.weights]
    error, mismatch = {}, {}
    for bx in ALL_BX:
        design = Design(dim=x.shape[1], bx=bx, bf=BF, bw=BF)
        predictions = core_predictions([design] * RUNS, quantise_weights(design, model.weights), x)
        error[bx], mismatch[bx] = float(np.mean(predictions != y)), float(np.mean(predictions != model.classify(x)))
    mean_weights = model.weights.mean(axis=0)
    return Classification(
        float_error=float_error,
        weight_norm=float(np.linalg.norm(mean_weights[:-1])),
        error=error,
        mismatch=mismatch,
        eq9={bx: min(float(np.median([bound.eq9(bx, BF) for bound in bounds])), 1.0) for bx in ALL_BX},
        per_sample={bx: float(np.median([bound.per_sample(bx, BF) for bound in bounds])) for bx in ALL_BX},
        geometric_bx=least_bx(mean_weights, x, BF),
    )


def classification_plot(result: Classification) -> bytes:
    axes = new_axes("B_X", "Error on training rows (%)", f"Fig. 2(a): the classifier at B_F = {BF}")
    for label, bounds, style in (("Bound from (9)", result.eq9, ":"), ("Capped bound", result.per_sample, "-")):
        axes.semilogy(ALL_BX, [100 * result.error_bound(bound) for bound in bounds.values()], style, label=label)
    axes.plot(ALL_BX, [100 * error for error in result.error.values()], "o-", label="Fixed point, measured")
    axes.axhline(100 * result.float_error, color="0.3", linewidth=0.8, linestyle="--", label="Floating point")
    if result.geometric_bx is not None:
        axes.axvline(result.geometric_bx, color="C3", linewidth=1, label="Least B_X by (8)")
    axes.set_xticks(ALL_BX)
    plain_log_ticks(axes.yaxis)
    axes.legend(fontsize=9)
    return png(axes)


def learning_plot(result: Learning) -> bytes:
    title = f"Fig. 2(b): learning at B_X = {LEARNING_BX}, B_F = {BF}, γ = 2^-5, λ = 1"
    axes = new_axes("Training samples", f"Loss (3), mean of {RUNS} runs", title)
    axes.loglog(result.samples[1:], result.float_loss[1:], color="0.2", linewidth=2.5, label="Floating point")
    for bw, curve in result.loss.items():
        axes.plot(result.samples[1:], curve[1:], label=f"B_W = {bw}")
    plain_log_ticks(axes.yaxis)
    axes.legend(fontsize=9)
    return png(axes)
