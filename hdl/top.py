"""The registries of front ends, learners and buses, the top module that they make of a design, and its limits."""

from collections import Counter
from collections.abc import Callable
from dataclasses import replace

from svmgen.spec import Design, InputError, KernelFrontEnd
from svmgen.spec.front_end import FrontEnd
from svmgen.spec.interfaces import ApbPorts, AxiLitePorts, AxiPorts, BytePorts, Interface
from svmgen.spec.learners import Folded, Frozen, Learner, Parallel, Serial

from .arith.cells import FULL_ADDER, HALF_ADDER
from .build.block import CLOCK_GATE, MAX_PORT_BITS, MAX_SIDE_BITS, Block, Style, census
from .bus.axi import AxiCore
from .bus.bytewide import ByteCore
from .bus.register_core import RegisterCore
from .cores.core import Core
from .cores.folded.core import FoldedCore
from .cores.folded.memory import Ram
from .cores.frozen.core import FrozenCore
from .cores.parallel import ParallelCore
from .cores.serial.core import SerialCore
from .cores.tables.frozen import FrozenTables
from .cores.tables.learning import LearningTables
from .front.chain import Chain, FrontBlock
from .front.kernel import kernel_block
from .front.kernel.parallel import FrozenKernel
from .front.window.core import WindowCore

MAX_ADDER_CELLS = 1_000_000

_FRONT_ENDS: dict[type[FrontEnd], Callable[[Design], FrontBlock]] = {KernelFrontEnd: kernel_block}
_LEARNERS: dict[type[Learner], type[Core]] = {
    Parallel: ParallelCore,
    Folded: FoldedCore,
    Serial: SerialCore,
    Frozen: FrozenCore,
}
_BUSES: dict[type[Interface], Callable[..., Block]] = {
    AxiPorts: AxiCore,
    ApbPorts: RegisterCore,
    AxiLitePorts: RegisterCore,
    BytePorts: ByteCore,
}


def style_of(design: Design) -> Style:
    operators = design.techniques.operators
    return Style(operators, asynchronous=design.reset == "async", inverts_reset=design.reset == "sync-low")


def top_block(design: Design) -> Block:
    return _on_its_bus(design, _core(design))


def _on_its_bus(design: Design, core: Block) -> Block:
    bus = _BUSES.get(type(design.interface))
    return bus(design, core) if bus else core


def _core(design: Design) -> Block:
    """The front ends and the learner, with plain ports. A window also holds back results and requests."""
    inside_bus = design.interface.is_bus
    if design.window:
        return WindowCore(design, _chain(design.behind, inside_bus, behind_window=True))
    return _chain(design, inside_bus, behind_window=False)


def _chain(design: Design, inside_bus: bool, behind_window: bool) -> Block:
    if design.tables:
        return (LearningTables if design.learns else FrozenTables)(design, inside_bus, behind_window=behind_window)
    if design.kernel and not design.learns:
        return FrozenKernel(design, inside_bus, behind_window=behind_window)
    front_ends, rest = list[FrontBlock](), design
    for part in design.front_ends:
        front_ends.append(_FRONT_ENDS[type(part)](rest))
        rest = front_ends[-1].behind
    learner = _LEARNERS[type(design.learner)](rest, inside_bus, bool(front_ends), behind_window)
    return Chain(design, tuple(front_ends), learner, behind_window) if front_ends else learner


def checked_census(design: Design, style: Style | None = None) -> Counter[Block]:
    """The blocks of a core, if it is within the limits.

    Without a style, a kernel core is counted in outline. That is quick, and a kernel has limits of its own.
    """
    core = _core(design)
    for port, width in (core.inputs | core.outputs).items():
        _check(design, f"its port {port} would have {{:,}} bits", width, MAX_PORT_BITS)
    for size in core.sizes():
        _check(design, *size)
    blocks = census(_on_its_bus(design, core), style or replace(style_of(design), outline=bool(design.kernel)))
    for block in blocks:
        for side, ports in (("inputs", block.inputs), ("outputs", block.outputs)):
            what = f"in one module the {side} together would have {{:,}} bits"
            _check(design, what, sum(ports.values()), MAX_SIDE_BITS)
    _check(design, "it would have {:,} adder cells", blocks[FULL_ADDER] + blocks[HALF_ADDER], MAX_ADDER_CELLS)
    return blocks


def has_clock_gates(design: Design) -> bool:
    """Whether gates are asked for, and some register is wide enough for one."""
    return design.clock_gate and CLOCK_GATE in checked_census(design)


def memories_of(design: Design) -> dict[str, tuple[int, int]]:
    """The words and the width of each memory, by the name of its module."""
    memories = (block for block in checked_census(design) if isinstance(block, Ram))
    return {each.module_name(design.name): (each.depth, each.width) for each in memories}


def _check(design: Design, what: str, size: int, limit: int) -> None:
    if size > limit:
        advice = design.size_advice
        raise InputError(f"The design is too large ({advice}): {what.format(size)}, and the limit is {limit:,}.")
