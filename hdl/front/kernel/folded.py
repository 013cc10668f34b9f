"""The folded kernel front end: P lanes that sweep over centres in a memory."""

from typing import cast

from amaranth.hdl import Cat, Mux, Value
from amaranth.lib.wiring import Member

from svmgen.spec import KernelFrontEnd

from ...arith.sharing import MAX_TERMS
from ...arith.words import Format
from ...build.block import Nets, Scope
from ...build.logic import NOTHING
from ...cores.folded.memory import Rom, keep_numbers, keep_sample
from ...cores.folded.stages import accumulated
from ...pipeline.pipelined import Pipelined
from ...pipeline.schedule import MEMORY_READ, MULTIPLEXER, sum_delay
from ...ports import LABEL_PORTS
from ..chain import FrontBlock
from .control import CentrePort, CentreSequencer
from .lanes import Difference, DistanceAdder, SquareSum, SquareTree, WordDistance, differences
from .table import KernelTable

MAX_COORDINATES = 1 << 20  # their values after reset are written into the Verilog


class FoldedKernel(FrontBlock):
    """`CentreSequencer` says when each word is fetched and measured, and when kernel values are offered."""

    summary = "The kernel front end: lanes for the squared distances between the memories, and the table."

    def members(self) -> dict[str, Member]:
        requests = CentrePort(self.design).members()
        return {**super().members(), **{name: requests[name] for name in ("access", "next_access")}}

    @property
    def kernel(self) -> KernelFrontEnd:
        return cast(KernelFrontEnd, self.design.kernel)

    def squares(self, features: int, accumulates: bool, kind: type[SquareSum] = SquareSum) -> SquareSum:
        """A word's lanes, with a total that holds the squared distance over so many features."""
        largest = features * ((1 << self.design.bx) - 1) ** 2
        return kind(self.design.word_features, self.design.bx + 1, largest.bit_length(), accumulates)

    def sizes(self) -> list[tuple[str, int, int]]:
        return [
            ("its centres would have {:,} coordinates", len(self.kernel.centres), MAX_COORDINATES),
            ("its squares would add {:,} partial products", self.squares(self.design.dim, False).terms, MAX_TERMS),
        ]

    def build(self, scope: Scope) -> None:
        design, kernel, io = self.design, self.kernel, scope.io
        centres = [kernel.centres[start : start + design.dim] for start in range(0, len(kernel.centres), design.dim)]
        rom = Rom.of("centres", centres, design.word_features, kernel.centre_bits)
        centre, idle = scope.signal("centre", rom.width), scope.signal("idle")
        ending = scope.signal("sweep_ending", int(design.restore))
        requests = scope.bundle("access") | scope.bundle("next_access")
        host = scope.place(
            "access", CentrePort(design), **requests, idle=idle, sweep_ending=ending, centres_read_data=centre
        )
        joined = Nets(idle=idle, ending=ending, accessing=host.accessing, restoring=host.restoring)
        joined.update(in_valid=io.in_valid, in_ready=io.in_ready, in_abort=io.in_abort)
        sweep = scope.place(
            "sweep", CentreSequencer(design), **joined, offering=io.next_in_valid, learner_ready=io.next_in_ready
        )
        scope.drive("in_last", sweep.in_last)
        for port in LABEL_PORTS:
            scope.flip_flop(io[f"next_{port}"], io[port], sweep.taken)

        x = keep_sample(scope, "sample", design, sweep, [design.bx] * design.word_features)
        keep_numbers(scope, rom, centre, host, sweep)
        distance = self._distance(scope, sweep, x, centre)
        table = KernelTable.of(kernel.table, len(distance) - kernel.shift, kernel.table_bits)
        value, lanes = table.look_up(scope, "kernel_table", distance), range(self.behind.word_features)
        turns = [sweep.finishing & scope.equals(f"value{lane}_turn", sweep.lane, lane) for lane in lanes]
        scope.drive("next_x", Cat(scope.register(f"value{lane}", value, turn) for lane, turn in enumerate(turns)))

    def _distance(self, scope: Scope, sweep: Nets, x: Value, centre: Value) -> Value:
        """The accumulator."""
        design, operators = self.design, self.design.techniques.operators
        lane, whole = Difference(design.bx, self.kernel.centre_bits), self.squares(design.dim, design.words > 1)
        if not design.pipeline:
            apart, distance = differences(scope, x, centre, lane), scope.signal("distance", whole.width)
            start = scope.wire("so_far", Mux(sweep.first, 0, distance)) if whole.accumulates else NOTHING
            total = scope.place("squares", whole, differences=apart, start=start).total
            return scope.flip_flop(distance, total, sweep.measuring)
        squares = self.squares(design.word_features, False, SquareTree if operators else SquareSum)
        tail = whole.accumulates * (sum_delay(whole.width, operators) + MULTIPLEXER)
        pipeline = Pipelined(WordDistance(lane, squares, whole.width), design.pipeline, MEMORY_READ, tail)
        late = pipeline.run(scope, "measuring", sweep.measuring, {"first": sweep.first}, x=x, centre=centre)
        adder = DistanceAdder(*[Format(whole.width, signed=False)] * 3)
        return accumulated(scope, "distance", adder, late.partial, late.first, late.valid)
