"""The far side of a core on a bus: cocotbext-axi's models, and a watch on the protocol."""

import logging
import random
from collections import Counter
from collections.abc import Awaitable, Iterator, Mapping
from typing import Any, ClassVar, TypeVar

from cocotb.clock import Clock
from cocotb.triggers import ClockCycles, FallingEdge, RisingEdge, SimTimeoutError, Timer, with_timeout
from cocotbext.axi import AxiLiteBus, AxiLiteMaster

from svmgen.spec import Design

from ..results import CLOCK_NS

T = TypeVar("T")


class WrongValueError(Exception):
    """Its arguments are the signal, the expected value and the actual one."""


def expect(signal: str, expected: int | str, actual: int | str) -> None:
    if expected != actual:
        raise WrongValueError(signal, expected, actual)


class BusHost:
    """Its registers are on AXI4-Lite, unless a subclass connects another master.

    Attributes:
        offers: By the output that makes an offer: the input that takes it, and what must stand still until then.
        watched: The other inputs that `_observe` needs.
        low_in_reset: The other outputs that an asynchronous reset lowers at once.
    """

    offers: ClassVar[Mapping[str, tuple[str, ...]]] = {
        "s_axil_bvalid": ("s_axil_bready", "s_axil_bresp"),
        "s_axil_rvalid": ("s_axil_rready", "s_axil_rdata", "s_axil_rresp"),
    }
    watched: ClassVar[tuple[str, ...]] = ()
    low_in_reset: ClassVar[tuple[str, ...]] = ()

    def __init__(self, dut: Any, design: Design, rng: random.Random, hits: Counter[str]) -> None:
        self._dut, self._design, self._rng, self._hits, self.clock = dut, design, rng, hits, dut.clk
        logging.getLogger(f"cocotb.{dut._name}").setLevel(logging.ERROR)
        dut[design.reset_port].value = design.reset_level
        if design.clock_gate:
            dut.scan_enable.value = 0
        self._channels: list[Any] = []  # the models that can pause
        self._engines: list[Any] = []  # the others
        self.master = self._connect()
        self._hold_models(True)
        self._resetting = True
        # Enough for several samples under the heaviest stalls.
        self._timeout = 200 * (design.interface.timing.interval.training + 20)
        Clock(dut.clk, CLOCK_NS, "ns", impl="gpi").start(start_high=False)

    def _connect(self) -> Any:
        """Make the models, and return the one that reads and writes registers."""
        master = AxiLiteMaster(AxiLiteBus.from_prefix(self._dut, "s_axil"), self.clock)
        writer, reader = master.write_if, master.read_if
        self._channels += [writer.aw_channel, writer.w_channel, writer.b_channel, reader.ar_channel, reader.r_channel]
        self._engines += [writer, reader]
        return master

    def _hold_models(self, held: bool) -> None:
        for model in (*self._channels, *self._engines):
            model.assert_reset(held)

    async def reset(self) -> None:
        """Hold the reset for one clock, which must be enough."""
        port, active = self._dut[self._design.reset_port], self._design.reset_level
        await FallingEdge(self.clock)
        self._resetting = True
        self._hold_models(True)
        port.value = active
        if self._design.reset == "async":
            await Timer(1, "ns")
            for name in (*self.offers, *self.low_in_reset):
                expect(f"{name} in reset", "0", str(self._dut[name].value))
        await RisingEdge(self.clock)
        await FallingEdge(self.clock)
        port.value = not active
        self._hold_models(False)
        self._resetting = False

    async def wait(self, clocks: int) -> None:
        await ClockCycles(self.clock, clocks)

    async def within_timeout(self, what: str, answer: Awaitable[T]) -> T:
        try:
            return await with_timeout(answer, self._timeout * CLOCK_NS, "ns")
        except SimTimeoutError:
            raise WrongValueError(what, "an answer", f"missing after {self._timeout:,} clocks") from None

    def stall(self, stalling: bool) -> None:
        """Give each channel its own random rate of pauses, or none."""
        for channel in self._channels:
            rate = self._rng.choice((0, 0.3, 0.8)) if stalling else 0
            channel.set_pause_generator(self._pauses(rate) if rate else None)
            channel.pause = False

    def _pauses(self, rate: float) -> Iterator[bool]:
        rng = random.Random(self._rng.random())
        while True:
            yield rng.random() < rate

    async def watch(self) -> None:
        """On every clock: no X on any output, and no offer withdrawn or changed."""
        names = [*self._design.outputs, *self.watched, *(taker for taker, *_ in self.offers.values())]
        ports = {name: self._dut[name] for name in names}
        held: dict[str, str] = {}
        while True:
            await FallingEdge(self.clock)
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
                for offer, (taker, *payload) in self.offers.items()
                if (values[offer], values[taker]) == ("1", "0")
                for name in (offer, *payload)
            }
            self._observe(values)

    def _observe(self, values: Mapping[str, str]) -> None:
        """Check and count what is special to a bus, in one clock."""
