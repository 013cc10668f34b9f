"""An imported classifier, in its own order of features and labels."""

from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

from svmgen.model.golden.arrays import Floats, Mask
from svmgen.spec import InputError

ONE_AGAINST_ONE = "lets each pair of its {} classes vote, which an arg-max of one score for each class cannot express"
OTHER_KERNEL = "has the kernel {}, and a core is linear or has the RBF kernel"


@dataclass(frozen=True, eq=False, kw_only=True)
class ForeignModel:
    """It labels rows that are not scaled.

    Attributes:
        source: What it is, for messages.
        needs: For each feature, whether the model learned anything from it, as far as that is known.
        names: Those of the features, if it knows them.
        first_index: For a model file, the LIBSVM index of the first feature.
        takes_index_zero: Whether its program reads rows that have such an index.
        choose: The place in `labels` that the model itself gives each row, with its own rule for ties.
    """

    source: str
    labels: tuple[object, ...]
    needs: Mask
    names: tuple[str, ...] | None = None
    first_index: int | None = None
    takes_index_zero: bool = False
    choose: Callable[[Floats], NDArray[np.intp]]

    @property
    def dim(self) -> int:
        return len(self.needs)


@dataclass(frozen=True, eq=False, kw_only=True)
class ForeignLinear(ForeignModel):
    """The scores are weights · clip(x, lowest, highest) + biases.

    Attributes:
        weights: A row for each label. Two labels share one, whose score is positive for the second.
        lowest, highest: Where a scaler of the model clips, and else infinite.
    """

    weights: Floats
    biases: Floats
    needs: Mask = field(init=False)
    lowest: Floats | float = -np.inf
    highest: Floats | float = np.inf

    def __post_init__(self) -> None:
        if not (np.isfinite(self.weights).all() and np.isfinite(self.biases).all()):
            raise InputError(f"In {self.source}, a weight is infinite or not a number.")
        if not self.weights.any():
            raise InputError(f"In {self.source}, every weight is zero, so it gives all rows the same label.")
        object.__setattr__(self, "needs", self.weights.any(axis=0))

    def scores(self, x: Floats) -> Floats:
        return np.asarray(np.clip(x, self.lowest, self.highest) @ self.weights.T + self.biases)


@dataclass(frozen=True, eq=False, kw_only=True)
class ForeignKernel(ForeignModel):
    """A model with the RBF kernel. A core has fewer vectors, so it learns from the model's labels and copies no number.

    The `choose` of a model file takes further columns after its own, since they add to every distance in LIBSVM.

    Attributes:
        vectors: How many support vectors it has.
    """

    vectors: int
