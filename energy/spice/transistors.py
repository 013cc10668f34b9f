"""The cells as transistors. All are static CMOS with no pass gates, which keeps them working below threshold."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import count, pairwise

from svmgen.energy.netlist.cells import CELLS

from .process import Process


@dataclass(frozen=True)
class Network:
    """Transistors, named by the nets on their gates. A series runs from the output toward the rail."""

    in_series: bool
    parts: tuple["str | Network", ...]


@dataclass(frozen=True)
class Stage:
    """An inverting gate. Without `up`, its pull-up is the dual of its pull-down."""

    output: str
    down: str | Network
    up: str | Network | None = None
    strength: int = 1


def _series(*parts: str | Network) -> Network:
    return Network(True, parts)


def _parallel(*parts: str | Network) -> Network:
    return Network(False, parts)


def _dual(network: str | Network) -> str | Network:
    return network if isinstance(network, str) else Network(not network.in_series, tuple(map(_dual, network.parts)))


def _mirror(output: str, network: Network) -> Stage:
    return Stage(output, network, network)


def _clocked_inverter(output: str, source: str, enable: str, enable_n: str) -> Stage:
    return Stage(output, _series(enable, source), _series(enable_n, source))


STAGES = {
    "inv": [Stage("y", "a")],
    "buf": [Stage("a_n", "a"), Stage("y", "a_n", strength=2)],
    "and": [Stage("y_n", _series("a", "b")), Stage("y", "y_n")],
    "or": [Stage("y_n", _parallel("a", "b")), Stage("y", "y_n")],
    "xor": [Stage("neither", _parallel("a", "b")), Stage("y", _parallel("neither", _series("a", "b")))],
    "mux": [Stage("s_n", "s"), Stage("y_n", _parallel(_series("a", "s_n"), _series("b", "s"))), Stage("y", "y_n")],
    "ha": [
        Stage("cout_n", _series("a", "b")),
        Stage("sum_n", _series("cout_n", _parallel("a", "b"))),
        Stage("cout", "cout_n"),
        Stage("sum", "sum_n"),
    ],
    # The 28-transistor mirror adder, with the carry input next to each output.
    "fa": [
        _mirror("cout_n", _parallel(_series("cin", _parallel("a", "b")), _series("a", "b"))),
        _mirror("sum_n", _parallel(_series("cout_n", _parallel("a", "b", "cin")), _series("cin", "a", "b"))),
        Stage("cout", "cout_n"),
        Stage("sum", "sum_n"),
    ],
    # Master and slave latches with their own clock inverters. The master is open while the clock is low.
    "dff": [
        Stage("low", "clk"),
        Stage("high", "low"),
        _clocked_inverter("master_n", "d", "low", "high"),
        Stage("master", "master_n"),
        _clocked_inverter("master_n", "master", "high", "low"),
        _clocked_inverter("slave_n", "master", "high", "low"),
        Stage("slave", "slave_n"),
        _clocked_inverter("slave_n", "slave", "low", "high"),
        Stage("q", "slave_n"),
    ],
}


def subcircuits(process: Process) -> list[str]:
    """`svmgen_NAME` for each cell, with its inputs, its outputs and its supply as pins."""
    lines = []
    for cell in CELLS:
        lines.append(f".subckt svmgen_{cell.name} {' '.join(cell.inputs + cell.outputs)} vdd")
        numbers = count()
        for stage in STAGES[cell.name]:
            for is_n, network, rail in ((True, stage.down, "0"), (False, stage.up or _dual(stage.down), "vdd")):
                for drain, gate, source in _transistors(network, stage.output, rail, numbers):
                    lines.append(process.transistor(next(numbers), is_n, (drain, gate, source, rail), stage.strength))
        lines.append(".ends")
    return lines


def transistor_count(cell: str) -> int:
    networks = (network for stage in STAGES[cell] for network in (stage.down, stage.up or _dual(stage.down)))
    return sum(1 for network in networks for _ in _transistors(network, "", "", count()))


def stored_value(instance: str, bit: int, vdd: float) -> str:
    """For `.nodeset` or `.ic`: a flip-flop with this bit in both latches, and not balanced between two."""
    levels = {"master": bit, "master_n": 1 - bit, "slave": bit, "slave_n": 1 - bit}
    return " ".join(f"v({instance}.{node})={level * vdd}" for node, level in levels.items())


def _transistors(network: str | Network, top: str, bottom: str, numbers: Iterator[int]) -> Iterator[tuple[str, ...]]:
    """The drain, the gate and the source of each transistor of a network between two nodes."""
    if isinstance(network, str):
        yield top, network, bottom
    elif network.in_series:
        nodes = [top, *(f"n{next(numbers)}" for _ in network.parts[1:]), bottom]
        for part, ends in zip(network.parts, pairwise(nodes), strict=True):
            yield from _transistors(part, *ends, numbers)
    else:
        for part in network.parts:
            yield from _transistors(part, top, bottom, numbers)
