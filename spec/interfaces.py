"""The interfaces of a core: the ports through which samples, results and weights pass, and how fast they do."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import ClassVar

from . import ports
from .bytewide import Messages, bytes_for
from .learners import core_timing, learner_of
from .parameters import Parameters
from .ports import Port
from .registers import Packets, identity
from .timing import Clocks, Timing


@dataclass(frozen=True)
class Interface(ABC):
    """The ports around one core.

    Attributes:
        can_stall: Transfers have handshakes, so the core can make its host wait, and the host the core.
        is_bus: It is a module of its own around the core, and can drop a sample that has partly arrived.
        is_half_duplex: The host reads each result before it sends another sample, so all of the core can rest.
        has_registers: A processor reaches it through a register map, for which there is a driver. An address that
            names nothing is refused.
        has_packets: Samples and results are packets on streams.
        has_irq: Samples and results pass through registers, and an interrupt tells of them.
    """

    design: Parameters

    can_stall: ClassVar[bool] = True
    is_bus: ClassVar[bool] = False
    is_half_duplex: ClassVar[bool] = False
    has_registers: ClassVar[bool] = False
    has_packets: ClassVar[bool] = False
    has_irq: ClassVar[bool] = False

    @property
    @abstractmethod
    def bundles(self) -> dict[str, list[Port]]:
        """All ports but the clock, the reset and `scan_enable`. One of no bits does not stand in the Verilog."""

    @property
    def ports(self) -> list[Port]:
        """All ports as they stand in the Verilog, with the inputs first."""
        own = [port for bundle in self.bundles.values() for port in bundle if port.width]
        return sorted([*ports.clock_ports(self.design), *own], key=lambda port: not port.is_input)

    @property
    def core_timing(self) -> Timing:
        """The timing of the core inside it."""
        return core_timing(self.design)

    @property
    def timing(self) -> Timing:
        return self.core_timing

    @property
    def title(self) -> str:
        """What the datasheet calls it."""
        return "Plain ports"

    @property
    def option_text(self) -> str:
        """What sets it apart from plain ports, for a summary. Empty for those."""
        return ""


class PlainPorts(Interface):
    """The core's own ports, with no bus."""

    @property
    def bundles(self) -> dict[str, list[Port]]:
        design, handshake = self.design, self.can_stall
        predicting = {"sample": ports.sample_ports(design, handshake), "result": ports.result_ports(design, handshake)}
        learning = {"access": ports.weight_ports(design, handshake), "status": ports.status_ports()}
        return predicting | learning if self.design.learns else predicting


class DirectPorts(PlainPorts):
    """A whole sample and a write of a weight can be given at every edge, and all weights can be seen."""

    can_stall = False


class HandshakePorts(PlainPorts):
    """Words of a sample, results and accesses to a weight each pass when their valid and ready are both high."""


