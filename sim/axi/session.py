"""Checked transactions on an AXI core: each does its part on the bus and in the reference, and compares the two."""

from collections import Counter, deque
from collections.abc import Iterable
from dataclasses import replace
from typing import Any

from cocotbext.axi import AxiResp, AxiStreamFrame

from svmgen.spec import Design
from svmgen.spec.packets import TRAIN_BIT
from svmgen.spec.registers import registers

from ..bench import CoreBench, weight_name
from ..codecs.axi import AxiCodec
from ..codecs.bus import little_endian
from ..reference import Result, label_bits
from ..transactions import Place, Read, Sample, Write, places
from .host import AxiHost, expect


class Session(CoreBench):
    """`state` holds each register field that varies."""

    def __init__(self, dut: Any, design: Design, seed: int) -> None:
        super().__init__(dut, design, seed)
        self.hits, self.codec, self.registers = self.reference.hits, AxiCodec(design), registers(design)
        self.host = AxiHost(dut, design, self.dice, self.hits)
        self.state: Counter[str] = Counter()
        self._due: deque[Result] = deque()

    async def reset(self) -> None:
        await self.host.reset()
        self.reference.reset()
        self._due.clear()
        self.state = Counter({field.name: field.value for each in self.registers.values() for field in each.fields})

    async def read(self, address: int, response: int = AxiResp.OKAY) -> int:
        answer = await self.host.within_timeout(f"a read of {address:#x}", self.host.lite.read(address, 4))
        expect(f"the response to a read of {address:#x}", AxiResp(response).name, answer.resp.name)
        return int.from_bytes(answer.data, "little")

    async def write(self, address: int, value: int, response: int = AxiResp.OKAY, size: int = 4) -> None:
        writing = self.host.lite.write(address, little_endian(value, size))
        answer = await self.host.within_timeout(f"a write to {address:#x}", writing)
        expect(f"the response to a write to {address:#x}", AxiResp(response).name, answer.resp.name)

    async def check_registers(self, *names: str) -> None:
        for register in (self.registers[name] for name in names or self.registers):
            wanted = sum(self.state[field.name] << field.lowest for field in register.fields)
            expect(f"the register {register.name}", wanted, await self.read(register.offset))

    async def set_register(self, name: str, value: int) -> None:
        register = self.registers[name]
        await self.write(register.offset, value)
        for field in register.fields:
            given = (value & field.mask) >> field.lowest
            if register.access == "read-write":
                self.state[field.name] = given
            elif register.access == "command":
                if given:
                    self.reference.restore()
            elif register.access == "counter" or given:
                self.hits["flag_cleared"] += register.access != "counter" and self.state[field.name]
                self.state[field.name] = 0

    async def read_weight(self, place: Place) -> int:
        words = [little_endian(await self.read(address), 4) for address in self.codec.words(Read(place))]
        return int.from_bytes(b"".join(words), "little", signed=True)

    async def check_weights(self, wanted: Iterable[Place]) -> None:
        for place in wanted:
            expect(weight_name(self.design, place), self.reference.read(place), await self.read_weight(place))

    async def store_weight(self, write: Write) -> None:
        """Write a weight on the bus and not in the reference, with noise in the bits above it."""
        centres = self.design.centre_map
        bits = centres.coordinate_bits if centres and centres.locate(write.place[1]) else self.design.bw
        noisy = Write(write.place, write.value + (self.dice.getrandbits(64) << bits))
        for address, word in self.codec.words(noisy).items():
            await self.write(address, word)

    async def write_weight(self, write: Write) -> None:
        await self.store_weight(write)
        self.reference.write(write)

    def packet(self, sample: Sample, label: int) -> bytearray:
        """A packet with noise in every bit that the core must ignore."""
        return self.codec.packet(sample, label, self.dice.randbytes(self.codec.packets.sample_bytes))

    def as_controlled(self, sample: Sample) -> Sample:
        """The sample as the registers make the core take it."""
        return replace(sample, train=sample.train and bool(self.state["learn"]), gamma_shift=self.state["halvings"])

    def send(self, sample: Sample) -> None:
        """Queue a good sample."""
        result = self.reference.run(self.as_controlled(sample))
        label = label_bits(self.design, sample.y) if result.learned else self.dice.getrandbits(TRAIN_BIT)
        self.host.source.send_nowait(AxiStreamFrame(self.packet(sample, label)))
        self._due.append(result)
        self.state.update(samples=1, trained=result.learned, mistakes=result.learned and result.y_hat != label)
        self.state["saturated"] |= self.reference.count_clamps(result)

    def send_random(self, count: int = 1, train: bool = True) -> None:
        for _ in range(count):
            self.send(Sample(self.dice.features(), self.dice.label(), train))

    def send_bad(self, fault: str, data: bytearray, keep: list[int] | None = None) -> None:
        self.host.source.send_nowait(AxiStreamFrame(data, tkeep=keep))
        self.state[fault] = 1
        self.state["dropped"] += 1
        self.hits[f"packet_{fault}"] += 1

    async def drain(self) -> list[int]:
        """Take and check every result that is due, and return the time at which each ended."""
        times = []
        while self._due:
            frame = await self.host.within_timeout("a result", self.host.sink.recv())
            wanted = self.codec.result_packet(self._due.popleft())
            expect("the length of a result", len(wanted), len(frame.tdata))
            header, *scores = zip(self.codec.slots(wanted), self.codec.slots(bytes(frame.tdata)), strict=True)
            for slot, pair in enumerate(scores):
                expect("score" if len(scores) == 1 else f"score {slot} of the result", *pair)
            expect("the header of a result", *header)
            self.predictions.append(header[1] % (1 << TRAIN_BIT))
            times.append(frame.sim_time_end)
        await self.host.within_timeout("s_axis_tready", self.host.source.wait())
        return times

    async def check_all(self) -> None:
        """At the end: the registers, every weight, and that nothing is left over."""
        await self.drain()
        await self.check_registers()
        await self.check_weights(places(self.design))
        expect("results that were not asked for", 0, self.host.sink.count() + self.host.sink.active)
