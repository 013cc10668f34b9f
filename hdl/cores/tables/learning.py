"""A table core that learns."""

from functools import cached_property

from amaranth.hdl import Cat, Const, Value

from svmgen.spec.tables import tables_in

from ...arith.argmax import Argmax
from ...build.block import Nets, Scope
from ...build.logic import NOTHING, any_of, resized, split
from ...learn.margin import DecodedMargin
from ..core import LearningCore
from ..frozen.scores import Scores
from .addresses import Addresses, asking
from .counters import Counters

_FEWEST_GATED_COUNTERS = 3  # whose gates' clock pins outweigh one more gate before them


class LearningTables(LearningCore):
    """A sample is registered at edge n, and edge n + 1 writes its result and its steps."""

    summary = "The core: control and result registers around the tables and the margin comparison."
    padding = 0

    @cached_property
    def scores(self) -> Scores:
        """Each is the plain sum of its classifier's tables."""
        owners = [row for row, trees in enumerate(tables_in(self.design).trees) for _ in trees]
        rows = tuple(tuple(int(owner == row) for owner in owners) for row in range(self.design.classifiers))
        return Scores(tuple(range(len(owners))), (self.design.bf,) * len(owners), rows, (0,) * len(rows))

    def sizes(self) -> list[tuple[str, int, int]]:
        return []

    def build(self, scope: Scope) -> None:
        design, part, io, ranges = self.design, tables_in(self.design), scope.io, self.scores.ranges
        valid = scope.register("sample_valid", io.in_valid)
        will_learn = scope.wire("will_learn", io.in_valid & io.train)
        learning = scope.register("learning", will_learn)
        pairs = zip(sum(part.trees, ()), sum(part.tables, ()), strict=True)
        addresses = Addresses(design, tuple(asking(tree, index.__eq__) for tree, table in pairs for index in table[1:]))
        widths = [size - len(tables) for size, tables in zip(part.sizes, part.tables, strict=True)]
        addressed = split(addresses.found(scope, addresses.registered(scope)), widths)
        values = scope.signal("values", sum(self.scores.widths))
        totals = scope.place("scores", self.scores, features=values)
        found = [
            self._classifier(scope, row, own, total, will_learn, learning)
            for row, (own, total) in enumerate(zip(addressed, totals.values(), strict=True))
        ]
        scope.assign(values, Cat(each["values"] for each in found))
        scope.drive("weights", Cat(resized(each.weights, (design.learner_dim + 1) * design.bw) for each in found))
        self.drive_saturated(scope, any_of([each.overflow for each in found]), Const(1, 1))

        winner = scope.place("argmax", Argmax(tuple(ranges)), **totals).winner if found[1:] else ~totals.total0[-1]
        self.drive_score(scope, [scope.register(f"result_{port}", total, valid) for port, total in totals.items()])
        scope.flip_flop(io.y_hat, winner, valid)
        scope.flip_flop(io.out_valid, valid)

    def _classifier(
        self, scope: Scope, row: int, addressed: Value, total: Value, will_learn: Value, learning: Value
    ) -> Nets:
        design, io = self.design, scope.io
        name, load, y = self.own_inputs(scope, row)
        negative = scope.register(f"{name}negative", scope.wire(f"{name}y_n", ~y), will_learn)
        margin = DecodedMargin(max(each.width for each in self.scores.ranges), 1 << design.score_fraction_bits)
        inside = scope.place(f"{name}margin", margin, total=resized(total, margin.width, True), negative=negative)
        stepping = self.guarded(scope, name, inside.at_most_one, Nets(negative=negative, training=learning))
        clock = None
        if scope.gates_clocks and tables_in(design).sizes[row] >= _FEWEST_GATED_COUNTERS:
            resetting = NOTHING if scope.style.asynchronous else io.rst
            clock = scope.gated_clock(f"{name}counters", any_of([stepping, load, resetting, io.restore]))
        nets = Nets({port: io[port] for port in ("load_index", "load_value", "restore")}, load=load)
        nets.update(addressed=addressed, stepping=stepping, down=negative)
        return scope.place(f"{name}counters", Counters(design, row), clock, **nets)
