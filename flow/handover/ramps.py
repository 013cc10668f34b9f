"""What the driver needs to make each feature from a whole number of counts, with no floating point."""

from dataclasses import dataclass

import numpy as np

from svmgen.model.golden import quantise_features
from svmgen.model.trained import TrainedModel
from svmgen.spec import Design


@dataclass(frozen=True)
class Ramp:
    """One feature: (value - `offset`)·`gain` of a column, rounded to `bits`.

    A category, a constant column and a feature that the core does not read need no arithmetic. They have `levels`,
    which are the golden model's features for the values 0 and 1.
    """

    column: int
    offset: float
    gain: float
    bits: int
    levels: tuple[int, int] | None

    @property
    def base(self) -> int:
        """The whole part of the offset, if a count can reach it."""
        return int(self.offset) if abs(self.offset) < 2**31 else 0


def rounded_bits(design: Design) -> tuple[int, ...] | None:
    """The bits to which the host rounds each feature, unless it gives the core all bits of all."""
    return None if design.learns else design.feature_bits


def ramps(design: Design, model: TrainedModel) -> list[Ramp]:
    scaler, bits = model.scaler, rounded_bits(design) or (design.bx,) * design.dim
    absent, present = quantise_features(design, scaler.transform(np.outer([0, 1], np.ones(design.dim)))).tolist()
    columns = [number for number, column in enumerate(model.columns) for _ in column.feature_names]

    def ramp(feature: int, column: int) -> Ramp:
        offset, gain = float(scaler.offset[feature]), float(scaler.gain[feature])
        varies = model.columns[column].categories is None and gain and bits[feature]
        return Ramp(column, offset, gain, bits[feature], None if varies else (absent[feature], present[feature]))

    return [ramp(feature, column) for feature, column in enumerate(columns)]


def count_error_bits(design: Design) -> int:
    """Before rounding, a feature made from counts is within 2 to this power units of the exact one."""
    return max(-7, design.bx - 29)
