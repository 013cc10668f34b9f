"""The candidate that every strategy proposes, and what can be asked of a design without training it."""

import hashlib
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any, ClassVar, NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray

from svmgen.model.bounds import least_bw
from svmgen.model.data import Scaler
from svmgen.model.golden import FixedPointSVM, quantise_features, quantise_weights
from svmgen.model.golden.arrays import Floats, Integers, Labels, float_predictions, row_slices
from svmgen.spec import Design, InputError
from svmgen.spec.design import MAX_BW
from svmgen.spec.front_end import FrontEnd
from svmgen.spec.options import NO_BUS
from svmgen.spec.parameters import FRONT_ENDS

from .metric import Rows


class FrozenScores(Protocol):
    """The sums of a frozen core: the features that count, their widths, and the shifted bits that are added."""

    @property
    def kept(self) -> tuple[int, ...]: ...
    @property
    def widths(self) -> tuple[int, ...]: ...
    @property
    def terms(self) -> int: ...


class Hardware(NamedTuple):
    """All that a search asks of the generator. `check_size` raises `InputError` for a design past the size limits."""

    check_size: Callable[[Design], object]
    frozen_scores: Callable[[Design], FrozenScores]

    def fits(self, design: Design) -> bool:
        try:
            self.check_size(design)
        except InputError:
            return False
        return True

    def frozen_size(self, design: Design) -> int:
        """The bits that a frozen core adds and latches."""
        scores = self.frozen_scores(design)
        return scores.terms + sum(scores.widths)


@dataclass(frozen=True, eq=False)
class Imported:
    """The origin of weights that were trained elsewhere.

    Attributes:
        source: The estimator or the file.
        factor: The power of two that its scores were multiplied by.
        error: Its error on the training rows.
        clipping: The share of training rows whose prediction the core's clipping changes.
        on_training, on_test: Its own predictions.
        vectors: Its support vectors, if it has a kernel.
    """

    source: str
    factor: float
    error: float
    clipping: float
    on_training: Labels
    on_test: Labels
    vectors: int | None = None


class RowScores(NamedTuple):
    """The numbers of some training rows, and their real scores."""

    rows: Rows
    scores: Floats


@dataclass(frozen=True, eq=False, kw_only=True)
class FrontEndChoice(ABC):
    """A front end and the weights to load behind it, trained on all training rows.

    Attributes:
        part: The front end, which takes features of `bx` bits from the `scaler`.
        weights: Real, for its outputs as fractions in [-1, 1], with the bias last. They lie on the grid of `bf` and
            `int_bits`, and margins are about 1.
        held_out: The bit-exact scores of validation rows, from front ends that were trained alike without them.
        validation_error, class_errors: The error or balanced error of those scores, and each class's error.
        imported: The model that it imitates, if there is one.
        rival: The best of another kind, if the settings leave the kind open.
        linear_recovery: For tables that must adapt, the error that a linear core comes back to after a drift.
        advice: How a user gets a more accurate one.
    """

    scaler: Scaler
    part: FrontEnd
    bx: int
    bf: int
    int_bits: int
    weights: Floats
    held_out: RowScores
    validation_error: float
    class_errors: tuple[float, ...]
    imported: Imported | None = None
    rival: "FrontEndChoice | None" = None
    linear_recovery: float | None = None
    advice: ClassVar[str]

    @property
    def design_fields(self) -> dict[str, Any]:
        """Those of a `Design` that it decides."""
        part = {name: self.part for name, kind in FRONT_ENDS.items() if isinstance(self.part, kind)}
        return {"bx": self.bx, "bf": self.bf, "int_bits": self.int_bits, **part}

    @abstractmethod
    def classify(self, x: Floats) -> Labels:
        """What it gives scaled rows in floating point, before any rounding."""

    @property
    @abstractmethod
    def record(self) -> dict[str, Any]:
        """How it was found, as results give that."""


@dataclass(frozen=True, eq=False)
class Pretrained:
    """Real weights that were trained beforehand: on all training rows, and on those of each fold."""

    weights: Floats
    fold_weights: Floats
    class_errors: Floats  # on validation rows
    imported: Imported | None = None
    front: FrontEndChoice | None = None
    by_softmax: bool = False

    def __repr__(self) -> str:
        return f"Pretrained({hashlib.sha256(self.weights.tobytes() + self.fold_weights.tobytes()).hexdigest()[:16]})"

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

    def carrying(self, weights: Floats) -> "Candidate":
        """The same candidate, with weights that have no folds and no validation."""
        return self._replace(start=Pretrained(weights, weights[None], np.zeros(0)))


def batches(candidates: Sequence[Candidate], most: int) -> list[list[Candidate]]:
    """Lists of candidates that can run side by side, since they take the same integers.

    In each, all or none have a guard, and all or none carry weights.
    """
    alike: dict[object, list[Candidate]] = {}
    for each in candidates:
        design, scaler, start = each
        alike.setdefault((scaler, design.bx, tuple(design.front_ends), not design.guard, not start), []).append(each)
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


def core_predictions(design: Design | Sequence[Design], stored: Integers, x: Floats) -> Labels:
    """What a core that holds these integer weights predicts for scaled rows. Several cores give a row each."""
    core = FixedPointSVM(design)
    core.weights = stored
    return core.classify(quantise_features(design if isinstance(design, Design) else design[0], x))


def mismatches(
    designs: Sequence[Design], weights: Floats, x: Floats, reference: Labels | None = None
) -> NDArray[np.bool_]:
    """For each design and row, whether the loaded core differs from the weights in floating point, or `reference`."""
    stored = np.array([quantise_weights(design, weights) for design in designs])
    reference = float_predictions(weights, x) if reference is None else reference
    parts = row_slices(len(x), x.shape[1] + len(designs) * designs[0].classifiers)
    return np.concatenate([core_predictions(designs, stored, x[part]) != reference[part] for part in parts], axis=1)
