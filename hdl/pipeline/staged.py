"""A block that is built again from its trace, with a chain of registers on each net that a later stage reads."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import chain
from typing import NamedTuple

from amaranth.hdl import Cat, Const, Value
from amaranth.lib.wiring import Member

from ..build.block import Block, Scope
from .trace import CONSTANTS, Bits, Trace

STAGED = "_staged_"  # in a module's name, it follows the name that the module has without registers

Stage = int | None  # None suits any stage: the net is constant, or its reader ignores it


class Staging(NamedTuple):
    """When the nets of a trace are made and read.

    Attributes:
        made: For each net, its stage.
        read: For each step, the stage in which it reads each bit of its inputs.
        parts: For each step, what is placed for it, if it is a part.
        end: The stage of all outputs, or None to give each as soon as it is made.
    """

    made: tuple[Stage, ...]
    read: tuple[tuple[Stage, ...], ...]
    parts: tuple[Block | None, ...]
    end: Stage = None

    def last_stages(self, trace: Trace) -> dict[int, int]:
        """For each net that needs registers, the last stage in which it is read."""
        last: dict[int, int] = {}
        for net, stage in self._reads(trace):
            if stage is not None and (made := self.made[net]) is not None and stage > last.get(net, made):
                last[net] = stage
        return last

    def _reads(self, trace: Trace) -> Iterator[tuple[int, Stage]]:
        for step, stages in zip(trace.steps, self.read, strict=True):
            yield from zip(chain(*step.inputs), stages, strict=True)
        yield from ((net, self.end) for net in chain(*trace.outputs.values()))


@dataclass(frozen=True, eq=False)
class Staged(Block):
    """A part of a pipeline that holds some of its registers. Its ports need not all be in one stage."""

    trace: Trace
    staging: Staging
    ending: str

    clocked = True

    @property
    def suffix(self) -> str:
        return f"{self.trace.block.suffix}{STAGED}{self.ending}"

    @property
    def summary(self) -> str:
        return f"{self.trace.block.summary} It holds registers of a pipeline."

    def members(self) -> dict[str, Member]:
        return self.trace.block.members()

    def build(self, scope: Scope) -> None:
        rebuild(scope, self.trace, self.staging)


def rebuild(scope: Scope, trace: Trace, staging: Staging) -> None:
    chains = _Chains(scope, staging.made, staging.last_stages(trace))
    for port, bits in trace.inputs.items():
        chains.add(port, bits, scope.io[port])
    for step, stages, part in zip(trace.steps, staging.read, staging.parts, strict=True):
        each_stage = iter(stages)
        operands = [chains.at(bits, each_stage) for bits in step.inputs]
        if part:
            ports = (port for port, width in part.inputs.items() if width)
            placed = scope.place(step.name, part, **dict(zip(ports, operands, strict=True)))
            results = {f"{step.name}_{port}": net for port, net in placed.items() if len(net)}
        elif step.make:
            results = {step.name: step.make(scope, step.name, operands)}
        for (name, value), bits in zip(results.items(), step.outputs, strict=True):
            chains.add(name, bits, value)
    for port, bits in trace.outputs.items():
        scope.drive(port, chains.at(bits, iter([staging.end] * len(bits))))


class _Chains:
    """Each net in each stage from the one that makes it to the last that reads it."""

    def __init__(self, scope: Scope, made: Sequence[Stage], last: dict[int, int]) -> None:
        self._scope, self._made, self._last = scope, made, last
        self._values: dict[tuple[int, Stage], Value] = {(bit, None): Const(bit, 1) for bit in CONSTANTS}

    def add(self, name: str, bits: Bits, value: Value) -> None:
        """Take in a new word. Its bits that pass into one stage share a register, in their order."""
        crossing: dict[int, list[int]] = {}
        for net, bit in zip(bits, value, strict=True):
            self._values[net, self._made[net]] = bit
            for stage in range(self._made[net] or 0, self._last.get(net, 0)):
                crossing.setdefault(stage, []).append(net)
        for stage, nets in sorted(crossing.items()):
            register = self._scope.delayed(f"{name}_stage{stage + 1}", Cat(self._values[net, stage] for net in nets))
            self._values.update(((net, stage + 1), bit) for net, bit in zip(nets, register, strict=True))

    def at(self, bits: Bits, stages: Iterator[Stage]) -> Value:
        values = []
        for net, stage in zip(bits, stages, strict=False):
            made = self._made[net]
            values.append(self._values[net, made if None in (made, stage) else stage])
        return Cat(values)
