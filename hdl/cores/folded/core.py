"""The folded core: P lanes that sweep over weights in a memory."""

from dataclasses import replace
from functools import cached_property

from amaranth.hdl import Cat, Const, Mux, Value

from ...arith.adders import SELECT_BITS, Adder, SelectAdder
from ...arith.argmax import Greater
from ...arith.words import Format
from ...build.block import Nets, Scope
from ...build.logic import NOTHING, count_bits, resized, select
from ...learn.guard import Guard
from ...learn.lanes import span
from ...learn.random_bits import RandomLanes, for_index, noise_bits
from ...pipeline.pipelined import Pipelined
from ...pipeline.schedule import MEMORY_READ, MULTIPLEXER, sum_delay
from ..core import LearningCore
from .control import Sequencer, WeightPort
from .memory import Rom, keep_numbers, keep_sample
from .stages import Challenge, WordScore, WordUpdate, accumulated


class FoldedCore(LearningCore):
    """`Sequencer` says when each word is fetched, scored and updated."""

    summary = "The core: lanes, an accumulator and the margin comparison between the memories."

    @property
    def challenge_stages(self) -> int:
        """One of a score's stages goes to the arg-max, if its rows are far enough apart for a loop of two clocks."""
        return int(self.design.pipeline > 1 and self.design.classes > 2 and self.design.words > 1)

    @cached_property
    def lane_bits(self) -> tuple[int, ...]:
        """A lane takes as many bits as the widest feature that passes through it."""
        bits, size = self.design.read_bits, self.design.word_features
        return tuple(max(1, *bits[lane::size]) for lane in range(size))

    def build(self, scope: Scope) -> None:
        design, io = self.design, scope.io
        word, bias = scope.signal("word", design.word_features * design.bw), scope.signal("bias", design.bw)
        host, sweep = self._control(scope, word, bias)
        fetched = Nets(x=keep_sample(scope, "features", design, sweep, self.lane_bits), weights=word, bias=bias)
        label = scope.register("label", io.y, sweep.taken)

        stepping, negative = scope.signal("stepping"), self._negative(scope, "negative", label, sweep.data_row)
        given = self.step_control(
            scope, "", stepping, self.isolated(scope, "learned_negative", negative, sweep.updating)
        )
        given |= self.step_size(scope, sweep.taken, given.negative, label) | self._noise(scope, sweep)
        given |= {
            port: self.isolated(scope, f"learned_{port}", fetched[port], sweep.updating) for port in ("x", "weights")
        }
        given["bias"] = bias
        update = WordUpdate(span(design, design.word_features, False, self.lane_bits), span(design, 1, bias=True))
        # What says whether and where the new weights are written.
        steps_count = design.decay == "step" or (self.techniques.speculative_update and design.has_clamp)
        tag = Nets(last=sweep.last, row=sweep.data_row, address=sweep.data_address, stepped=stepping[:steps_count])
        if design.pipeline:
            scored = self._score_in_stages(scope, sweep, fetched)
            # The row's margin is chosen before the lanes, and the memory's data after them.
            head = max(MEMORY_READ, (count_bits(design.classifiers) + 1) * MULTIPLEXER)
            new = Pipelined(update, design.pipeline, head, 2 * MULTIPLEXER).run(
                scope, "updating", sweep.updating, tag, **given
            )
        else:
            new = Nets(update.place_lanes(scope, given) | tag, valid=sweep.updating)
            total = self._score(scope, sweep, fetched, new, replace(update.lanes.total, shift=0))
            scored = Nets(judging=sweep.judging, row=sweep.judged_row, total=total)
        scope.assign(stepping, self._judge(scope, sweep, scored, label, given.weighting))
        self._write_back(scope, host, sweep, fetched, new)
        self.drive_saturated(scope, self.taken_overflow(new.overflow, new.stepped), new.valid)

    def _control(self, scope: Scope, word: Value, bias: Value) -> tuple[Nets, Nets]:
        """The outputs of the weight port, and those of the sequencer."""
        design, behind = self.design, self.behind_front_end
        idle, ending = scope.signal("idle"), scope.signal("sweep_ending", int(design.restore))
        joined = Nets(idle=idle, sweep_ending=ending, weights_read_data=word, biases_read_data=bias)
        host = scope.place("access", WeightPort(design, behind), **joined, access=scope.bundle("access"))
        ports = {
            port: scope.io[port] for port in ("in_valid", "in_ready", "in_abort", "train", "out_valid", "out_ready")
        }
        joined = Nets(idle=idle, ending=ending, accessing=host.accessing, restoring=host.restoring)
        sweep = scope.place("sweep", Sequencer(design, behind), **ports, **joined)
        scope.drive("in_last", sweep.in_last)
        return host, sweep

    def _noise(self, scope: Scope, sweep: Nets) -> Nets:
        """The random bits of the lanes, and those of the bias."""
        if not noise_bits(self.design):
            return Nets(noise=NOTHING, bias_noise=NOTHING)
        last_row = scope.equals("last_row", sweep.data_row, self.design.classifiers - 1)
        noise = self.noise(scope, sweep.updating & sweep.last & last_row)
        lanes = scope.place(
            "random_lanes", RandomLanes(self.design), noise=noise, updating=sweep.updating, last=sweep.last
        )
        return Nets(noise=lanes.spread, bias_noise=for_index(noise, self.design.dim))

    def _score(self, scope: Scope, sweep: Nets, fetched: Nets, lanes: Nets, products: Format) -> Value:
        """The accumulator. A compressor tree adds what was fetched to it, and otherwise the lanes give their totals."""
        start = self.top_bits(fetched.bias) if self.techniques.carry_save else lanes.start
        accumulator = scope.signal("accumulator", self.total_bits)
        if self.design.words > 1:
            aligned = resized(Cat(Const(0, self.x_bits - 1), start), self.total_bits, signed=True)
            start = scope.wire("so_far", Mux(sweep.first, aligned, accumulator))
        if self.techniques.carry_save:
            x = self.isolated(scope, "scored_features", fetched.x, sweep.scoring)
            total = scope.place("dot", self.dot, x=x, f=self.top_bits(fetched.weights), start=start).total
        else:
            adder = Adder(products, self.start, Format(self.total_bits))
            total = scope.place("adder", adder, a=lanes.products, b=start).result
        return scope.flip_flop(accumulator, total, sweep.scoring)

    def _score_in_stages(self, scope: Scope, sweep: Nets, fetched: Nets) -> Nets:
        """The accumulator, and when and for which row it holds a score. Its loop has no stages."""
        design, width, accumulates = self.design, self.total_bits, self.design.words > 1
        block = WordScore(self.lane_bits, design.classifier_bits, width, self.techniques.carry_save)
        adder, delay = Adder(*[Format(width)] * 3), sum_delay(width, self.techniques.operators)
        if self.techniques.carry_save:
            adder, delay = SelectAdder(*[Format(width)] * 3), SELECT_BITS + (width - 1) // SELECT_BITS * MULTIPLEXER
        tail = accumulates * (delay + MULTIPLEXER)
        pipeline = Pipelined(block, design.pipeline - self.challenge_stages, MEMORY_READ, tail)
        tag = Nets(first=sweep.first[:accumulates], last=sweep.last, row=sweep.data_row)
        x = self.isolated(scope, "scored_features", fetched.x, sweep.scoring)
        seen = Nets(f=self.top_bits(fetched.weights), bias=self.top_bits(fetched.bias))
        late = pipeline.run(scope, "scoring", sweep.scoring, tag, x=x, first=sweep.first, **seen)
        total = accumulated(scope, "accumulator", adder, late.partial, late.first, late.valid)
        judging = scope.register("judging", late.valid & late.last)
        return Nets(judging=judging, row=scope.register("judged_row", late.row, late.valid), total=total)

    def _negative(self, scope: Scope, name: str, label: Value, row: Value) -> Value:
        return scope.wire(name, ~(scope.equals(f"{name}_n", label, row) if len(row) else label))

    def _judge(self, scope: Scope, sweep: Nets, scored: Nets, label: Value, weighting: Value) -> Value:
        """Record each finished score, and return u for the row that is being updated."""
        design, total, row = self.design, scored.total, scored.row
        negative = self._negative(scope, "judged_negative", label, row)
        inside = scope.place("margin", self.margin, total=total, negative=negative).at_most_one
        if design.classes == 2:
            turns, weighting = {"": scored.judging}, negative
            self.drive_score(scope, [total])
            scope.flip_flop(scope.io.y_hat, ~total[-1], scored.judging)
        else:
            rows = {f"class{each}_": scope.equals(f"class{each}_judged", row, each) for each in range(design.classes)}
            turns = {name: scope.wire(f"{name}turn", scored.judging & judged) for name, judged in rows.items()}
            self.drive_score(scope, [scope.register(f"{name}result", total, turn) for name, turn in turns.items()])
            self._keep_best(scope, scored, rows["class0_"])
        if design.guard:  # the rows share it, and each has its own lean
            guard = Guard.of(design)
            leans = [scope.signal(f"{name}lean", guard.width) for name in turns]
            sample = Nets(negative=negative, weighting=weighting, training=sweep.training, in_margin=inside)
            ruled = scope.place("guard", guard, lean=scope.wire("judged_lean", select(row, leans)), **sample)
            for lean, (name, turn) in zip(leans, turns.items(), strict=True):
                scope.flip_flop(lean, ruled.next_lean, scope.wire(f"{name}counting", turn & ruled.counting))
            inside = ruled.stepping
        steps = [scope.register(f"{name}inside_margin", inside, turn) for name, turn in turns.items()]
        return select(sweep.data_row, steps)

    def _keep_best(self, scope: Scope, scored: Nets, first: Value) -> None:
        judging, total, row, best = scored.judging, scored.total, scored.row, scope.signal("best", self.total_bits)
        if self.challenge_stages:
            pipeline = Pipelined(Challenge(len(total), len(row)), self.challenge_stages, tail=2 * MULTIPLEXER)
            late = pipeline.run(scope, "challenge", judging, total=total, best=best, row=row, first=first)
            judging, leads, total, row = late.valid, late.leads, late.late_total, late.late_row
        else:
            leads = scope.place("argmax", Greater.signed(self.total_bits), a=total, b=best).result | first
        leading = scope.wire("leading", judging & leads)
        scope.flip_flop(best, total, leading)
        scope.flip_flop(scope.io.y_hat, row, leading)

    def _write_back(self, scope: Scope, host: Nets, sweep: Nets, fetched: Nets, new: Nets) -> None:
        design, rows = self.design, self.design.reset_rows
        storing = scope.wire("storing_step", new.valid & new.stepped) if design.decay == "step" else new.valid
        rom = Rom.of("weights", [row[:-1] for row in rows], design.word_features, design.bw)
        update = Nets(updating=new.valid, write=storing, address=new.address, data=new.updated)
        keep_numbers(scope, rom, fetched.weights, host, sweep, update)
        # A bias is written with its row's last word, when the sweep has gone on to read the next row.
        rom = Rom.of("biases", [row[-1:] for row in rows], 1, design.bw)
        update = Nets(updating=new.valid, write=storing & new.last, address=new.row, data=new.new_bias)
        keep_numbers(
            scope, rom, fetched.bias, host, Nets(sweep, address=sweep.row, data_address=sweep.data_row), update
        )
