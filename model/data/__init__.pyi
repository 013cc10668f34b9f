from .dataset import Dataset, Split
from .encoding import Column
from .loading import load_data
from .scaling import Scaler, Scaling

__all__ = ["Column", "Dataset", "Scaler", "Scaling", "Split", "load_data"]
