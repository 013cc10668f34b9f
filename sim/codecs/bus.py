"""What the codecs of all buses share: the bytes of a sample, and weights as reads and writes of 32-bit words."""

from abc import abstractmethod

from svmgen.spec import Design
from svmgen.spec.registers import TRAIN_BIT, Packets, centre_window, weight_window

from ..reference import label_bits
from ..transactions import Read, Sample, WeightAccess
from .base import Codec, PortValues


def little_endian(value: int, size: int) -> bytes:
    """The low bytes of a number in two's complement."""
    return (value % (1 << (8 * size))).to_bytes(size, "little")


class BusCodec(Codec):
    """Its registers are on AXI4-Lite, unless a subclass says otherwise."""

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

    def words(self, access: WeightAccess) -> dict[int, int]:
        """The 32-bit words of an access by their addresses, with a wide weight's low word first."""
        if self.centre_window and self._centre_map and (coordinate := self._centre_map.locate(access.place[1])):
            return {self.centre_window.address(*coordinate): access.value % 2**32}
        start, offsets = self.window.address(*access.place), range(0, self.window.stride, 4)
        return {start + offset: (access.value >> (8 * offset)) % 2**32 for offset in offsets}

    def requests(self, transaction: Sample | WeightAccess) -> list[PortValues]:
        if isinstance(transaction, Sample):
            return self._sample(transaction)
        words = self.words(transaction).items()
        if isinstance(transaction, Read):
            return [row for address, _ in words for row in self._read(address)]
        return [row for address, word in words for row in self._write(address, word)]

    def answers(self, access: WeightAccess, stored: int) -> list[PortValues]:
        words = self.words(Read(access.place, stored)).values()
        return [self._read_answer(word) if isinstance(access, Read) else {} for word in words]

    @abstractmethod
    def _sample(self, sample: Sample) -> list[PortValues]: ...

    def _read(self, address: int) -> list[PortValues]:
        return [{"s_axil_arvalid": 1, "s_axil_araddr": address}]

    def _write(self, address: int, word: int) -> list[PortValues]:
        offer = {"s_axil_awvalid": 1, "s_axil_wvalid": 1, "s_axil_wstrb": -1}
        return [{**offer, "s_axil_awaddr": address, "s_axil_wdata": word}]

    def _read_answer(self, word: int) -> PortValues:
        return {"s_axil_rdata": word}
