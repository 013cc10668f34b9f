"""Which block is a design's top module, and how large it may be."""

from collections import Counter
from collections.abc import Callable
from dataclasses import replace
from functools import partial

from svmgen.spec import Design, InputError
from svmgen.spec.interfaces import ApbPorts, AxiLitePorts, AxiPorts, Interface
from svmgen.spec.learners import Folded, Frozen, Learner, Parallel

from .arith.cells import FULL_ADDER, HALF_ADDER
from .build.block import Block
from .build.census import census
from .build.clock_gate import CLOCK_GATE
from .build.scope import Style
from .bus.apb import ApbRegisters
from .bus.axi import AxiCore
from .bus.axi_lite import AxiLiteRegisters
from .bus.register_core import RegisterCore
from .cores.core import Core
from .cores.folded.core import FoldedCore
from .cores.frozen.core import FrozenCore
from .cores.kernel.folded import FoldedKernelCore
from .cores.kernel.parallel import FrozenKernelCore, ParallelKernelCore
from .cores.parallel import ParallelCore

MAX_PORT_BITS = 65_536  # Amaranth's widest wire
MAX_SIDE_BITS = MAX_PORT_BITS - 3  # it numbers a module's inputs, with the clock and two constants, in the same range
MAX_ADDER_CELLS = 1_000_000

_CORES: dict[type[Learner], type[Core]] = {Parallel: ParallelCore, Folded: FoldedCore, Frozen: FrozenCore}
_KERNEL_CORES: dict[type[Learner], type[Core]] = {
    Parallel: ParallelKernelCore,
    Folded: FoldedKernelCore,
    Frozen: FrozenKernelCore,
}
_ADAPTERS: dict[type[Interface], Callable[[Core], Block]] = {
    AxiPorts: AxiCore,
    ApbPorts: partial(RegisterCore, ApbRegisters),
    AxiLitePorts: partial(RegisterCore, AxiLiteRegisters),
}


def style_of(design: Design) -> Style:
    operators = design.techniques.operators
    return Style(operators, asynchronous=design.reset == "async", inverts_reset=design.reset == "sync-low")


def top_block(design: Design) -> Block:
    return _blocks(design)[0]


def _blocks(design: Design) -> tuple[Block, Core]:
    """The top module, and the core in it. Without a bus they are one."""
    adapter = _ADAPTERS.get(type(design.interface))
    core = (_KERNEL_CORES if design.kernel else _CORES)[type(design.learner)](design, inside_bus=adapter is not None)
    return adapter(core) if adapter else core, core


def checked_census(design: Design, style: Style | None = None) -> Counter[Block]:
    """The blocks of a core, if it is within the limits.

    Without a style, a kernel core is counted in outline. That is quick, and its networks have limits of their own.
    """
    top, core = _blocks(design)
    for port, width in (core.inputs | core.outputs).items():
        _check(design, f"its port {port} would have {{:,}} bits", width, MAX_PORT_BITS)
    for size in core.sizes():
        _check(design, *size)
    blocks = census(top, style or replace(style_of(design), outline=design.kernel is not None))
    for block in blocks:
        for side, ports in (("inputs", block.inputs), ("outputs", block.outputs)):
            what = f"in one module the {side} together would have {{:,}} bits"
            _check(design, what, sum(ports.values()), MAX_SIDE_BITS)
    _check(design, "it would have {:,} adder cells", blocks[FULL_ADDER] + blocks[HALF_ADDER], MAX_ADDER_CELLS)
    return blocks


def has_clock_gates(design: Design) -> bool:
    """Whether gates are asked for, and some register is wide enough for one."""
    return design.clock_gate and CLOCK_GATE in checked_census(design)


def _check(design: Design, what: str, size: int, limit: int) -> None:
    if size > limit:
        advice = design.size_advice
        raise InputError(f"The design is too large ({advice}): {what.format(size)}, and the limit is {limit:,}.")
