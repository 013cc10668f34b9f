"""APB and AXI4-Lite alone: samples, results and scores pass through registers, and an interrupt tells of them."""

from abc import abstractmethod
from collections.abc import Mapping, Sequence
from typing import ClassVar, cast

from svmgen.spec import Design
from svmgen.spec.interfaces import RegisterPorts
from svmgen.spec.registers import TRAIN_BIT, WeightWindow, score_window

from ..reference import Result
from ..stimulus import Points
from ..transactions import Read, Sample, Write
from .base import PortValues, Transfer, Transfers, WrongValueError, expect
from .bus import ALL_ONES, BUS_POINTS, Beats, BusCodec, BusHost, Corner

_SAMPLES = {
    "header_in_mid_sample": "A header follows a half-written sample.",
    "features_without_header": "Features are written with no sample open.",
    "header_refused": "A header is written while `enable` is 0.",
    "result_discarded": "A header directly follows a sample, whose result is never read.",
    "score_before_ready": "A score is read while no result is ready.",
    "chosen_class_met": "A result has the class in `irq_class`.",
    "irq_raised": "An event or a flag is set that is enabled.",
    "irq_masked": "Events or flags are set, and none of them is enabled.",
}
_ELSEWHERE = {"other_peripheral_addressed": "A write passes on the bus with `psel` low."}
_SENSOR = {
    "sensor_window": "A whole window comes on the sensor's port.",
    "header_drops_sensor_samples": "A header follows some samples on the sensor's port.",
    "sensor_held_back": "A sample waits on the sensor's port, for `enable` or for the host's sample.",
}
_POLLED_CLOCKS = 16  # of a longer latency, the bench sleeps through the rest


class RegisterCodec(BusCodec):
    def beats(self, packet: bytes | bytearray) -> Beats:
        words = [int.from_bytes(packet[start : start + 4], "little") for start in range(0, len(packet), 4)]
        names = ["header", *["features"] * (len(words) - 1)]
        return [self.write(self.registers[name].offset, word, name) for name, word in zip(names, words, strict=True)]

    def result_word(self, result: Result) -> int:
        values = {"y_hat": result.y_hat, "learned": result.learned, "ready": 1}
        return sum(values[field.name] << field.lowest for field in self.registers["result"].fields)

    def setup(self) -> list[Transfer]:
        return self.write(self.registers["irq_enable"].offset, self.registers["irq_enable"]["result"].mask)

    def sample(self, sample: Sample, result: Result) -> list[Transfer]:
        """As a host does that sleeps until `irq`, and reads only the register `result`."""
        events, writes = self.registers["events"], [each for beat in self.beats(self.packet(sample)) for each in beat]
        read = self.read(self.registers["result"].offset, self.result_word(result))
        return [*writes, Transfer(until="irq"), *read, *self.write(events.offset, events["result"].mask)]


class ApbCodec(RegisterCodec):
    offers: ClassVar = {}
    answered_by: ClassVar = dict.fromkeys([Sample, Write, Read], "pready")
    combinational, low_in_reset, channels, read_data = ("prdata", "pready", "pslverr"), (), ("",), "prdata"

    def read(self, address: int, word: int | None, what: str = "", okay: bool = True, prot: int = 0) -> list[Transfer]:
        answer = {"pslverr": not okay} | ({} if word is None else {"prdata": [word]})
        return self._both_phases({"paddr": address, "pprot": prot}, answer, what)

    def write(
        self, address: int, word: int, what: str = "", okay: bool = True, prot: int = 0, strobes: int = 0xF
    ) -> list[Transfer]:
        request = {"paddr": address, "pprot": prot, "pwrite": 1, "pwdata": word, "pstrb": strobes}
        return self._both_phases(request, {"pslverr": not okay}, what)

    def _both_phases(self, request: PortValues, answer: PortValues, what: str) -> list[Transfer]:
        return [
            Transfer({"psel": 1, **request}),
            Transfer({"psel": 1, "penable": 1, **request}, "pready", answer, what),
        ]


