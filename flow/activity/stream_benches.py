"""Drives the cores that have handshakes: the folded one, and any behind AXI."""

from abc import abstractmethod
from collections.abc import Sequence
from typing import ClassVar

import numpy as np

from svmgen.energy.activity.simulation import Bits, HandshakeError, Toggles, to_bits
from svmgen.spec.architectures import timing_of
from svmgen.spec.packets import TRAIN_BIT, Packets
from svmgen.spec.registers import address_bits, weight_window

from .bench import CHUNK, LEAD, Bench, Inputs, Integers
from .samples import Samples

_PATIENCE = 16  # clocks that any one handshake may take, beyond the arithmetic


class StreamBench(Bench):
    """Samples are always offered and results always taken. The weights are read back after each run."""

    ready: ClassVar[str]
    valid: ClassVar[str]
    accepting: ClassVar[str]

    @abstractmethod
    def _offers(self, x: Integers, y: Integers, train: bool) -> tuple[Inputs, int]:
        """The inputs for these samples, and how many rows they have."""

    @abstractmethod
    def _results(self, scores: Integers, train: bool) -> dict[str, Bits]:
        """The outputs for these scores, with a row for each sample."""

    @abstractmethod
    def _read_back(self, rows: Integers, indices: Integers, values: Integers) -> tuple[Bits, Bits]:
        """What the core gives for these weights, and what it should."""

    @property
    def _result_beats(self) -> int:
        return Packets(self._design).result_beats if self._design.bus else 1

    def _exchange(
        self, inputs: Inputs, ready: Sequence[str], valid: str, outputs: int, samples: int = 0
    ) -> dict[str, Bits]:
        timing = timing_of(self._design)
        clocks = timing.startup + _PATIENCE * len(ready) + 2 * (samples + LEAD) * timing.interval.training
        try:
            return self._simulation.exchange(
                {**self._running, self.accepting: 1, **inputs}, ready, valid, outputs, clocks
            )
        except HandshakeError:
            raise self._fault(f"{ready[0]} or {valid} does not keep to its handshake") from None

    def run(self, samples: Samples, count: int, train: bool) -> Toggles:
        beats, scores, given = self._result_beats, [], []
        for chunk, x, y in self._chunks(samples, count):
            inputs, rows = self._offers(x, y, train)
            most = beats * (len(chunk) + LEAD)
            given.append(self._exchange(inputs, [self.ready] * rows, self.valid, most, len(chunk)))
            scores += [self._score(row, label, train) for row, label in zip(x, y, strict=True)]
            if chunk[0] == 0:
                self._simulation.take_toggles()
        toggles = self._simulation.take_toggles()

        owed = beats * len(scores) - sum(len(each[self.valid]) for each in given)
        if not 0 < owed <= LEAD * beats:
            raise self._fault(f"{self.valid} does not give one result for each sample")
        given.append(self._exchange({}, [self.valid] * owed, self.valid, owed))
        wanted = self._results(np.array(scores, object), train)
        settled = {port: np.concatenate([each[port] for each in given]).reshape(len(scores), -1) for port in wanted}
        self._check(settled, wanted, 0, train)
        if train:
            self._check_weights()
        return toggles

    def _check_weights(self) -> None:
        values = self._golden.weights.ravel()
        for places in np.array_split(np.arange(len(values)), len(values) // CHUNK + 1):
            if not np.array_equal(*self._read_back(*np.divmod(places, self._design.dim + 1), values[places])):
                raise self._fault("a weight differs from the golden model after training")


class FoldedBench(StreamBench):
    ready, valid, accepting = "in_ready", "out_valid", "out_ready"

    def _offers(self, x: Integers, y: Integers, train: bool) -> tuple[Inputs, int]:
        design = self._design
        words = np.pad(x, ((0, 0), (0, -design.dim % design.word_features))).reshape(-1, design.word_features)
        labels = self._label_bits(y).repeat(design.words, axis=0)
        return {"in_valid": 1, "train": int(train), "x": to_bits(words, design.bx), "y": labels}, len(words)

    def _results(self, scores: Integers, train: bool) -> dict[str, Bits]:
        return self._result_ports(scores)

    def _write(self, rows: Integers, indices: Integers, values: Integers) -> None:
        inputs: Inputs = {"weight_valid": 1, "weight_write": 1, **self._weight_ports("weight", rows, indices, values)}
        self._exchange(inputs, ["weight_ready"] * len(values), "read_valid", 0)

    def _read_back(self, rows: Integers, indices: Integers, values: Integers) -> tuple[Bits, Bits]:
        inputs: Inputs = {"weight_valid": 1, **self._weight_ports("weight", rows, indices, 0 * values)}
        early = self._exchange(inputs, ["weight_ready"] * len(values), "read_valid", len(values))
        last = self._exchange({}, ["read_valid"], "read_valid", 1)
        return np.concatenate([early["read_value"], last["read_value"]]), to_bits(values, self._design.bw)


class AxiBench(StreamBench):
    ready, valid, accepting = "s_axis_tready", "m_axis_tvalid", "m_axis_tready"

    def _offers(self, x: Integers, y: Integers, train: bool) -> tuple[Inputs, int]:
        packets, width = Packets(self._design), self._design.stream_bits
        header = to_bits(np.maximum(y, 0) | train << TRAIN_BIT, 8)
        data = _padded(
            np.hstack([_padded(header, width), to_bits(x, 8 * packets.feature_bytes)]), 8 * packets.sample_bytes
        )
        last = self._last(packets.sample_beats, len(x)).reshape(-1, 1)
        inputs: Inputs = {"tvalid": 1, "tkeep": 1, "tdata": data.reshape(-1, width), "tlast": last}
        return {f"s_axis_{name}": bits for name, bits in inputs.items()}, len(last)

    def _results(self, scores: Integers, train: bool) -> dict[str, Bits]:
        packets = Packets(self._design)
        header = (self._predicted(scores) | train << TRAIN_BIT).astype(object)
        data = _padded(to_bits(np.column_stack([header, scores]), 8 * packets.score_bytes), 8 * packets.result_bytes)
        return {"m_axis_tdata": data, "m_axis_tlast": self._last(packets.result_beats, len(scores))}

    @staticmethod
    def _last(beats: int, packets: int) -> Bits:
        return np.tile(np.arange(beats) == beats - 1, (packets, 1)).astype(np.uint8)

    def _words(self, rows: Integers, indices: Integers, values: Integers) -> tuple[Bits, Bits]:
        """The address and the data of each access, with a wide weight's low word first."""
        window = weight_window(self._design)
        starts = np.array([window.address(row, index) for row, index in zip(rows, indices, strict=True)])
        addresses = (starts[:, None] + np.arange(0, window.stride, 4)).ravel()
        return to_bits(addresses, address_bits(self._design)), to_bits(values, 8 * window.stride).reshape(-1, 32)

    def _access(self, request: Inputs, count: int, taken: str, response: str) -> dict[str, Bits]:
        """Requests back to back. The core takes each after its response to the one before."""
        ready, valid = f"s_axil_{response}ready", f"s_axil_{response}valid"
        inputs: Inputs = {ready: 1} | {f"s_axil_{name}": bits for name, bits in request.items()}
        early = self._exchange(inputs, [f"s_axil_{taken}"] * count, valid, count)
        last = self._exchange({ready: 1}, [valid], valid, 1)
        return {port: np.concatenate([early[port], last[port]]) for port in last}

    def _write(self, rows: Integers, indices: Integers, values: Integers) -> None:
        addresses, data = self._words(rows, indices, values)
        self._access(
            {"awvalid": 1, "wvalid": 1, "wstrb": 1, "awaddr": addresses, "wdata": data}, len(data), "awready", "b"
        )

    def _read_back(self, rows: Integers, indices: Integers, values: Integers) -> tuple[Bits, Bits]:
        addresses, data = self._words(rows, indices, values)
        return self._access({"arvalid": 1, "araddr": addresses}, len(data), "arready", "r")["s_axil_rdata"], data


def _padded(rows: Bits, width: int) -> Bits:
    return np.pad(rows, ((0, 0), (0, width - rows.shape[1])))
