"""The paper's bounds on precision, two sharper ones, and the confidence of a measured rate."""

from .certificate import certified_rows
from .confidence import confidence_interval
from .mismatch import MismatchBound
from .theorems import error_bound, geometric_bound, least_bw, least_bx, monotone_error_bound

__all__ = [
    "MismatchBound",
    "certified_rows",
    "confidence_interval",
    "error_bound",
    "geometric_bound",
    "least_bw",
    "least_bx",
    "monotone_error_bound",
]
