"""The front end that turns a sample into one kernel value for each centre."""

from svmgen.spec import Design

from ..chain import FrontBlock
from .folded import FoldedKernel
from .parallel import ParallelKernel


def kernel_block(design: Design) -> FrontBlock:
    """Samples that come in words meet centres in a memory."""
    return (FoldedKernel if design.shapes[0].lanes else ParallelKernel)(design)
