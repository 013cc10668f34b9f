"""The candidate that every strategy proposes, and what can be asked of a design without training it."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any, NamedTuple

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
from svmgen.spec.options import NO_BUS

if TYPE_CHECKING:
    from .importing import Imported
    from .kernels import FrontEndChoice


@dataclass(frozen=True, eq=False)
class Pretrained:
    """Real weights that were trained beforehand: on all training rows, and on those of each fold."""

    weights: Floats
    fold_weights: Floats
    class_errors: Floats  # on validation rows
    imported: "Imported | None" = None
    front: "FrontEndChoice | None" = None

    def __repr__(self) -> str:
        return f"Pretrained({hashlib.sha256(self.weights.tobytes() + self.fold_weights.tobytes()).hexdigest()[:16]})"

    @classmethod
    def alone(cls, weights: Floats) -> "Pretrained":
        """Weights that have no folds and no validation."""
        return cls(weights, weights[None], np.zeros(0))

    def times(self, factor: float) -> "Pretrained":
        """Weights that predict the same, with larger scores. Fewer samples then fall inside the margin."""
        return replace(self, weights=factor * self.weights, fold_weights=factor * self.fold_weights)


class Candidate(NamedTuple):
    """A design, the scaling of its features as fitted to the training rows, and any weights to load into it."""

    design: Design
    scaler: Scaler
    start: Pretrained | None = None

    def __repr__(self) -> str:
        return f"Candidate({self.design!r}, {self.scaler.scaling!r}, {self.start!r})"

    def changed(self, **changes: Any) -> "Candidate":
        """The same candidate, with these fields of the design replaced."""
        return self._replace(design=replace(self.design, **changes))


class Validation(NamedTuple):
    """How a candidate did on validation rows, over the folds and their checkpoints."""

    error: float  # the metric's figure
    loss: float  # the hinge loss, or NaN if it was not asked for
    fold_weights: Floats  # as the learner stores them, with the folds first
    peak: float  # the largest weight at any checkpoint
    class_errors: Floats  # NaN for a class without validation rows
    worst_error: float = np.nan  # the metric's figure if each fold had stopped at its worst checkpoint


def batches(candidates: Sequence[Candidate], most: int) -> list[list[Candidate]]:
    """Lists of candidates that can run side by side, since they take the same integers.

    In each, all or none have a guard, and all or none carry weights.
    """
    alike: dict[object, list[Candidate]] = {}
    for each in candidates:
        design, scaler, start = each
        alike.setdefault((scaler, design.bx, design.kernel, not design.guard, not start), []).append(each)
    return [group[first : first + most] for group in alike.values() for first in range(0, len(group), most)]


def with_classifier(design: Design, bx: int, bf: int) -> Design:
    """The design at other widths, with B_W from equation (11). B_W < B_F would cut the loaded weights short.

    It learns from zero and has no bus, since reset weights and beats fit only some widths. Nor has it stages, which
    a parallel core that learns could not keep.
    """
    bw = min(max(least_bw(bx, design.gamma, design.int_bits), bf), MAX_BW)
    plain = replace(design, **NO_BUS, reset_weights=None, frozen=False, feature_bits=None, pipeline=0)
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
) -> NDArray[np.bool_]:
    """For each design and row, whether the loaded core differs from the weights in floating point, or `reference`."""
    stored = np.array([quantise_weights(design, weights) for design in designs])
    reference = float_predictions(weights, x) if reference is None else reference
    parts = row_slices(len(x), x.shape[1] + len(designs) * designs[0].classifiers)
    return np.concatenate([core_predictions(designs, stored, x[part]) != reference[part] for part in parts], axis=1)
