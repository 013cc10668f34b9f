"""The core as a component of a user's own Amaranth design."""

from amaranth.hdl import Module, ResetSignal, signed
from amaranth.lib import wiring
from amaranth.lib.wiring import In

from svmgen.spec import Design

from .build.backends import ComponentScope
from .build.block import leaves
from .build.scope import Style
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
    """

    def __init__(self, design: Design) -> None:
        checked_census(design)
        self._top = top_block(design)
        self._style = Style(style_of(design).behavioral)
        numbers = ["load_value", "weight_value", "read_value"] + ["score"] * (design.classes == 2)
        ports = [(name, member) for name, member in leaves(self._top.signature) if member.shape and name != "rst"]
        ports.sort(key=lambda port: port[1].flow != In)
        super().__init__({name: each.flow(signed(each.shape)) if name in numbers else each for name, each in ports})

    def elaborate(self, platform: object) -> Module:
        scope = ComponentScope(self._top, self._style)
        m = Module()
        m.submodules.datapath = scope.module
        m.d.comb += scope["rst"].eq(ResetSignal(allow_reset_less=True))
        for name, member in self.signature.members.items():
            inner, outer = scope[name], getattr(self, name)
            m.d.comb += inner.eq(outer) if member.flow == In else outer.eq(inner)
        return m
