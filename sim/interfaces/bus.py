"""What all buses share: samples as bytes, registers and weights as 32-bit words, and the cases that test those."""

from abc import abstractmethod
from collections import Counter, deque
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace
from typing import ClassVar

from svmgen.spec import Design
from svmgen.spec.registers import (
    TRAIN_BIT,
    Field,
    Packets,
    Register,
    address_bits,
    centre_window,
    registers,
    score_window,
    weight_window,
)

from ..parts.corners import first_place
from ..reference import Result
from ..stimulus import Points, signed_range
from ..transactions import Place, Read, Reset, Restore, Sample, Script, WeightAccess, Write, in_order, places
from .base import DRAIN, WAITING_POINTS, Codec, Host, PortValues, Transfer, Transfers, expect, weight_name

ALL_ONES = 0xFFFF_FFFF
Beats = list[list[Transfer]]  # those that carry each beat of a sample
Corner = Callable[[], Transfers]

_ACCESSES = {
    "flag_cleared": "A flag that is set is cleared.",
    "access_refused": "An address names nothing.",
    "partial_strobes": "A write lacks a strobe.",
}
_GAMMA = {"gamma_shift_written_in_packet": "`gamma_shift` is written while a sample hangs half-way."}
BUS_POINTS: Points = [
    *WAITING_POINTS,
    (lambda design: True, _ACCESSES),
    (lambda design: design.gamma_steps > 1, _GAMMA),
]
_CYCLES_IN_A_ROUND = 100
_OKAY, _SLVERR = 0, 2


def little_endian(value: int, size: int) -> bytes:
    """The low bytes of a number in two's complement."""
    return (value % (1 << (8 * size))).to_bytes(size, "little")


class BusCodec(Codec):
    """Its registers are on AXI4-Lite, unless a subclass says otherwise. `channels` are where a host may stall."""

    offers: ClassVar[Mapping[str, tuple[str, ...]]] = {
        "s_axil_bvalid": ("s_axil_bready", "s_axil_bresp"),
        "s_axil_rvalid": ("s_axil_rready", "s_axil_rdata", "s_axil_rresp"),
    }
    answered_by: ClassVar = {Sample: "s_axil_rvalid", Write: "s_axil_bvalid", Read: "s_axil_rvalid"}
    low_in_reset: ClassVar[tuple[str, ...]] = ("s_axil_awvalid", "s_axil_wvalid")
    channels: ClassVar[tuple[str, ...]] = ("s_axil_awready", "s_axil_wready", "s_axil_arready", *offers)
    read_data: ClassVar[str] = "s_axil_rdata"

    def __init__(self, design: Design) -> None:
        super().__init__(design)
        self.registers, self.packets, self.window = registers(design), Packets(design), weight_window(design)
        self._centre_map, self.centre_window = design.centre_map, centre_window(design)

    def read(self, address: int, word: int | None, what: str = "", okay: bool = True, prot: int = 0) -> list[Transfer]:
        """A word of None is not compared."""
        answer = {"s_axil_rresp": _OKAY if okay else _SLVERR} | ({} if word is None else {self.read_data: [word]})
        request = {"s_axil_arvalid": 1, "s_axil_araddr": address, "s_axil_arprot": prot}
        return [
            Transfer(request, "s_axil_arready", blocks=False),
            Transfer({"s_axil_rready": 1}, "s_axil_rvalid", answer, what),
        ]

    def write(
        self, address: int, word: int, what: str = "", okay: bool = True, prot: int = 0, strobes: int = 0xF
    ) -> list[Transfer]:
        request = {"s_axil_awvalid": 1, "s_axil_awaddr": address, "s_axil_awprot": prot}
        data = {"s_axil_wvalid": 1, "s_axil_wdata": word, "s_axil_wstrb": strobes}
        return [
            Transfer(request, "s_axil_awready", blocks=False, with_next=True),
            Transfer(data, "s_axil_wready", blocks=False),
            Transfer({"s_axil_bready": 1}, "s_axil_bvalid", {"s_axil_bresp": _OKAY if okay else _SLVERR}, what),
        ]

    def packet(self, sample: Sample, noise: bytes = b"") -> bytearray:
        """A sample's bytes. `noise`, as long as they are, fills the bits that are ignored."""
        data, size = bytearray(noise or self.packets.sample_bytes), self.packets.feature_bytes
        data[0] = sample.y | (sample.train << TRAIN_BIT)
        for start, feature in zip(range(self.packets.beat_bytes, len(data), size), sample.x, strict=False):
            above = int.from_bytes(data[start : start + size]) << self.design.bx
            data[start : start + size] = little_endian(feature + above, size)
        return data

    @abstractmethod
    def beats(self, packet: bytes | bytearray) -> Beats:
        """Hand over a sample's bytes."""

    def access(self, access: WeightAccess, exists: bool = True, what: str = "") -> list[Transfer]:
        """A wide weight's low word comes first."""
        index, window, place = access.place[1], self.window, access.place
        coordinate = self._centre_map and isinstance(index, int) and self._centre_map.locate(index)
        if coordinate and self.centre_window:
            window, place = self.centre_window, coordinate
        start, word = window.address(*place), self.write if isinstance(access, Write) else self.read
        offsets = range(0, window.stride, 4)
        return [each for at in offsets for each in word(start + at, (access.value >> (8 * at)) % 2**32, what, exists)]

    def restore(self) -> list[Transfer]:
        return self.write(self.registers["restore"].offset, self.registers["restore"]["weights"].mask)


