"""Cell counts and the critical path, read from the Verilog as it lies on disk."""

from dataclasses import dataclass

import numpy as np

from svmgen.spec import Design, DesignFolder
from svmgen.spec.roles import in_report_order
from svmgen.util.display import Displayed
from svmgen.util.errors import warn
from svmgen.util.files import PathLike

from .cells import FA, HA
from .flatten import FlatModule
from .gates import Gates, read_gates
from .lowering import CLOCK_GATE, NoCountError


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


@dataclass(frozen=True, repr=False)
class NetlistStatistics(Displayed):
    """Full adders, half adders, flip-flops and other one-bit gates, and the most adder cells on one path.

    The four counts are the sums over `blocks`, which is the datapath. `control` and `memories` stand apart from them.
    `l_fa` is of the whole core, since a path through `control` sets the clock as any other does. So is
    `n_clock_gates`, which is in no other count.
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
    n_clock_gates: int = 0

    @property
    def equivalent_adders(self) -> float:
        """N_FA of equation (6), where a half adder counts half."""
        return self.n_fa + self.n_ha / 2

    def _facts(self) -> dict[str, object]:
        return {name: getattr(self, name) for name in ("n_fa", "n_ha", "n_ff", "n_gates", "l_fa")}


def count_netlist(directory: PathLike) -> NetlistStatistics:
    """Read a design folder's Verilog through Yosys, and count it."""
    folder = DesignFolder.open(directory)
    check_structural(folder)
    gates, flat = read_gates(folder)
    if port := differing_port(gates, folder.design):
        warn("The port %s in %s is not as design.json says. The counts are the Verilog's.", port, folder.verilog)
    if not np.isin(gates.kinds, (FA, HA)).any():
        adders = f"{folder.design.name}_fa or {folder.design.name}_ha"
        raise NoCountError(
            f"{folder.verilog} has no {adders} cells to count, so only --activity or --liberty can cost it."
        )
    return statistics(gates, flat)


def check_structural(folder: DesignFolder) -> None:
    if folder.design.techniques.operators:
        raise NoCountError(
            f"{folder.verilog} has behavioural arithmetic, with no adder cells to count or simulate, "
            "so only a cell library can cost it: use --liberty FILE."
        )


def differing_port(gates: Gates, design: Design) -> str | None:
    """A port that is missing from the Verilog, or has another width there."""
    sides = ((design.inputs, gates.input_ports), (design.outputs, gates.output_ports))
    return next((name for wanted, found in sides for name in wanted if len(found.get(name, ())) != wanted[name]), None)


def statistics(gates: Gates, flat: FlatModule) -> NetlistStatistics:
    weight = np.isin(gates.kinds, (FA, HA)).astype(np.int64)
    path = tuple(PathCell(*flat.locate(cell)) for cell in gates.heaviest_path(weight) if weight[cell])
    roles = {role.title: role for (role, _), count in sorted(flat.counts.items()) if count}
    kinds = ("fa", "ha", "ff", "gate")
    datapath: list[BlockStatistics] = []
    control: list[BlockStatistics] = []
    for title in in_report_order(roles):
        counts = [flat.counts[roles[title], kind] for kind in kinds] + [sum(cell.block == title for cell in path)]
        (control if roles[title].is_control else datapath).append(BlockStatistics(title, *counts))
    n_fa, n_ha, n_ff, n_gates = (sum(flat.counts[roles[each.name], kind] for each in datapath) for kind in kinds)
    memories = tuple(MemoryStatistics(memory.name, memory.words, memory.width) for memory in gates.memories)
    apart = tuple(control), memories, int((gates.kinds == CLOCK_GATE).sum())
    return NetlistStatistics(n_fa, n_ha, n_ff, n_gates, len(path), tuple(datapath), path, *apart)
