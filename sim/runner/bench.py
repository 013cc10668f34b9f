"""The one cocotb bench. It owns the clock, and plays the transfers of any interface's host on the core's ports."""

import random
from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from cocotb.clock import Clock
from cocotb.simtime import get_sim_time
from cocotb.triggers import First, Timer

from ..interfaces.base import Host, PortValues, Transfer, WrongValueError, weight_name
from ..results import CLOCK_NS, Mismatch
from ..transactions import bits, number

_AWAKE_CLOCKS = 2  # a shorter wait is not worth sleeping through
_NOTHING = Transfer()
_Wrong = tuple[str, int | str, int | str]  # a signal, its expected value and its actual one


class Bench:
    """Inputs change with the falling edge, and all outputs are read before each edge.

    Beside what the transfers expect, no output may be X or Z, and only a combinational one may move between two
    rising edges.
    """

    def __init__(self, dut: Any, host: Host, seed: int) -> None:
        design = host.design
        self.host, self._rng, self._clk = host, random.Random(seed), dut.clk
        self._half_period, self._is_async = Timer(CLOCK_NS // 2, "ns"), design.reset == "async"
        self._inputs = {name: (dut[name], width) for name, width in design.inputs.items() if name != "clk"}
        self._outputs = {name: dut[name] for name in design.outputs}
        # Through `value`, cocotb makes an array of each output, which would take most of the time of a clock.
        self._readers = {name: port._handle.get_signal_val_binstr for name, port in self._outputs.items()}
        self._idle = dict.fromkeys(self._inputs, 0) | host.codec.reset(False)
        self._driven: PortValues = {}
        self._matched: dict[str, tuple[str, Sequence[int]]] = {}  # by port: bits, and the numbers that they equalled
        self._timeout = 200 * (host.timing.interval.training + 20)  # enough for several samples under any stalls
        self._queues: dict[str, deque[Transfer]] = {}  # by `until`
        self._offered: set[str] = set()  # the queues whose first request stands on the ports, and so must stay
        self._after_edge: dict[str, str] = {}  # the outputs. They count only once a scenario has reset the core.

    async def play(self, transfers: Iterable[Transfer]) -> tuple[Mismatch, ...]:
        """The first transfer must be a reset. It stops at the first wrong clock."""
        self._after_edge, reset_port, level = {}, self.host.design.reset_port, self.host.design.reset_level
        try:
            for transfer in transfers:
                if transfer.until:
                    self._queues.setdefault(transfer.until, deque()).append(transfer)
                    if transfer.blocks:
                        await self._wait_for([transfer.until])
                elif not transfer.clocks:
                    if transfer.outputs:  # they would never be compared
                        raise ValueError(f"The bench reads outputs only in a clock, and {transfer} has none.")
                    await self._wait_for(list(self._queues))
                else:
                    if resetting := transfer.inputs.get(reset_port) == level:
                        self._queues, self._offered = {}, set()
                    await self._hold(transfer, resetting)
        except WrongValueError as error:
            return tuple(Mismatch(self.host.now - 1, *each) for each in error.args)
        return ()

    async def _hold(self, transfer: Transfer, resetting: bool) -> None:
        while not resetting and self._stalls(""):
            await self._clock(_NOTHING)
        end = self.host.now + transfer.clocks
        while self.host.now < end:
            if await self._clock(transfer, resetting) and end - self.host.now > _AWAKE_CLOCKS:
                await self._sleep(end - self.host.now - 1)

    async def _wait_for(self, ports: Sequence[str]) -> None:
        """Run until the transfers that wait for these outputs have passed."""
        quiet = left = end = 0
        while waiting := [port for port in ports if port in self._queues]:
            if left != (left := sum(map(len, self._queues.values()))):
                end = self.host.now + self._timeout
            if self.host.now >= end:
                raise WrongValueError((waiting[0], "an answer", f"missing after {self._timeout:,} clocks"))
            quiet = quiet + 1 if await self._clock(_NOTHING) else 0
            if quiet >= _AWAKE_CLOCKS and self.host.now < end:
                quiet = 0
                await self._sleep(end - self.host.now)

    def _stalls(self, port: str) -> bool:
        return port in self.host.stalls and self._rng.random() < self.host.stalls[port]

    async def _clock(self, held: Transfer, resetting: bool = False) -> bool:
        """One clock of this transfer and of the first in each queue. True if the next would be the same."""
        host, queues, inputs, active = self.host, self._queues, {**self._idle, **held.inputs}, []
        for port, queue in queues.items():
            if port in self._offered or not self._stalls(port):
                active.append(queue[0])
                inputs.update(queue[0].inputs)
        if inputs != self._driven:
            self._drive(inputs)
        self._clk.value = 0
        await self._half_period
        host.seen = seen = self._read()
        still, wrong = len(active) == len(queues), [*self._wrong(held)] if held.outputs else []
        for each in active:
            if seen[port := each.until] == "1":
                still = False
                wrong += self._wrong(queues[port].popleft())
                self._offered.discard(port)
                if not queues[port]:
                    del queues[port]
            elif port not in host.codec.offers:  # a host may lower its ready at any time, but not its valid
                self._offered.add(port)
        if self._after_edge:
            if wrong := wrong or self._unsteady(resetting):
                raise WrongValueError(*wrong)
            if not resetting:
                host.watch(inputs, seen)
        self._clk.value = 1
        await self._half_period
        self._after_edge, host.now = self._read(), host.now + 1
        return still and all(seen[name] == self._after_edge[name] for name in host.watched)

    async def _sleep(self, clocks: int) -> None:
        """Let the simulator run the clock alone, for so many clocks or until a watched output moves."""
        start, timer = round(get_sim_time("ns")), Timer(clocks * CLOCK_NS, "ns")
        (clock := Clock(self._clk, CLOCK_NS, "ns", impl="gpi")).start(start_high=False)
        changes = {self._outputs[name].value_change: name for name in self.host.watched}
        woken_by = await First(timer, *changes)
        clock.stop()
        slept, into_cycle = divmod(round(get_sim_time("ns")) - start, CLOCK_NS)
        self.host.now += slept + bool(into_cycle)
        if into_cycle:
            await Timer(CLOCK_NS - into_cycle, "ns")
        elif woken_by is not timer:
            raise WrongValueError((f"{changes[woken_by]} at a falling edge", "no change", "moving"))
        self._after_edge = self._read()

    def _drive(self, inputs: PortValues) -> None:
        for name, (port, width) in self._inputs.items():
            if self._driven.get(name) != (value := inputs[name]):
                whole = value if isinstance(value, int) else int(bits(value, width // len(value)), 2)
                port.value = whole % (1 << width)
        self._driven = inputs

    def _read(self) -> dict[str, str]:
        return {name: read() for name, read in self._readers.items()}

    def _wrong(self, transfer: Transfer) -> Iterator[_Wrong]:
        for port, wanted in transfer.outputs.items():
            actual = self.host.seen[port]
            if isinstance(wanted, int):
                if (value := number(actual, signed=False)) != (wanted := wanted % (1 << len(actual))):
                    yield self._name(transfer, port), wanted, value
            elif (actual, wanted) == self._matched.get(port):
                continue
            elif actual == bits(wanted, width := len(actual) // len(wanted)):
                self._matched[port] = actual, list(wanted)
            else:
                for part, end in enumerate(range(len(actual), 0, -width)):
                    if (right := bits([wanted[part]], width)) != (given := actual[end - width : end]):
                        name = self._name(transfer, port, part if len(wanted) > 1 else None)
                        yield name, number(right, signed=True), number(given, signed=True)

    def _unsteady(self, resetting: bool) -> list[_Wrong]:
        """The outputs that are unknown, or have moved since the last rising edge."""
        seen, free = self.host.seen, self.host.codec.combinational
        if "".join(seen.values()).strip("01"):
            return [(name, "no X or Z", text) for name, text in seen.items() if text.strip("01")]
        if seen == self._after_edge or (resetting and self._is_async):
            return []
        moved = [(name, text) for name, text in self._after_edge.items() if seen[name] != text and name not in free]
        return [(f"{name} before the next edge", number(text, False), int(seen[name], 2)) for name, text in moved]

    def _name(self, transfer: Transfer, port: str, part: int | None = None) -> str:
        design = self.host.design
        if part is not None and port == "weights":
            return weight_name(design, divmod(part, design.learner_dim + 1))
        name = port if part is None else f"score of class {part}" if port == "score" else f"word {part} of {port}"
        return f"{name} for {transfer.what}" if transfer.what else name
