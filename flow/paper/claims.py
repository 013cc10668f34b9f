"""Each claim of the paper's section 4, beside what this code measures."""

from dataclasses import dataclass

import numpy as np

from svmgen.energy import EnergyEstimate
from svmgen.model.bounds import least_bw
from svmgen.model.search.metric import percent

from .figure2 import LEARNING_BX, Classification, Learning

TARGET_ERROR = 0.06
TARGET_MISMATCH = 0.01
REPORTED_SAVING = 5.3
# The paper gives these three in words or with two digits, so they need a reading in numbers.
CLOSE_LOSS = 1.05
SIMILAR_LOSS = 1.25
SAME_SAVING = 1.1
_EARLY_SAMPLES = 10
_UNSTATED = "The paper does not say which breast cancer set it used, how it scaled it, or what its weights were."


@dataclass(frozen=True)
class Claim:
    """`reason` is the likely cause where a claim does not hold, and else empty."""

    claim: str
    ours: str
    holds: bool
    reason: str


def _claim(claim: str, ours: str, holds: bool, reason: str) -> Claim:
    return Claim(claim, ours, holds, "" if holds else reason)


def classification_claims(result: Classification) -> list[Claim]:
    worst = max(error for bx, error in result.error.items() if bx >= 5)
    too_poor = f"Floating point itself has an error of {percent(result.float_error)} at lambda = 1. {_UNSTATED}"
    out_of_reach = result.float_error > TARGET_ERROR
    by_bound = next((bx for bx, bound in result.eq9.items() if result.error_bound(bound) <= TARGET_ERROR), None)
    return [
        _claim(
            "At B_F = 6, B_X >= 5 gives an error of at most 6%",
            f"{percent(worst)} at worst",
            worst <= TARGET_ERROR,
            too_poor if out_of_reach else "Floating point leaves too little room below 6% for rounding.",
        ),
        _claim(
            "The geometric bound (8) gives B_X = 4",
            f"B_X = {result.geometric_bx}" if result.geometric_bx else "no B_X",
            result.geometric_bx == 4,
            f"It follows the norm of w, here {result.weight_norm:.2f}, and the paper does not give its own.",
        ),
        _claim(
            "The probabilistic bound (9) gives B_X = 5 for that error",
            f"B_X = {by_bound}" if by_bound else f"no B_X: {percent(result.error_bound(result.eq9[5]))} at 5",
            by_bound == 5,
            "No bound can be below the floating-point error, which is above 6%."
            if out_of_reach
            else "(9) averages 1/score², so it follows the few rows nearest the boundary.",
        ),
        _claim(
            "(B_X, B_F) = (5, 6) gives a mismatch below 1%",
            f"{percent(result.mismatch[5])} measured, {percent(result.eq9[5])} by (9)",
            result.mismatch[5] < TARGET_MISMATCH,
            f"At lambda = 1 the weights are small, with a norm of {result.weight_norm:.2f}, and use few of their bits.",
        ),
    ]


def learning_claims(result: Learning) -> list[Claim]:
    def settled(curve: list[float]) -> float:
        return float(np.mean(curve[-10:]))

    floor = settled(result.float_loss)
    loss = {bw: settled(curve) for bw, curve in result.loss.items()}
    narrower = [bw for bw in loss if bw < 11]
    early = result.samples.index(_EARLY_SAMPLES)
    drift = "Truncation takes half a unit from every weight at every step, and at few bits that outweighs the step."
    by_theorem = least_bw(LEARNING_BX, 2**-5)
    return [
        _claim("(11) gives B_W = 11 at B_X = 6 and gamma = 2^-5", f"B_W = {by_theorem}", by_theorem == 11, ""),
        _claim(
            "B_W = 11 tracks floating point very closely",
            f"loss {loss[11]:.3f} against {floor:.3f}",
            loss[11] <= CLOSE_LOSS * floor,
            "(11) keeps the step exact, but the decay is still truncated.",
        ),
        _claim(
            "B_W = 10, 7, 6 and 5 give curves like floating point's",
            "loss " + ", ".join(f"{loss[bw]:.3g}" for bw in narrower),
            all(loss[bw] <= SIMILAR_LOSS * floor for bw in narrower),
            drift,
        ),
        _claim(
            "Accuracy falls at the lower of those widths",
            "error "
            + ", ".join(percent(result.error[bw]) for bw in narrower)
            + f" against {percent(result.float_error)}",
            all(result.error[bw] > result.float_error for bw in narrower[1:]),
            "Truncation shifts the boundary, which on some data happens to help.",
        ),
        _claim(
            "B_W = 5 converges faster at first",
            f"loss {result.loss[5][early]:.3f} against {result.float_loss[early]:.3f} after {_EARLY_SAMPLES} samples",
            result.loss[5][early] < result.float_loss[early],
            "At 5 bits a positive step is below one unit and is truncated away, so weights can hardly rise.",
        ),
    ]


def energy_claims(estimates: tuple[EnergyEstimate, ...], saving: float, activity_saving: float | None) -> list[Claim]:
    small, large = estimates[0].netlist, estimates[-1].netlist
    by_activity = f", {activity_saving:.1f} by activity" if activity_saving else ""
    return [
        _claim(
            "Each energy curve has a minimum",
            "at " + ", ".join(f"{estimate.meop.vdd:.3f}" for estimate in estimates) + " V",
            all(each.sweep[0].vdd < each.meop.vdd < each.sweep[-1].vdd for each in estimates),
            "The path is so short that leakage matters only below the technology's range.",
        ),
        _claim(
            f"(5, 6, 10) takes {REPORTED_SAVING} times less energy than 16 bits",
            f"{saving:.1f} times by (6){by_activity}",
            1 / SAME_SAVING <= saving / REPORTED_SAVING <= SAME_SAVING,
            f"Here N_FA differs {large.equivalent_adders / small.equivalent_adders:.1f} times and L_FA "
            f"{large.l_fa / small.l_fa:.1f} times. The paper takes both as linear in the widths, though a multiplier "
            "grows with their product, and it prints neither its counts nor its process parameters.",
        ),
    ]
