"""A module of the Verilog on disk, as one flat list of one-bit cells."""

import functools
import json
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from svmgen.spec import DesignFolder, InputError
from svmgen.spec.folder import read_verilog
from svmgen.spec.yosys import OUTPUT, YosysError, run_yosys

from .cells import DFF, HIGH, MAX_INPUTS
from .flatten import FlatModule, Flattener
from .graph import Indices, LoopError, waves
from .lowering import Json, nets_of
from .memories import Memory


@dataclass(frozen=True)
class Gates:
    """Each cell's kind, block, input nets and output nets, and the nets of each port."""

    verilog: Path
    nets: int
    kinds: Indices
    blocks: Indices
    inputs: Indices
    outputs: Indices
    block_names: tuple[str, ...]
    input_ports: dict[str, Indices]
    output_ports: dict[str, Indices]
    memories: tuple[Memory, ...] = ()

    def edges(self) -> tuple[Indices, Indices]:
        """From each cell to those that it feeds within a clock."""
        driver = np.full(self.nets, -1)
        driver[self.outputs] = np.arange(len(self.kinds))[:, None]
        driver[: HIGH + 1] = -1
        source = driver[self.inputs]
        fed = (source >= 0) & (self.kinds < DFF)[:, None]
        return source[fed], np.nonzero(fed)[0]

    def levels(self) -> list[Indices]:
        """Groups of cells, each fed only by earlier groups. The flip-flops are in the first."""
        try:
            return [ready for ready, _, _ in waves(len(self.kinds), *self.edges())]
        except LoopError:
            raise loop_refusal(self.verilog) from None


def loop_refusal(verilog: Path) -> InputError:
    return InputError(f"{verilog} has a combinational loop, so it has no critical path.")


def read_gates(folder: DesignFolder, module: str | None = None) -> tuple[Gates, FlatModule]:
    """The top module or another, with the hierarchy that names its adders."""
    verilog, top = folder.verilog, module or folder.design.name
    modules = read_modules(folder)
    if top not in modules:
        raise InputError(f"{verilog} has no module {top}.")
    flattener = Flattener(verilog, folder.design, modules)
    flat = flattener.flatten(top)
    origin = _origins(verilog, flat)
    ports: dict[bool, dict[str, Indices]] = {True: {}, False: {}}
    for name, port in modules[top]["ports"].items():
        ports[port["direction"] == "input"][name] = origin[nets_of(port["bits"])]
    inputs, outputs = origin[flat.pins[:, :MAX_INPUTS]], flat.pins[:, MAX_INPUTS:]
    names = tuple(flattener.block_numbers)
    memories = tuple(memory.moved(origin.take) for memory in flat.memories)
    cells = flat.kinds, flat.blocks, inputs, outputs
    return Gates(verilog, flat.nets, *cells, names, ports[True], ports[False], memories), flat


def read_modules(folder: DesignFolder) -> Json:
    """As Yosys's JSON has them, by name."""
    try:
        return dict(json.loads(_as_json(read_verilog(folder)))["modules"])
    except YosysError as error:
        raise InputError(f"Yosys cannot read {folder.verilog}: {str(error).replace('core.v:', 'line ')}") from None


@functools.lru_cache(maxsize=8)
def _as_json(verilog: bytes) -> str:
    """Kept by content, so that both models share one run of Yosys, and an edit is still seen."""
    return run_yosys(f"read_verilog -noblackbox core.v; proc -noopt -norom; write_json {OUTPUT}", {"core.v": verilog})


def _origins(verilog: Path, flat: FlatModule) -> Indices:
    """For each net, the one at the start of its chain of wires."""
    source, target = flat.wires[flat.wires[:, 1] > HIGH].T
    drivers = np.bincount(np.concatenate([target, flat.pins[:, MAX_INPUTS:].ravel()]))
    if (drivers[HIGH + 1 :] > 1).any():
        raise InputError(f"{verilog} has a net with two drivers, so its paths cannot be followed.")
    origin = np.arange(flat.nets)
    origin[target] = source
    for _ in range(flat.nets.bit_length()):
        if np.array_equal(further := origin[origin], origin):
            break
        origin = further
    if (origin[origin[target]] != origin[target]).any() or (origin[target] == target).any():
        raise loop_refusal(verilog)
    return origin
