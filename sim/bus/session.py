"""Checked transactions on a bus: each does its part on the bus and in the reference, and compares the two."""

from abc import abstractmethod
from collections import Counter
from collections.abc import Awaitable, Iterable
from dataclasses import replace
from typing import Any

from cocotb.simtime import get_sim_time
from cocotb.triggers import FallingEdge, RisingEdge, Timer, select
from cocotbext.axi import AxiResp

from svmgen.spec import Design
from svmgen.spec.registers import TRAIN_BIT, Field, Register, registers

from ..bench import CoreBench, weight_name
from ..codecs.bus import BusCodec, little_endian
from ..corners import touched_places
from ..frozen.corners import extreme_samples
from ..reference import Reference, Result, label_bits
from ..results import CLOCK_NS, Mismatch
from ..transactions import Place, Read, Reset, Restore, Sample, Script, Write, in_order, places
from .host import BusHost, WrongValueError, expect

ALL_ONES = 0xFFFF_FFFF


def state_key(register: Register, field: Field) -> str:
    """A field's name, unless it shares that with the cause that it enables."""
    return f"{field.name}_enabled" if register.name == "irq_enable" else field.name


class BusSession(CoreBench):
    """`state` holds each register field, and each count before it wraps. A frozen core has no weights to check."""

    survives_mismatch = False  # the bus models cannot go on after an X or a broken handshake
    codec: BusCodec
    host: BusHost

    def __init__(self, dut: Any, design: Design, seed: int) -> None:
        super().__init__(dut, design, seed)
        self.hits, self.registers = self.reference.hits, registers(design)
        self.counters = [name for name, each in self.registers.items() if each.access == "counter"]
        self.state: Counter[str] = Counter()
        pairs = [] if design.learns or design.kernel else extreme_samples(design)
        self._ends = [[Reference(design).run(each).scores[row] for each in pair] for row, pair in enumerate(pairs)]

    @abstractmethod
    async def run(self, sample: Sample) -> None:
        """Give the core a good sample, and check its result."""

    async def run_random(self, train: bool = True) -> None:
        await self.run(self.random_sample(train))

    def random_sample(self, train: bool = True) -> Sample:
        return Sample(self.dice.features(), self.dice.label(), train)

    async def reset(self) -> None:
        await self.host.reset()
        self.reference.reset()
        described = self.registers.values()
        self.state = Counter({state_key(each, field): field.value for each in described for field in each.fields})

    async def read(self, address: int, response: int = AxiResp.OKAY) -> int:
        answer = await self.host.within_timeout(f"a read of {address:#x}", self.host.master.read(address, 4))
        expect(f"the response to a read of {address:#x}", AxiResp(response).name, answer.resp.name)
        return int.from_bytes(answer.data, "little")

    async def write(self, address: int, value: int, response: int = AxiResp.OKAY, size: int = 4) -> None:
        writing = self.host.master.write(address, little_endian(value, size))
        answer = await self.host.within_timeout(f"a write to {address:#x}", writing)
        expect(f"the response to a write to {address:#x}", AxiResp(response).name, answer.resp.name)

    async def check_registers(self, *names: str) -> None:
        """By default all of them."""
        for register in (self.registers[name] for name in names or self.registers):
            parts = ((self.state[state_key(register, each)] << each.lowest) & each.mask for each in register.fields)
            expect(f"the register {register.name}", sum(parts), await self.read(register.offset))

    async def set_register(self, name: str, value: int) -> None:
        register = self.registers[name]
        await self.write(register.offset, value)
        for field in register.fields:
            key, given = state_key(register, field), (value & field.mask) >> field.lowest
            if register.access == "read-write":
                self.state[key] = given
            elif name == "restore":
                if given:
                    self.reference.restore()
            elif register.access == "counter" or given:
                self.hits["flag_cleared"] += name == "flags" and self.state[key]
                self.state[key] = 0

    async def read_weight(self, place: Place) -> int:
        words = [little_endian(await self.read(address), 4) for address in self.codec.words(Read(place))]
        return int.from_bytes(b"".join(words), "little", signed=True)

    async def check_weights(self, wanted: Iterable[Place]) -> None:
        for place in wanted if self.design.learns else ():
            expect(weight_name(self.design, place), self.reference.read(place), await self.read_weight(place))

    async def store_weight(self, write: Write) -> None:
        """Write a weight on the bus and not in the reference, with noise in the bits above it."""
        centres = self.design.centre_map
        bits = centres.coordinate_bits if centres and centres.locate(write.place[1]) else self.design.bw
        noisy = Write(write.place, write.value + (self.dice.getrandbits(64) << bits))
        for address, word in self.codec.words(noisy).items():
            await self.write(address, word)

    async def write_weight(self, write: Write) -> None:
        if self.design.learns:
            await self.store_weight(write)
            self.reference.write(write)

    def packet(self, sample: Sample, label: int) -> bytearray:
        """A packet with noise in every bit that the core must ignore."""
        return self.codec.packet(sample, label, self.dice.randbytes(self.codec.packets.sample_bytes))

    def as_controlled(self, sample: Sample) -> Sample:
        """The sample as the registers make the core take it."""
        return replace(sample, train=sample.train and bool(self.state["learn"]), gamma_shift=self.state["halvings"])

    def label_field(self, sample: Sample) -> int:
        """What a good header holds for the sample, as it is controlled now: noise, unless the core will learn."""
        learns = self.as_controlled(sample).train
        return label_bits(self.design, sample.y) if learns else self.dice.getrandbits(TRAIN_BIT)

    def account(self, controlled: Sample) -> Result:
        """Run a sample in the reference, and count it as the registers must."""
        result = self.reference.run(controlled)
        wrong = result.learned and result.y_hat != label_bits(self.design, controlled.y)
        self.state.update(samples=1, trained=result.learned, mistakes=wrong)
        self.state["saturated"] |= self.reference.count_clamps(result)
        for score, (smallest, largest) in zip(result.scores, self._ends, strict=False):
            self.hits.update(smallest_score=int(score == smallest), largest_score=int(score == largest))
        return result

    def account_dropped(self, flag: str) -> None:
        self.state[flag] = 1
        self.state["dropped"] += 1

    async def check_all(self) -> None:
        await self.check_registers()
        await self.check_weights(places(self.design))

    async def play(self, script: Script) -> list[Mismatch]:
        return await self.until_wrong(self.follow(script, read_back=False))

    async def move_clock(self, level: int) -> None:
        await (RisingEdge if level else FallingEdge)(self.host.clock)
        await Timer(1, "ns")

    async def follow(self, script: Script, read_back: bool) -> None:
        for step in in_order(script):
            if isinstance(step, Reset):
                await self.reset()
            elif isinstance(step, Write):
                await self.write_weight(step)
            elif isinstance(step, Restore):
                await self.set_register("restore", 1)
                if read_back:
                    await self.check_weights(places(self.design))
            elif isinstance(step, Sample):
                if step.gamma_shift != self.state["halvings"]:
                    await self.set_register("gamma_shift", step.gamma_shift)
                await self.run(step)
                if read_back:
                    await self.check_registers("flags")
                    await self.check_weights(touched_places(self.design, step))
            else:
                await self.check_weights([step.place])
        await self.check_all()

    async def until_wrong(self, *side_by_side: Awaitable[None]) -> list[Mismatch]:
        """Run until the first of them ends, or finds a wrong value."""
        found = []
        try:
            await select(*side_by_side)
        except WrongValueError as error:
            found.append(error.args)
        self.now = int(get_sim_time("ns")) // CLOCK_NS
        return [Mismatch(self.now, *each) for each in found]
