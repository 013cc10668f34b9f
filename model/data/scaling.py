"""Bringing features into [-1, 1]."""

from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike

from svmgen.model.golden.arrays import Floats, finite, sized
from svmgen.spec import InputError

Method = Literal["minmax", "standard", "none"]


@dataclass(frozen=True)
class Scaling:
    """How to scale: by each feature's range, as z-scores over `divisor`, or not at all. All three then clip."""

    method: Method = "standard"
    divisor: float = 2.0

    def __post_init__(self) -> None:
        if self.method not in ("minmax", "standard", "none"):
            raise InputError(f"The scaling must be minmax, standard or none, not {self.method!r}.")
        if not isinstance(self.divisor, int | float) or not 0 < self.divisor < np.inf:
            raise InputError(f"The divisor of z-scores must be a positive number, not {self.divisor!r}.")

    def __str__(self) -> str:
        return f"standard (z-scores / {self.divisor:g}, clipped)" if self.method == "standard" else self.method

    def fit(self, x: Floats) -> "Scaler":
        """Fit on training rows. A constant feature becomes zero, and stays zero on any other row."""
        if self.method == "none":
            return Scaler(self, np.zeros(x.shape[1]), np.ones(x.shape[1]))
        lowest, highest = x.min(axis=0), x.max(axis=0)
        if self.method == "minmax":
            offset, spread = (lowest + highest) / 2, (highest - lowest) / 2
        else:
            offset, spread = x.mean(axis=0), x.std(axis=0) * self.divisor
        varies = (lowest < highest) & (spread > 1e-150)
        return Scaler(self, offset, np.divide(1.0, spread, out=np.zeros_like(spread), where=varies))


@dataclass(frozen=True, eq=False)
class Scaler:
    """A fitted scaling: clip((x - offset) · gain, -1, 1), in doubles and in this order."""

    scaling: Scaling
    offset: Floats
    gain: Floats

    def transform(self, x: ArrayLike) -> Floats:
        """Scale rows of encoded features."""
        scaled: Floats = affine(sized(finite("Features", x), len(self.offset)), self.offset, self.gain)
        return np.clip(scaled, -1.0, 1.0, out=scaled)


def affine(x: Any, offset: Any, gain: Any) -> Any:
    """The scaler's formula before it clips, for arrays and, in compiled code, for single numbers."""
    scaled = x - offset
    scaled *= gain
    return scaled
