"""The far side of an AXI core's three interfaces: cocotbext-axi's models, and a watch on the protocol."""

import logging
import random
from collections import Counter
from collections.abc import Awaitable, Iterator
from typing import Any, TypeVar

from cocotb.clock import Clock
from cocotb.triggers import ClockCycles, FallingEdge, RisingEdge, SimTimeoutError, Timer, with_timeout
from cocotbext.axi import AxiLiteBus, AxiLiteMaster, AxiStreamBus, AxiStreamSink, AxiStreamSource

from svmgen.spec import Design
from svmgen.spec.architectures import timing_of

from ..results import CLOCK_NS

T = TypeVar("T")

# By the signal that makes an offer: the one that takes it, and what must stand still until then.
_OFFERS = {
    "m_axis_tvalid": ("m_axis_tready", "m_axis_tdata", "m_axis_tlast"),
    "s_axil_bvalid": ("s_axil_bready", "s_axil_bresp"),
    "s_axil_rvalid": ("s_axil_rready", "s_axil_rdata", "s_axil_rresp"),
}


class WrongValueError(Exception):
    """Its arguments are the signal, the expected value and the actual one."""


def expect(signal: str, expected: int | str, actual: int | str) -> None:
    if expected != actual:
        raise WrongValueError(signal, expected, actual)


class AxiHost:
    def __init__(self, dut: Any, design: Design, rng: random.Random, hits: Counter[str]) -> None:
        self._dut, self._design, self._rng, self._hits = dut, design, rng, hits
        logging.getLogger(f"cocotb.{dut._name}").setLevel(logging.ERROR)
        dut[design.reset_port].value = design.reset_level
        if design.clock_gate:
            dut.scan_enable.value = 0
        self.source = AxiStreamSource(AxiStreamBus.from_prefix(dut, "s_axis"), dut.clk)
        self.sink = AxiStreamSink(AxiStreamBus.from_prefix(dut, "m_axis"), dut.clk)
        self.lite = AxiLiteMaster(AxiLiteBus.from_prefix(dut, "s_axil"), dut.clk)
        writer, reader = self.lite.write_if, self.lite.read_if
        lite_channels = (writer.aw_channel, writer.w_channel, writer.b_channel, reader.ar_channel, reader.r_channel)
        self.channels = [self.source, self.sink, *lite_channels]
        self._models = [*self.channels, writer, reader]
        self._hold_models(True)
        self._resetting = True
        # Enough for a burst of packets under the heaviest stalls.
        self._timeout = 200 * (timing_of(design).interval.training + 20)
        Clock(dut.clk, CLOCK_NS, "ns", impl="gpi").start(start_high=False)

    def _hold_models(self, held: bool) -> None:
        for model in self._models:
            model.assert_reset(held)

    async def reset(self) -> None:
        """Hold the reset for one clock, which must be enough."""
        port, active = self._dut[self._design.reset_port], self._design.reset_level
        await FallingEdge(self._dut.clk)
        self._resetting = True
        self.source.clear()
        self._hold_models(True)
        port.value = active
        if self._design.reset == "async":
            await Timer(1, "ns")
            for name in _OFFERS:
                expect(f"{name} in reset", "0", str(self._dut[name].value))
        await RisingEdge(self._dut.clk)
        await FallingEdge(self._dut.clk)
        port.value = not active
        self.sink.clear()
        self._hold_models(False)
        self._resetting = False

    async def wait(self, clocks: int) -> None:
        await ClockCycles(self._dut.clk, clocks)

    async def within_timeout(self, what: str, answer: Awaitable[T]) -> T:
        try:
            return await with_timeout(answer, self._timeout * CLOCK_NS, "ns")
        except SimTimeoutError:
            raise WrongValueError(what, "an answer", f"missing after {self._timeout:,} clocks") from None

    def stall(self, stalling: bool) -> None:
        """Give each channel its own random rate of pauses, or none."""
        for channel in self.channels:
            rate = self._rng.choice((0, 0.3, 0.8)) if stalling else 0
            channel.set_pause_generator(self._pauses(rate) if rate else None)
            channel.pause = False

    def _pauses(self, rate: float) -> Iterator[bool]:
        rng = random.Random(self._rng.random())
        while True:
            yield rng.random() < rate

    async def watch(self) -> None:
        """On every clock: no X on any output, and no offer withdrawn or changed."""
        names = [*self._design.outputs, "s_axis_tvalid", *(taker for taker, *_ in _OFFERS.values())]
        ports = {name: self._dut[name] for name in names}
        held: dict[str, str] = {}
        while True:
            await FallingEdge(self._dut.clk)
            await Timer(2, "ns")
            if self._resetting:
                held = {}
                continue
            values = {name: str(port.value) for name, port in ports.items()}
            for name, text in values.items():
                if text.strip("01"):
                    raise WrongValueError(name, "no X or Z", text)
            for name, text in held.items():
                expect(f"{name} while it waits", text, values[name])
            held = {
                name: values[name]
                for offer, (taker, *payload) in _OFFERS.items()
                if (values[offer], values[taker]) == ("1", "0")
                for name in (offer, *payload)
            }
            self._hits["result_stalled"] += "m_axis_tvalid" in held
            self._hits["input_stalled"] += (values["s_axis_tvalid"], values["s_axis_tready"]) == ("1", "0")
