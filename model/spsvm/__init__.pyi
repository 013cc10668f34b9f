from .estimator import SPSVC
from .unscaled import UnscaledDataWarning

__all__ = ["SPSVC", "UnscaledDataWarning"]