class AxiPorts(Interface):
    """AXI4-Stream for samples and results, and AXI4-Lite for registers and weights."""

    is_bus = has_registers = has_packets = True

    @property
    def bundles(self) -> dict[str, list[Port]]:
        design = self.design
        return {
            "s_axis": ports.sample_stream_ports(design.stream_bits),
            "m_axis": ports.result_stream_ports(design.stream_bits),
            "s_axil": ports.axi_lite_ports(design),
        }

    @property
    def timing(self) -> Timing:
        inner = self.core_timing
        return replace(inner, interval=Clocks(*map(self._interval, inner.latency)))

    @property
    def title(self) -> str:
        return f"AXI4-Stream of {self.design.stream_bits} bits, and AXI4-Lite"

    @property
    def option_text(self) -> str:
        return f"AXI with {self.design.stream_bits:,}-bit streams"

    def _interval(self, latency: int) -> int:
        design = self.design
        packets = Packets(design)
        occupied = latency + packets.result_beats
        if design.words == 1:
            return max(packets.sample_beats, occupied) + 1
        # The header and the first word's beats arrive while the core is occupied. Each later word waits for its own.
        ends = [min(word * design.word_features, design.values_per_result) for word in range(1, design.words + 1)]
        needed = [-(-end // packets.beat_features) for end in ends]
        period = 1 + self.core_timing.pause
        rest = sum(max(period, later - earlier) for earlier, later in pairwise(needed))
        if self.design.overlaps:  # then only the last word waits for the core
            return max(1 + needed[0] + rest, occupied) + 1
        return max(1 + needed[0], occupied) + 1 + rest


class RegisterPorts(Interface):
    """Samples, results and weights all pass through registers, and the core holds one sample at a time.

    Attributes:
        transfer_clocks: From one transfer to the next, when neither side waits.
        closing_clocks: From the edge that raises `irq` to the one that takes the next header.
    """

    is_bus = is_half_duplex = has_registers = has_irq = True
    transfer_clocks: ClassVar[int]
    closing_clocks: ClassVar[int]

    @property
    def beside_the_bus(self) -> dict[str, list[Port]]:
        sensor = {"sensor": ports.sensor_ports(self.design)} if self.design.window else {}
        return {"interrupt": ports.interrupt_ports(), **sensor}

    @property
    def longest_wait(self) -> int:
        """No transfer takes more than this many clocks beyond `transfer_clocks`."""
        inner, design = self.core_timing, self.design
        filling = max(inner.startup, inner.restore * design.restore)
        queued = (Packets(design).beat_features + bool(inner.pause)) * (1 + inner.pause)
        return max(inner.latency) + filling + inner.weight_access + queued + 2

    @property
    def timing(self) -> Timing:
        """The interval is that of a host that writes a sample, waits for `irq`, reads `result` and clears `events`."""
        return replace(self.core_timing, interval=Clocks(*(each + self.closing_clocks for each in self.irq_clocks)))

    @property
    def irq_clocks(self) -> Clocks:
        """From the edge that takes a header to the one that raises `irq`, if the features follow back to back."""
        return Clocks(*(self._writing_clocks() + latency + 1 for latency in self.core_timing.latency))

    def _writing_clocks(self) -> int:
        """From the edge that takes a header to the one at which the core takes the last word."""
        design, step = self.design, self.transfer_clocks
        packets = Packets(design)
        if design.words == 1:
            return step * (packets.sample_beats - 1)
        # A beat waits for room in a queue, from which the core takes a word whenever it can.
        period, written, words = 1 + self.core_timing.pause, 0, 0
        handed = -period
        for beat in range(1, packets.sample_beats):
            written = max(written + step, handed)
            whole = beat * packets.beat_features // design.word_features
            due = design.words if beat == packets.sample_beats - 1 else whole
            if due > words:
                handed, words = max(written + 1, handed + period) + (due - words - 1) * period, due
        return handed

    @property
    def option_text(self) -> str:
        return self.title


class ApbPorts(RegisterPorts):
    """APB4, and an interrupt."""

    title = "APB4"
    transfer_clocks, closing_clocks = 2, 7

    @property
    def bundles(self) -> dict[str, list[Port]]:
        return {"apb": ports.apb_ports(self.design), **self.beside_the_bus}


class AxiLitePorts(RegisterPorts):
    """AXI4-Lite, and an interrupt."""

    title = "AXI4-Lite"
    transfer_clocks, closing_clocks = 4, 11

    @property
    def bundles(self) -> dict[str, list[Port]]:
        return {"s_axil": ports.axi_lite_ports(self.design), **self.beside_the_bus}


class BytePorts(Interface):
    """Commands of one byte each, on so few pins that any core fits a package."""

    title = "Byte-wide"
    option_text = "a byte-wide interface"
    is_bus = is_half_duplex = True

    @property
    def bundles(self) -> dict[str, list[Port]]:
        return {"host": ports.byte_ports()}

    @property
    def messages(self) -> Messages:
        return Messages(self.design)

    @property
    def identity(self) -> int:
        return identity(self.design)

    @property
    def timing(self) -> Timing:
        """The latency ends when `ready` rises. In the interval, a host sends a sample and reads its class."""
        design, inner, messages = self.design, self.core_timing, self.messages
        has_handshakes = learner_of(design).needs_handshakes or design.window
        # A parallel kernel core takes requests again only one clock after its result.
        latency = inner.latency.after(design.learns and not has_handshakes and inner.latency.training > 1)
        header, word, write = (bytes_for(sum(each)) for each in (messages.header, messages.word, messages.write))
        sending = header + design.words * word + (design.words - 1) * inner.pause
        access = inner.weight_access + write - 1
        return replace(inner, latency=latency, interval=latency.after(sending + 1), weight_access=access)


# The registry of buses, by the values of `--bus`.
BUSES: dict[str, type[Interface]] = {"axi": AxiPorts, "apb": ApbPorts, "axi-lite": AxiLitePorts, "byte": BytePorts}
