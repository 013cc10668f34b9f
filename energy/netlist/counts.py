"""Cell counts and the critical path, read from the Verilog as it lies on disk."""

import logging
from dataclasses import dataclass

import numpy as np

from svmgen.energy.blocks import BLOCK_TITLES, CONTROL_TITLES
from svmgen.spec import Design, DesignFolder
from svmgen.spec.architectures import architecture_of
from svmgen.spec.files import PathLike

from .cells import FA, HA
from .flatten import FlatModule
from .gates import Gates, loop_refusal, read_gates
from .graph import LoopError, heaviest_path
from .lowering import NoCountError

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class BlockStatistics:
    """One kind of block's share of the counts. `l_fa` is its share of the critical path."""

    name: str
    n_fa: int
    n_ha: int
    n_ff: int
    n_gates: int
    l_fa: int


@dataclass(frozen=True)
class PathCell:
    """An adder cell on the critical path: its hierarchical name, and the name of its block."""

    instance: str
    block: str


@dataclass(frozen=True)
class MemoryStatistics:
    """A memory: its hierarchical name, its words, and the bits of each."""

    instance: str
    words: int
    width: int


@dataclass(frozen=True)
class NetlistStatistics:
    """Full adders, half adders, flip-flops and other one-bit gates, and the most adder cells on one path.

    The four counts are the sums over `blocks`, which is the datapath. `control` and `memories` stand apart from them.
    `l_fa` is of the whole core, since a path through `control` sets the clock as any other does.
    """

    n_fa: int
    n_ha: int
    n_ff: int
    n_gates: int
    l_fa: int
    blocks: tuple[BlockStatistics, ...]
    critical_path: tuple[PathCell, ...]
    control: tuple[BlockStatistics, ...] = ()
    memories: tuple[MemoryStatistics, ...] = ()

    @property
    def equivalent_adders(self) -> float:
        """N_FA of equation (6), where a half adder counts half."""
        return self.n_fa + self.n_ha / 2


def count_netlist(directory: PathLike) -> NetlistStatistics:
    """Read a design folder's Verilog through Yosys, and count it."""
    folder = DesignFolder.open(directory)
    check_structural(folder)
    gates, flat = read_gates(folder)
    if port := differing_port(gates, folder.design):
        log.warning("The port %s in %s is not as design.json says. The counts are the Verilog's.", port, folder.verilog)
    if not np.isin(gates.kinds, (FA, HA)).any():
        top = folder.design.name
        raise NoCountError(
            f"{folder.verilog} has no {top}_fa or {top}_ha cells to count, so only --liberty can cost it."
        )
    return statistics(gates, flat)


def check_structural(folder: DesignFolder) -> None:
    if architecture_of(folder.design).techniques.operators:
        raise NoCountError(
            f"{folder.verilog} has behavioural arithmetic, with no adder cells to count or simulate, "
            "so only a cell library can cost it: use --liberty FILE."
        )


def differing_port(gates: Gates, design: Design) -> str | None:
    """A port that is missing from the Verilog, or has another width there."""
    for wanted, found in ((design.inputs, gates.input_ports), (design.outputs, gates.output_ports)):
        for name, bits in wanted.items():
            if len(found.get(name, ())) != bits:
                return name
    return None


def statistics(gates: Gates, flat: FlatModule) -> NetlistStatistics:
    weight = np.isin(gates.kinds, (FA, HA)).astype(np.int64)
    try:
        path = [flat.locate(cell) for cell in heaviest_path(weight, *gates.edges()) if weight[cell]]
    except LoopError:
        raise loop_refusal(gates.verilog) from None

    present = {block for (block, _), count in flat.counts.items() if count}
    kinds = ("fa", "ha", "ff", "gate")
    blocks: list[BlockStatistics] = []
    control: list[BlockStatistics] = []
    for block in dict.fromkeys([*BLOCK_TITLES, *sorted(present)]):
        if block in present:
            counts = [flat.counts[block, kind] for kind in kinds] + [sum(owner == block for _, owner in path)]
            (control if block in CONTROL_TITLES else blocks).append(
                BlockStatistics(BLOCK_TITLES.get(block, block), *counts)
            )
    datapath = present - CONTROL_TITLES.keys()
    n_fa, n_ha, n_ff, n_gates = (sum(flat.counts[block, kind] for block in datapath) for kind in kinds)
    memories = tuple(MemoryStatistics(memory.name, memory.words, memory.width) for memory in gates.memories)
    cells = tuple(PathCell(instance, BLOCK_TITLES.get(block, block)) for instance, block in path)
    return NetlistStatistics(n_fa, n_ha, n_ff, n_gates, len(path), tuple(blocks), cells, tuple(control), memories)
