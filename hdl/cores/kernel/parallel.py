"""The kernel cores that take a sample every clock, with their centres built into the adders."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import cast

from amaranth.hdl import Cat, Value
from amaranth.lib.wiring import In, Out, Signature

from svmgen.spec import Design, KernelFrontEnd

from ...build.block import Block
from ...build.logic import pieces, split
from ...build.scope import NOTHING, Scope
from ...pipeline.pipelined import Pipelined
from ..core import Core
from ..frozen.core import FrozenCore
from ..frozen.scores import MAX_TERMS, Scores, in_short_steps
from ..parallel import ParallelCore
from .distances import Distances, DistanceTrees, distance_bits
from .table import KernelTable, TableGates


class ConstantFrontEnd:
    """The sample's register, the distances to some of the centres, and a table of these values for each."""

    def __init__(self, design: Design, numbers: Iterable[int], values: Sequence[int], value_bits: int) -> None:
        kernel, dim, self._design = cast(KernelFrontEnd, design.kernel), design.dim, design
        on_grid = [each << (design.bx - kernel.centre_bits) for each in kernel.centres]
        centres = {number: tuple(on_grid[number * dim : (number + 1) * dim]) for number in numbers}
        distances, table = (DistanceTrees, TableGates) if in_short_steps(design) else (Distances, KernelTable)
        self._tables = {
            number: table.of(values, distance_bits(centre, design.bx) - kernel.shift, value_bits)
            for number, centre in centres.items()
        }
        needed = {number: centre for number, centre in centres.items() if not self._tables[number].is_constant}
        self._distances = distances(tuple(needed), tuple(needed.values()), design.bx) if needed else None

    def sizes(self) -> list[tuple[str, int, int]]:
        terms = self._distances.terms if self._distances else 0
        return [("its squared distances would add {:,} shifted bits", terms, MAX_TERMS)]

    def sample(self, scope: Scope) -> Value:
        """The registers of the last sample. Nothing reads them before the first, so a reset can be saved."""
        if not self._distances:
            scope.ignore(scope["x"])
            return NOTHING
        features, reset = enumerate(pieces(scope["x"], self._design.bx)), 0 if scope.style.asynchronous else None
        return Cat(scope.register(f"feature{index}", each, scope["in_valid"], reset) for index, each in features)

    def values(self, scope: Scope, sample: Value) -> Value:
        distances = scope.place("distances", self._distances, x=sample) if self._distances else {}
        return Cat(
            table.look_up(scope, f"table{number}", distances.get(f"distance{number}", NOTHING))
            for number, table in self._tables.items()
        )


@dataclass(frozen=True)
class KernelValues(Block):
    """The front end of a core that learns. `tag` passes through."""

    core: "ParallelKernelCore"
    x_bits: int
    tag_bits: int

    suffix = "pipeline_kernel"
    summary = "From a sample to its kernel values."

    @property
    def signature(self) -> Signature:
        tags = {"tag": In(self.tag_bits), "late_tag": Out(self.tag_bits)}
        return Signature({"x": In(self.x_bits), "values": Out(self.core.learner.inputs["x"]), **tags})

    def build(self, scope: Scope) -> None:
        scope.drive("values", self.core.front_end.values(scope, scope["x"]))
        scope.drive("late_tag", scope["tag"])


class ParallelKernelCore(Core):
    """A sample is registered at edge n, and the learner registers its kernel values at edge n + 1 + `pipeline`."""

    summary = "The core: the sample's registers, its squared distances and their tables, ahead of the learner."

    @cached_property
    def learner(self) -> ParallelCore:
        return ParallelCore(self.design.linear, self.inside_bus, behind_kernel=True)

    @cached_property
    def front_end(self) -> ConstantFrontEnd:
        kernel = cast(KernelFrontEnd, self.design.kernel)
        return ConstantFrontEnd(self.design, range(kernel.vectors), kernel.table, kernel.table_bits)

    def sizes(self) -> list[tuple[str, int, int]]:
        return [*self.front_end.sizes(), *self.learner.sizes()]

    def build(self, scope: Scope) -> None:
        in_valid = scope["in_valid"]
        sample = {
            port: scope.register(f"sample_{port}", scope[port], in_valid) for port in ("y", "train", "gamma_shift")
        }
        valid, x = scope.register("sample_valid", in_valid), self.front_end.sample(scope)
        if self.design.pipeline:
            tag = Cat(sample.values())
            pipeline = Pipelined(KernelValues(self, len(x), len(tag)), self.design.pipeline)
            valid, late = pipeline.run(scope, "front_end", valid, x=x, tag=tag)
            labels = split(late["late_tag"], [len(each) for each in sample.values()])
            sample = dict(zip(sample, labels, strict=True)) | {"in_valid": valid, "x": late["values"]}
        else:
            sample |= {"in_valid": valid, "x": self.front_end.values(scope, x)}
        others = {name: scope.bundle(name) for name in ("result", "access", "status")}
        scope.place("learner", self.learner, sample=sample, **others)


class FrozenKernelCore(FrozenCore):
    """Its tables give each value less an offset, in as few bits as their span needs. The biases make up for that."""

    summary = "The core: feature and result registers around the squared distances, their tables and the scores."

    @cached_property
    def coding(self) -> tuple[int, int]:
        """The offset, and the bits of a signed value without it."""
        kernel = cast(KernelFrontEnd, self.design.kernel)
        bits = max((max(kernel.table) - min(kernel.table)).bit_length(), 1)
        return (0 if bits == kernel.table_bits else min(kernel.table) + (1 << (bits - 1))), bits

    @cached_property
    def scores(self) -> Scores:
        whole, (offset, bits) = Scores.of(self.design), self.coding
        biases = tuple(bias + offset * sum(row) for bias, row in zip(whole.biases, whole.rows, strict=True))
        return replace(whole, widths=(bits,) * len(whole.kept), biases=biases)

    @cached_property
    def front_end(self) -> ConstantFrontEnd:
        table, (offset, bits) = cast(KernelFrontEnd, self.design.kernel).table, self.coding
        return ConstantFrontEnd(self.design, self.scores.kept, [value - offset for value in table], bits)

    def sizes(self) -> list[tuple[str, int, int]]:
        return [*self.front_end.sizes(), *super().sizes()]

    def sample(self, scope: Scope) -> Value:
        return self.front_end.sample(scope)

    def features(self, scope: Scope, sample: Value) -> Value:
        return self.front_end.values(scope, sample)
