"""AXI: samples and results as packets on AXI4-Stream, beside registers on AXI4-Lite."""

import copy
from collections.abc import Iterator, Mapping, Sequence
from itertools import pairwise
from typing import ClassVar, NamedTuple

from svmgen.spec import Design
from svmgen.spec.registers import DROPPED_BIT, TRAIN_BIT

from ..reference import Result
from ..transactions import Sample, Write
from .base import DRAIN, STALL_POINTS, PortValues, Transfer, Transfers, expect
from .bus import ALL_ONES, BUS_POINTS, Beats, BusCodec, BusHost, Corner, little_endian

_PACKETS = {
    "packet_too_short": "A packet ends early, or lacks a byte.",
    "packet_too_long": "A packet does not end in time.",
    "burst_of_samples": "A packet holds several good samples.",
    "burst_ends_in_mid_sample": "A burst's packet ends before its last sample does.",
    "burst_drops_inner_sample": "A bad sample in a burst is followed by another sample.",
}
_TAKEN, _OFFERED = "s_axis_tready", "m_axis_tvalid"


class BadSample(NamedTuple):
    """The flag that it must set, its bytes, and any one of them whose `tkeep` bit is low."""

    flag: str
    data: bytearray
    missing: int | None = None


class StreamCodec(BusCodec):
    offers: ClassVar = {_OFFERED: ("m_axis_tready", "m_axis_tdata", "m_axis_tlast"), **BusCodec.offers}
    answered_by: ClassVar = {**BusCodec.answered_by, Sample: _OFFERED}
    channels = (_TAKEN, _OFFERED, *BusCodec.channels)

    def __init__(self, design: Design) -> None:
        super().__init__(design)
        self._size = self.packets.beat_bytes
        self.part_bits = dict.fromkeys(("s_axis_tdata", "m_axis_tdata"), 8 * min(self._size, 4))

    def beats(self, packet: bytes | bytearray, missing: int | None = None, last: bool = True) -> Beats:
        """`missing` is a byte whose `tkeep` bit is low. Unless they are the `last`, the packet goes on after them."""
        kept, beats = (1 << len(packet)) - 1 - (0 if missing is None else 1 << missing), []
        for start in range(0, len(packet), self._size):
            keep, ends = (kept >> start) % (1 << self._size), last and start + self._size >= len(packet)
            data = self._parts(packet, start)
            beat: PortValues = {"s_axis_tvalid": 1, "s_axis_tdata": data, "s_axis_tkeep": keep, "s_axis_tlast": ends}
            beats.append([Transfer(beat, _TAKEN, blocks=False)])
        return beats

    def result(self, result: Result | None, last: bool = True) -> list[Transfer]:
        """None stands for a sample that was dropped in a burst."""
        slots = (result.y_hat | (result.learned << TRAIN_BIT), *result.scores) if result else (1 << DROPPED_BIT,)
        packet, beats = b"".join(little_endian(slot, self.packets.score_bytes) for slot in slots), []
        for number in range(self.packets.result_beats):
            data, ends = self._parts(packet, number * self._size), last and number == self.packets.result_beats - 1
            what = f"{'a class and its scores' if result else 'a dropped sample'}, beat {number}"
            outputs: PortValues = {"m_axis_tdata": data, "m_axis_tkeep": -1, "m_axis_tlast": ends}
            beats.append(Transfer({"m_axis_tready": 1}, _OFFERED, outputs, what, blocks=False))
        return beats

    def sample(self, sample: Sample, result: Result) -> list[Transfer]:
        return [*(each for [each] in self.beats(self.packet(sample))), *self.result(result)]

    def _parts(self, packet: bytes | bytearray, start: int) -> list[int]:
        size = min(self._size, 4)
        return [int.from_bytes(packet[at : at + size], "little") for at in range(start, start + self._size, size)]


