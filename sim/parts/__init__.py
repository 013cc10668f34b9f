"""The registry of learners and front ends. Each brings its corner cases and its coverage points."""

from functools import lru_cache

from svmgen.spec import Design, KernelFrontEnd
from svmgen.spec.learners import Folded, Frozen, Parallel, Serial

from .base import ChainPart
from .kernel import KernelPart
from .learners import FrozenPart, LearningPart

LEARNER_PARTS: dict[type, type[ChainPart]] = dict.fromkeys([Parallel, Folded, Serial], LearningPart)
LEARNER_PARTS[Frozen] = FrozenPart
FRONT_END_PARTS: dict[type, type[ChainPart]] = {KernelFrontEnd: KernelPart}


@lru_cache(maxsize=16)
def chain_of(design: Design) -> ChainPart:
    """The part at the core's inputs, which has the others behind it."""
    part = LEARNER_PARTS[type(design.learner)](design.linear)
    for front_end in reversed(design.front_ends):
        part = FRONT_END_PARTS[type(front_end)](design, part)
    return part
