"""The folded kernel core: P lanes that sweep over centres in a memory, ahead of a folded learner."""

from functools import cached_property
from typing import cast

from amaranth.hdl import Cat, Const, Mux, Value
from amaranth.lib.wiring import In, Out, Signature

from svmgen.spec import KernelFrontEnd
from svmgen.spec.kernel import CentreMap

from ...arith.words import Format
from ...build.logic import pieces, resized, select
from ...build.scope import NOTHING, Nets, Scope
from ...pipeline import delays
from ...pipeline.pipelined import Pipelined
from ..core import Core
from ..folded.core import FoldedCore
from ..folded.intake import sample_ports
from ..folded.memory import Ram, Rom, packed
from ..folded.stages import accumulated
from ..frozen.scores import MAX_TERMS
from .control import CentreAccess, CentreSequencer
from .lanes import Difference, DistanceAdder, SquareSum, SquareTree, WordDistance, differences
from .table import KernelTable

MAX_COORDINATES = 1 << 20  # their values after reset are written into the Verilog


class FoldedKernelCore(Core):
    """It has the handshakes of `FoldedCore`, and inside the bus the same `in_abort` and `in_last`."""

    summary = "The core: lanes for the squared distances between the memories, and the table, ahead of the learner."

    @property
    def signature(self) -> Signature:
        partial_sample = {"in_abort": In(int(self.can_abort)), "in_last": Out(int(self.can_abort))}
        return Signature({**super().signature.members, **partial_sample})

    @property
    def can_abort(self) -> bool:
        return self.inside_bus and self.design.words > 1

    @property
    def kernel(self) -> KernelFrontEnd:
        return cast(KernelFrontEnd, self.design.kernel)

    @cached_property
    def learner(self) -> FoldedCore:
        return FoldedCore(self.design.linear, self.inside_bus, behind_kernel=True)

    @property
    def squares(self) -> SquareSum:
        design = self.design
        largest = design.dim * ((1 << design.bx) - 1) ** 2
        return SquareSum(design.word_features, design.bx + 1, largest.bit_length(), design.words > 1)

    @cached_property
    def initial(self) -> Rom:
        """Centre by centre, in words like a sample's. Lanes past the last feature hold zeros."""
        dim, size, kernel = self.design.dim, self.design.word_features, self.kernel
        centres = (kernel.centres[start : start + dim] for start in range(0, len(kernel.centres), dim))
        words = (centre[start : start + size] for centre in centres for start in range(0, dim, size))
        return Rom("centres", tuple(packed(word, kernel.centre_bits) for word in words), size * kernel.centre_bits)

    def sizes(self) -> list[tuple[str, int, int]]:
        return [
            ("its centres would have {:,} coordinates", len(self.kernel.centres), MAX_COORDINATES),
            ("its squares would add {:,} partial products", self.squares.terms, MAX_TERMS),
            *self.learner.sizes(),
        ]

    def build(self, scope: Scope) -> None:
        design, lanes = self.design, self.learner.design.word_features
        links = {name: scope.signal(f"learner_{name}") for name in ("in_ready", "weight_ready", "accessing")}
        idle, sweep_ending = scope.signal("idle"), scope.signal("sweep_ending", int(design.restore))
        access = scope.place(
            "access",
            CentreAccess(design, cast(CentreMap, design.centre_map)),
            idle=idle & links["weight_ready"],
            sweep_ending=sweep_ending,
            weight_value=scope["weight_value"][: self.kernel.centre_bits],
            **{
                port: scope[port]
                for port in ("weight_valid", "weight_ready", "weight_write", "weight_restore", "weight_index")
            },
        )
        sweep = scope.place(
            "sweep",
            CentreSequencer(design, lanes, self.can_abort),
            idle=idle,
            learner_ready=links["in_ready"],
            accessing=access["accessing"] | links["accessing"],
            restoring=access["restoring"],
            ending=sweep_ending,
            **{port: scope[port] for port in ["in_valid", "in_ready"] + ["in_abort", "in_last"] * self.can_abort},
        )
        centre = self._centres(scope, sweep, access)
        value = self._kernel_value(scope, sweep, self._sample(scope, sweep), centre)
        turns = [sweep["finishing"] & scope.equals(f"value{lane}_turn", sweep["lane"], lane) for lane in range(lanes)]
        values = Cat(scope.register(f"value{lane}", value, turn) for lane, turn in enumerate(turns))

        taken = scope.wire("taken", sweep["taking"] & sweep["in_last"])
        label = {port: scope.register(f"sample_{port}", scope[port], taken) for port in ("y", "train", "gamma_shift")}
        learner = scope.place(
            "learner",
            self.learner,
            sample={"in_valid": sweep["offering"], "x": values, **label},
            result=scope.bundle("result"),
            status=scope.bundle("status"),
            weight_valid=access["forwarding"],
            weight_index=scope["weight_index"][: design.index_bits],
            weight_value=scope["weight_value"][: design.bw],
            **{port: scope[port] for port in ("weight_write", "weight_restore", "weight_class")},
            **links,
        )
        self._answer(scope, access, centre, learner)

    def _sample(self, scope: Scope, sweep: Nets) -> Value:
        """The word of the sample that was fetched last. Lanes past the last feature get zeros, as the centres have."""
        design, x = self.design, scope["x"]
        if (used := (design.dim - (design.words - 1) * design.word_features) * design.bx) < len(x):
            x = Cat(x[:used], scope.wire("spare_lanes", Mux(sweep["in_last"], 0, x[used:])))
        memory = Ram("sample", design.words * (1 + self.design.overlaps), len(x))
        return memory.place_in(scope, sample_ports(scope, sweep, x), scope.signal("sample_word", len(x)))

    def _centres(self, scope: Scope, sweep: Nets, access: Nets) -> Value:
        """The word of the centres that was fetched last, by a sweep or for a request."""
        rom = self.initial
        word = scope.signal("centre_word", rom.width)
        patched = Cat(
            scope.wire(f"patched{lane}", Mux(scope.equals(f"lane{lane}", access["lane"], lane), access["value"], old))
            for lane, old in enumerate(pieces(word, self.kernel.centre_bits))
        )
        ports = {
            "write": sweep["clearing"] | access["writing"] & access["exists"],
            "write_address": Mux(sweep["clearing"], sweep["data_address"], access["address"]),
            "write_data": Mux(sweep["clearing"], rom.word_at(scope, sweep["data_address"], sweep["clearing"]), patched),
            "read": sweep["fetching"] | access["fetching"] & access["exists"],
            "read_address": Mux(sweep["fetching"], sweep["address"], access["address"]),
        }
        nets = {port: scope.wire(f"centres_{port}", value) for port, value in ports.items()}
        return Ram("centres", len(rom.words), rom.width).place_in(scope, nets, word)

    def _kernel_value(self, scope: Scope, sweep: Nets, x: Value, centre: Value) -> Value:
        """That of the distance in the accumulator."""
        kernel, squares = self.kernel, self.squares
        lane = Difference(self.design.bx, kernel.centre_bits)
        if self.design.pipeline:
            distance = self._distance_in_stages(scope, sweep, lane, x=x, centre=centre)
        else:
            apart, distance = differences(scope, x, centre, lane), scope.signal("distance", squares.width)
            start = scope.wire("so_far", Mux(sweep["first"], 0, distance)) if squares.accumulates else NOTHING
            total = scope.place("squares", squares, differences=apart, start=start)["total"]
            scope.flip_flop(distance, total, sweep["measuring"])
        table = KernelTable.of(kernel.table, squares.width - kernel.shift, kernel.table_bits)
        return table.look_up(scope, "kernel_table", distance)

    def _distance_in_stages(self, scope: Scope, sweep: Nets, lane: Difference, **words: Value) -> Value:
        design, whole, operators = self.design, self.squares, self.design.techniques.operators
        largest = design.word_features * ((1 << design.bx) - 1) ** 2
        squares = (SquareTree if operators else SquareSum)(whole.count, whole.bits, largest.bit_length(), False)
        block = WordDistance(lane, squares, whole.width, len(sweep["first"]))
        tail = whole.accumulates * (delays.of_sum(whole.width, operators) + delays.MULTIPLEXER)
        pipeline = Pipelined(block, design.pipeline, delays.MEMORY_READ, tail)
        measuring, late = pipeline.run(scope, "measuring", sweep["measuring"], tag=sweep["first"], **words)
        adder = DistanceAdder(*[Format(whole.width, signed=False)] * 3)
        return accumulated(scope, "distance", adder, late["partial"], late["late_tag"], measuring)

    def _answer(self, scope: Scope, access: Nets, centre: Value, learner: Nets) -> None:
        """Drive `read_valid` and `read_value`, from the centres or from the learner."""
        bits, width = self.kernel.centre_bits, len(scope["read_value"])
        chosen = select(scope, "chosen_coordinate", access["lane"], pieces(centre, bits))
        found = scope.register("coordinate", Mux(access["exists"], chosen, Const(0, bits)), access["reading"])
        answering = scope.register("answering", access["reading"])
        coordinate, weight = (resized(each, width, signed=True) for each in (found, learner["read_value"]))
        scope.drive("read_value", Mux(answering, coordinate, weight))
        scope.drive("read_valid", answering | learner["read_valid"])
