"""Where the manual has `OnlineModel`. It is written beside `TrainedModel`, since each refers to the other."""

from .trained import OnlineModel

__all__ = ["OnlineModel"]