class StreamHost(BusHost):
    """Packets are queued, and their results checked later, so that they overlap in the core."""

    codec_type = StreamCodec
    codec: StreamCodec
    points = (
        *BUS_POINTS,
        (lambda design: True, STALL_POINTS | _PACKETS),
        (lambda design: design.learns, {"packet_bad_label": "A training packet names no class."}),
    )

    def watch(self, inputs: PortValues, outputs: Mapping[str, str]) -> None:
        super().watch(inputs, outputs)
        self.hits["result_stalled"] += outputs[_OFFERED] == "1" and not inputs["m_axis_tready"]
        self.hits["input_stalled"] += outputs[_TAKEN] == "0" and bool(inputs["s_axis_tvalid"])

    def release(self) -> Transfers:
        """Take the results that are due as they come. Until then, the host is not ready for any."""
        while self.due:
            yield from self.codec.result(*self.due.popleft())

    def collect(self) -> Transfers:
        yield from self.release()
        yield DRAIN

    def await_result(self) -> Transfers:
        yield Transfer(until=_OFFERED)

    def knock(self) -> Transfers:
        return self.queue(self.random_sample())

    def mistake(self) -> Transfers:
        return self.queue(next(self._cut_samples()))

    def queue(self, *samples: Sample | BadSample) -> Transfers:
        """One packet. Outside burst mode that is one sample, which gives no result if it is bad."""
        bad, in_burst = [isinstance(each, BadSample) for each in samples], self.state["burst"]
        self.hits["burst_of_samples"] += bad.count(False) > 1
        self.hits["burst_drops_inner_sample"] += any(bad[:-1])
        for number, each in enumerate(samples, 1):
            if isinstance(each, BadSample):
                self.account_dropped(each.flag)
                self.due += [(None, number == len(samples))] * in_burst
                self.hits[f"packet_{each.flag}"] += not in_burst
                self.hits["burst_ends_in_mid_sample"] += in_burst and len(each.data) < self.packets.sample_bytes
                beats = self.codec.beats(each.data, each.missing, number == len(samples))
            else:
                self.account(self.controlled(each), number == len(samples))
                beats = self.codec.beats(self.packet(each), None, number == len(samples))
            yield from (transfer for [transfer] in beats)

    def stream(self, samples: Sequence[Sample]) -> Transfers:
        """Of every eight, the last four share a packet if they have the same step size."""
        for number, sample in enumerate(samples):
            following = samples[number + 1 : number + 2]
            if number % 4 == 0:
                yield from self.set_register("burst", number % 8 // 4)
            yield from self.set_gamma_shift(sample)
            last = number % 8 not in (4, 5, 6) or [each.gamma_shift for each in following] != [sample.gamma_shift]
            self.account(self.controlled(sample), last)
            yield from self.send(self.codec.beats(self.packet(sample), None, last))
            yield from self.collect()

    def drop_sample(self) -> Transfers:
        """A burst ends after a training header. Its result says so, and ends the host's transfer."""
        yield from self.set_register("burst", 1)
        yield from self.queue(BadSample("too_short", self._packet()[: self.packets.beat_bytes]))
        yield from self.collect()
        yield from self.check_state()

    def own_corners(self) -> list[Corner]:
        corners: list[Corner] = [self._speed, self._bad_packets, self._control_bits, self._stalled_streams]
        return [*corners, self._bursts, self._settings_in_mid_burst, *[self._write_while_training] * 6]

    def random_round(self) -> Transfers:
        """Registers are read and written side by side while the packets pass."""
        dice = self.dice
        for _ in range(dice.randint(1, 6)):
            if dice.random() < 0.25:
                yield from self.queue(dice.choice([*self._whole_faults(), *self._cut_samples(), *self._long_packets()]))
            yield from self.queue(self.random_sample(dice.random() < 0.8))
        yield from self.release()
        constants = [name for name, each in self.registers.items() if each.access == "constant"]
        yield from (each._replace(blocks=False) for each in self.check_registers(*constants))
        yield from self.set_register("control", (self.state["learn"] << 1) | 1)
        yield DRAIN
        yield from self._write_while_training()
        if dice.random() < 0.5:
            yield from self.set_register("burst", 1)
            for _ in range(dice.randint(1, 2)):
                faults, count = list(self._whole_faults()), dice.randint(1, 4)
                samples = [dice.choice(faults) if dice.random() < 0.25 else self.random_sample() for _ in range(count)]
                yield from self.queue(*samples, *dice.sample(list(self._cut_samples()), dice.random() < 0.4))
            yield from self.collect()
            yield from self.set_register("burst", 0)

    def _packet(self, label: int = 0) -> bytearray:
        return self.packet(Sample(self.chain.features(self.dice), label))

    def _mislabelled(self) -> list[bytearray]:
        return [self._packet(label) for label in (*self.bad_labels()[:1], *self.bad_labels()[-1:])]

    def _whole_faults(self) -> Iterator[BadSample]:
        """Bad samples that have all their beats, and so can stand anywhere in a burst."""
        size = self.packets.sample_bytes
        yield from (BadSample("too_short", self._packet(), at) for at in {0, self.dice.randrange(size), size - 1})
        yield from (BadSample("bad_label", packet) for packet in self._mislabelled())

    def _cut_samples(self) -> Iterator[BadSample]:
        """Packets that end in the header, after it, after the next beat, at any byte, and before the last beat."""
        size, beat = self.packets.sample_bytes, self.packets.beat_bytes
        for length in {1, beat, min(2 * beat, size - beat), self.dice.randrange(1, size), size - beat}:
            yield BadSample("too_short", self._packet()[:length])
        for packet in self._mislabelled()[:1] if size > 2 * beat else ():
            yield BadSample("bad_label", packet[: 2 * beat])  # only the first fault is flagged

    def _long_packets(self) -> Iterator[BadSample]:
        for extra in (self._packet()[: self.packets.beat_bytes], self._packet(), self._packet() + self._packet()[:1]):
            yield BadSample("too_long", self._packet() + extra)
        yield from (BadSample("bad_label", packet + self._packet()) for packet in self._mislabelled()[:1])

    def _check_flag(self, bad: BadSample) -> Transfers:
        yield from self.collect()
        yield from self.check_registers("flags", "status", *self.counters)
        yield from self.clear_flag(bad.flag)

    def _speed(self) -> Transfers:
        for train in (True, False):
            times = []
            for _ in range(4):
                yield from self.queue(self.random_sample(train))
            for beat in self.release():
                yield beat._replace(blocks=True)
                times.append(self.now)
            for earlier, later in pairwise(times[:: self.packets.result_beats][1:]):
                expect("the clocks between two results", self.timing.interval[train], later - earlier)

    def _bad_packets(self) -> Transfers:
        for bad in (*self._cut_samples(), *self._whole_faults(), *self._long_packets()):
            for each in (self.random_sample(), bad, self.random_sample()):
                yield from self.queue(each)
            yield from self._check_flag(bad)
        for name in self.counters[-1:]:
            yield from self.set_register(name, self.dice.getrandbits(32))

    def _control_bits(self) -> Transfers:
        control = self.registers["control"]
        yield from self.set_register("control", control["enable"].mask)
        yield from self.run()
        yield from self.set_register("control", ALL_ONES ^ control["enable"].mask)
        yield from self.check_registers()
        yield from self.knock()
        yield Transfer(outputs={_OFFERED: 0}, what="a core without enable", clocks=2 * self.timing.interval.training)
        yield from self.check_registers("control", "status")
        yield from self.set_register("control", control.value)
        yield from self.collect()

    def _check_busy(self) -> Transfers:
        return self.read(self.registers["status"].offset, 1, "the register status")

    def _stalled_streams(self) -> Transfers:
        """Weights can be reached while a packet hangs half-way, and while a result waits."""
        design, before = self.design, list(self.check_weights([(0, 0)]))
        header, *features = self.plan()
        yield from (*self.send([header]), *before, *self._check_busy(), *self.send(features), *self.await_result())
        yield from self.check_weights([(0, 0), (design.classifiers - 1, design.learner_dim)])
        yield from self.write_weight(Write((0, 0), self.dice.weight()))
        yield from (*self.knock(), *self.knock(), Transfer(clocks=3 * self.timing.interval.training))
        yield from self._check_busy()
        self.hits["request_while_result_waits"] += 1
        yield from self.collect()

    def _write_while_training(self) -> Transfers:
        """Write a weight amid samples whose scores do not depend on it. It may land between any two of them."""
        design, dice = self.design, self.dice
        if not design.learns:
            return
        place = dice.randrange(design.classifiers), dice.randrange(design.learner_dim)
        rows = [self.chain.features_without(dice, place[1]) for _ in range(3)]
        train = None not in rows  # otherwise every score may depend on it, so it keeps its value
        write = Write(place, dice.weight() if train else self.reference.read(place))
        outcomes = []
        for x in (*rows, None):
            outcomes.append(copy.deepcopy(self.reference, {id(self.chain): self.chain}))
            outcomes[-1].write(write)
            if len(outcomes) <= len(rows):
                yield from self.queue(sample := Sample(x or self.chain.features(dice), dice.label(), train))
                for outcome in outcomes:
                    outcome.run(self.controlled(sample))
        yield from (*self.release(), Transfer(clocks=dice.randint(1, 2 * self.timing.interval.training)))
        yield from (*self.write_weight(write), DRAIN)
        words = b""
        for offset in range(0, self.codec.window.stride, 4):
            yield from self.read(self.codec.window.address(*place) + offset, None, "a weight")
            words += little_endian(self.word_read(), 4)
        actual, possible = int.from_bytes(words, "little", signed=True), [each.read(place) for each in outcomes]
        expect("a weight that was written during training", actual if actual in possible else possible[0], actual)
        self.reference.write(Write(place, actual))

    def _bursts(self) -> Transfers:
        """Packets of many samples, as a DMA engine sends them, with a bad one at each place."""
        good = self.random_sample
        yield from self.set_register("burst", 1)
        yield from (*self.queue(good()), *self.queue(good(), good(False), good()))
        for bad in self._whole_faults():
            yield from (*self.queue(bad), *self.queue(good(), bad, bad, good()), *self.queue(good(), bad))
            yield from self._check_flag(bad)
        for bad in self._cut_samples():
            yield from (*self.queue(bad), *self.queue(good(), bad))
            yield from self._check_flag(bad)
        # A dropped sample's result keeps its place in the order, however long the one before it waits.
        yield from self.queue(good(), next(self._whole_faults()), good())
        yield Transfer(clocks=3 * self.timing.interval.training)
        yield from self.collect()

    def _settings_in_mid_burst(self) -> Transfers:
        """A burst that has begun is finished as one, though `burst` and `enable` fall. The core is busy all through."""
        control, beats = self.registers["control"], self.packets.sample_beats
        yield from self.set_register("burst", 1)
        burst = list(self.queue(*(self.random_sample() for _ in range(4))))
        yield from (*burst[:beats], *self.await_result(), *self.release())
        yield from self.set_register("burst", 0)
        yield from self.set_register("control", control.value ^ control["enable"].mask)
        yield from (Transfer(clocks=3 * self.timing.interval.training), *self._check_busy(), *burst[beats:], DRAIN)
        yield from self.set_register("control", control.value)
        yield from self.queue(BadSample("too_long", self._packet() + self._packet()))
        yield from self.run()