def _key(register: Register, field: Field) -> str:
    """A field's name, unless it shares that with the cause that it enables."""
    return f"{field.name}_enabled" if register.name == "irq_enable" else field.name


class BusHost(Host):
    """`state` holds each register field, and each count before it wraps. It runs ahead from `plan` until `collect`."""

    codec: BusCodec

    def __init__(self, design: Design, seed: int) -> None:
        super().__init__(design, seed)
        self.registers, self.packets, self._handshakes = self.codec.registers, self.codec.packets, self.watched
        self.counters = [name for name, each in self.registers.items() if each.access == "counter"]
        self.clear()

    @staticmethod
    def impossible(design: Design) -> dict[str, bool]:
        return dict.fromkeys(["packet_bad_label", "header_bad_label"], design.classes == 1 << TRAIN_BIT)

    def clear(self) -> None:
        super().clear()
        described = self.registers.values()
        self.state = Counter({_key(each, field): field.value for each in described for field in each.fields})
        self.due: deque[tuple[Result | None, bool]] = deque()  # each result, and whether it ends its packet
        self._held: dict[str, str] = {}

    def watch(self, inputs: PortValues, outputs: Mapping[str, str]) -> None:
        """No offer is withdrawn or changed."""
        for name, text in self._held.items():
            expect(f"{name} while it waits", text, outputs[name])
        self._held = {
            name: outputs[name]
            for offer, (taker, *payload) in self.codec.offers.items()
            if outputs[offer] == "1" and not inputs[taker]
            for name in (offer, *payload)
        }

    def reset(self) -> Transfers:
        """It lasts one clock, which must be enough. An asynchronous one lowers all offers at once."""
        low = [*self.codec.offers, *["irq"] * self.design.interface.has_irq] if self.design.reset == "async" else []
        yield Transfer(self.codec.reset(True), outputs=dict.fromkeys(low, 0), what="reset")
        self.clear()

    def read(self, address: int, word: int | None, what: str, okay: bool = True) -> Transfers:
        return iter(self.codec.read(address, word, what, okay, self.dice.getrandbits(3)))

    def write(self, address: int, word: int, okay: bool = True, strobes: int = 0xF) -> Transfers:
        return iter(
            self.codec.write(address, word, f"a write to {address:#x}", okay, self.dice.getrandbits(3), strobes)
        )

    def word_read(self) -> int:
        """What the last read gave."""
        return int(self.seen[self.codec.read_data], 2)

    def check_registers(self, *names: str) -> Transfers:
        """By default all of them."""
        for register in (self.registers[name] for name in names or self.registers):
            parts = ((self.state[_key(register, each)] << each.lowest) & each.mask for each in register.fields)
            yield from self.read(register.offset, sum(parts), f"the register {register.name}")

    def set_register(self, name: str, value: int) -> Transfers:
        register = self.registers[name]
        yield from self.write(register.offset, value)
        for field in register.fields:
            key, given = _key(register, field), (value & field.mask) >> field.lowest
            if register.access == "read-write":
                self.state[key] = given
            elif name == "restore":
                if given:
                    self.reference.restore()
            elif register.access == "counter" or given:
                self.hits["flag_cleared"] += name == "flags" and self.state[key]
                self.state[key] = 0

    def clear_flag(self, name: str) -> Transfers:
        """Only a 1 in its own bit clears it."""
        own = self.registers["flags"][name].mask
        for cleared in (ALL_ONES ^ own, own):
            yield from self.set_register("flags", cleared)
            yield from self.check_registers("flags")

    def check_weights(self, wanted: Iterable[Place]) -> Transfers:
        for place in wanted if self.design.learns else ():
            read = Read(place, self.reference.read(place))
            yield from self.codec.access(read, what=weight_name(self.design, place))

    def write_weight(self, write: Write) -> Transfers:
        """With noise in the bits above it. The reference takes it at once."""
        if not self.design.learns:
            return iter(())
        self.reference.write(write)
        centres = self.design.centre_map
        bits = centres.coordinate_bits if centres and centres.locate(write.place[1]) else self.design.bw
        return iter(self.codec.access(Write(write.place, write.value + (self.dice.getrandbits(64) << bits))))

    def controlled(self, sample: Sample) -> Sample:
        """The sample as the registers make the core take it."""
        return replace(sample, train=sample.train and bool(self.state["learn"]), gamma_shift=self.state["halvings"])

    def packet(self, sample: Sample) -> bytearray:
        """With noise in every bit that the core must ignore, among them the label unless it will learn."""
        y = sample.y if sample.train and self.state["learn"] else self.dice.getrandbits(TRAIN_BIT)
        return self.codec.packet(Sample(sample.x, y, sample.train), self.dice.randbytes(self.packets.sample_bytes))

    def bad_labels(self) -> Sequence[int]:
        """The labels that name no class, if the core would look at them now."""
        return range(self.design.classes, 1 << TRAIN_BIT) if self.state["learn"] else ()

    def account(self, sample: Sample, last: bool = True) -> Result:
        """Count it as the registers must, too."""
        self.saturated = False
        result = super().account(sample)
        self.state.update(samples=1, trained=result.learned, mistakes=result.learned and result.y_hat != sample.y)
        self.state["saturated"] |= self.saturated
        self.due.append((result, last))
        return result

    def account_dropped(self, flag: str) -> None:
        self.state[flag] = 1
        self.state["dropped"] += 1

    def plan(self, sample: Sample | None = None) -> Beats:
        """The beats of this good sample or a random one, which must be the next that are sent."""
        sample = sample or self.random_sample()
        self.account(self.controlled(sample))
        return self.codec.beats(self.packet(sample))

    def send(self, beats: Beats) -> Transfers:
        """Back to back, unless the host stalls. It ends when the core has taken them all."""
        yield from sorted((each for beat in beats for each in beat), key=lambda each: each.blocks)
        yield DRAIN

    @abstractmethod
    def collect(self) -> Transfers:
        """Check the results that are due."""

    @abstractmethod
    def await_result(self) -> Transfers:
        """Wait until a weight would be reached only after the last sample, and leave its result standing."""

    @abstractmethod
    def mistake(self) -> Transfers:
        """One of the host's that sets a flag."""

    @abstractmethod
    def own_corners(self) -> list[Corner]:
        """The cases of this bus alone. Each starts from reset."""

    @abstractmethod
    def random_round(self) -> Transfers:
        """A few good samples and mistakes."""

    def run(self, sample: Sample | None = None) -> Transfers:
        yield from self.send(self.plan(sample))
        yield from self.collect()

    def set_gamma_shift(self, sample: Sample) -> Transfers:
        if sample.gamma_shift != self.state["halvings"]:
            yield from self.set_register("gamma_shift", sample.gamma_shift)

    def check_state(self) -> Transfers:
        """The registers, and that no answer is left over."""
        yield from self.check_registers()
        yield Transfer(outputs=dict.fromkeys(self.codec.offers, 0), what="an answer that was not asked for")

    def play(self, script: Script, read_back: bool = False) -> Transfers:
        """Places and labels that name nothing are left out, since a bus refuses them."""
        self.watched = self.design.outputs if read_back else self._handshakes
        for step in in_order(script):
            if isinstance(step, Reset):
                yield from self.reset()
            elif isinstance(step, Restore):
                yield from self.set_register("restore", 1)
                yield from self.check_weights(places(self.design) if read_back else ())
            elif isinstance(step, WeightAccess):
                if step.place[1] <= self.design.learner_dim or self.reference.coordinate(step.place):
                    yield from self.write_weight(step) if isinstance(step, Write) else self.check_weights([step.place])
            elif step.y < self.design.classes:
                yield from self.set_gamma_shift(step)
                yield from self.run(step)
                if read_back:
                    yield from self.check_registers("flags")
                    yield from self.check_weights(self.chain.touched_places(step))
        yield from self.check_state()
        yield from self.check_weights(places(self.design))

    def corners(self) -> Transfers:
        self.watched = self.design.outputs
        of_options = {"gamma_shift": self._gamma_register, "restore": self._restore_command}
        shared = [each for register, each in of_options.items() if register in self.registers]
        for corner in (*self.own_corners(), *shared, self._resets, self._refusals, self._counters):
            yield from self.reset()
            yield from self.check_registers()
            yield from corner()
            yield from self.check_state()
            yield from self.check_weights(self.dice.some_places())
        yield from self.play(self.chain.corners(), read_back=True)

    def random(self, cycles: int) -> Transfers:
        """Rounds with stalls on all channels. Between them the settings change, with at times a restore or a reset."""
        dice, nowhere, self.watched = self.dice, self._unmapped_addresses(), self.design.outputs
        yield from self.reset()
        for _ in range(cycles // _CYCLES_IN_A_ROUND):
            self.stalls = {channel: dice.choice((0, 0.3, 0.8)) for channel in self.codec.channels}
            for place in dice.some_places()[: dice.choice((0, 3, 64))]:
                yield from self.write_weight(Write(place, dice.weight(small=dice.random() < 0.5)))
            yield from self.random_round()
            yield from self._refuse_address(dice.choice(nowhere))
            yield from self.check_registers(*(name for name, each in self.registers.items() if not each.value))
            yield from self.check_weights(dice.some_places()[:8])
            yield from self.set_register(dice.choice(("flags", *self.counters)), dice.getrandbits(32))
            yield from self.set_register("control", ((dice.random() < 0.85) << 1) | 1)
            if "gamma_shift" in self.registers:
                yield from self.set_register("gamma_shift", dice.getrandbits(32))
            if dice.restoring(0.3):
                yield from self.set_register("restore", 1)
            if dice.random() < 0.1:
                yield from self.reset()
        yield from self.play(())
        self.stalls = {}

    def _gamma_register(self) -> Transfers:
        """A sample keeps the value that stood in the register at its header, and predictions do not clear it."""
        pushed = [first_place(self.design), (0, self.design.learner_dim)]
        for first, second in ((0, ALL_ONES), (ALL_ONES, 0)):
            for place in pushed:
                yield from self.write_weight(Write(place, signed_range(self.design.bw)[0]))
            yield from self.set_register("gamma_shift", first)
            yield from self.run(self.random_sample(train=False))
            header, *features = self.plan(self.chain.moving(pushed[0][1], 1))
            yield from self.send([header])
            yield from self.set_register("gamma_shift", second)
            self.hits["gamma_shift_written_in_packet"] += 1
            yield from self.send(features)
            yield from self.collect()
            yield from self.check_weights(pushed)
            yield from self.check_registers("gamma_shift")

    def _restore_command(self) -> Transfers:
        """Only a whole write of the field's bit restores, and a result that waits stays as it is."""
        command, bias = self.registers["restore"], (0, self.design.learner_dim)
        changed = Write(bias, ~self.reference.read(bias))
        yield from self.send(self.plan())
        yield from self.await_result()
        yield from self.write_weight(changed)
        yield from self.set_register("restore", ALL_ONES ^ command["weights"].mask)
        yield from self.refuse_strobes(command.offset, ALL_ONES)
        yield from self.set_register("control", ALL_ONES)
        yield from self.check_registers("restore")
        yield from self.check_weights([bias])
        yield from self.set_register("restore", ALL_ONES)
        self.hits["restore_while_result_waits"] += 1
        yield from self.collect()
        yield from self.run()

    def _resets(self) -> Transfers:
        """In mid-sample, at work, and with a result standing, while the next sample knocks if it can."""
        latency = self.timing.latency.training
        for delay in (None, 0, latency // 2, latency + 8, 3 * self.timing.interval.training):
            for name in (name for name, each in self.registers.items() if each.access == "read-write"):
                yield from self.set_register(name, ALL_ONES)
            beats = self.plan()
            yield from self.send(beats[: self.dice.randrange(1, len(beats))] if delay is None else beats)
            if delay:
                yield from self.knock()
                yield Transfer(clocks=delay)
            yield from self.reset()
            self.hits["reset_while_working"] += 1
            yield from self.check_registers()
            yield from self.mistake()
            yield from self.run()
            yield from self.check_registers()

    def knock(self) -> Transfers:
        """Offer another sample and go on, on a bus where that leaves the last result standing."""
        yield from ()

    def _refusals(self) -> Transfers:
        yield from self.run()
        for address in self._unmapped_addresses():
            yield from self._refuse_address(address)
        for each in self.registers.values():
            yield from (
                self.refuse_strobes(each.offset, ~each.value) if each.writable else self.write(each.offset, 0, False)
            )
        if self.design.learns:
            yield from self.refuse_strobes(self.codec.window.address(0, 1) - 4, ~self.reference.read((0, 0)))
            yield from self.check_weights([(0, 0)])

    def _counters(self) -> Transfers:
        """Enough samples for a narrow counter to wrap, and a write that clears only its own."""
        bits = self.design.counter_bits
        for _ in range((1 << bits) + 1 if bits <= 3 else 3):
            yield from self.run()
        for name in self.counters:
            yield from self.check_registers(*self.counters)
            yield from self.set_register(name, self.dice.getrandbits(32))

    def refuse_strobes(self, address: int, word: int) -> Transfers:
        """Write the word without its highest byte, without its lowest, and with some bytes alone."""
        for strobes in (0b0111, 0b1110, self.dice.randrange(0xF)):
            yield from self.write(address + self.dice.randrange(4), word, False, strobes)
            self.hits["partial_strobes"] += 1

    def _refuse_address(self, address: int) -> Transfers:
        yield from self.write(address, ALL_ONES, okay=False)
        yield from self.read(address, 0, f"a refused read of {address:#x}", okay=False)
        self.hits["access_refused"] += 1

    def _unmapped_addresses(self) -> list[int]:
        """The gaps among the registers, each address bit alone, and the ends of each window."""
        design, window, bits = self.design, self.codec.window, address_bits(self.design)
        named = {register.offset for register in self.registers.values()}
        nowhere = {*range(0, max(named) + 8, 4), *(1 << bit for bit in range(2, bits))}
        if scores := score_window(design):
            end = scores.address(design.classifiers, 0)
            nowhere |= {scores.base - 4, end, 2 * scores.base - 4, 2 * scores.base}
            named |= set(range(scores.base, end, 4))
        top = window.base if design.learns else 1 << bits
        nowhere = {address for address in {*nowhere, top - 4} if address < top} - named
        if not design.learns:
            return sorted(nowhere)
        if design.learner_dim + 1 < 1 << design.index_bits:
            nowhere |= {window.address(0, design.learner_dim + 1), window.address(0, (1 << design.index_bits) - 1)}
        rows = range(design.classifiers, window.base // window.class_stride)
        nowhere |= {window.address(row, 0) for row in (*rows[:2], *rows[-1:])}
        if upper := self.codec.centre_window:
            nowhere |= {upper.address(design.learner_dim, 0), upper.base + window.base, 2 * upper.base - 4}
            dim = design.shapes[-2].dim
            nowhere |= {upper.address(0, dim)} if dim * upper.stride < upper.class_stride else set()
        return sorted(nowhere)
