"""From the beats of a sample, which are a bus's, to the words of features that the core takes."""

import math
from dataclasses import dataclass

from amaranth.hdl import Cat, Const, Mux, Value

from svmgen.spec import Design
from svmgen.spec.registers import Packets

from ..arith.counting import Offset
from ..build.logic import count_bits, pieces, resized, select
from ..build.scope import Scope
from ..learn.features import top_bits_of, with_low_zeros


@dataclass(frozen=True)
class Beats:
    """Drives `x` in the scope of a block that has the core's sample ports, with `in_last` for a sample of many words.

    Attributes:
        data: The beat on the bus.
        taking: High at the edge that takes it, if it holds features.
    """

    scope: Scope
    design: Design
    data: Value
    taking: Value

    @property
    def _packets(self) -> Packets:
        return Packets(self.design)

    def _features(self) -> Value:
        self.scope.ignore(self.data)
        return Cat(slot[: self.design.bx] for slot in pieces(self.data, 8 * self._packets.feature_bytes))

    def collect(self, beat: Value, holds_last: bool) -> None:
        """Gather a sample that is a single word, by writing each beat to its place in it.

        Without `holds_last`, the last beat gets no register, and the core must take the sample straight from the bus.
        """
        scope, design, features, parts = self.scope, self.design, self._features(), []
        size = self._packets.beat_features
        for index, start in enumerate(range(0, design.dim, size)):
            widths = (design.feature_bits or (design.bx,) * design.dim)[start : start + size]
            part = top_bits_of(scope, features[: len(widths) * design.bx], design.bx, widths)
            if len(part) and (holds_last or start + size < design.dim):
                part = scope.register(f"part{index}", part, self.taking & scope.equals(f"at_beat{index}", beat, index))
            parts.append(with_low_zeros(part, design.bx, widths))
        scope.drive("x", Cat(parts))

    def regroup(self, complete: Value, started: Value, dropped: Value) -> Value:
        """Beats shift in from the top, and a word is read where the oldest feature stands. Returns whether one fits.

        It drives `in_valid` too, which for the last word is `complete`, and `started`, as the core takes that word.
        """
        scope, design, features, packets = self.scope, self.design, self._features(), self._packets
        grain = math.gcd(packets.beat_features, design.word_features)  # beats and words hold whole groups of so many
        word_groups, beat_groups = design.word_features // grain, packets.beat_features // grain
        width = count_bits(max(word_groups, beat_groups)) + 1
        take, give = Offset(width, -word_groups), Offset(width, beat_groups)

        word_bits, group_bits = len(scope["x"]), grain * design.bx
        queue = scope.signal("queue", word_bits - group_bits + len(features))
        scope.flip_flop(queue, Cat(queue[len(features) :], features), self.taking)

        surplus, in_last = scope.signal("surplus", width), scope["in_last"]  # groups in the queue, less those of a word
        offered = scope.drive("in_valid", Mux(in_last, complete, ~surplus[-1]))
        handing = scope.wire("handing", offered & scope["in_ready"])
        left = scope.wire("left", Mux(handing, scope.place("take", take, value=surplus)["result"], surplus))
        filled = scope.wire("filled", Mux(self.taking, scope.place("give", give, value=left)["result"], left))
        emptying = scope.assign(started, handing & in_last) | dropped
        empty = Const(take.constant % (1 << width), width)
        scope.flip_flop(surplus, Mux(emptying, empty, filled), reset=take.constant)

        starts = range(len(features) - group_bits, -1, -group_bits)
        word = select(scope, "word", surplus, [queue[start : start + word_bits] for start in starts])
        last_start = len(queue) - (packets.sample_beats - 1) * len(features) + (design.words - 1) * word_bits
        scope.drive("x", Mux(in_last, resized(queue[last_start:], word_bits), word))
        return left[-1]
