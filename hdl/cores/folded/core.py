"""The folded core: P lanes that sweep over weights in a memory."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from itertools import accumulate

from amaranth.hdl import Cat, Const, Mux, Value
from amaranth.lib.wiring import In, Out, Signature

from ...arith.adders import Adder
from ...arith.argmax import Greater
from ...arith.words import Format
from ...build.logic import any_of, count_bits, pieces, resized, select, split
from ...build.scope import HIGH, LOW, NOTHING, Nets, Scope
from ...learn.features import top_bits_of
from ...learn.guard import Guard
from ...learn.lanes import Span, span
from ...learn.random_bits import RandomLanes, for_index, noise_bits
from ...pipeline import delays
from ...pipeline.pipelined import Pipelined
from ..learning import LearningCore
from .intake import sample_ports
from .memory import Ram, Rom, packed
from .sequencer import Access, Sequencer
from .stages import Challenge, WordScore, WordUpdate, accumulated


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

    @property
    def overlaps(self) -> bool:
        """Behind a kernel it is the front end that takes the next sample."""
        return self.design.overlaps and not self.behind_kernel

    @property
    def challenge_stages(self) -> int:
        """One of a score's stages goes to the arg-max, if its rows are far enough apart for a loop of two clocks."""
        return int(self.design.pipeline > 1 and self.design.classes > 2 and self.design.words > 1)

    @cached_property
    def lane_bits(self) -> tuple[int, ...]:
        """A lane takes as many bits as the widest feature that passes through it."""
        bits, size = self.design.read_bits, self.design.word_features
        return tuple(max(1, *bits[lane::size]) for lane in range(size))

    @cached_property
    def memories(self) -> dict[str, Ram]:
        design = self.design
        shapes = {
            "features": (design.words * (1 + self.overlaps), sum(self.lane_bits)),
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
        sequencer = Sequencer(design, self.can_abort, self.overlaps)
        sweep = scope.place("sweep", sequencer, **ports, idle=idle, accessing=access["accessing"])
        taken = sweep["taking"] & sweep["in_last"]
        label = scope.register("label", scope["y"], taken)
        sweep["training"] = scope.register("training", scope["train"], taken) if design.guard else NOTHING

        stepping, updating = scope.signal("stepping"), sweep["updating"]
        negative = self._negative(scope, "negative", label, sweep["data_row"])
        step = self.step_control(scope, "", stepping, self.isolated(scope, "learned_negative", negative, updating))
        step |= self.step_size(scope, taken, step["negative"], label)
        sweep["weighting"] = step["weighting"]
        word, bias = scope.signal("word", self.memories["weights"].width), scope.signal("bias", design.bw)
        features = self._features(scope, sweep)
        noise, bias_noise = self._noise(scope, sweep)
        x = self.isolated(scope, "learned_x", features, updating, shared=True)
        weights = self.isolated(scope, "learned_weights", word, updating, shared=True)
        if design.pipeline:
            judged, total = self._score_in_stages(scope, sweep, features, word, bias)
            scope.assign(stepping, self._judge(scope, sweep | judged, total, label))
            operands = {"x": x, "weights": weights, "noise": noise, "bias": bias, "bias_noise": bias_noise}
            new = self._update_in_stages(scope, sweep, operands | step)
        else:
            tile, bias_tile = self._spans
            lanes = scope.place("lanes", tile, x=x, weights=weights, noise=noise, **step)
            bias_lane = scope.place("bias_lane", bias_tile, weights=bias, noise=bias_noise, **step)
            total = self._score(scope, sweep, (features, word, bias), lanes["total"], bias_lane["total"])
            scope.assign(stepping, self._judge(scope, sweep, total, label))
            new = {port: sweep[port] for port in ("updating", "last", "data_row", "data_address")}
            new |= {"weights": lanes["updated"], "bias": bias_lane["updated"], "stepping": stepping}
            new["overflow"] = any_of([lanes["overflow"], bias_lane["overflow"]])

        updating = new["updating"]
        new["storing"] = scope.wire("storing_step", updating & new["stepping"]) if design.decay == "step" else updating
        self._keep_weights(scope, sweep, access, word, new)
        self._keep_biases(scope, sweep, access, bias, new)
        weight = select(scope, "chosen_weight", access["lane"], pieces(word, design.bw))
        found = Mux(access["is_weight"], weight, Mux(access["is_bias"], bias, Const(0, design.bw)))
        scope.flip_flop(scope["read_value"], scope.wire("found", found), access["reading"])
        scope.flip_flop(scope["read_valid"], access["reading"])
        clamped = self.taken_overflow(new["overflow"], new["stepping"])
        self.drive_saturated(scope, clamped & updating if design.has_clamp else None)

    @property
    def _spans(self) -> tuple[Span, Span]:
        """The lanes of a word, and that of the bias."""
        design = self.design
        return span(design, design.word_features, bias=False, bits=self.lane_bits), span(design, 1, bias=True)

    def _score(self, scope: Scope, sweep: Nets, fetched: Sequence[Value], products: Value, start: Value) -> Value:
        """The accumulator. A compressor tree adds what was fetched to it, and otherwise the lanes give their totals."""
        features, word, bias = fetched
        start = self.top_bits(bias) if self.techniques.compressor_tree else start
        accumulator = scope.signal("accumulator", self.total_bits)
        if self.design.words > 1:
            aligned = resized(Cat(Const(0, self.x_bits - 1), start), self.total_bits, signed=True)
            start = scope.wire("so_far", Mux(sweep["first"], aligned, accumulator))
        else:
            scope.ignore(sweep["first"])
        if self.techniques.compressor_tree:
            scored = self.isolated(scope, "scored_features", features, sweep["scoring"])
            total = scope.place("dot", self.dot, x=scored, f=self.top_bits(word), start=start)["total"]
        else:
            adder = Adder(replace(self._spans[0].total, shift=0), self.start, Format(self.total_bits))
            total = scope.place("adder", adder, a=products, b=start)["result"]
        return scope.flip_flop(accumulator, total, sweep["scoring"])

    def _score_in_stages(self, scope: Scope, sweep: Nets, x: Value, word: Value, bias: Value) -> tuple[Nets, Value]:
        """When and for which row the accumulator holds a score, and the accumulator. Its loop has no stages."""
        design, width, accumulates = self.design, self.total_bits, self.design.words > 1
        tag = [sweep["first"][:accumulates], sweep["last"], sweep["data_row"]]
        block = WordScore(self.lane_bits, design.classifier_bits, width, self.techniques.compressor_tree, len(Cat(tag)))
        tail = accumulates * (delays.of_sum(width, self.techniques.operators) + delays.MULTIPLEXER)
        stages = design.pipeline - self.challenge_stages
        scoring, late = Pipelined(block, stages, delays.MEMORY_READ, tail).run(
            scope,
            "scoring",
            sweep["scoring"],
            x=self.isolated(scope, "scored_features", x, sweep["scoring"]),
            f=self.top_bits(word),
            bias=self.top_bits(bias),
            first=sweep["first"],
            tag=Cat(tag),
        )
        first, last, row = split(late["late_tag"], [len(each) for each in tag])
        total = accumulated(scope, "accumulator", Adder(*[Format(width)] * 3), late["partial"], first, scoring)
        judging = scope.register("judging", scoring & last)
        return {"judging": judging, "judged_row": scope.register("judged_row", row, scoring)}, total

    def _update_in_stages(self, scope: Scope, sweep: Nets, operands: Nets) -> Nets:
        """The new weights, with what says whether and where they are written."""
        design = self.design
        tags_step = design.decay == "step" or (self.techniques.speculative_update and design.has_clamp)
        tag = {port: sweep[port] for port in ("last", "data_row", "data_address")}
        tag["stepping"] = operands["stepping"][:tags_step]
        block = WordUpdate(*self._spans, len(Cat(tag.values())))
        # The row's margin is chosen before the lanes, and the memory's data after them.
        head = max(delays.MEMORY_READ, (count_bits(design.classifiers) + 1) * delays.MULTIPLEXER)
        pipeline = Pipelined(block, design.pipeline, head, 2 * delays.MULTIPLEXER)
        updating, late = pipeline.run(scope, "updating", sweep["updating"], tag=Cat(tag.values()), **operands)
        new = dict(zip(tag, split(late["late_tag"], [len(each) for each in tag.values()]), strict=True))
        overflow = late["overflow"] if design.has_clamp else LOW
        new |= {"stepping": new["stepping"] if tags_step else HIGH, "updating": updating, "overflow": overflow}
        return new | {"weights": late["updated"], "bias": late["updated_bias"]}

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
            inside = self._guarded(scope, sweep, {"": judging}, inside, negative)
            self.drive_score(scope, [total])
            scope.flip_flop(scope["y_hat"], ~total[-1], judging)
            return scope.register("inside_margin", inside, judging)

        is_row = [scope.equals(f"class{index}_judged", row, index) for index in range(self.design.classes)]
        turns = {f"class{index}": scope.wire(f"class{index}_turn", judging & bit) for index, bit in enumerate(is_row)}
        inside = self._guarded(scope, sweep, {f"{name}_": turn for name, turn in turns.items()}, inside, negative)
        self.drive_score(scope, [scope.register(f"{name}_result", total, turn) for name, turn in turns.items()])
        best = scope.signal("best", self.total_bits)
        if self.challenge_stages:
            pipeline = Pipelined(Challenge(len(total), len(row)), self.challenge_stages, tail=2 * delays.MULTIPLEXER)
            judging, late = pipeline.run(scope, "challenge", judging, total=total, best=best, row=row, first=is_row[0])
            leads, total, row = late["leads"], late["late_total"], late["late_row"]
        else:
            leads = scope.place("argmax", Greater(self.total_bits), a=total, b=best)["result"] | is_row[0]
        leading = scope.wire("leading", judging & leads)
        scope.flip_flop(best, total, leading)
        scope.flip_flop(scope["y_hat"], row, leading)
        steps = [scope.register(f"{name}_inside_margin", inside, turn) for name, turn in turns.items()]
        return select(scope, "inside_margin", sweep["data_row"], steps)

    def _guarded(self, scope: Scope, sweep: Nets, turns: Nets, inside: Value, negative: Value) -> Value:
        """Whether the row that is being judged will step. The rows share any guard, and each has its own lean."""
        if not self.design.guard:
            return inside
        guard = Guard.of(self.design)
        leans = [scope.signal(f"{name}lean", guard.width) for name in turns]
        judged = select(scope, "judged_lean", sweep["judged_row"], leans)
        weighting = negative if self.design.classes == 2 else sweep["weighting"]
        sample = {"negative": negative, "weighting": weighting, "training": sweep["training"], "in_margin": inside}
        ruled = scope.place("guard", guard, lean=judged, **sample)
        for lean, (name, turn) in zip(leans, turns.items(), strict=True):
            scope.flip_flop(lean, ruled["next_lean"], scope.wire(f"{name}counting", turn & ruled["counting"]))
        return ruled["stepping"]

    def _features(self, scope: Scope, sweep: Nets) -> Value:
        design, x = self.design, top_bits_of(scope, scope["x"], self.design.bx, self.lane_bits)
        # Lanes past the last feature get zeros, which also keeps their weights at zero.
        used = (design.dim - (design.words - 1) * design.word_features) * design.bx
        if design.feature_bits:
            x = self._own_bits(scope, x, sweep["in_word"])
        elif used < len(x):
            x = Cat(x[:used], scope.wire("spare_lanes", Mux(sweep["in_last"], 0, x[used:])))
        nets = sample_ports(scope, sweep, x)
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

    def _keep_weights(self, scope: Scope, sweep: Nets, access: Nets, word: Value, new: Nets) -> None:
        patched = Cat(
            scope.wire(f"patched{lane}", Mux(scope.equals(f"lane{lane}", access["lane"], lane), access["value"], old))
            for lane, old in enumerate(pieces(word, self.design.bw))
        )
        nets = self._ports(scope, "weights", sweep, access, new, new["weights"], patched)
        nets["write"] = sweep["clearing"] | new["storing"] | access["writing"] & access["is_weight"]
        nets["read"] = sweep["fetching"] | access["fetching"] & access["is_weight"]
        self.memories["weights"].place_in(scope, nets, word)

    def _keep_biases(self, scope: Scope, sweep: Nets, access: Nets, bias: Value, new: Nets) -> None:
        nets = self._ports(scope, "biases", sweep, access, new, new["bias"], access["value"])
        # With the row's last word, when the sweep has gone on to read the next row.
        if self.design.pipeline:
            swept = sweep["clearing"] & sweep["last"] | new["storing"] & new["last"]
        else:
            swept = (sweep["clearing"] | new["storing"]) & sweep["last"]
        nets["write"] = swept | access["writing"] & access["is_bias"]
        nets["read"] = sweep["fetching"] | access["fetching"] & access["is_bias"]
        self.memories["biases"].place_in(scope, nets, bias)

    def _ports(
        self, scope: Scope, name: str, sweep: Nets, access: Nets, new: Nets, updated: Value, written: Value
    ) -> Nets:
        """The addresses and the data for a memory that the sweeps and the weight port share."""
        address = "address" if name == "weights" else "row"
        swept = sweep[f"data_{address}"]
        initial = self.initial[name].word_at(scope, swept, sweep["clearing"])
        if self.design.pipeline:  # an update is written later than the word that is being cleared would be
            swept = Mux(sweep["clearing"], swept, new[f"data_{address}"])
        values = {
            "write_address": Mux(access["writing"], access[address], swept),
            "write_data": Mux(new["updating"], updated, Mux(sweep["clearing"], initial, written)),
            "read_address": Mux(access["fetching"], access[address], sweep[address]),
        }
        return {port: scope.wire(f"{name}_{port}", value) for port, value in values.items()}
