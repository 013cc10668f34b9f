"""SVM-SGD in floating point, and the bit-exact model of the core."""

from .fixed import FixedPointSVM, Step
from .floating import FloatSVM
from .quantise import quantise_features, quantise_weights, real_weights
from .schedule import sample_order

__all__ = ["FixedPointSVM", "FloatSVM", "Step", "quantise_features", "quantise_weights", "real_weights", "sample_order"]
