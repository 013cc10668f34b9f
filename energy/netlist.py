"""Cell counts and the critical path, read from the Verilog as it lies on disk."""

import json
import logging
from dataclasses import dataclass

import numpy as np

from svmgen.spec import DesignFolder, InputError
from svmgen.spec.files import PathLike, read_bytes
from svmgen.spec.yosys import OUTPUT, YosysError, run_yosys

from .flatten import Flattener
from .graph import LoopError, heaviest_path

log = logging.getLogger(__name__)

# By the first word of a module's name after `NAME_`. A module of the user's own stands under its own word.
_BLOCK_TITLES = {
    "multiplier": "multipliers",
    "adder": "adder tree",
    "margin": "margin comparison",
    "update": "weight update",
    "lane": "feature and weight registers",
    "tile": "load decoder",
    "top": "control and result registers",
}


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
class NetlistStatistics:
    """Full adders, half adders, flip-flops and other one-bit gates, and the most adder cells on one path."""

    n_fa: int
    n_ha: int
    n_ff: int
    n_gates: int
    l_fa: int
    blocks: tuple[BlockStatistics, ...]
    critical_path: tuple[PathCell, ...]

    @property
    def equivalent_adders(self) -> float:
        """N_FA of equation (6), where a half adder counts half."""
        return self.n_fa + self.n_ha / 2


def count_netlist(directory: PathLike) -> NetlistStatistics:
    """Read a design folder's Verilog through Yosys, and count it."""
    folder = DesignFolder.open(directory)
    verilog, top = folder.verilog, folder.design.name
    script = f"read_verilog -noblackbox core.v; proc -noopt -norom; write_json {OUTPUT}"
    try:
        modules = json.loads(run_yosys(script, {"core.v": read_bytes(verilog)}))["modules"]
    except YosysError as error:
        raise InputError(f"Yosys cannot read {verilog}: {str(error).replace('core.v:', 'line ')}") from None
    if top not in modules:
        raise InputError(f"{verilog} has no module {top}.")
    widths = {name: len(port["bits"]) for name, port in modules[top]["ports"].items()}
    if differing := [
        name for name, bits in (folder.design.inputs | folder.design.outputs).items() if widths.get(name) != bits
    ]:
        log.warning(
            "The port %s in %s is not as design.json says. The counts are the Verilog's.", differing[0], verilog
        )
    flat = Flattener(verilog, top, modules).flatten(top)
    if not flat.adders.size:
        raise InputError(f"{verilog} has no {top}_fa or {top}_ha cells, so N_FA and L_FA cannot be counted.")

    weight = np.zeros(flat.size, np.int64)
    weight[flat.adders] = 1
    try:
        path = [flat.locate(node) for node in heaviest_path(weight, *flat.edges.T) if weight[node]]
    except LoopError:
        raise InputError(f"{verilog} has a combinational loop, so it has no critical path.") from None

    present = {block for (block, _), count in flat.counts.items() if count}
    kinds = ("fa", "ha", "ff", "gate")
    blocks = []
    for block in dict.fromkeys([*_BLOCK_TITLES, *sorted(present)]):
        if block in present:
            counts = [flat.counts[block, kind] for kind in kinds] + [sum(owner == block for _, owner in path)]
            blocks.append(BlockStatistics(_BLOCK_TITLES.get(block, block), *counts))
    n_fa, n_ha, n_ff, n_gates = (sum(flat.counts[block, kind] for block in present) for kind in kinds)
    cells = tuple(PathCell(instance, _BLOCK_TITLES.get(block, block)) for instance, block in path)
    return NetlistStatistics(n_fa, n_ha, n_ff, n_gates, len(path), tuple(blocks), cells)
