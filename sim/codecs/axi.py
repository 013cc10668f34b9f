"""The codec of AXI: samples and results as AXI4-Stream packets, and weights as AXI4-Lite words."""

from typing import ClassVar

from svmgen.spec import Design
from svmgen.spec.packets import TRAIN_BIT, Packets
from svmgen.spec.registers import centre_window, weight_window

from ..reference import Result, label_bits
from ..transactions import Read, Sample, WeightAccess, Write
from .base import Channel, Codec, PortValues


def little_endian(value: int, size: int) -> bytes:
    """The low bytes of a number in two's complement."""
    return (value % (1 << (8 * size))).to_bytes(size, "little")


class AxiCodec(Codec):
    channels: ClassVar = {
        Sample: Channel("s_axis_tready", "m_axis_tvalid", "m_axis_tready"),
        Write: Channel("s_axil_awready", "s_axil_bvalid", "s_axil_bready"),
        Read: Channel("s_axil_arready", "s_axil_rvalid", "s_axil_rready"),
    }

    def __init__(self, design: Design) -> None:
        super().__init__(design)
        self.packets, self.window = Packets(design), weight_window(design)
        self._centre_map, self.centre_window = design.centre_map, centre_window(design)

    def packet(self, sample: Sample, label: int | None = None, noise: bytes = b"") -> bytearray:
        """A sample's packet. `label` replaces its own, and `noise`, as long as it, fills the bits that are ignored."""
        data, size = bytearray(noise or self.packets.sample_bytes), self.packets.feature_bytes
        data[0] = (label_bits(self.design, sample.y) if label is None else label) | (sample.train << TRAIN_BIT)
        for start, feature in zip(range(self.packets.beat_bytes, len(data), size), sample.x, strict=False):
            above = int.from_bytes(data[start : start + size]) << self.design.bx
            data[start : start + size] = little_endian(feature + above, size)
        return data

    def result_packet(self, result: Result) -> bytes:
        slots = (result.y_hat | (result.learned << TRAIN_BIT), *result.scores)
        data = b"".join(little_endian(slot, self.packets.score_bytes) for slot in slots)
        return data.ljust(self.packets.result_bytes, b"\0")

    def slots(self, data: bytes) -> list[int]:
        """The numbers in a result's packet: the header, the scores, and any padding."""
        size = self.packets.score_bytes
        return [int.from_bytes(data[at : at + size], "little", signed=True) for at in range(0, len(data), size)]

    def words(self, access: WeightAccess) -> dict[int, int]:
        """The 32-bit words of an access by their addresses, with a wide weight's low word first."""
        if self.centre_window and self._centre_map and (coordinate := self._centre_map.locate(access.place[1])):
            return {self.centre_window.address(*coordinate): access.value % 2**32}
        start, offsets = self.window.address(*access.place), range(0, self.window.stride, 4)
        return {start + offset: (access.value >> (8 * offset)) % 2**32 for offset in offsets}

    def requests(self, transaction: Sample | WeightAccess) -> list[PortValues]:
        if isinstance(transaction, Sample):
            return [{"s_axis_tkeep": -1, **beat} for beat in self._beats("s_axis", bytes(self.packet(transaction)))]
        words = self.words(transaction)
        if isinstance(transaction, Read):
            return [{"s_axil_arvalid": 1, "s_axil_araddr": address} for address in words]
        offer = {"s_axil_awvalid": 1, "s_axil_wvalid": 1, "s_axil_wstrb": -1}
        return [{**offer, "s_axil_awaddr": address, "s_axil_wdata": word} for address, word in words.items()]

    def results(self, result: Result) -> list[PortValues]:
        return self._beats("m_axis", self.result_packet(result))

    def answers(self, access: WeightAccess, stored: int) -> list[PortValues]:
        words = self.words(Read(access.place, stored)).values()
        return [{"s_axil_rdata": word} if isinstance(access, Read) else {} for word in words]

    def _beats(self, stream: str, data: bytes) -> list[PortValues]:
        size, valid, beat, last = self.packets.beat_bytes, f"{stream}_tvalid", f"{stream}_tdata", f"{stream}_tlast"
        ends = range(size, len(data) + 1, size)
        return [{valid: 1, beat: list(data[end - size : end]), last: end == len(data)} for end in ends]
