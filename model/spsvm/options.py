"""What a fit is asked to do."""

import math
from dataclasses import dataclass
from typing import Literal

from .kernels import Kernel

MEGABYTE = 2**20
DEFAULT_STEPS = 1000


@dataclass(frozen=True, kw_only=True)
class Options:
    """How to train: the parameters of `SPSVC`, with memory in bytes. A rule for γ overrides the kernel's own."""

    kernel: Kernel
    gamma_rule: Literal["scale", "auto"] | None = None
    c: float = 1.0
    tolerance: float = 1e-3
    most_steps: int = DEFAULT_STEPS
    budget: int | None = None
    memory: float | None = None
    cache: float = math.inf
    probability: bool = False
    device: str = "cpu"
    seed: int = 0
