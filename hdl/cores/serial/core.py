"""The serial core: rings of weights around one multiplier and one update."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass

from amaranth.hdl import Cat, Const, Mux, Value
from amaranth.lib.wiring import In, Member, Out

from svmgen.spec.learners import Serial

from ...arith.adders import Adder
from ...arith.argmax import Greater
from ...arith.products import Dot
from ...arith.words import Format
from ...build.block import Block, Nets, Scope, joined
from ...build.logic import NOTHING, any_of, masked, pieces
from ...learn.guard import Guard
from ...learn.lanes import span
from ...learn.random_bits import for_counted_index, noise_bits
from ..core import LearningCore
from ..folded.memory import Rom
from .control import SerialSequencer


@dataclass(frozen=True)
class Ring(Block):
    """Words that only ever move on by one place. So a bit is one flip-flop, with no multiplexer before or behind it."""

    contents: str
    words: int
    width: int
    gated: bool

    summary = "A shift register of words. While it shifts, it shows its oldest on head, and takes tail in its place."

    @property
    def suffix(self) -> str:
        return f"ring_{self.contents}_{self.words}"

    def members(self) -> dict[str, Member]:
        moving = {"shifting": In(1), "tail": In(self.width), "head": Out(self.width)}
        return {"rst": In(1), "scan_enable": In(int(self.gated)), **moving}

    def build(self, scope: Scope) -> None:
        words = scope.signal("words", self.words * self.width)
        scope.flip_flop(words, Cat(words[self.width :], scope.io.tail), scope.io.shifting, None)
        scope.drive("head", masked(words[: self.width], scope.io.shifting))


class SerialCore(LearningCore):
    """A ring holds the weights of one classifier, or a run of them, and shifts only when one of those is due.

    The bias has no datapath of its own. It meets the feature -1, and its sign is turned to make up for that.
    """

    summary = "The core: one multiplier, an accumulator and one update, past which the rings of weights turn."

    @property
    def lane_bits(self) -> tuple[int, ...]:
        return (max(self.design.read_bits),)

    def build(self, scope: Scope) -> None:
        design, io = self.design, scope.io
        if scope.gates_clocks and self.is_top:  # a bus or a window has such a gate of its own
            requests = io.in_valid, io.weight_valid, io.out_valid & io.out_ready
            scope.assign(scope.root_gate(), any_of([*requests, ~io.weight_ready, io.read_valid]))
        weight, stepping = scope.signal("weight", design.bw), scope.signal("stepping")
        ports = {port: io[port] for port in ("in_valid", "in_ready", "in_abort", "train", "out_valid", "out_ready")}
        walk = scope.place("walk", SerialSequencer(design), **ports, access=scope.bundle("access"), head=weight)
        scope.drive("in_last", walk.in_last)
        storing = scope.wire("storing", walk.updating & stepping if design.decay == "step" else walk.updating)
        x = self._features(scope, walk, scope.wire("computing", walk.scoring | storing))
        label = scope.register("label", io.y, walk.taken)
        negative = scope.wire("negative", ~(scope.equals("is_label", label, walk.row) if len(walk.row) else label))

        turned = self.isolated(scope, "learned_negative", negative ^ walk.at_bias, storing)
        given = self.step_control(scope, "", stepping, turned) | self.step_size(scope, walk.taken, negative, label)
        given["noise"] = self._noise(scope, walk)
        for port, operand in (("x", x), ("weights", weight)):
            given[port] = self.isolated(scope, f"learned_{port}", operand, storing)
        lane = scope.place("lane", span(design, 1, False, self.lane_bits), **given)
        total = self._accumulator(scope, walk, x, weight)
        scope.flip_flop(stepping, self._judge(scope, walk, total, negative, given["weighting"]), walk.judging)
        self._results(scope, walk, total)

        kept = scope.wire("kept", Mux(walk.replacing, io.read_value, weight))
        tail = scope.wire("written", Mux(storing, lane.updated, Mux(walk.clearing, self._initial(scope, walk), kept)))
        moving = scope.wire("moving", walk.present & any_of([walk.clearing, walk.scoring, walk.accessing, storing]))
        heads = []
        for row in range(design.classifiers):
            turning = scope.wire(f"class{row}_moving", moving & scope.equals(f"class{row}_chosen", walk.row, row))
            heads += self._rings(scope, f"class{row}_weights", design.has_weight, walk.index, turning, tail)
        scope.assign(weight, joined(scope, "weights", heads))
        self.drive_saturated(scope, self.taken_overflow(lane.overflow, stepping), storing & walk.present)

    def _rings(
        self, scope: Scope, name: str, kept: tuple[bool, ...], index: Value, moving: Value, tail: Value
    ) -> list[Value]:
        """The heads of the rings that hold one word for each index that is `kept`."""
        ring_bits, heads = Serial(self.design).ring_bits, []
        sizes: Mapping[int, int] = Counter(place >> ring_bits for place, exists in enumerate(kept) if exists)
        for number, words in sizes.items():
            shifting = moving & scope.equals(f"{name}{number}_due", index[ring_bits:], number)
            ring = Ring(name.rpartition("_")[2], words, len(tail), self.design.clock_gate)
            heads.append(scope.place(f"{name}{number}", ring, shifting=shifting, tail=tail).head)
        return heads

    def _features(self, scope: Scope, walk: Nets, computing: Value) -> Value:
        """The feature for the weight that is due. The same rings take a sample, while the core does not compute."""
        head, offered = scope.signal("feature", self.x_bits), scope.io.x[-self.x_bits :]
        index = scope.wire("feature_index", Mux(walk.taking, walk.in_index, walk.index[: len(walk.in_index)]))
        moving = scope.wire(
            "feature_moving", walk.taking & walk.read_bits[-1] | computing & walk.present & ~walk.at_bias
        )
        tail = scope.wire("kept_feature", Mux(walk.taking, offered & walk.read_bits, head))
        heads = self._rings(scope, "features", self.design.has_weight[:-1], index, moving, tail)
        scope.assign(head, joined(scope, "features", heads))
        return scope.wire("factor", Cat(head[:-1], head[-1] | walk.at_bias))

    def _accumulator(self, scope: Scope, walk: Nets, x: Value, weight: Value) -> Value:
        """-1 times the inverted bias is the bias plus one unit, so each sum starts that unit below zero."""
        width, accumulator = self.total_bits, scope.signal("accumulator", self.total_bits)
        start = scope.wire(
            "so_far", Mux(walk.first, Const(-(1 << (self.x_bits - 1)) % (1 << width), width), accumulator)
        )
        seen = self.top_bits(weight)
        f = self.isolated(scope, "scored_weight", seen ^ walk.at_bias.replicate(len(seen)), walk.scoring)
        if self.techniques.carry_save:
            dot = Dot(self.lane_bits, self.x_bits, len(f), Format(width), width)
            total = scope.place("dot", dot, x=x, f=f, start=start).total
        else:
            multiplier = span(self.design, 1, False).multiplier(self.x_bits)
            product = scope.place("multiplier", multiplier, a=x, b=f).result
            total = scope.place("adder", Adder(multiplier.result, *[Format(width)] * 2), a=product, b=start).result
        return scope.flip_flop(accumulator, total, walk.scoring)

    def _noise(self, scope: Scope, walk: Nets) -> Value:
        if not noise_bits(self.design):
            return NOTHING
        noise = self.noise(scope, walk.updating & walk.at_bias & walk.last_row)
        index = scope.wire("noise_index", masked(walk.index[: len(noise)], walk.updating))
        return scope.wire("own_noise", for_counted_index(noise, index))

    def _judge(self, scope: Scope, walk: Nets, total: Value, negative: Value, weighting: Value) -> Value:
        """u for the classifier whose score is finished. The leans go round once with each training sample."""
        inside = scope.place("margin", self.margin, total=total, negative=negative).at_most_one
        if not self.design.guard:
            return inside
        guard = Guard.of(self.design)
        leans = scope.signal("leans", guard.width * self.design.classifiers)
        lean, *others = pieces(leans, guard.width)
        sample = Nets(negative=negative, weighting=weighting, training=walk.training, in_margin=inside)
        ruled = scope.place("guard", guard, lean=lean, **sample)
        following = Cat(*others, scope.wire("next_lean", Mux(ruled.counting, ruled.next_lean, lean)))
        scope.flip_flop(leans, following, scope.wire("leans_moving", walk.judging & walk.training))
        return ruled.stepping

    def _results(self, scope: Scope, walk: Nets, total: Value) -> None:
        """The last class's score stays in the accumulator, and those before it shift into a register."""
        design = self.design
        if design.classes == 2:
            self.drive_score(scope, [total])
            scope.drive("y_hat", ~total[-1])
            return
        # Registers show no score until all are written, so there these need no reset.
        earlier, reset = scope.signal("earlier_scores", (design.classes - 1) * len(total)), design.interface.has_irq
        passing = scope.wire("passing_on", walk.judging & ~walk.last_row)
        scope.flip_flop(earlier, Cat(earlier[len(total) :], total), passing, None if reset else 0)
        self.drive_score(scope, [*pieces(earlier, len(total)), total])
        best = scope.signal("best", len(total))
        leads = scope.place("argmax", Greater.signed(len(total)), a=total, b=best).result
        leading = scope.wire("leading", walk.judging & (leads | scope.equals("first_row", walk.row, 0)))
        scope.flip_flop(best, total, leading)
        scope.flip_flop(scope.io.y_hat, walk.row, leading)

    def _initial(self, scope: Scope, walk: Nets) -> Value:
        """The value after reset of the weight that is due."""
        design = self.design
        spare = (0,) * ((1 << design.index_bits) - design.dim - 1)
        rom = Rom.of("weights", [row + spare for row in design.reset_rows], 1, design.bw)
        return rom.word_at(scope, Cat(walk.index, walk.row), walk.clearing)
