"""Netlists from the generator, run in SPICE and in both energy models on the same inputs."""

import os
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from svmgen.energy import Process, Technology
from svmgen.energy.activity.circuit import prepare
from svmgen.energy.activity.cost import Cost
from svmgen.energy.activity.simulation import PULSE_REJECTION, Simulation
from svmgen.energy.equations import operating_point
from svmgen.energy.netlist.counts import statistics
from svmgen.energy.netlist.gates import read_gates
from svmgen.energy.spice.reference import simulate_transistors
from svmgen.energy.technology import cell_tables
from svmgen.hdl import generate
from svmgen.hdl.learn.lanes import span
from svmgen.spec import Design

TECH = Path(os.environ.get("SVMGEN_TECH", ""))
CARDS = ("nom/NMOS_VTG.inc", "nom/PMOS_VTG.inc")
VOLTAGES = (0.3, 1.0)


@dataclass(frozen=True)
class Case:
    title: str
    design: Design
    module: str | None = None
    train: int = 1
    clocks: int = 21


def adder(bits):
    design = Design(dim=2, bx=bits // 2, bf=bits // 2, bw=bits)
    return Case(f"{bits}-bit adder", design, span(design, 2, bias=False).adder.module_name(design.name))


def multiplier(bits):
    design = Design(dim=1, bx=bits, bf=bits, bw=bits)
    return Case(
        f"{bits} × {bits} multiplier", design, span(design, 1, bias=False).multiplier(bits).module_name(design.name)
    )


# It has a clamp, through which the update's glitches reach the registers as they do in real designs.
_CORE = Design(dim=1, bx=2, bf=3, bw=7, gamma=2**-3, lambda_=2**-3, int_bits=1)
FITTED = (adder(6), multiplier(3), multiplier(6))
JUDGED = (
    adder(12),
    multiplier(4),
    multiplier(7),
    Case("Core, training", _CORE, clocks=15),
    Case("Core, predicting", _CORE, train=0, clocks=15),
)


class Trial:
    """A case on seeded random inputs."""

    def __init__(self, case, directory):
        self.clocks = clocks = case.clocks
        self.technology = Technology.load()
        gates, hierarchy = read_gates(generate(case.design, directory), case.module)
        self.counts, self.circuit = statistics(gates, hierarchy), prepare(gates, cell_tables(self.technology))
        rng = np.random.default_rng(0)
        ports = {name: len(nets) for name, nets in gates.input_ports.items() if name in ("a", "b", "x", "y")}
        self.inputs = {name: rng.integers(2, size=(clocks, bits), dtype=np.uint8) for name, bits in ports.items()}
        if case.module is None:
            # The first three samples always train, so that there are weights to predict with.
            self.inputs["train"] = np.array([[clock < 3 or case.train] for clock in range(clocks)], np.uint8)
            self.inputs["in_valid"] = np.ones((clocks, 1), np.uint8)

    def activity(self, vdd, pulse_rejection=PULSE_REJECTION):
        """The energy, and the settled outputs of each clock after the first."""
        simulation = Simulation(self.circuit, pulse_rejection)
        simulation.run(1, {name: rows[:1] for name, rows in self.inputs.items()})
        simulation.take_toggles()
        outputs = simulation.run(self.clocks - 1, {name: rows[1:] for name, rows in self.inputs.items()})
        return Cost(self.circuit, self.circuit.clock_period(), simulation.take_toggles()).point(vdd).energy_j, outputs

    def equation(self, vdd):
        return operating_point(self.counts.equivalent_adders, self.counts.l_fa, self.technology, vdd).energy_j

    def spice(self, vdd):
        """The energy. The transistors must give the model's outputs within the model's clock period."""
        reference = simulate_transistors(Process(cards=[TECH / card for card in CARDS]), self.circuit, self.inputs, vdd)
        for port, bits in self.activity(vdd)[1].items():
            np.testing.assert_array_equal(reference.outputs[port][1:], bits, err_msg=port)
        return reference.energy_j
