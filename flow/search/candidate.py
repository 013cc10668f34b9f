"""The candidate that every strategy proposes, and what can be asked of a design without training it."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from svmgen.hdl.top import checked_census
from svmgen.model.bounds import least_bw
from svmgen.model.data import Scaler
from svmgen.model.data.dataset import Labels
from svmgen.model.golden import FixedPointSVM, quantise_features, quantise_weights
from svmgen.model.golden.arrays import Floats, Integers, float_predictions, row_slices
from svmgen.spec import Design, InputError
from svmgen.spec.design import MAX_BW


class Candidate(NamedTuple):
    """A design, and the scaling of its features as fitted to the training rows."""

    design: Design
    scaler: Scaler

    def __repr__(self) -> str:
        return f"Candidate({self.design!r}, {self.scaler.scaling!r})"

    def changed(self, **changes: Any) -> "Candidate":
        """The same scaler, with these fields of the design replaced."""
        return Candidate(replace(self.design, **changes), self.scaler)


def with_classifier(design: Design, bx: int, bf: int) -> Design:
    """The design at other widths, with B_W from equation (11). B_W < B_F would cut the loaded weights short.

    It learns from zero and has no bus, since reset weights and beats fit only some widths.
    """
    bw = min(max(least_bw(bx, design.gamma, design.int_bits), bf), MAX_BW)
    plain = replace(design, bus=None, bus_width=None, reset_weights=None, frozen=False, feature_bits=None)
    return replace(plain, bx=bx, bf=bf, bw=bw)


def holding(design: Design, weights: Floats, **changes: Any) -> Design:
    """The design with these real weights as its reset weights, and with any other changes."""
    return replace(design, reset_weights=tuple(quantise_weights(design, weights).ravel().tolist()), **changes)


def can_be_built(design: Design) -> bool:
    try:
        checked_census(design)
    except InputError:
        return False
    return True


def core_predictions(design: Design | Sequence[Design], stored: Integers, x: Floats) -> Labels:
    """What a core that holds these integer weights predicts for scaled rows. Several cores give a row each."""
    core = FixedPointSVM(design)
    core.weights = stored
    return core.predict(quantise_features(design if isinstance(design, Design) else design[0], x))


def mismatches(
    designs: Sequence[Design], weights: Floats, x: Floats, reference: Labels | None = None
) -> NDArray[np.int64]:
    """For each design, on how many rows the loaded core differs from the weights in floating point, or `reference`."""
    stored = np.array([quantise_weights(design, weights) for design in designs])
    reference = float_predictions(weights, x) if reference is None else reference
    parts = row_slices(len(x), x.shape[1] + len(designs) * designs[0].classifiers)
    counts = [(core_predictions(designs, stored, x[part]) != reference[part]).sum(axis=1) for part in parts]
    return np.asarray(np.sum(counts, axis=0))
