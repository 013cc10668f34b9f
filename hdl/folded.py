"""The folded core: P lanes that sweep over weights in a memory."""

from collections.abc import Sequence

from amaranth.hdl import Cat, Const, Mux, Value

from svmgen.spec.ports import folded_ports, port_widths

from .adders import Adder
from .argmax import Greater
from .block import Block
from .core import Core
from .lanes import Span, span
from .logic import any_of, pieces, resized, select
from .memory import Ram, Rom
from .noise import RandomLanes, for_index
from .scope import NOTHING, Scope
from .sequencer import Access, Sequencer
from .words import Format

Nets = dict[str, Value]


class Folded(Core):
    """Inside the bus, `in_abort` forgets the words of an unfinished sample, and `in_last` asks for the last one."""

    summary = "The core: lanes, an accumulator and the margin comparison between the memories."

    @property
    def inputs(self) -> dict[str, int]:
        abort = {"in_abort": 1} if "in_abort" in Sequencer(self.design).inputs else {}
        return {"rst": 1, **port_widths(folded_ports(self.design), inputs=True), **abort}

    @property
    def outputs(self) -> dict[str, int]:
        last = {"in_last": 1} if "in_abort" in self.inputs else {}
        return {**port_widths(folded_ports(self.design), inputs=False), **last}

    @property
    def lanes(self) -> Span:
        return span(self.design, self.design.word_features, bias=False)

    @property
    def bias_lane(self) -> Span:
        return span(self.design, 1, bias=True)

    @property
    def adder(self) -> Adder:
        return Adder(self.lanes.total, self.start, Format(self.total_bits))

    @property
    def memories(self) -> dict[str, Ram]:
        design = self.design
        shapes = {
            "features": (design.words, design.word_features * design.bx),
            "weights": (design.classifiers * design.words, design.word_features * design.bw),
            "biases": (design.classifiers, design.bw),
        }
        return {name: Ram(name, *shape) for name, shape in shapes.items()}

    @property
    def initial(self) -> dict[str, Rom]:
        design = self.design
        weights = design.reset_weights or (0,) * design.weight_count
        rows = [weights[start : start + design.dim + 1] for start in range(0, len(weights), design.dim + 1)]
        starts, size = range(0, design.dim, design.word_features), design.word_features
        words = {
            "weights": [
                _packed(row[start : min(start + size, design.dim)], design.bw) for row in rows for start in starts
            ],
            "biases": [_packed(row[-1:], design.bw) for row in rows],
        }
        return {name: Rom(name, tuple(each), self.memories[name].width) for name, each in words.items()}

    @property
    def parts(self) -> list[Block]:
        return [
            *(Sequencer(self.design), Access(self.design), self.lanes, self.bias_lane, self.margin),
            self.dot if self.carry_save else self.adder,
            *(part for source in self.random_source for part in (source, RandomLanes(self.design))),
            *[Greater(self.total_bits)] * (self.design.classes > 2),
            *(memory for memory in self.memories.values() if memory.depth > 1),
            *(rom for rom in self.initial.values() if len(set(rom.words)) > 1),
        ]

    def build(self, scope: Scope) -> None:
        design = self.design
        idle = scope.signal("idle")
        access = scope.place("access", Access(design), scope.ports | {"idle": idle})
        sweep = scope.place("sweep", Sequencer(design), scope.ports | {"idle": idle, "accessing": access["accessing"]})
        label = scope.register("label", scope["y"], sweep["taking"] & sweep["in_last"])

        stepping, updating = scope.signal("stepping"), sweep["updating"]
        negative = self._negative(scope, "negative", label, sweep["data_row"])
        nets = self.step_control(scope, "", stepping, self.stilled(scope, "learned_negative", negative, updating))
        word, bias = scope.signal("word", self.memories["weights"].width), scope.signal("bias", design.bw)
        features = self._features(scope, sweep)
        noise, bias_noise = self._noise(scope, sweep)
        operands = {"x": features, "weights": word}
        operands = {port: self.stilled(scope, f"learned_{port}", value, updating) for port, value in operands.items()}
        lanes = scope.place("lanes", self.lanes, nets | operands | {"noise": noise})
        bias_lane = scope.place("bias_lane", self.bias_lane, nets | {"weights": bias, "noise": bias_noise})

        start = self.top_bits(bias) if self.carry_save else bias_lane["total"]
        accumulator = scope.signal("accumulator", self.total_bits)
        if design.words > 1:
            aligned = resized(Cat(Const(0, design.bx - 1), start), self.total_bits, signed=True)
            start = scope.wire("so_far", Mux(sweep["first"], aligned, accumulator))
        else:
            scope.ignore(sweep["first"])
        if self.carry_save:
            scored = self.stilled(scope, "scored_features", features, sweep["scoring"])
            total = scope.place("dot", self.dot, {"x": scored, "f": self.top_bits(word), "start": start})["total"]
        else:
            total = scope.place("adder", self.adder, {"a": lanes["total"], "b": start})["result"]
        scope.latch(accumulator, total, sweep["scoring"])
        scope.assign(stepping, self._judge(scope, sweep, accumulator, label))

        self._keep_weights(scope, sweep, access, word, lanes["updated"])
        self._keep_biases(scope, sweep, access, bias, bias_lane["updated"])
        weight = select(scope, "chosen_weight", access["lane"], pieces(word, design.bw))
        found = Mux(access["is_weight"], weight, Mux(access["is_bias"], bias, Const(0, design.bw)))
        scope.latch(scope["read_value"], scope.wire("found", found), access["reading"])
        scope.latch(scope["read_valid"], access["reading"])
        clamped = self.counted(any_of([lanes["overflow"], bias_lane["overflow"]]), stepping)
        self.drive_saturated(scope, clamped & updating if design.has_clamp else None)

    def _noise(self, scope: Scope, sweep: Nets) -> tuple[Value, Value]:
        """The random bits of the lanes, and those of the bias."""
        if not self.random_source:
            return NOTHING, NOTHING
        last_row = scope.equals("last_row", sweep["data_row"], self.design.classifiers - 1)
        noise = self.noise(scope, sweep["updating"] & sweep["last"] & last_row)
        spread = scope.place("random_lanes", RandomLanes(self.design), sweep | {"rst": scope["rst"], "noise": noise})
        return spread["spread"], for_index(noise, self.design.dim)

    def _negative(self, scope: Scope, name: str, label: Value, row: Value) -> Value:
        return scope.wire(name, ~(scope.equals(f"{name}_n", label, row) if len(row) else label))

    def _judge(self, scope: Scope, sweep: Nets, total: Value, label: Value) -> Value:
        """Record each finished score, and return u for the row that is being updated."""
        judging, row = sweep["judging"], sweep["judged_row"]
        negative = self._negative(scope, "judged_negative", label, row)
        inside = scope.place("margin", self.margin, {"total": total, "negative": negative})["at_most_one"]
        if self.design.classes == 2:
            self.drive_score(scope, [total])
            scope.latch(scope["y_hat"], ~total[-1], judging)
            return scope.register("inside_margin", inside, judging)

        is_row = [scope.equals(f"class{index}_judged", row, index) for index in range(self.design.classes)]
        turns = {f"class{index}": scope.wire(f"class{index}_turn", judging & bit) for index, bit in enumerate(is_row)}
        self.drive_score(scope, [scope.register(f"{name}_result", total, turn) for name, turn in turns.items()])
        best = scope.signal("best", self.total_bits)
        greater = scope.place("argmax", Greater(self.total_bits), {"a": total, "b": best})["result"]
        leading = scope.wire("leading", judging & (greater | is_row[0]))
        scope.latch(best, total, leading)
        scope.latch(scope["y_hat"], row, leading)
        steps = [scope.register(f"{name}_inside_margin", inside, turn) for name, turn in turns.items()]
        return select(scope, "inside_margin", sweep["data_row"], steps)

    def _features(self, scope: Scope, sweep: Nets) -> Value:
        design, x = self.design, scope["x"]
        # Lanes past the last feature get zeros, which also keeps their weights at zero.
        used = (design.dim - (design.words - 1) * design.word_features) * design.bx
        if used < len(x):
            x = Cat(x[:used], scope.wire("spare_lanes", Mux(sweep["in_last"], 0, x[used:])))
        nets = {"write": sweep["taking"], "write_address": sweep["in_word"], "write_data": x}
        nets |= {"read": sweep["fetching"], "read_address": sweep["word"]}
        return self._memory(scope, "features", nets, scope.signal("features", len(x)))

    def _keep_weights(self, scope: Scope, sweep: Nets, access: Nets, word: Value, updated: Value) -> None:
        patched = Cat(
            scope.wire(f"patched{lane}", Mux(scope.equals(f"lane{lane}", access["lane"], lane), access["value"], old))
            for lane, old in enumerate(pieces(word, self.design.bw))
        )
        nets = self._ports(scope, "weights", sweep, access, updated, patched)
        nets["write"] = sweep["clearing"] | sweep["updating"] | access["writing"] & access["is_weight"]
        nets["read"] = sweep["fetching"] | access["fetching"] & access["is_weight"]
        self._memory(scope, "weights", nets, word)

    def _keep_biases(self, scope: Scope, sweep: Nets, access: Nets, bias: Value, updated: Value) -> None:
        nets = self._ports(scope, "biases", sweep, access, updated, access["value"])
        # With the row's last word, when the sweep has gone on to read the next row.
        nets["write"] = (sweep["clearing"] | sweep["updating"]) & sweep["last"] | access["writing"] & access["is_bias"]
        nets["read"] = sweep["fetching"] | access["fetching"] & access["is_bias"]
        self._memory(scope, "biases", nets, bias)

    def _ports(self, scope: Scope, name: str, sweep: Nets, access: Nets, updated: Value, written: Value) -> Nets:
        """The addresses and the data for a memory that the sweeps and the weight port share."""
        address = "address" if name == "weights" else "row"
        rom, swept = self.initial[name], sweep[f"data_{address}"]
        initial = Const(rom.words[0], rom.width)
        if rom in self.parts:
            held = scope.wire(f"{name}_rom_address", Mux(sweep["clearing"], swept, 0))  # still in the other sweeps
            initial = scope.place(f"initial_{name}", rom, {"address": held})["data"]
        values = {
            "write_address": Mux(access["writing"], access[address], swept),
            "write_data": Mux(sweep["updating"], updated, Mux(sweep["clearing"], initial, written)),
            "read_address": Mux(access["fetching"], access[address], sweep[address]),
        }
        return {port: scope.wire(f"{name}_{port}", value) for port, value in values.items()}

    def _memory(self, scope: Scope, name: str, nets: Nets, output: Value) -> Value:
        memory = self.memories[name]
        if memory.depth == 1:
            scope.ignore(nets["read"])
            return scope.latch(output, nets["write_data"], nets["write"])
        return scope.place(f"{name}_memory", memory, nets | {"read_data": output})["read_data"]


def _packed(values: Sequence[int], width: int) -> int:
    return sum(value % (1 << width) << width * place for place, value in enumerate(values))
