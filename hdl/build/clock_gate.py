"""The one cell that stops a clock, and the rule for where it pays."""

from dataclasses import dataclass

from amaranth.lib.wiring import In, Out, Signature

from .block import Templated

# A gate is as large as one and a half flip-flops, or about three of the multiplexers that hold a bit without it.
FEWEST_GATED_BITS = 4


@dataclass(frozen=True)
class ClockGate(Templated):
    macro = "clock_gate"
    suffix = "clock_gate"
    clocked = True
    summary = "Clock gate: gated_clk pulses with clk if either input was high before the edge. Put your library's here."
    signature = Signature({"enable": In(1), "scan_enable": In(1), "gated_clk": Out(1)})

    def build(self, scope: object) -> None:
        raise TypeError("A component has enables in place of clock gates.")


CLOCK_GATE = ClockGate()
