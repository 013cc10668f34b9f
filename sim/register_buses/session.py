"""Checked samples, results and interrupts on a bus without streams."""

from collections.abc import Sequence
from typing import Any, ClassVar, cast

import cocotb
from cocotb.simtime import get_sim_time
from cocotb.triggers import FallingEdge

from svmgen.spec import Design
from svmgen.spec.registers import WeightWindow, score_window

from ..bus.host import expect
from ..bus.session import BusSession
from ..codecs.bus import little_endian
from ..codecs.register_buses import RegisterCodec
from ..kinds import kind_of
from ..reference import Result
from ..transactions import Sample
from .hosts import RegisterHost

Words = Sequence[tuple[int, int]]  # the address and the data of each write
_POLLED_CLOCKS = 16  # of a longer latency, the bench sleeps through the rest


class RegisterSession(BusSession):
    """`state` runs ahead of the core from `finish` until `collect`, and so may be checked only outside that time."""

    host_type: ClassVar[type[RegisterHost]]
    codec: RegisterCodec
    host: RegisterHost

    def __init__(self, dut: Any, design: Design, seed: int) -> None:
        super().__init__(dut, design, seed)
        self.codec = cast(RegisterCodec, kind_of(design).codec(design))
        self.host = self.host_type(dut, design, self.dice, self.hits)
        self.scores = cast(WeightWindow, score_window(design))
        self.causes = [field.name for field in self.registers["irq_enable"].fields]
        self._unfinished = False  # a good sample is partly written

    async def reset(self) -> None:
        await super().reset()
        self._unfinished = False

    async def run(self, sample: Sample) -> None:
        await self.collect(await self.start(sample))

    def words(self, sample: Sample, label: int | None = None) -> Words:
        return self.codec.sample_words(self.packet(sample, self.label_field(sample) if label is None else label))

    async def write_words(self, words: Words) -> list[float]:
        """Write back to back, unless the host stalls, and return the time of each response in nanoseconds."""

        async def timed(address: int, word: int) -> float:
            await self.write(address, word)
            return get_sim_time("ns")

        return [await each for each in [cocotb.start_soon(timed(*word)) for word in words]]

    def open(self, label_is_good: bool = True) -> None:
        """Note what a header will do."""
        if self._unfinished:
            self.account_dropped("too_short")
            self.hits["header_in_mid_sample"] += 1
        if not label_is_good:
            self.account_dropped("bad_label")
            self.hits["header_bad_label"] += 1
        self._unfinished = label_is_good
        self._set(busy=1, ready=0, y_hat=0, learned=0)

    def finish(self, controlled: Sample) -> Result:
        """Note what the last features of a good sample will do."""
        result, self._unfinished = self.account(controlled), False
        self._set(busy=0, ready=1, y_hat=result.y_hat, learned=result.learned, result=1)
        self.state["chosen_class"] |= result.y_hat == self.state["irq_class"]
        self.hits["chosen_class_met"] += result.y_hat == self.state["irq_class"]
        return result

    def _set(self, **fields: int) -> None:
        for name, value in fields.items():
            self.state[name] = value

    def plan(self, sample: Sample) -> tuple[Words, Result]:
        """The writes of a good sample, which must be the next that are made, and its result."""
        self.open()
        return self.words(sample), self.finish(self.as_controlled(sample))

    async def start(self, sample: Sample) -> Result:
        words, result = self.plan(sample)
        await self.write_words(words)
        return result

    async def collect(self, result: Result) -> None:
        """Poll for the result, and check it with its scores and `irq`."""
        if (asleep := self.timing.latency[result.learned] - _POLLED_CLOCKS) > 0:
            await self.host.wait(asleep)
        word = await self.host.within_timeout("a result", self._poll())
        for row, wanted in enumerate(result.scores):
            expect("score" if len(result.scores) == 1 else f"score {row} of the result", wanted, await self._score(row))
        expect("the register result", self.codec.result_word(result), word)
        self.predictions.append(word & self.registers["result"]["y_hat"].mask)
        await self.check_irq()

    async def _poll(self) -> int:
        register = self.registers["result"]
        while not (word := await self.read(register.offset)) & register["ready"].mask:
            expect("the register result before it is ready", 0, word)
        return word

    async def _score(self, row: int) -> int:
        addresses = (self.scores.address(row, word) for word in range(self.scores.class_stride // 4))
        words = [little_endian(await self.read(address), 4) for address in addresses]
        return int.from_bytes(b"".join(words), "little", signed=True)

    async def check_irq(self) -> None:
        pending = [name for name in self.causes if self.state[name]]
        raised = any(self.state[f"{name}_enabled"] for name in pending)
        await FallingEdge(self.host.clock)
        expect("irq", str(int(raised)), str(self.host.irq.value))
        self.hits.update(irq_raised=int(raised), irq_masked=int(bool(pending) and not raised))

    async def check_registers(self, *names: str) -> None:
        await super().check_registers(*names)
        await self.check_irq()
