"""The codec of AXI: samples and results as AXI4-Stream packets, and weights as AXI4-Lite words."""

from typing import ClassVar

from svmgen.spec.registers import DROPPED_BIT, TRAIN_BIT

from ..reference import Result
from ..transactions import Read, Sample, Write
from .base import Channel, PortValues
from .bus import BusCodec, little_endian


class AxiCodec(BusCodec):
    channels: ClassVar = {
        Sample: Channel("s_axis_tready", "m_axis_tvalid", "m_axis_tready"),
        Write: Channel("s_axil_awready", "s_axil_bvalid", "s_axil_bready"),
        Read: Channel("s_axil_arready", "s_axil_rvalid", "s_axil_rready"),
    }

    def result_packet(self, result: Result | None) -> bytes:
        """None stands for a sample that was dropped in a burst."""
        if result is None:
            return little_endian(1 << DROPPED_BIT, self.packets.result_bytes)
        slots = (result.y_hat | (result.learned << TRAIN_BIT), *result.scores)
        data = b"".join(little_endian(slot, self.packets.score_bytes) for slot in slots)
        return data.ljust(self.packets.result_bytes, b"\0")

    def slots(self, data: bytes) -> list[int]:
        """The numbers in a result's packet: the header, the scores, and any padding."""
        size = self.packets.score_bytes
        return [int.from_bytes(data[at : at + size], "little", signed=True) for at in range(0, len(data), size)]

    def _sample(self, sample: Sample) -> list[PortValues]:
        return [{"s_axis_tkeep": -1, **beat} for beat in self._beats("s_axis", bytes(self.packet(sample)))]

    def results(self, result: Result) -> list[PortValues]:
        return self._beats("m_axis", self.result_packet(result))

    def _beats(self, stream: str, data: bytes) -> list[PortValues]:
        size, valid, beat, last = self.packets.beat_bytes, f"{stream}_tvalid", f"{stream}_tdata", f"{stream}_tlast"
        ends = range(size, len(data) + 1, size)
        return [{valid: 1, beat: list(data[end - size : end]), last: end == len(data)} for end in ends]
