"""The kernel front end that takes a sample every clock, with its centres built into the adders."""

from dataclasses import dataclass
from functools import cached_property
from typing import cast

from amaranth.hdl import Cat, Value
from amaranth.lib.wiring import In, Member, Out

from svmgen.spec import Design, KernelFrontEnd

from ...arith.sharing import MAX_TERMS
from ...build.block import Nets, Scope
from ...build.logic import NOTHING, pieces
from ...cores.frozen.core import FeatureLogic
from ...cores.frozen.scores import Scores, in_short_steps
from ...pipeline.pipelined import Pipelined
from ..chain import FrontBlock
from .distances import Distances, DistanceTrees, distance_bits
from .table import KernelTable, TableGates


@dataclass(frozen=True)
class KernelValues(FeatureLogic):
    """The distances to the centres with these numbers, and a table for each."""

    design: Design
    numbers: tuple[int, ...]

    suffix = "pipeline_kernel"
    summary = "From a sample to its kernel values."

    @property
    def kernel(self) -> KernelFrontEnd:
        return cast(KernelFrontEnd, self.design.kernel)

    @property
    def x_bits(self) -> int:
        return self.design.dim * self.design.bx

    @cached_property
    def coding(self) -> tuple[int, int]:
        """Only a frozen core's biases can make up for an offset."""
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
        read = self.x_bits * bool(self._blocks[0])
        return {"x": In(read), "features": Out(len(self.numbers) * self.coding[1])}

    def sizes(self) -> list[tuple[str, int, int]]:
        distances, _ = self._blocks
        return [("its squared distances would add {:,} shifted bits", distances.terms if distances else 0, MAX_TERMS)]

    def sample(self, scope: Scope) -> Value:
        """Nothing reads these registers before the first sample, so a reset can be saved."""
        features, reset = (
            pieces(scope.io.x[: self.inputs["x"]], self.design.bx),
            0 if scope.style.asynchronous else None,
        )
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

    def frozen_logic(self) -> KernelValues:
        return KernelValues(self.design, Scores.of(self.behind).kept)

    def sizes(self) -> list[tuple[str, int, int]]:
        return self.logic.sizes()

    def build(self, scope: Scope) -> None:
        io = scope.io
        label = {
            port: scope.register(f"sample_{port}", io[port], io.in_valid) for port in ("y", "train", "gamma_shift")
        }
        valid, x = scope.register("sample_valid", io.in_valid), self.logic.sample(scope)
        if self.design.pipeline:
            late = Pipelined(self.logic, self.design.pipeline).run(scope, "front_end", valid, label, x=x)
        else:
            late = Nets(label, valid=valid, features=self.logic.features(scope, x))
        for port, value in (
            {"in_valid": late.valid, "x": late.features} | {port: late[port] for port in label}
        ).items():
            scope.drive(f"next_{port}", value)
