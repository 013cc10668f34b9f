"""A module of the Verilog on disk, as one flat list of one-bit cells."""

import functools
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from svmgen.spec import DesignFolder, InputError
from svmgen.spec.folder import read_verilog
from svmgen.spec.netlist import Netlist, parse_netlist
from svmgen.util.yosys import OUTPUT, YosysError, run_yosys

from .cells import DFF, HIGH, LOW, MAX_INPUTS, MAX_OUTPUTS, Indices
from .flatten import FlatModule, Flattener
from .lowering import nets_of
from .memories import Memory

_LOOP = "{} has a combinational loop, so it has no critical path."


@dataclass(frozen=True)
class Gates:
    """Each cell's kind, block, input nets and output nets, and the nets of each port."""

    verilog: Path
    nets: int
    kinds: Indices
    blocks: Indices
    inputs: Indices
    outputs: Indices
    block_titles: tuple[str, ...]
    input_ports: dict[str, Indices]
    output_ports: dict[str, Indices]
    memories: tuple[Memory, ...] = ()

    def renumbered(self, number: Indices) -> "Gates":
        """The same cells, with the net `number[n]` wherever the net n was."""
        return replace(
            self,
            inputs=number[self.inputs],
            outputs=number[self.outputs],
            input_ports={name: number[nets] for name, nets in self.input_ports.items()},
            output_ports={name: number[nets] for name, nets in self.output_ports.items()},
            memories=tuple(memory.moved(number.take) for memory in self.memories),
        )

    def selected(self, cells: Indices) -> "Gates":
        """Only these cells, in this order."""
        return replace(self, **{name: getattr(self, name)[cells] for name in ("kinds", "blocks", "inputs", "outputs")})

    def with_cells(self, title: str, kind: int, inputs: Sequence[Indices], output: Indices) -> "Gates":
        """With more cells of one kind, in the block of this title, given the nets on each of their pins."""
        count, titles = len(output), tuple(dict.fromkeys([*self.block_titles, title]))
        pins = np.full((count, MAX_INPUTS + MAX_OUTPUTS), LOW)
        pins[:, : len(inputs)], pins[:, MAX_INPUTS] = np.transpose(inputs), output
        return replace(
            self,
            nets=max(self.nets, int(output.max(initial=0)) + 1),
            kinds=np.concatenate([self.kinds, np.full(count, kind)]),
            blocks=np.concatenate([self.blocks, np.full(count, titles.index(title))]),
            block_titles=titles,
            inputs=np.concatenate([self.inputs, pins[:, :MAX_INPUTS]]),
            outputs=np.concatenate([self.outputs, pins[:, MAX_INPUTS:]]),
        )

    def levels(self) -> Iterator[tuple[Indices, Indices, Indices]]:
        """Groups of cells that only earlier groups feed within a clock. The flip-flops are in the first.

        With each group come the connections that leave it, as their driving cells and the cells that those feed.
        """
        size, driver = len(self.kinds), np.full(self.nets, -1)
        driver[self.outputs] = np.arange(size)[:, None]
        driver[: HIGH + 1] = -1
        source = driver[self.inputs]
        fed = (source >= 0) & (self.kinds < DFF)[:, None]
        by_source = np.argsort(source := source[fed], kind="stable")
        source, target = source[by_source], np.nonzero(fed)[0][by_source]
        first_edge, waiting = np.searchsorted(source, np.arange(size + 1)), np.bincount(target, minlength=size)
        ready = np.flatnonzero(waiting == 0)
        while ready.size:
            counts = first_edge[ready + 1] - first_edge[ready]
            edges = np.repeat(first_edge[ready] - np.cumsum(counts) + counts, counts) + np.arange(counts.sum())
            yield ready, source[edges], (heads := target[edges])
            np.subtract.at(waiting, heads, 1)
            ready = np.unique(heads[waiting[heads] == 0])
        if waiting.any():
            raise InputError(_LOOP.format(self.verilog))

    def heaviest_path(self, weight: Indices) -> list[int]:
        """The cells of a path within one clock that has the largest total weight, from its start."""
        arrival, previous = weight.copy(), np.full(len(weight), -1)
        for _, tails, heads in self.levels():
            offered = arrival[tails] + weight[heads]
            np.maximum.at(arrival, heads, offered)
            best = offered == arrival[heads]
            previous[heads[best]] = tails[best]
        path = [int(arrival.argmax())]
        while previous[path[-1]] >= 0:
            path.append(int(previous[path[-1]]))
        return path[::-1]


def read_gates(folder: DesignFolder, module: str | None = None) -> tuple[Gates, FlatModule]:
    """The top module or another, with the hierarchy that names its adders."""
    modules, name = read_modules(folder), module or folder.design.name
    if (top := modules.get(name)) is None:
        raise InputError(f"{folder.verilog} has no module {name}.")
    flattener = Flattener(folder, modules)
    flat = flattener.flatten(name)
    outputs = {port: np.array(nets_of(bits)) for port, bits in top.ports.items()}
    inputs = {port: outputs.pop(port) for port in top.inputs}
    cells = flat.kinds, flat.blocks, flat.pins[:, :MAX_INPUTS], flat.pins[:, MAX_INPUTS:]
    gates = Gates(folder.verilog, flat.nets, *cells, (*flattener.block_numbers,), inputs, outputs, (*flat.memories,))
    return gates.renumbered(_origins(folder.verilog, flat)), flat


def read_modules(folder: DesignFolder) -> Netlist:
    """The modules of a folder's Verilog, as Amaranth's Yosys reads them with nothing optimised away."""
    try:
        return parse_netlist(_as_json(read_verilog(folder)))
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
        raise InputError(_LOOP.format(verilog))
    return origin
