"""The codecs of a core's own ports, without and with handshakes."""

from abc import abstractmethod
from dataclasses import replace
from typing import ClassVar

from ..reference import Result, Weights, label_bits
from ..transactions import Cycle, Read, Sample, WeightAccess, Write
from .base import Channel, Codec, PortValues


class PlainCodec(Codec):
    """It may name inputs that a design lacks, such as the label of a frozen core. They are not driven."""

    def words(self, sample: Sample) -> list[Sample]:
        """The sample in the parts that the core takes at one edge, with zeros in the lanes past its last feature."""
        size = self.design.word_features
        padded = [*sample.x, *[0] * (-len(sample.x) % size)]
        return [replace(sample, x=padded[start : start + size]) for start in range(0, len(padded), size)]

    def inputs(self, cycle: Cycle) -> PortValues:
        """All inputs but the clock, before one rising edge."""
        word = self._word(cycle.sample or cycle.noise[0], cycle.sample is not None)
        access = self._access(cycle.access or cycle.noise[1], cycle.access is not None)
        restore = dict.fromkeys(("restore", "weight_restore"), cycle.restore)
        scan = {"scan_enable": 0} if self.design.clock_gate else {}
        return {**self.reset(cycle.reset), **scan, **word, **access, **restore, "out_ready": cycle.take_result}

    def requests(self, transaction: Sample | WeightAccess) -> list[PortValues]:
        if isinstance(transaction, Sample):
            return [self._word(word, True) for word in self.words(transaction)]
        return [self._access(transaction, True)]

    def results(self, result: Result) -> list[PortValues]:
        return [{"out_valid": 1, "score": result.scores, "y_hat": result.y_hat}]

    def _word(self, word: Sample, offered: bool) -> PortValues:
        rate = {"gamma_shift": word.gamma_shift} if self.design.gamma_steps > 1 else {}
        return {"in_valid": offered, "x": word.x, "y": label_bits(self.design, word.y), "train": word.train, **rate}

    @abstractmethod
    def _access(self, access: WeightAccess, offered: bool) -> PortValues: ...


class DirectCodec(PlainCodec):
    """Weights are never read one by one, since all of them stand on a port."""

    channels: ClassVar = {Sample: Channel(), Write: Channel()}

    def _access(self, access: WeightAccess, offered: bool) -> PortValues:
        row, index = access.place
        return {"load": offered, "load_class": row, "load_index": index, "load_value": access.value}

    def answers(self, access: WeightAccess, stored: int) -> list[PortValues]:
        return [{}]

    def visible(self, weights: Weights) -> PortValues:
        return {"weights": weights.ravel().tolist()} if self.design.learns else {}


class HandshakeCodec(PlainCodec):
    channels: ClassVar = {
        Sample: Channel("in_ready", "out_valid", "out_ready"),
        Write: Channel("weight_ready", "read_valid"),
        Read: Channel("weight_ready", "read_valid"),
    }

    def _access(self, access: WeightAccess, offered: bool) -> PortValues:
        place = {"weight_class": access.place[0], "weight_index": access.place[1]}
        return {"weight_valid": offered, "weight_write": type(access) is Write, **place, "weight_value": access.value}

    def answers(self, access: WeightAccess, stored: int) -> list[PortValues]:
        return [{"read_valid": 1, "read_value": [stored]}] if isinstance(access, Read) else []