class RegisterHost(BusHost):
    """`response_clocks` pass from the edge at which a write acts to the one at which its response passes."""

    codec: RegisterCodec
    response_clocks: ClassVar[int]
    points: ClassVar[Points] = (
        *BUS_POINTS,
        (lambda design: True, _SAMPLES),
        (lambda design: design.learns, {"header_bad_label": "A training header names no class."}),
        (lambda design: design.window, _SENSOR),
    )

    def __init__(self, design: Design, seed: int) -> None:
        super().__init__(design, seed)
        self.interface, self.scores = cast(RegisterPorts, design.interface), cast(WeightWindow, score_window(design))
        self._longest_wait = self.interface.longest_wait

    def clear(self) -> None:
        super().clear()
        self._unfinished = False  # a good sample is partly written
        self._began: int | None = None  # the clock of the transfer that is under way

    @abstractmethod
    def phase(self, inputs: PortValues, outputs: Mapping[str, str]) -> tuple[bool, bool]:
        """Whether the core is given a transfer in this clock, and whether it answers one."""

    def watch(self, inputs: PortValues, outputs: Mapping[str, str]) -> None:
        """No transfer waits longer than its bound."""
        super().watch(inputs, outputs)
        if self._began is not None and self.now - self._began - 1 > self._longest_wait:
            raise WrongValueError(("the wait of a transfer", f"at most {self._longest_wait:,} clocks", "more"))
        begins, ends = self.phase(inputs, outputs)
        self._began = self.now if begins else None if ends else self._began

    def check_registers(self, *names: str) -> Transfers:
        yield from super().check_registers(*names)
        yield from self._check_irq()

    def _check_irq(self) -> Transfers:
        pending = [each.name for each in self.registers["irq_enable"].fields if self.state[each.name]]
        raised = any(self.state[f"{name}_enabled"] for name in pending)
        self.hits["irq_raised" if raised else "irq_masked"] += bool(pending)
        yield Transfer(outputs={"irq": raised})

    def _open(self, label_is_good: bool = True) -> None:
        """Note what a header will do."""
        if self._unfinished:
            self.account_dropped("too_short")
            self.hits["header_in_mid_sample"] += 1
        if not label_is_good:
            self.account_dropped("bad_label")
            self.hits["header_bad_label"] += 1
        self._unfinished = label_is_good
        dict.update(self.state, busy=1, ready=0, y_hat=0, learned=0)

    def _begin(self, sample: Sample) -> Beats:
        """The beats of a good sample, with what its header will do noted. `account` notes what its last word will."""
        self._open()
        return self.codec.beats(self.packet(sample))

    def account(self, sample: Sample, last: bool = True) -> Result:
        self.due.clear()
        result, self._unfinished = super().account(sample), False
        dict.update(self.state, busy=0, ready=1, y_hat=result.y_hat, learned=result.learned, result=1)
        self.state["chosen_class"] |= result.y_hat == self.state["irq_class"]
        self.hits["chosen_class_met"] += result.y_hat == self.state["irq_class"]
        return result

    def plan(self, sample: Sample | None = None) -> Beats:
        self._open()
        return super().plan(sample)

    def await_result(self) -> Transfers:
        yield from ()  # an access to a weight waits by itself

    def collect(self, polling: bool = True) -> Transfers:
        """Poll until the result is there, unless it is known to be, and check it with its scores and `irq`."""
        result, register = cast(Result, self.due.pop()[0]), self.registers["result"]
        if polling and (asleep := self.timing.latency[result.learned] - _POLLED_CLOCKS) > 0:
            yield Transfer(clocks=asleep)
        for _ in range(self._longest_wait * polling):
            yield from self.read(register.offset, None, "the register result")
            if self.word_read():
                expect("the register result", self.codec.result_word(result), self.word_read())
                break
        else:
            yield from self.read(register.offset, self.codec.result_word(result), "the register result")
        for row, score in enumerate(result.scores):
            for word in range(self.scores.class_stride // 4):
                yield from self.read(self.scores.address(row, word), score >> (32 * word), f"score {row}")
        yield from self._check_irq()

    def stream(self, samples: Sequence[Sample]) -> Transfers:
        """They take turns: with no interrupt, with one for the result, and with one for a chosen class."""
        causes = [0, *(each.mask for each in self.registers["events"].fields)]
        for number, sample in enumerate(samples):
            yield from self.set_gamma_shift(sample)
            yield from self.set_register("irq_enable", causes[number % 3])
            yield from self.set_register("irq_class", number // 3 % self.design.classes)
            header, *features = self._begin(sample)
            yield from (*header, *self.check_registers("result"))
            for beat in features:
                yield from (Transfer(outputs={"irq": 0}, clocks=0), *beat)
            self.account(self.controlled(sample))
            yield Transfer(until="irq") if number % 3 == 1 else Transfer(clocks=self._longest_wait)
            yield from self.collect(polling=False)
            yield from self.check_registers("events")
            yield from self.set_register("events", ALL_ONES)
        for sample in samples[: 2 * bool(self.design.window)]:
            yield from self._sense(sample)
            yield Transfer(clocks=self._longest_wait)
            yield from (*self.collect(polling=False), *self.set_register("events", ALL_ONES))

    def drop_sample(self) -> Transfers:
        """A training sample lacks its last word when the next header comes."""
        yield from self.set_register("irq_enable", self.registers["irq_enable"]["too_short"].mask)
        for count in (-1, 1):
            yield from (each for beat in self._begin(self.random_sample())[:count] for each in beat)
            yield from self.check_registers("flags")

    def own_corners(self) -> list[Corner]:
        corners: list[Corner] = [self._speed, self._mistakes, self._control_bits, self._interrupt, self._chosen_class]
        return [*corners, self._in_order, *[self._sensor_port] * bool(self.design.window)]

    def _raw_samples(self, sample: Sample) -> list[Transfer]:
        starts, size = range(0, len(sample.x), self.design.dim), self.design.dim
        return [Transfer({"in_valid": 1, "x": list(sample.x[at : at + size])}, "in_ready") for at in starts]

    def _sense(self, sample: Sample) -> Transfers:
        """A window on the sensor's port. Until it ends, the result before it stands, and the label may change."""
        *early, last = self._raw_samples(sample)
        yield from (*early, *self.check_registers("result", "status"), *self.set_gamma_shift(sample))
        if self.design.learns:
            yield from self.set_register("sensor", sample.y | (sample.train << TRAIN_BIT))
        yield last
        self.account(self.controlled(sample))
        self.hits["sensor_window"] += 1

    def _sensor_port(self) -> Transfers:
        enable = self.registers["control"]["enable"].mask
        for control, train in ((ALL_ONES, True), (ALL_ONES, False), (enable, True), (ALL_ONES, True)):
            yield from self.set_register("control", control)
            yield from self._sense(self.random_sample(train))
            yield from self.collect()
            yield from self.check_registers()
        [first, *others] = self._raw_samples(self.random_sample())
        held_back = Transfer(first.inputs, outputs={"in_ready": 0}, clocks=self.timing.pause + 2)
        for count in (1, len(others)):
            yield from others[:count]
            header, *features = self.plan()
            yield from (*self.send([header]), held_back, *self.send(features))
            yield from self.collect()
            self.hits.update(["header_drops_sensor_samples", "sensor_held_back"])
        yield from self.set_register("control", 0)
        yield held_back
        yield from self.set_register("control", ALL_ONES)
        # A header meets the last sample of a window, and waits for its result.
        *early, last = self._raw_samples(sample := self.random_sample(train=False))
        if self.design.learns:
            yield from self.set_register("sensor", 0)
        yield from (*early, Transfer(until="in_ready"), last._replace(blocks=False))
        self.account(sample)
        yield from self.run()
        yield from self._sense(self.random_sample())
        yield from self.collect()

    def random_round(self) -> Transfers:
        """With random causes of `irq` enabled."""
        dice, mistakes = self.dice, list[Corner]([self._half_written, self.mistake, self._bad_label, self._two_faults])
        for name in ("irq_enable", "irq_class", "events"):
            yield from self.set_register(name, dice.getrandbits(32) & dice.getrandbits(32))
        for _ in range(dice.randint(1, 4)):
            if dice.random() < 0.4:
                yield from dice.choice(mistakes)()
            yield from self.run(self.random_sample(dice.random() < 0.8))
        yield from dice.choice([self._unread_results, self._refusals_in_mid_sample, self._in_order])()

    def _speed(self) -> Transfers:
        """`irq` follows the header of a sample, written back to back, by the clocks that its interval allows."""
        yield from self.set_register("irq_enable", self.registers["irq_enable"]["result"].mask)
        yield Transfer(clocks=self.timing.startup)
        for train in (True, False):
            yield from self.set_register("events", ALL_ONES)
            answered = []
            for each in (*self.send(self.plan(self.random_sample(train))), Transfer(until="irq")):
                yield each
                answered += [self.now] * (each.blocks and bool(each.until))
            clocks = answered[-1] - 1 - answered[0] + self.response_clocks
            expect("the clocks from a header to irq", self.interface.irq_clocks[train and self.design.learns], clocks)
            yield from self.collect()

    def mistake(self) -> Transfers:
        """Features with no sample open."""
        yield from self.write(self.registers["features"].offset, self.dice.getrandbits(32), okay=False)
        self.state["too_long"] = 1
        self.hits["features_without_header"] += 1

    def _half_written(self, count: int | None = None) -> Transfers:
        """Leave a sample open after so many of its writes. The next header flags it."""
        beats = self._begin(self.random_sample())
        return self.send(beats[: count or self.dice.randrange(1, len(beats))])

    def _bad_label(self, which: int | None = None, count: int | None = None) -> Transfers:
        """A sample with one of the labels that name no class, or so many of its writes."""
        if labels := self.bad_labels():
            sample = Sample(
                self.chain.features(self.dice), self.dice.choice(labels) if which is None else labels[which]
            )
            self._open(label_is_good=False)
            yield from self.send(self.codec.beats(self.packet(sample))[:count])
            self.state["busy"] = count is not None

    def _two_faults(self) -> Transfers:
        yield from self._half_written()
        yield from self._bad_label(count=1)

    def _recover(self, flag: str, *mistakes: Transfers) -> Transfers:
        """After the mistakes, the registers and the weights are as they should be, and the next sample is right."""
        for mistake in mistakes:
            yield from mistake
        yield from self.check_registers("flags", "status", "result", *self.counters)
        yield from self.check_weights(self.dice.some_places()[:8])
        yield from self.run()
        yield from self.check_registers("flags", *self.counters)
        if self.state[flag]:
            yield from self.clear_flag(flag)

    def _mistakes(self) -> Transfers:
        writes = self.packets.sample_beats
        for _ in range(2):  # the second time, a result stands
            yield from self._recover("too_long", self.mistake())
        for count in sorted({1, min(2, writes - 1), self.dice.randrange(1, writes), writes - 1}):
            early_score = self.read(self.scores.base, 0, "a score before it is ready", okay=False)
            yield from self._recover("too_short", self._half_written(count), early_score)
            self.hits["score_before_ready"] += 1
        yield from self._recover("bad_label", self._bad_label(0))
        yield from self._recover("bad_label", self._bad_label(-1, count=1))
        yield from self._recover("too_short", self._two_faults())
        yield from self._refusals_in_mid_sample()
        yield from self.write(self.scores.base, 0, okay=False)
        yield from self._unread_results()

    def _refusals_in_mid_sample(self) -> Transfers:
        """Writes without all strobes leave an open sample as it is, and a weight that is written then counts for it."""
        dice, beats = self.dice, self._begin(sample := self.random_sample())
        yield from self.send(beats[: (cut := dice.randrange(1, len(beats)))])
        for name in ("header", "features"):
            yield from self.refuse_strobes(self.registers[name].offset, dice.getrandbits(32))
        yield from self.write_weight(Write(dice.some_places()[0], dice.weight()))
        self.account(self.controlled(sample))
        yield from self.send(beats[cut:])
        yield from self.collect()

    def _unread_results(self) -> Transfers:
        """Each header directly follows a sample, waits for it, and discards its result."""
        yield from self.send([beat for train in (True, False, True) for beat in self.plan(self.random_sample(train))])
        self.hits["result_discarded"] += 1
        yield from self.collect()

    def _control_bits(self) -> Transfers:
        """`learn` counts at the header. Without `enable` a header is refused, and a sample that is open is finished."""
        enable, header = self.registers["control"]["enable"].mask, self.registers["header"].offset
        yield from self.set_register("control", enable)
        beats = self.plan()
        yield from self.send(beats[:1])
        yield from self.set_register("control", ALL_ONES ^ enable)
        yield from (*self.write(header, ALL_ONES, okay=False), *self.send(beats[1:]))
        yield from self.collect()
        yield from self.write(header, ALL_ONES, okay=False)
        self.hits["header_refused"] += 1

    def _interrupt(self) -> Transfers:
        """Each cause alone raises `irq` if it is enabled, does not if all others are, and lowers it when cleared."""
        causing: dict[str, list[Corner]] = {"result": [self.run], "chosen_class": [self._chosen_class]}
        causing |= {"saturated": [self._clamp], "too_short": [self._half_written, self.run]}
        causing |= {"too_long": [self.mistake], "bad_label": [self._bad_label]}
        for cause in self.registers["irq_enable"].fields:
            for step in causing[cause.name]:
                yield from step()
            holder = "events" if cause.name in ("result", "chosen_class") else "flags"
            own = self.registers[holder][cause.name].mask
            for name in ("events", "flags"):
                yield from self.set_register(name, ALL_ONES ^ (own * (name == holder)))
            for enabled in (ALL_ONES ^ cause.mask, cause.mask):
                yield from self.set_register("irq_enable", enabled)
                yield from self.check_registers("irq_enable", holder)
            yield from self.set_register(holder, own)
            yield from self.check_registers(holder)

    def _clamp(self) -> Transfers:
        for step in self.chain.clamping():
            yield from self.run(step) if isinstance(step, Sample) else self.write_weight(step)

    def _chosen_class(self) -> Transfers:
        """Each bit of `irq_class` counts, and at last it is the sample's class."""
        yield from self.run(sample := self.random_sample(train=False))
        for difference in (*(1 << bit for bit in range(self.design.class_bits)), 0):
            yield from self.set_register("irq_class", self.state["y_hat"] ^ difference)
            yield from self.set_register("events", ALL_ONES)
            yield from self.run(sample)
            yield from self.check_registers("events", "irq_class")

    def _in_order(self) -> Transfers:
        """An access or a restore that directly follows a sample meets its update, and comes before the next sample."""
        design, dice = self.design, self.dice
        write = Write((design.classifiers - 1, design.learner_dim), dice.weight())
        yield from self.send([*self.plan(), list(self.write_weight(write))])
        yield from self.collect()
        yield from self.check_weights([write.place])
        yield from self.send(self.plan())
        yield from self.check_weights(dice.some_places()[:2])
        self.hits["request_while_result_waits"] += 1
        yield from self.collect()
        for followed in (False, True) if design.restore else ():
            beats = [*self.plan(), self.codec.restore()]
            self.reference.restore()
            yield from self.send(beats + (self.plan() if followed else []))
            yield from self.collect()
            yield from self.check_weights(dice.some_places())


class AxiLiteHost(RegisterHost):
    codec_type, response_clocks = RegisterCodec, 1

    def phase(self, inputs: PortValues, outputs: Mapping[str, str]) -> tuple[bool, bool]:
        taken, answered = ("s_axil_awready", "s_axil_arready"), self.codec.offers
        return any(outputs[name] == "1" for name in taken), any(outputs[name] == "1" for name in answered)


class ApbHost(RegisterHost):
    codec_type, response_clocks = ApbCodec, 0
    points = (*RegisterHost.points, (lambda design: True, _ELSEWHERE))

    def phase(self, inputs: PortValues, outputs: Mapping[str, str]) -> tuple[bool, bool]:
        if not (ends := bool(inputs["psel"] and inputs["penable"]) and outputs["pready"] == "1"):
            expect("pslverr outside the end of a transfer", "0", outputs["pslverr"])
        return bool(inputs["psel"] and not inputs["penable"]), ends

    def own_corners(self) -> list[Corner]:
        return [*super().own_corners(), self._other_peripheral]

    def _other_peripheral(self) -> Transfers:
        """It shares all wires but `psel`."""
        yield from self.run()
        weights = [self.codec.window.address(0, self.design.learner_dim)] * self.design.learns
        for address in (*(each.offset for each in self.registers.values() if each.writable), *weights):
            yield from (Transfer({**each.inputs, "psel": 0}) for each in self.write(address, ALL_ONES - 1))
        self.hits["other_peripheral_addressed"] += 1
