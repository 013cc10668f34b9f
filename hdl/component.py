"""The core as a component of a user's own Amaranth design."""

from amaranth.hdl import Module, ResetSignal, signed
from amaranth.lib import wiring
from amaranth.lib.wiring import In

from svmgen.spec import Design

from .build.backends import ComponentScope
from .build.block import leaves
from .build.scope import Style
from .streams import Streams
from .top import checked_census, style_of, top_block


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
        self._top = top_block(design)
        self._style = Style(style_of(design).behavioral)
        numbers = ["load_value", "weight_value", "read_value"] + ["score"] * (design.classes == 2)
        ports = [(name, member) for name, member in leaves(self._top.signature) if member.shape and name != "rst"]
        ports.sort(key=lambda port: port[1].flow != In)
        super().__init__({name: each.flow(signed(each.shape)) if name in numbers else each for name, each in ports})
        self._streams = Streams(design)
        self.samples, self.results = self._streams.samples, self._streams.results

    def elaborate(self, platform: object) -> Module:
        scope = ComponentScope(self._top, self._style)
        m = Module()
        m.submodules.datapath = scope.module
        m.d.comb += scope["rst"].eq(ResetSignal(allow_reset_less=True))
        members = self.signature.members
        streamed = self._streams.attach(m, {name: scope[name] for name in members if members[name].flow != In})
        for name, member in members.items():
            inner, outer = scope[name], getattr(self, name)
            # Whichever of a port and its stream is not in use stays zero, so synthesis leaves no gate of this.
            m.d.comb += inner.eq(outer | streamed.get(name, 0)) if member.flow == In else outer.eq(inner)
        return m
