"""The kernel front end that takes a sample every clock, with its centres built into the adders."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import cast

from amaranth.hdl import Cat, Value
from amaranth.lib.wiring import In, Member, Out

from svmgen.spec import Design, KernelFrontEnd

from ...arith.sharing import MAX_TERMS
from ...build.block import Block, Nets, Scope
from ...build.logic import NOTHING, pieces
from ...cores.frozen.core import FrozenCore
from ...cores.frozen.scores import Scores, in_short_steps
from ...pipeline.pipelined import Pipelined
from ...ports import LABEL_PORTS
from ..chain import FrontBlock
from .distances import Distances, DistanceTrees, distance_bits
from .table import KernelTable, TableGates


@dataclass(frozen=True)
class KernelValues(Block):
    """The distances to the centres with these numbers, and a table for each."""

    design: Design
    numbers: tuple[int, ...]

    suffix = "pipeline_kernel"
    summary = "From a sample to its kernel values."

    @property
    def kernel(self) -> KernelFrontEnd:
        return cast(KernelFrontEnd, self.design.kernel)

    @cached_property
    def coding(self) -> tuple[int, int]:
        """An offset, and the bits of a signed value without it. Only a frozen core's biases can make up for one."""
        table, whole = self.kernel.table, self.kernel.table_bits
        bits = whole if self.design.learns else max((max(table) - min(table)).bit_length(), 1)
        return (0 if bits == whole else min(table) + (1 << (bits - 1))), bits

    @cached_property
    def _blocks(self) -> tuple[Distances | None, dict[int, KernelTable]]:
        """A constant table needs no distance."""
        kernel, dim, bx, (offset, bits) = self.kernel, self.design.dim, self.design.bx, self.coding
        on_grid = [each << (bx - kernel.centre_bits) for each in kernel.centres]
        centres = {number: tuple(on_grid[number * dim : (number + 1) * dim]) for number in self.numbers}
        distances, table = (DistanceTrees, TableGates) if in_short_steps(self.design) else (Distances, KernelTable)
        values = [value - offset for value in kernel.table]
        tables = {n: table.of(values, distance_bits(centre, bx) - kernel.shift, bits) for n, centre in centres.items()}
        needed = {number: centre for number, centre in centres.items() if not tables[number].is_constant}
        return distances(tuple(needed), tuple(needed.values()), bx) if needed else None, tables

    def members(self) -> dict[str, Member]:
        read = self.design.dim * self.design.bx * bool(self._blocks[0])
        return {"x": In(read), "features": Out(len(self.numbers) * self.coding[1])}

    def sizes(self) -> list[tuple[str, int, int]]:
        distances, _ = self._blocks
        return [("its squared distances would add {:,} shifted bits", distances.terms if distances else 0, MAX_TERMS)]

    def sample(self, scope: Scope) -> Value:
        """Nothing reads these registers before the first sample, so a reset can be saved."""
        features = pieces(scope.io.x[: self.inputs["x"]], self.design.bx)
        reset = 0 if scope.style.asynchronous else None
        return Cat(scope.register(f"feature{at}", each, scope.io.in_valid, reset) for at, each in enumerate(features))

    def features(self, scope: Scope, sample: Value) -> Value:
        distances, tables = self._blocks
        found = scope.place("distances", distances, x=sample) if distances else Nets()
        return Cat(table.look_up(scope, f"table{n}", found.get(f"distance{n}", NOTHING)) for n, table in tables.items())

    def build(self, scope: Scope) -> None:
        scope.drive("features", self.features(scope, scope.io.x))


class ParallelKernel(FrontBlock):
    """A sample is registered at edge n, and its kernel values are offered for edge n + 1 + `pipeline`."""

    summary = "The kernel front end: the sample's registers, its squared distances and their tables."

    @cached_property
    def logic(self) -> KernelValues:
        return KernelValues(self.design, tuple(range(self.behind.dim)))

    def sizes(self) -> list[tuple[str, int, int]]:
        return self.logic.sizes()

    def build(self, scope: Scope) -> None:
        io = scope.io
        label = {port: scope.register(f"sample_{port}", io[port], io.in_valid) for port in LABEL_PORTS}
        valid, x = scope.register("sample_valid", io.in_valid), self.logic.sample(scope)
        if self.design.pipeline:
            late = Pipelined(self.logic, self.design.pipeline).run(scope, "front_end", valid, label, x=x)
        else:
            late = Nets(label, valid=valid, features=self.logic.features(scope, x))
        scope.drive("next_in_valid", late.valid)
        scope.drive("next_x", late.features)
        for port in LABEL_PORTS:
            scope.drive(f"next_{port}", late[port])


class FrozenKernel(FrozenCore):
    """A frozen core with the kernel between its own registers. It has only the centres that some weight multiplies."""

    @cached_property
    def logic(self) -> KernelValues:
        return KernelValues(self.design, Scores.of(self.design).kept)

    @cached_property
    def scores(self) -> Scores:
        whole, (offset, bits) = Scores.of(self.design), self.logic.coding
        biases = tuple(bias + offset * sum(row) for bias, row in zip(whole.biases, whole.rows, strict=True))
        return replace(whole, widths=(bits,) * len(whole.kept), biases=biases)

    def sizes(self) -> list[tuple[str, int, int]]:
        return [*self.logic.sizes(), *super().sizes()]

    def registered(self, scope: Scope) -> Value:
        return self.logic.sample(scope)

    def features(self, scope: Scope, sample: Value) -> Value:
        return self.logic.features(scope, sample)
