"""The codecs of APB and AXI4-Lite, for a host that sleeps until `irq` and reads only the register `result`."""

from typing import ClassVar

from svmgen.spec import Design
from svmgen.spec.registers import registers

from ..reference import Result
from ..transactions import Read, Sample, Write
from .base import Channel, PortValues
from .bus import BusCodec


class RegisterCodec(BusCodec):
    def __init__(self, design: Design) -> None:
        super().__init__(design)
        self._registers = registers(design)

    def sample_words(self, packet: bytes | bytearray) -> list[tuple[int, int]]:
        """The address and the word of each write that a sample's packet takes."""
        words = [int.from_bytes(packet[start : start + 4], "little") for start in range(0, len(packet), 4)]
        return [(self._registers["features" if place else "header"].offset, word) for place, word in enumerate(words)]

    def result_word(self, result: Result) -> int:
        values = {"y_hat": result.y_hat, "learned": result.learned, "ready": 1}
        return sum(values[field.name] << field.lowest for field in self._registers["result"].fields)

    def setup(self) -> list[PortValues]:
        enable = self._registers["irq_enable"]
        return self._write(enable.offset, enable["result"].mask)

    def _sample(self, sample: Sample) -> list[PortValues]:
        events = self._registers["events"]
        writes = [row for write in self.sample_words(self.packet(sample)) for row in self._write(*write)]
        closing = [*self._read(self._registers["result"].offset), *self._write(events.offset, events["result"].mask)]
        return [*writes, {}, *closing]  # no input is high while the host sleeps


class AxiLiteCodec(RegisterCodec):
    channels: ClassVar = {
        Sample: Channel("s_axil_awready", "s_axil_rvalid", "s_axil_rready"),
        Write: Channel("s_axil_awready", "s_axil_bvalid", "s_axil_bready"),
        Read: Channel("s_axil_arready", "s_axil_rvalid", "s_axil_rready"),
    }

    def awaited(self, channel: Channel, request: PortValues) -> str:
        return "s_axil_arready" if "s_axil_arvalid" in request else channel.request_ready if request else "irq"

    def results(self, result: Result) -> list[PortValues]:
        return [self._read_answer(self.result_word(result))]


class ApbCodec(RegisterCodec):
    channels: ClassVar = dict.fromkeys([Sample, Write, Read], Channel("pready", "pready"))

    def awaited(self, channel: Channel, request: PortValues) -> str:
        return "pready" if "penable" in request else "" if request else "irq"

    def results(self, result: Result) -> list[PortValues]:
        """Every transfer has an answer, and only the read's has data."""
        return [*[{}] * self.packets.sample_beats, self._read_answer(self.result_word(result)), {}]

    def _read(self, address: int) -> list[PortValues]:
        return _both_phases({"paddr": address})

    def _write(self, address: int, word: int) -> list[PortValues]:
        return _both_phases({"paddr": address, "pwrite": 1, "pwdata": word, "pstrb": -1})

    def _read_answer(self, word: int) -> PortValues:
        return {"prdata": word}


def _both_phases(transfer: PortValues) -> list[PortValues]:
    return [{"psel": 1, **transfer}, {"psel": 1, "penable": 1, **transfer}]
