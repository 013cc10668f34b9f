"""One classifier's counters. Those of a table share the logic that steps them."""

from collections.abc import Sequence
from dataclasses import dataclass

from amaranth.hdl import Cat, Const, Mux, Value
from amaranth.lib.wiring import In, Member, Out

from svmgen.spec import Design
from svmgen.spec.tables import tables_in

from ...arith.circuit import ONE, ZERO, Arithmetic, Bit, Circuit
from ...arith.words import counted
from ...build.block import Block, Scope, register_inputs
from ...build.logic import any_of


@dataclass(frozen=True)
class CounterStep(Arithmetic):
    width: int

    suffix = "update_counter"
    summary = "Adds one to a counter, or takes one away. With at_limit high, the result has wrapped round."

    def members(self) -> dict[str, Member]:
        return {"value": In(self.width), "down": In(1), "result": Out(self.width), "at_limit": Out(1)}

    def describe(self, circuit: Circuit) -> dict[str, Sequence[Bit]]:
        [down], value = circuit.inputs["down"], circuit.inputs["value"]
        result, wrapped = counted(circuit, value, down, lambda place: ZERO if place else ONE)
        return {"result": result, "at_limit": [wrapped]}

    def behave(self, scope: Scope) -> None:
        io, lowest = scope.io, 1 << (self.width - 1)
        change = Cat(Const(1, 1), io.down.replicate(self.width - 1))
        scope.drive("result", scope.compute("moved", io.value, "+", change, self.width))
        ends = scope.equals("at_bottom", io.value, lowest), scope.equals("at_top", io.value, lowest - 1)
        scope.drive("at_limit", Mux(io.down, *ends))


@dataclass(frozen=True)
class Counters(Block):
    """`addressed` has a bit for each counter but a table's first, and `values` has the top bits of the addressed ones.

    A restore wins over a load, and that over a step.
    """

    design: Design
    row: int

    summary = "One classifier's tables of counters, with the decoder of a load."

    @property
    def suffix(self) -> str:
        return f"counters_class{self.row}"

    @property
    def tables(self) -> tuple[tuple[int, ...], ...]:
        return tables_in(self.design).tables[self.row]

    def members(self) -> dict[str, Member]:
        design, count = self.design, sum(map(len, self.tables))
        step = {"addressed": In(count - len(self.tables)), "stepping": In(1), "down": In(1)}
        restore = {"restore": In(int(design.restore))}
        load = {"load": In(1), "load_index": In(design.index_bits), "load_value": In(design.bw)}
        outputs = {"values": Out(len(self.tables) * design.bf), "weights": Out(count * design.bw), "overflow": Out(1)}
        return register_inputs(design) | step | restore | load | outputs

    def build(self, scope: Scope) -> None:
        counters = [scope.signal(f"counter{index}", self.design.bw) for table in self.tables for index in table]
        found = [self._table(scope, number, counters) for number in range(len(self.tables))]
        scope.drive("values", Cat(value for value, _ in found))
        scope.drive("overflow", any_of([overflow for _, overflow in found]) & scope.io.stepping)
        scope.drive("weights", Cat(counters))

    def _table(self, scope: Scope, number: int, counters: list[Value]) -> tuple[Value, Value]:
        """Its value, and whether a step would be clamped."""
        design, io, name, table = self.design, scope.io, f"table{number}", self.tables[number]
        others, value = [io.addressed[index - number - 1] for index in table[1:]], counters[table[0]]
        for index, addressed in zip(table[1:], others, strict=True):
            value = scope.wire(f"{name}_value{index}", Mux(addressed, counters[index], value))
        # `stepping` comes late and glitches, so it reaches only the enables.
        step, clamps = scope.place(f"{name}_step", CounterStep(design.bw), value=value, down=io.down), []
        for index, addressed in zip(table, [~any_of(others), *others], strict=True):
            loading = scope.wire(f"loading{index}", io.load & scope.equals(f"named{index}", io.load_index, index))
            written = scope.wire(f"written{index}", Mux(loading, io.load_value, step.result))
            writing = scope.wire(f"writing{index}", loading | addressed & ~step.at_limit & io.stepping)
            scope.flip_flop(counters[index], written, writing, design.reset_rows[self.row][index], io.restore)
            clamps.append(addressed & ~loading)
        return value[-design.bf :], scope.wire(f"{name}_overflow", step.at_limit & any_of(clamps))
