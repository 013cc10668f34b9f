"""The core as a component of a user's own Amaranth design."""

from typing import Any

from amaranth.hdl import Module, Value, signed
from amaranth.hdl._ast import SignalDict
from amaranth.lib import data, stream, wiring
from amaranth.lib.fifo import SyncFIFO
from amaranth.lib.wiring import In

from svmgen.spec import Design

from .build.control import Submodule, signals_of
from .top import checked_census, top_block

_HANDSHAKE = ("valid", "ready", "keep")  # all other signals of a stream are its payload


class SvmCore(wiring.Component):
    """The circuit that `generate` writes, with the same ports, clocked and reset by the `sync` domain.

    It takes one sample every clock. A sample with `in_valid` is taken at edge n. Edge n + 1 writes `score` and
    `y_hat`, raises `out_valid` for one clock and, if `train` was high, updates `weights`, so each sample sees the
    weights that the one before it left.

    `load` writes `load_value` to weight `load_index` at the very next edge, and wins over an update of that weight.
    Reset wins over everything, and discards the held and the offered sample. `score` and `load_value` are signed.

    A kernel core that learns writes its result and its update one edge later.

    With options, the ports and timing are those of the core reference in docs/core/, and a port that holds one number
    is signed. The kind of reset is the domain's, whatever the design says. Clock gates are enables here, so that
    all registers stay in that domain, and `scan_enable` acts on them as it does on the gates.

    `samples` and `results` are `amaranth.lib.stream` interfaces for `wiring.connect`, with back-pressure. Use both in
    place of the ports that they stand for, and leave those ports undriven. They are no members of the signature, which
    has the Verilog's ports alone. On a bus without streams, both are None.

    Attributes:
        samples: Its payload has the fields `x`, `y`, `train` and `gamma_shift`, as far as the core has those ports.
            `x` is an array of signed features: a whole sample, or one word of it in a folded core.
        results: Its payload has `y_hat` and `score`, which is an array with more than two classes. In a core that
            cannot stall they pass through a queue, which adds one clock. With AXI, both payloads are a beat of a
            packet, with the fields `data` and `last`.
    """

    def __init__(self, design: Design) -> None:
        checked_census(design)
        self._design, self._top = design, Submodule(top_block(design), design.techniques.operators)
        numbers = ["load_value", "weight_value", "read_value"] + ["score"] * (design.classifiers == 1)
        ports = [(name, member) for name, member in self._top.block.ports.items() if member.shape and name != "rst"]
        ports.sort(key=lambda port: port[1].flow != In)
        super().__init__({name: each.flow(signed(each.shape)) if name in numbers else each for name, each in ports})
        self.samples: Any = None
        self.results: Any = None
        for inward, outward in (("sample", "result"), ("s_axis", "m_axis")):
            if hasattr(self._top, inward):
                self._in, self._out = (_signals(getattr(self._top, name)) for name in (inward, outward))
                self.samples = self._stream(self._in).flip().create(path=("samples",))
                self.results = self._stream(self._out).create(path=("results",))

    def _stream(self, bundle: dict[str, Value]) -> Any:
        design, score = self._design, signed(self._design.score_bits)
        shapes = {
            "x": data.ArrayLayout(signed(design.bx), design.word_features),
            "score": score if design.classifiers == 1 else data.ArrayLayout(score, design.classifiers),
        }
        fields = {name: shapes.get(name, len(signal)) for name, signal in bundle.items() if name not in _HANDSHAKE}
        return stream.Signature(data.StructLayout(fields))

    def elaborate(self, platform: object) -> Module:
        m = Module()
        m.submodules.datapath = self._top
        streamed = SignalDict(() if self.samples is None else self._attach_streams(m))
        for name, inner in signals_of(self._top):
            if name in self.signature.members:
                outer, is_input = getattr(self, name), name in self._top.block.inputs
                # Whichever of a port and its stream is not in use stays zero, so synthesis leaves no gate of this.
                m.d.comb += inner.eq(outer | streamed.get(inner, 0)) if is_input else outer.eq(inner)
        return m

    def _attach_streams(self, m: Module) -> list[tuple[Value, Value]]:
        """Drive the streams from the core's outputs, and give each input with the value that they put on it."""
        samples, results, taken, given = self.samples, self.results, self._in, self._out
        inputs = [(taken[name], Value.cast(samples.payload[name])) for name in taken if name not in _HANDSHAKE]
        if "keep" in taken:
            inputs.append((taken["keep"], samples.valid.replicate(len(taken["keep"]))))
        if "ready" in taken:
            inputs += [(taken["valid"], samples.valid), (given["ready"], results.ready)]
            m.d.comb += samples.ready.eq(taken["ready"])
            sink = results
        else:
            inputs.append((taken["valid"], samples.valid & samples.ready))
            sink = self._queued(m)
        m.d.comb += sink.valid.eq(given["valid"])
        m.d.comb += [sink.payload[name].eq(signal) for name, signal in given.items() if name not in _HANDSHAKE]
        return inputs

    def _queued(self, m: Module) -> Any:
        """A queue for a core that cannot wait, with room for the results of all the samples that it has taken."""
        results, sink = self.results, self.results.signature.create(path=("queued",))
        # A sample is taken while one result waits and latency + 1 more are on their way.
        depth = max(self._design.interface.timing.latency) + 3
        m.submodules.result_queue = queue = SyncFIFO(width=len(Value.cast(sink.payload)), depth=depth)
        m.d.comb += [
            self.samples.ready.eq(queue.level <= 1),
            queue.w_en.eq(sink.valid),
            queue.w_data.eq(sink.payload),
            queue.r_en.eq(results.ready),
            results.valid.eq(queue.r_rdy),
            results.payload.eq(queue.r_data),
        ]
        return sink


def _signals(bundle: Any) -> dict[str, Value]:
    """A bundle's signals that have bits. Those of AXI4-Stream lose their `t`."""
    axi = hasattr(bundle, "tvalid")
    return {name[axi:]: signal for name in bundle.signature.members if len(signal := getattr(bundle, name))}
