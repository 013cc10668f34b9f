"""Checked transactions on an AXI core: each does its part on the bus and in the reference, and compares the two."""

import random
from collections import Counter, deque
from collections.abc import Callable, Iterable, Sequence

from cocotbext.axi import AxiResp, AxiStreamFrame

from svmgen.spec import Design
from svmgen.spec.packets import TRAIN_BIT, Packets
from svmgen.spec.registers import registers, weight_window

from ..reference import Reference, Result
from ..stimulus import label_bits
from .base import weight_name
from .host import Host, expect


class Session:
    """`state` holds each register field that varies."""

    def __init__(self, host: Host, reference: Reference, rng: random.Random, predicted: Callable[[int], None]) -> None:
        self.host, self.reference, self.rng = host, reference, rng
        self.design: Design = reference.design
        self.hits = reference.hits
        self.packets, self.registers = Packets(self.design), registers(self.design)
        self.window = weight_window(self.design)
        self.state: Counter[str] = Counter()
        self._predicted = predicted
        self._due: deque[tuple[Result, bool]] = deque()

    async def reset(self) -> None:
        await self.host.reset()
        self.reference.reset()
        self._due.clear()
        self.state = Counter({field.name: field.value for each in self.registers.values() for field in each.fields})

    async def read(self, address: int, response: int = AxiResp.OKAY) -> int:
        answer = await self.host.patiently(f"a read of {address:#x}", self.host.lite.read(address, 4))
        expect(f"the response to a read of {address:#x}", AxiResp(response).name, answer.resp.name)
        return int.from_bytes(answer.data, "little")

    async def write(self, address: int, value: int, response: int = AxiResp.OKAY, size: int = 4) -> None:
        data = (value % (1 << 8 * size)).to_bytes(size, "little")
        answer = await self.host.patiently(f"a write to {address:#x}", self.host.lite.write(address, data))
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
            elif register.access == "counter" or given:
                self.hits["flag_cleared"] += register.access != "counter" and self.state[field.name]
                self.state[field.name] = 0

    async def read_weight(self, row: int, index: int) -> int:
        address, size = self.window.address(row, index), self.window.stride
        words = [(await self.read(address + offset)).to_bytes(4, "little") for offset in range(0, size, 4)]
        return int.from_bytes(b"".join(words), "little", signed=True)

    async def check_weights(self, places: Iterable[tuple[int, int]]) -> None:
        for row, index in places:
            actual = await self.read_weight(row, index)
            expect(weight_name(self.design, row, index), self.reference.read(row, index), actual)

    async def store_weight(self, row: int, index: int, value: int) -> None:
        """On the bus alone, with noise in the bits above the weight."""
        noisy = value + (self.rng.getrandbits(64) << self.design.bw)
        for offset in range(0, self.window.stride, 4):
            await self.write(self.window.address(row, index) + offset, noisy >> 8 * offset)

    async def write_weight(self, row: int, index: int, value: int) -> None:
        await self.store_weight(row, index, value)
        self.reference.write(row, index, value)

    def packet(self, x: Sequence[int], label: int, train: bool) -> bytearray:
        """With noise in every bit that the core must ignore."""
        packets, size = self.packets, self.packets.feature_bytes
        data = bytearray(self.rng.randbytes(packets.sample_bytes))
        data[0] = label | train << TRAIN_BIT
        for index, feature in enumerate(x):
            start = packets.beat_bytes + index * size
            noisy = feature + (int.from_bytes(data[start : start + size]) << self.design.bx)
            data[start : start + size] = (noisy % (1 << 8 * size)).to_bytes(size, "little")
        return data

    def send(self, x: Sequence[int], y: int, train: bool) -> None:
        """Queue a good sample."""
        learned = train and bool(self.state["learn"])
        label = label_bits(self.design, y) if learned else self.rng.getrandbits(TRAIN_BIT)
        self.host.source.send_nowait(AxiStreamFrame(self.packet(x, label, train)))
        result = self.reference.run(x, y, learned)
        self.reference.cover_clamps(result.overflow)
        self._due.append((result, learned))
        self.state.update(samples=1, trained=learned, mistakes=learned and result.y_hat != label)
        self.state["saturated"] |= bool(result.overflow.any())

    def send_bad(self, fault: str, data: bytearray, keep: list[int] | None = None) -> None:
        self.host.source.send_nowait(AxiStreamFrame(data, tkeep=keep))
        self.state[fault] = 1
        self.state["dropped"] += 1
        self.hits[f"packet_{fault}"] += 1

    async def drain(self) -> list[int]:
        """Take and check every result that is due, and return the time at which each ended."""
        times = []
        while self._due:
            frame = await self.host.patiently("a result", self.host.sink.recv())
            self._check_result(bytes(frame.tdata), *self._due.popleft())
            times.append(frame.sim_time_end)
        await self.host.patiently("s_axis_tready", self.host.source.wait())
        return times

    def _check_result(self, data: bytes, result: Result, learned: bool) -> None:
        expect("the length of a result", self.packets.result_bytes, len(data))
        size = self.packets.score_bytes
        header, *slots = [
            int.from_bytes(data[start : start + size], "little", signed=True) for start in range(0, len(data), size)
        ]
        wanted = [*result.scores, *[0] * len(slots)]
        for place, score in enumerate(slots):
            expect("score" if len(slots) == 1 else f"score {place} of the result", wanted[place], score)
        expect("the header of a result", result.y_hat | learned << TRAIN_BIT, header)
        self._predicted(header % (1 << TRAIN_BIT))

    async def check_all(self) -> None:
        """At the end: the registers, every weight, and that nothing is left over."""
        await self.drain()
        await self.check_registers()
        await self.check_weights(self.reference.places())
        expect("results that were not asked for", 0, self.host.sink.count() + self.host.sink.active)
