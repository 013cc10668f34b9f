"""The core as a component of a user's own Amaranth design."""

from amaranth.hdl import Module, ResetSignal, signed
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

from svmgen.spec import Design

from .scope import Scope, Style
from .top import checked_census, top_block


class SvmCore(wiring.Component):
    """The circuit that `generate` writes, with the same ports, clocked and reset by the `sync` domain.

    It takes one sample every clock. A sample with `in_valid` is latched at edge n. Edge n + 1 writes `score` and
    `y_hat`, raises `out_valid` for one clock and, if `train` was high, updates `weights`, so each sample sees the
    weights that the one before it left.

    `load` writes `load_value` to weight `load_index` at the very next edge, and wins over an update of that weight.
    Reset wins over everything, and discards the latched and the offered sample. `score` and `load_value` are signed.

    With options, the ports and timing are those of docs/options.md and docs/axi.md, and a port that holds one number
    is signed. The kind of reset is the domain's, whatever the design says.
    """

    def __init__(self, design: Design) -> None:
        checked_census(design)
        self._top = top_block(design)
        self._style = Style(behavioral=design.arith == "behavioral")
        numbers = ["load_value", "weight_value", "read_value"] + ["score"] * (design.classes == 2)
        members = {}
        for flow, ports in ((In, self._top.inputs), (Out, self._top.outputs)):
            for name, width in ports.items():
                members[name] = flow(signed(width) if name in numbers else width)
        del members["rst"]
        super().__init__(members)

    def elaborate(self, platform: object) -> Module:
        scope = Scope(self._top, self._style)
        m = Module()
        m.submodules.datapath = scope.module
        for name in self._top.inputs:
            m.d.comb += scope[name].eq(ResetSignal(allow_reset_less=True) if name == "rst" else getattr(self, name))
        for name in self._top.outputs:
            m.d.comb += getattr(self, name).eq(scope[name])
        return m
