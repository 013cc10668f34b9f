"""What every bus does with a sample: its header, its beats of features, and the counts of its result."""

import math
from typing import Any

from amaranth.hdl import Cat, Module, Mux, Signal, Value

from svmgen.spec import Design
from svmgen.spec.registers import TRAIN_BIT, Packets

from ..build.control import wire
from ..build.logic import LOW, count_bits, pieces, resized, select, top_bits_of, with_low_zeros


def take_header(m: Module, design: Design, sample: Any, settings: Any, data: Value, taking: Value) -> Value:
    """Hold a header for the core. Returns whether it would train on no class."""
    if not design.learns:
        return LOW
    will_train = wire(m, data[TRAIN_BIT] & settings.learn)
    with m.If(taking):
        m.d.sync += [sample.y.eq(data), sample.train.eq(will_train), sample.gamma_shift.eq(settings.halvings)]
    return will_train & ~(data[:TRAIN_BIT] < design.classes)


def count_result(m: Module, events: Any, finished: Value, y_hat: Value, label: Value, training: Value) -> None:
    m.d.comb += [events.samples.eq(finished), events.trained.eq(finished & training)]
    m.d.comb += events.mistakes.eq(events.trained & (y_hat != label))


def _features(design: Design, beat: Value) -> Value:
    return Cat(slot[: design.bx] for slot in pieces(beat, 8 * Packets(design).feature_bytes))


def collect(m: Module, design: Design, data: Value, taking: Value, number: Value, holds_last: bool) -> Value:
    """A sample that is a single word, gathered by writing the beat with each number to its place in it.

    Without `holds_last`, the last beat gets no register, and the core must take the sample straight from the bus.
    """
    features, size, parts = _features(design, data), Packets(design).beat_features, []
    for index, start in enumerate(range(0, design.dim, size)):
        widths = design.used_bits[start : start + size]
        part = top_bits_of(features[: len(widths) * design.bx], design.bx, widths)
        if holds_last or start + size < design.dim:
            given, part = part, Signal(len(part), name=f"part{index}")
            with m.If(taking & (number == index)):
                m.d.sync += part.eq(given)
        parts.append(with_low_zeros(part, design.bx, widths))
    return Cat(parts)


def regroup(m: Module, design: Design, sample: Any, data: Value, taking: Value, complete: Value) -> tuple[Value, Value]:
    """Offer a sample of many words. Beats shift in from the top, and a word is read where the oldest feature stands.

    The last word waits for `complete`. Returns whether a beat fits, and whether the core takes that last word.
    """
    features, packets = _features(design, data), Packets(design)
    grain = math.gcd(packets.beat_features, design.word_features)  # beats and words hold whole groups of so many
    word_groups, beat_groups = design.word_features // grain, packets.beat_features // grain
    word_bits, group_bits = len(sample.x), grain * design.bx
    queue = Signal(word_bits - group_bits + len(features))
    with m.If(taking):
        m.d.sync += queue.eq(Cat(queue[len(features) :], features))

    # The groups in the queue less those of a word, in two's complement: now, and after any word that leaves.
    width = count_bits(max(word_groups, beat_groups)) + 1
    surplus = Signal(width, init=(1 << width) - word_groups)
    left = Signal(width)
    m.d.comb += sample.valid.eq(Mux(sample.last, complete, ~surplus[-1]))
    handing = wire(m, sample.valid & sample.ready)
    started = wire(m, handing & sample.last)
    m.d.comb += left.eq(Mux(handing, surplus - word_groups, surplus))
    with m.If(started | sample.abort):
        m.d.sync += surplus.eq(surplus.init)
    with m.Else():
        m.d.sync += surplus.eq(Mux(taking, left + beat_groups, left))

    starts = range(len(features) - group_bits, -1, -group_bits)
    word = select(surplus, [queue[start : start + word_bits] for start in starts])
    last_start = len(queue) - (packets.sample_beats - 1) * len(features) + (design.words - 1) * word_bits
    m.d.comb += sample.x.eq(Mux(sample.last, resized(queue[last_start:], word_bits), word))
    return left[-1], started
