from .dataset import Dataset, Split
from .encoding import Column
from .loading import load_data
from .logs import load_recordings
from .recordings import Recordings
from .scaling import Scaler, Scaling

__all__ = ["Column", "Dataset", "Recordings", "Scaler", "Scaling", "Split", "load_data", "load_recordings"]
