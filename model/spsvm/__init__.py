"""The Sparse Primal SVM, a fast kernel classifier."""

from typing import TYPE_CHECKING, Any

from .unscaled import UnscaledDataWarning

if TYPE_CHECKING:
    from .estimator import SPSVC
else:

    def __getattr__(name: str) -> Any:
        """The estimator is imported when it is asked for, since the commands do without scikit-learn."""
        if name != "SPSVC":
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        from .estimator import SPSVC

        return SPSVC


__all__ = ["SPSVC", "UnscaledDataWarning"]
