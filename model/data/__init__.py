"""Data sets: reading, encoding, scaling and splitting."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from .dataset import Dataset, Split
    from .encoding import Column
    from .loading import load_data
    from .scaling import Scaler, Scaling
else:

    def __getattr__(name: str) -> Any:
        """These are imported when they are asked for, since reading LIBSVM's files does without pandas."""
        if name not in __all__:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        modules = (import_module(f".{each}", __name__) for each in ("scaling", "encoding", "dataset", "loading"))
        return next(getattr(module, name) for module in modules if hasattr(module, name))


__all__ = ["Column", "Dataset", "Scaler", "Scaling", "Split", "load_data"]
