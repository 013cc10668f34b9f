from .estimator import SPSVC
from .preparing import UnscaledDataWarning

__all__ = ["SPSVC", "UnscaledDataWarning"]
