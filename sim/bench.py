"""The cocotb benches. Only the simulator imports this module."""

import pickle
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

import cocotb
from cocotb.triggers import Timer

from svmgen.spec import Design

from .corners import corners
from .job import JOB_FILE, OUTCOME_FILE, Job, Outcome
from .results import CLOCK_NS, Check, Mismatch
from .scoreboard import Scoreboard
from .stimulus import Cycle, random_traffic
from .units import Unit, expected_result, is_exhaustive, operand_pairs


def _bits(values: Sequence[int], width: int) -> str:
    """Values as one string of bits, the first in the lowest."""
    mask, pattern = (1 << width) - 1, f"0{width}b"
    return "".join([format(value & mask, pattern) for value in reversed(values)])


def _is_known(bits: str) -> bool:
    return not bits.strip("01")


def _number(bits: str, signed: bool) -> int | str:
    if not _is_known(bits):
        return bits
    return int(bits, 2) - (1 << len(bits) if signed and bits[0] == "1" else 0)


class Bench:
    """Owns the clock and all inputs, and compares all outputs before and after each rising edge."""

    def __init__(self, dut: Any, design: Design) -> None:
        self._dut = dut
        self._design = design
        self._ports = {name: dut[name] for name in design.inputs | design.outputs}
        self._driven: dict[str, int] = {}
        self._expected: dict[str, str | None] = {}  # nothing before the first reset
        self._half_period = Timer(CLOCK_NS // 2, "ns")
        self._scoreboard = Scoreboard(design)
        self._now = 0
        self.outcome = Outcome(hits=self._scoreboard.hits)
        self._drive(x=0)

    async def run_scenario(self, name: str, description: str, cycles: Iterable[Cycle]) -> None:
        first = self._now
        predictions = []
        mismatches: list[Mismatch] = []
        for cycle in cycles:
            self._apply(cycle)
            await self._half_period
            # Outputs are registers, so new inputs and the falling edge must not have moved them.
            mismatches = self._compare(" before the edge")
            self._drive(clk=1)
            self._scoreboard.edge(cycle)
            self._expect()
            await self._half_period
            mismatches = mismatches or self._compare("")
            self._now += 1
            if mismatches:
                self._expected = {}
                break
            if self._scoreboard.score is not None:
                predictions.append(1 if self._ports["y_hat"].value == 1 else -1)
        else:
            self.outcome.predictions[name] = predictions
        self.outcome.cycles += self._now - first
        self.outcome.checks.append(Check(name, description, self._now - first, tuple(mismatches)))

    async def run_units(self, units: list[Unit], seed: int, random_pairs: int) -> None:
        """Run the adders' and multipliers' benches side by side, one case a cycle."""
        benches = [cocotb.start_soon(self._run_unit(unit, operand_pairs(unit, seed, random_pairs))) for unit in units]
        self.outcome.checks += [await bench for bench in benches]

    async def _run_unit(self, unit: Unit, pairs: list[tuple[int, int]]) -> Check:
        a_port, b_port, result = (self._dut[f"{unit.suffix}_{port}"] for port in ("a", "b", "result"))
        period = Timer(CLOCK_NS, "ns")
        description = "every pair of operands" if is_exhaustive(unit) else "corner and random operands"
        for case, (a, b) in enumerate(pairs):
            a_port.value, b_port.value = a % (1 << unit.a.width), b % (1 << unit.b.width)
            await period
            expected, actual = _bits([expected_result(unit, a, b)], unit.result.width), str(result.value)
            if actual != expected:
                values = (_number(bits, unit.result.signed) for bits in (expected, actual))
                mismatch = Mismatch(self._now + case, f"{unit.suffix}_result for a = {a} and b = {b}", *values)
                return Check(unit.suffix, description, case + 1, (mismatch,))
        return Check(unit.suffix, description, len(pairs), ())

    def _drive(self, **values: int) -> None:
        for name, value in values.items():
            if self._driven.get(name) != value:
                self._ports[name].value = self._driven[name] = int(value)

    def _apply(self, cycle: Cycle) -> None:
        self._drive(clk=0, rst=cycle.rst, in_valid=cycle.in_valid, y=cycle.y > 0, train=cycle.train)
        self._drive(load=cycle.load, load_index=cycle.load_index, load_value=cycle.load_value % (1 << self._design.bw))
        if cycle.x is not None:
            self._drive(x=int(_bits(cycle.x, self._design.bx), 2))

    def _expect(self) -> None:
        """None stands for any value that is not X."""
        score = self._scoreboard.score
        self._expected = {
            "out_valid": f"{score is not None:d}",
            "score": None if score is None else _bits([score], self._design.score_bits),
            "y_hat": None if score is None else f"{score >= 0:d}",
            "weights": _bits(self._scoreboard.weights, self._design.bw),
            "saturated": f"{self._scoreboard.saturated:d}",
        }

    def _compare(self, when: str) -> list[Mismatch]:
        found = []
        for name, expected in self._expected.items():
            actual = str(self._ports[name].value)
            if expected is None:
                if not _is_known(actual):
                    found.append(Mismatch(self._now, name + when, "no X or Z", actual))
            elif actual != expected:
                width = self._design.bw if name == "weights" else len(expected)
                for index, end in enumerate(range(len(expected), 0, -width)):
                    want, got = (_number(bits[end - width : end], width > 1) for bits in (expected, actual))
                    if want != got:
                        signal = f"weight {index}" if name == "weights" else name
                        found.append(Mismatch(self._now, signal + when, want, got))
        return found


async def _run(dut: Any, job: Job) -> Outcome:
    design, workload = job.design, job.workload
    widths = design.inputs | design.outputs
    await Timer(1, "step")
    actual = {port: int(dut[f"{port}_bits"].value) for port in widths}
    if actual != widths:
        return Outcome(wrong_ports={port: width for port, width in actual.items() if width != widths[port]})

    scenarios = [
        ("corners", "directed corners", corners(design)),
        ("random", "random samples, gaps, loads and resets", random_traffic(design, job.seed, job.random_cycles)),
        ("learned", "training on the data, then prediction", workload.learning()),
    ]
    if workload.weights is not None:
        scenarios.append(("loaded", "loading the saved weights, then prediction", workload.loading(workload.weights)))
    bench = Bench(dut, design)
    for scenario in scenarios:
        await bench.run_scenario(*scenario)
        if job.stop_at_failure and bench.outcome.checks[-1].mismatches:
            return bench.outcome
    await bench.run_units(job.units, job.seed, job.random_cycles // 4)
    return bench.outcome


@cocotb.test()
async def regression(dut: Any) -> None:
    outcome = await _run(dut, pickle.loads(Path(JOB_FILE).read_bytes()))
    Path(OUTCOME_FILE).write_bytes(pickle.dumps(outcome))
    # `verify` reads the outcome. This is for the reader of cocotb's own log.
    if outcome.wrong_ports or any(check.mismatches for check in outcome.checks):
        raise AssertionError("The Verilog differs from the golden model.")
