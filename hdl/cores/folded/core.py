"""The folded core: P lanes that sweep over weights in a memory."""

from dataclasses import replace
from functools import cached_property
from itertools import accumulate

from amaranth.hdl import Cat, Const, Mux, Value
from amaranth.lib.wiring import In, Out, Signature

from ...arith.adders import Adder
from ...arith.argmax import Greater
from ...arith.words import Format
from ...build.logic import any_of, pieces, resized, select
from ...build.scope import NOTHING, Nets, Scope
from ...learn.features import top_bits_of
from ...learn.lanes import span
from ...learn.random_bits import RandomLanes, for_index, noise_bits
from ..learning import LearningCore
from .memory import Ram, Rom, packed
from .sequencer import Access, Sequencer


class FoldedCore(LearningCore):
    """Inside the bus, `in_abort` forgets the words of an unfinished sample, and `in_last` asks for the last one.

    Behind a kernel, `accessing` is high from a request until the clock before the edge that ends it.
    """

    summary = "The core: lanes, an accumulator and the margin comparison between the memories."

    @property
    def signature(self) -> Signature:
        partial_sample = {"in_abort": In(int(self.can_abort)), "in_last": Out(int(self.can_abort))}
        return Signature({**super().signature.members, **partial_sample, "accessing": Out(int(self.behind_kernel))})

    @property
    def can_abort(self) -> bool:
        return self.inside_bus and not self.behind_kernel and self.design.words > 1

    @cached_property
    def lane_bits(self) -> tuple[int, ...]:
        """A lane takes as many bits as the widest feature that passes through it."""
        bits, size = self.design.read_bits, self.design.word_features
        return tuple(max(1, *bits[lane::size]) for lane in range(size))

    @cached_property
    def memories(self) -> dict[str, Ram]:
        design = self.design
        shapes = {
            "features": (design.words, sum(self.lane_bits)),
            "weights": (design.classifiers * design.words, design.word_features * design.bw),
            "biases": (design.classifiers, design.bw),
        }
        return {name: Ram(name, *shape) for name, shape in shapes.items()}

    @cached_property
    def initial(self) -> dict[str, Rom]:
        design, dim, size = self.design, self.design.learner_dim, self.design.word_features
        weights = design.reset_weights or (0,) * design.weight_count
        rows = [weights[start : start + dim + 1] for start in range(0, len(weights), dim + 1)]
        features = [row[:-1][start : start + size] for row in rows for start in range(0, dim, size)]
        words = {
            "weights": [packed(word, design.bw) for word in features],
            "biases": [packed(row[-1:], design.bw) for row in rows],
        }
        return {name: Rom(name, tuple(each), self.memories[name].width) for name, each in words.items()}

    def build(self, scope: Scope) -> None:
        design, idle = self.design, scope.signal("idle")
        request = {port: net for port, net in scope.bundle("access").items() if port.startswith("weight_")}
        sweep_ending = scope.signal("sweep_ending", int(design.restore))
        access = scope.place("access", Access(design), idle=idle, sweep_ending=sweep_ending, **request)
        scope.drive("accessing", access["accessing"])
        handshakes = ["in_valid", "in_ready", "train", "out_valid", "out_ready"]
        ports = {port: scope[port] for port in handshakes + ["in_abort", "in_last"] * self.can_abort}
        ports |= {"restoring": access["restoring"], "ending": sweep_ending}
        sequencer = Sequencer(design, self.can_abort)
        sweep = scope.place("sweep", sequencer, **ports, idle=idle, accessing=access["accessing"])
        taken = sweep["taking"] & sweep["in_last"]
        label = scope.register("label", scope["y"], taken)

        stepping, updating = scope.signal("stepping"), sweep["updating"]
        negative = self._negative(scope, "negative", label, sweep["data_row"])
        step = self.step_control(scope, "", stepping, self.isolated(scope, "learned_negative", negative, updating))
        step |= self.step_size(scope, taken, step["negative"], label)
        word, bias = scope.signal("word", self.memories["weights"].width), scope.signal("bias", design.bw)
        features = self._features(scope, sweep)
        noise, bias_noise = self._noise(scope, sweep)
        x = self.isolated(scope, "learned_x", features, updating, shared=True)
        weights = self.isolated(scope, "learned_weights", word, updating, shared=True)
        tile = span(design, design.word_features, bias=False, bits=self.lane_bits)
        lanes = scope.place("lanes", tile, x=x, weights=weights, noise=noise, **step)
        bias_lane = scope.place("bias_lane", span(design, 1, bias=True), weights=bias, noise=bias_noise, **step)

        start = self.top_bits(bias) if self.techniques.compressor_tree else bias_lane["total"]
        accumulator = scope.signal("accumulator", self.total_bits)
        if design.words > 1:
            aligned = resized(Cat(Const(0, self.x_bits - 1), start), self.total_bits, signed=True)
            start = scope.wire("so_far", Mux(sweep["first"], aligned, accumulator))
        else:
            scope.ignore(sweep["first"])
        if self.techniques.compressor_tree:
            scored = self.isolated(scope, "scored_features", features, sweep["scoring"])
            total = scope.place("dot", self.dot, x=scored, f=self.top_bits(word), start=start)["total"]
        else:
            adder = Adder(replace(tile.total, shift=0), self.start, Format(self.total_bits))
            total = scope.place("adder", adder, a=lanes["total"], b=start)["result"]
        scope.flip_flop(accumulator, total, sweep["scoring"])
        scope.assign(stepping, self._judge(scope, sweep, accumulator, label))

        storing = scope.wire("storing_step", updating & stepping) if design.decay == "step" else updating
        self._keep_weights(scope, sweep | {"storing": storing}, access, word, lanes["updated"])
        self._keep_biases(scope, sweep | {"storing": storing}, access, bias, bias_lane["updated"])
        weight = select(scope, "chosen_weight", access["lane"], pieces(word, design.bw))
        found = Mux(access["is_weight"], weight, Mux(access["is_bias"], bias, Const(0, design.bw)))
        scope.flip_flop(scope["read_value"], scope.wire("found", found), access["reading"])
        scope.flip_flop(scope["read_valid"], access["reading"])
        clamped = self.taken_overflow(any_of([lanes["overflow"], bias_lane["overflow"]]), stepping)
        self.drive_saturated(scope, clamped & updating if design.has_clamp else None)

    def _noise(self, scope: Scope, sweep: Nets) -> tuple[Value, Value]:
        """The random bits of the lanes, and those of the bias."""
        if not noise_bits(self.design):
            return NOTHING, NOTHING
        last_row = scope.equals("last_row", sweep["data_row"], self.design.classifiers - 1)
        updating, last = sweep["updating"], sweep["last"]
        noise = self.noise(scope, updating & last & last_row)
        lanes = scope.place("random_lanes", RandomLanes(self.design), noise=noise, updating=updating, last=last)
        return lanes["spread"], for_index(noise, self.design.learner_dim)

    def _negative(self, scope: Scope, name: str, label: Value, row: Value) -> Value:
        return scope.wire(name, ~(scope.equals(f"{name}_n", label, row) if len(row) else label))

    def _judge(self, scope: Scope, sweep: Nets, total: Value, label: Value) -> Value:
        """Record each finished score, and return u for the row that is being updated."""
        judging, row = sweep["judging"], sweep["judged_row"]
        negative = self._negative(scope, "judged_negative", label, row)
        inside = scope.place("margin", self.margin, total=total, negative=negative)["at_most_one"]
        if self.design.classes == 2:
            self.drive_score(scope, [total])
            scope.flip_flop(scope["y_hat"], ~total[-1], judging)
            return scope.register("inside_margin", inside, judging)

        is_row = [scope.equals(f"class{index}_judged", row, index) for index in range(self.design.classes)]
        turns = {f"class{index}": scope.wire(f"class{index}_turn", judging & bit) for index, bit in enumerate(is_row)}
        self.drive_score(scope, [scope.register(f"{name}_result", total, turn) for name, turn in turns.items()])
        best = scope.signal("best", self.total_bits)
        greater = scope.place("argmax", Greater(self.total_bits), a=total, b=best)["result"]
        leading = scope.wire("leading", judging & (greater | is_row[0]))
        scope.flip_flop(best, total, leading)
        scope.flip_flop(scope["y_hat"], row, leading)
        steps = [scope.register(f"{name}_inside_margin", inside, turn) for name, turn in turns.items()]
        return select(scope, "inside_margin", sweep["data_row"], steps)

    def _features(self, scope: Scope, sweep: Nets) -> Value:
        design, x = self.design, top_bits_of(scope, scope["x"], self.design.bx, self.lane_bits)
        # Lanes past the last feature get zeros, which also keeps their weights at zero.
        used = (design.dim - (design.words - 1) * design.word_features) * design.bx
        if design.feature_bits:
            x = self._own_bits(scope, x, sweep["in_word"])
        elif used < len(x):
            x = Cat(x[:used], scope.wire("spare_lanes", Mux(sweep["in_last"], 0, x[used:])))
        nets = {"write": sweep["taking"], "write_address": sweep["in_word"], "write_data": x}
        nets |= {"read": sweep["fetching"], "read_address": sweep["word"]}
        return self.memories["features"].place_in(scope, nets, scope.signal("features", len(x)))

    def _own_bits(self, scope: Scope, x: Value, word: Value) -> Value:
        """A word with zeros in the bits that its features do not have, and in the lanes past the last one."""
        size, ends, masks = self.design.word_features, list(accumulate(self.lane_bits)), {}
        for index in range(self.design.words):
            widths = self.design.read_bits[index * size : (index + 1) * size]
            ones = sum(((1 << bits) - 1) << (end - bits) for bits, end in zip(widths, ends, strict=False))
            masks[index] = Const(ones, len(x))
        last = masks.pop(self.design.words - 1)
        masks = {index: mask for index, mask in masks.items() if mask.value != last.value}
        return scope.wire("read_features", x & (scope.case("read_bits", word, masks, last) if masks else last))

    def _keep_weights(self, scope: Scope, sweep: Nets, access: Nets, word: Value, updated: Value) -> None:
        patched = Cat(
            scope.wire(f"patched{lane}", Mux(scope.equals(f"lane{lane}", access["lane"], lane), access["value"], old))
            for lane, old in enumerate(pieces(word, self.design.bw))
        )
        nets = self._ports(scope, "weights", sweep, access, updated, patched)
        nets["write"] = sweep["clearing"] | sweep["storing"] | access["writing"] & access["is_weight"]
        nets["read"] = sweep["fetching"] | access["fetching"] & access["is_weight"]
        self.memories["weights"].place_in(scope, nets, word)

    def _keep_biases(self, scope: Scope, sweep: Nets, access: Nets, bias: Value, updated: Value) -> None:
        nets = self._ports(scope, "biases", sweep, access, updated, access["value"])
        # With the row's last word, when the sweep has gone on to read the next row.
        nets["write"] = (sweep["clearing"] | sweep["storing"]) & sweep["last"] | access["writing"] & access["is_bias"]
        nets["read"] = sweep["fetching"] | access["fetching"] & access["is_bias"]
        self.memories["biases"].place_in(scope, nets, bias)

    def _ports(self, scope: Scope, name: str, sweep: Nets, access: Nets, updated: Value, written: Value) -> Nets:
        """The addresses and the data for a memory that the sweeps and the weight port share."""
        address = "address" if name == "weights" else "row"
        swept = sweep[f"data_{address}"]
        initial = self.initial[name].word_at(scope, swept, sweep["clearing"])
        values = {
            "write_address": Mux(access["writing"], access[address], swept),
            "write_data": Mux(sweep["updating"], updated, Mux(sweep["clearing"], initial, written)),
            "read_address": Mux(access["fetching"], access[address], sweep[address]),
        }
        return {port: scope.wire(f"{name}_{port}", value) for port, value in values.items()}
