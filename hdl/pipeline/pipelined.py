"""The one way to pipeline: flatten a block, schedule its operations, and hand the stages back to its modules."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cache
from itertools import chain, count
from typing import NamedTuple

from amaranth.hdl import Cat, Value
from amaranth.lib.wiring import In, Member, Out

from ..build.block import Block, Nets, Scope
from ..build.logic import any_of, split
from .schedule import CELL_DELAYS, Logic, TimedOperation, schedule
from .staged import Stage, Staged, Staging, rebuild
from .trace import CONSTANTS, Trace, trace_of


@dataclass(frozen=True)
class Pipelined(Block):
    """A block without registers, with exactly `stages` of them on every path from an input to an output.

    They have no reset and no enable. `head` and `tail` are the delays of the logic before and after it, which share its
    first and its last stage. `tag` only passes through, and leaves as `late_tag`.
    """

    block: Block
    stages: int
    head: float = 0.0
    tail: float = 0.0
    tag_bits: int = 0

    clocked = True

    @property
    def suffix(self) -> str:
        return self.block.suffix

    @property
    def summary(self) -> str:
        return f"{self.block.summary} Each output follows the inputs by {self.stages} clock{'s' * (self.stages > 1)}."

    def members(self) -> dict[str, Member]:
        return {**self.block.members(), "tag": In(self.tag_bits), "late_tag": Out(self.tag_bits)}

    def build(self, scope: Scope) -> None:
        if scope.style.unstaged or scope.style.outline or not self.stages:
            self.block.build(scope)
            scope.drive("late_tag", scope.io.tag)
        else:
            rebuild(scope, *_planned(self, scope.style.behavioral))

    def run(self, scope: Scope, name: str, valid: Value, carried: Mapping[str, Value] = {}, **inputs: Value) -> Nets:
        """Place it, and return its outputs, `valid` and all that is `carried` as they leave it.

        A gated clock stops while it is empty.
        """
        flags, tag = valid_flags(scope, name, valid, self.stages), Cat(carried.values())
        clock = scope.gated_clock(name, scope.wire(f"{name}_busy", any_of(flags[:-1]))) if scope.gates_clocks else None
        late = scope.place(name, replace(self, tag_bits=len(tag)), clock, tag=tag, **inputs)
        late.update(zip(carried, split(late.late_tag, [*map(len, carried.values())]), strict=True), valid=flags[-1])
        return late


def valid_flags(scope: Scope, name: str, valid: Value, stages: int) -> list[Value]:
    """A flag as it is now, and as it was each of so many clocks ago. Reset clears the past."""
    flags = [valid]
    for stage in range(1, stages + 1):
        flags.append(scope.register(f"{name}_valid{stage}", flags[-1]))
    return flags


class _Instance(NamedTuple):
    """A module in the flattened block: the flat net for each of its own, and for each step what that became.

    That is an instance, the number of an operation, or None if the step reads only constants.
    """

    trace: Trace
    nets: list[int]
    steps: "list[_Instance | int | None]"


class _Flattening:
    def __init__(self, operators: bool) -> None:
        self._operators, self._numbers = operators, count(len(CONSTANTS))
        self.operations: list[TimedOperation] = []

    def fresh(self, width: int) -> list[int]:
        return [next(self._numbers) for _ in range(width)]

    def instance(self, block: Block, given: Sequence[int]) -> _Instance:
        """Flat nets do not tell one constant from another: all that never change are net 0."""
        trace = trace_of(block, self._operators)
        instance = _Instance(trace, nets := [0] * trace.nets, [])
        for own, flat in zip(chain(*trace.inputs.values()), given, strict=True):
            nets[own] = flat
        for step in trace.steps:
            read, outputs = [nets[net] for net in chain(*step.inputs)], list(chain(*step.outputs))
            if step.part and step.part not in CELL_DELAYS:
                instance.steps.append(inner := self.instance(step.part, read))
                made = [inner.nets[net] for net in chain(*inner.trace.outputs.values())]
            elif varying := dict.fromkeys(filter(None, read)):
                instance.steps.append(len(self.operations))
                made = self.fresh(len(outputs))
                self.operations.append(
                    TimedOperation(varying, made, CELL_DELAYS[step.part] if step.part else step.delay)
                )
            else:
                instance.steps.append(None)
                made = [0] * len(outputs)
            for own, flat in zip(outputs, made, strict=True):
                nets[own] = flat
        return instance


class _Distribution:
    """Registers stand in the outermost module that can hold them. A module that gets none stays as it was."""

    def __init__(self, name: str, logic: Logic, stages: Sequence[int]) -> None:
        self._name, self._stages = name, stages
        self._made = dict.fromkeys(logic.inputs, 0)
        self._made |= {net: stage for each, stage in zip(logic.operations, stages, strict=True) for net in each.outputs}
        self._blocks: dict[tuple[Block, Staging], Staged] = {}

    def staging(self, instance: _Instance, end: Stage = None) -> Staging:
        """With `end`, it is the whole pipeline's. Otherwise each input comes in the first stage that reads it."""
        trace, made = instance.trace, [self._made.get(flat) for flat in instance.nets]
        read: list[tuple[Stage, ...]] = []
        parts: list[Block | None] = []
        for step, became in zip(trace.steps, instance.steps, strict=True):
            if isinstance(became, _Instance):
                inner = self.staging(became)
                read.append(tuple(inner.made[net] for net in chain(*became.trace.inputs.values())))
                parts.append(self._block(became.trace, inner))
            else:
                read.append((None if became is None else self._stages[became],) * sum(map(len, step.inputs)))
                parts.append(step.part)
        if end is None:
            wanted: dict[int, list[int]] = {net: [] for net in chain(*trace.inputs.values())}
            passed_on = ((net, made[net]) for net in chain(*trace.outputs.values()))
            operands = chain.from_iterable(chain(*step.inputs) for step in trace.steps)
            for net, stage in chain(passed_on, zip(operands, chain(*read), strict=True)):
                if net in wanted and stage is not None and made[net] is not None:
                    wanted[net].append(stage)
            for net, stages in wanted.items():
                made[net] = min(stages, default=None)
        return Staging(tuple(made), tuple(read), tuple(parts), end)

    def _block(self, trace: Trace, staging: Staging) -> Block:
        if not staging.last_stages(trace) and not any(isinstance(part, Staged) for part in staging.parts):
            return trace.block
        # Counted from their own first stage, instances that differ in nothing else share a module.
        first = min(stage for stage in staging.made if stage is not None)

        def moved(stages: Sequence[Stage]) -> tuple[Stage, ...]:
            return tuple(None if stage is None else stage - first for stage in stages)

        staging = Staging(moved(staging.made), tuple(map(moved, staging.read)), staging.parts)
        new = Staged(trace, staging, f"{self._name}{len(self._blocks)}")
        return self._blocks.setdefault((trace.block, staging), new)


@cache
def _planned(pipeline: Pipelined, operators: bool) -> tuple[Trace, Staging]:
    flat = _Flattening(operators)
    top = flat.instance(replace(pipeline, stages=0), inputs := flat.fresh(sum(pipeline.inputs.values())))
    outputs = {top.nets[net] for net in chain(*top.trace.outputs.values())} - {0}
    logic = Logic(inputs, flat.operations, outputs, pipeline.head, pipeline.tail)
    distribution = _Distribution(pipeline.suffix.rpartition("_")[2], logic, schedule(logic, pipeline.stages))
    return top.trace, distribution.staging(top, pipeline.stages)
