"""A core's samples and results as Amaranth's streams."""

from typing import Any

from amaranth.hdl import Module, Value, signed
from amaranth.lib import data, stream
from amaranth.lib.fifo import SyncFIFO

from svmgen.spec import Design
from svmgen.spec.ports import Port


class _Channel:
    """The ports of one bundle, sorted into a handshake and the fields of a payload."""

    def __init__(self, ports: list[Port], design: Design) -> None:
        self.port_of = {_field_name(port.name): port.name for port in ports if port.width}
        shapes = {_field_name(port.name): _shape(port, design) for port in ports if port.width}
        self.fields = [field for field in shapes if field not in ("valid", "ready", "keep")]
        self.signature = stream.Signature(data.StructLayout({field: shapes[field] for field in self.fields}))


class Streams:
    """`samples` and `results`, or None for each in a core that passes them through registers."""

    def __init__(self, design: Design) -> None:
        interface = design.interface
        bundles, self._latency = interface.bundles, max(interface.timing.latency)
        self.samples: Any = None
        self.results: Any = None
        for inward, outward in (("sample", "result"), ("s_axis", "m_axis")):
            if inward in bundles:
                self._in, self._out = _Channel(bundles[inward], design), _Channel(bundles[outward], design)
                self.samples = self._in.signature.flip().create(path=("samples",))
                self.results = self._out.signature.create(path=("results",))

    def attach(self, m: Module, outputs: dict[str, Any]) -> dict[str, Any]:
        """Drive the streams from the core's outputs, and give the value that they put on each of its inputs."""
        if self.samples is None:
            return {}
        samples, results, taken, given = self.samples, self.results, self._in.port_of, self._out.port_of
        inputs = {taken[field]: Value.cast(samples.payload[field]) for field in self._in.fields}
        if "keep" in taken:
            inputs[taken["keep"]] = samples.valid.replicate(len(outputs[given["keep"]]))
        if "ready" in taken:
            inputs |= {taken["valid"]: samples.valid, given["ready"]: results.ready}
            m.d.comb += samples.ready.eq(outputs[taken["ready"]])
            sink = results
        else:
            inputs[taken["valid"]] = samples.valid & samples.ready
            sink = self._queued(m)
        m.d.comb += sink.valid.eq(outputs[given["valid"]])
        m.d.comb += [sink.payload[field].eq(outputs[given[field]]) for field in self._out.fields]
        return inputs

    def _queued(self, m: Module) -> Any:
        """A queue for a core that cannot wait, with room for the results of all the samples that it has taken."""
        results, sink = self.results, self._out.signature.create(path=("queued",))
        # A sample is taken while one result waits and latency + 1 more are on their way.
        m.submodules.result_queue = queue = SyncFIFO(width=len(Value.cast(sink.payload)), depth=self._latency + 3)
        m.d.comb += [
            self.samples.ready.eq(queue.level <= 1),
            queue.w_en.eq(sink.valid),
            queue.w_data.eq(sink.payload),
            queue.r_en.eq(results.ready),
            results.valid.eq(queue.r_rdy),
            results.payload.eq(queue.r_data),
        ]
        return sink


def _field_name(port: str) -> str:
    return port.removeprefix("in_").removeprefix("out_").rpartition("_axis_t")[2]


def _shape(port: Port, design: Design) -> Any:
    if port.name == "x":
        return data.ArrayLayout(signed(design.bx), port.width // design.bx)
    if port.name == "score":
        score = signed(design.score_bits)
        return score if design.classes == 2 else data.ArrayLayout(score, design.classes)
    return port.width
