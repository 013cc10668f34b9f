"""The registry of learners and front ends. Each brings its corner cases and its coverage points."""

from functools import lru_cache

from svmgen.spec import Design, KernelFrontEnd, TableFrontEnd, WindowFrontEnd
from svmgen.spec.learners import Folded, Frozen, Parallel, Serial

from .base import ChainPart
from .kernel import KernelPart
from .learners import FrozenPart, LearningPart
from .tables import TablePart
from .window import WindowPart

LEARNER_PARTS: dict[type, type[ChainPart]] = dict.fromkeys([Parallel, Folded, Serial], LearningPart)
LEARNER_PARTS[Frozen] = FrozenPart
FRONT_END_PARTS: dict[type, type[ChainPart]] = {KernelFrontEnd: KernelPart, WindowFrontEnd: WindowPart}
FRONT_END_PARTS[TableFrontEnd] = TablePart


@lru_cache(maxsize=16)
def chain_of(design: Design) -> ChainPart:
    """The part at the core's inputs, which has the others behind it."""
    if design.tables and not design.window:
        return TablePart(design)
    if not design.front_ends:
        return LEARNER_PARTS[type(design.learner)](design)
    return FRONT_END_PARTS[type(design.front_ends[0])](design, chain_of(design.behind))
