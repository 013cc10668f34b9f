"""Checked packets on an AXI core's streams."""

from collections import deque
from collections.abc import Sequence
from typing import Any, NamedTuple

from cocotbext.axi import AxiStreamFrame

from svmgen.spec import Design
from svmgen.spec.registers import TRAIN_BIT

from ..bus.host import expect
from ..bus.session import BusSession
from ..codecs.axi import AxiCodec
from ..reference import Result
from ..transactions import Sample
from .host import AxiHost


class BadSample(NamedTuple):
    """The flag that it must set, its bytes, and the `tkeep` bit of each if any is low."""

    flag: str
    data: bytearray
    keep: list[int] | None = None


class StreamSession(BusSession):
    """Packets are queued, and their results checked later, so that they overlap in the core."""

    codec: AxiCodec
    host: AxiHost

    def __init__(self, dut: Any, design: Design, seed: int) -> None:
        super().__init__(dut, design, seed)
        self.codec, self.host = AxiCodec(design), AxiHost(dut, design, self.dice, self.hits)
        self._due: deque[list[Result | None]] = deque()  # by packet. None is for a sample dropped in a burst.

    async def reset(self) -> None:
        await super().reset()
        self._due.clear()

    async def run(self, sample: Sample) -> None:
        self.send(sample)
        await self.drain()

    def send(self, *samples: Sample | BadSample) -> None:
        """Queue one packet, of which each sample gives a result. Outside burst mode that is one good sample."""
        data, keep, results = bytearray(), list[int](), list[Result | None]()
        for each in samples:
            if isinstance(each, BadSample):
                self.account_dropped(each.flag)
                part, kept, result = each.data, each.keep, None
            else:
                part, kept = self.packet(each, self.label_field(each)), None
                result = self.account(self.as_controlled(each))
            data += part
            keep += kept or [1] * len(part)
            results.append(result)
        self.host.source.send_nowait(AxiStreamFrame(data, tkeep=keep))
        self._due.append(results)

    def send_random(self, count: int = 1, train: bool = True) -> None:
        for _ in range(count):
            self.send(self.random_sample(train))

    def send_bad(self, bad: BadSample) -> None:
        """Queue a packet that gives no result, as it is outside burst mode."""
        self.host.source.send_nowait(AxiStreamFrame(bad.data, tkeep=bad.keep))
        self.account_dropped(bad.flag)
        self.hits[f"packet_{bad.flag}"] += 1

    async def drain(self) -> list[int]:
        """Take and check every packet that is due, and return the time at which each ended."""
        times, size = [], self.codec.packets.result_bytes
        while self._due:
            frame, results = await self.host.within_timeout("a result", self.host.sink.recv()), self._due.popleft()
            expect("the length of a result", len(results) * size, len(frame.tdata))
            self._check_results(
                results, [bytes(frame.tdata[at : at + size]) for at in range(0, len(frame.tdata), size)]
            )
            times.append(frame.sim_time_end)
        await self.host.within_timeout("s_axis_tready", self.host.source.wait())
        return times

    def _check_results(self, results: Sequence[Result | None], given: Sequence[bytes]) -> None:
        for result, data in zip(results, given, strict=True):
            wanted = self.codec.result_packet(result)
            header, *scores = zip(self.codec.slots(wanted), self.codec.slots(data), strict=True)
            for slot, pair in enumerate(scores):
                expect("score" if len(scores) == 1 else f"score {slot} of the result", *pair)
            expect("the header of a result", *header)
            self.predictions += [header[1] % (1 << TRAIN_BIT)] * (result is not None)

    async def check_all(self) -> None:
        """At the end: the registers, every weight, and that nothing is left over."""
        await self.drain()
        await super().check_all()
        expect("results that were not asked for", 0, self.host.sink.count() + self.host.sink.active)
