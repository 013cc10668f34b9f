"""Netlists from the generator, run in SPICE and in both energy models on the same inputs."""

import hashlib
import inspect
import json
import os
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import spice_netlist
from spice_memories import with_memory_cells

from svmgen.energy import Process, Technology, estimate_energy
from svmgen.energy.activity.circuit import prepare
from svmgen.energy.activity.cost import Cost
from svmgen.energy.activity.simulation import PULSE_REJECTION, Simulation
from svmgen.energy.equations import operating_point
from svmgen.energy.netlist.counts import statistics
from svmgen.energy.netlist.gates import read_gates
from svmgen.energy.spice.transistors import subcircuits
from svmgen.energy.technology import cell_tables
from svmgen.hdl import generate
from svmgen.hdl.learn.lanes import span
from svmgen.spec import Design

TECH = Path(os.environ.get("SVMGEN_TECH", ""))
CARDS = ("nom/NMOS_VTG.inc", "nom/PMOS_VTG.inc")


@dataclass(frozen=True)
class Case:
    title: str
    design: Design
    module: str | None = None
    train: int = 1
    clocks: int = 21
    voltages: tuple[float, ...] = (0.3, 1.0)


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
# Its weights step on some samples and rest on others.
_GATED = Design(
    dim=1, bx=2, bf=3, bw=5, gamma=2**-1, lambda_=2**-2, int_bits=2, arith="carry-save", decay="step", clock_gate=True
)
_FOLDED = Design(dim=2, bx=2, bf=2, bw=4, gamma=2**-1, lambda_=2**-1, lanes=1)
FITTED = (adder(6), multiplier(3), multiplier(6))
JUDGED = (
    adder(12),
    multiplier(4),
    multiplier(7),
    Case("Core, training", _CORE, clocks=15),
    Case("Core, predicting", _CORE, train=0, clocks=15),
    Case("Gated carry-save core", _GATED, clocks=15),
    Case("Folded core", _FOLDED, clocks=22, voltages=(0.3,)),  # a run takes ten minutes
)


class Trial:
    """A case on seeded random inputs."""

    def __init__(self, case, directory):
        self.clocks = clocks = case.clocks
        self.technology = Technology.load()
        gates, hierarchy = read_gates(generate(case.design, directory), case.module)
        self.counts, self.circuit = statistics(gates, hierarchy), prepare(gates, cell_tables(self.technology))
        self.transistors = prepare(with_memory_cells(gates), self.circuit.tables)
        self.equation_6 = None if case.module else estimate_energy(directory, vdd=case.voltages[0])
        rng = np.random.default_rng(0)
        ports = {name: len(nets) for name, nets in gates.input_ports.items() if name in ("a", "b", "x", "y")}
        self.inputs = {name: rng.integers(2, size=(clocks, bits), dtype=np.uint8) for name, bits in ports.items()}
        if case.module is None:
            # The first three samples always train, so that there are weights to predict with.
            self.inputs["train"] = np.array([[clock < 3 or case.train] for clock in range(clocks)], np.uint8)
            self.inputs["in_valid"] = self.inputs["out_ready"] = np.ones((clocks, 1), np.uint8)
            if case.design.lanes:
                self.inputs["rst"] = np.array([[clock == 0] for clock in range(clocks)], np.uint8)

    def activity(self, vdd, pulse_rejection=PULSE_REJECTION):
        """The energy, and the settled outputs of each clock after the first."""
        simulation = Simulation(self.circuit, pulse_rejection)
        simulation.run(1, {name: rows[:1] for name, rows in self.inputs.items()})
        simulation.take_toggles()
        outputs = simulation.run(self.clocks - 1, {name: rows[1:] for name, rows in self.inputs.items()})
        return Cost(self.circuit, self.circuit.clock_period(), simulation.take_toggles()).point(vdd).energy_j, outputs

    def equation(self, vdd):
        """For one clock, which in a core is a mean clock of a training sample."""
        if estimate := self.equation_6:
            return next(point for point in estimate.sweep if point.vdd == vdd).energy_j / estimate.clocks_per_sample
        return operating_point(self.counts.equivalent_adders, self.counts.l_fa, self.technology, vdd).energy_j

    def spice(self, vdd, kept=None):
        """The energy. The transistors must give the model's outputs within the model's clock period.

        A finished run is stored in the folder `kept`, under a hash of the cards, the circuit and its bench.
        """
        process = Process(cards=[TECH / card for card in CARDS])
        period = self.circuit.clock_period()[self.circuit.tables.vdd_v.index(vdd)]
        gates = self.transistors.gates
        given = [process.digests, subcircuits(process), inspect.getsource(spice_netlist), vdd, f"{period:.9g}"]
        given += [each.tolist() for each in (gates.kinds, gates.inputs, gates.outputs, *self.inputs.values())]
        file = kept and kept / f"{hashlib.sha256(json.dumps(given).encode()).hexdigest()}.json"
        if file and file.exists():
            energy, outputs = json.loads(file.read_text())
        else:
            result = spice_netlist.simulate_transistors(process, self.transistors, self.inputs, vdd, period)
            energy, outputs = result.energy_j, {port: bits.tolist() for port, bits in result.outputs.items()}
            if file:
                kept.mkdir(parents=True, exist_ok=True)
                file.write_text(json.dumps([energy, outputs]))
        for port, bits in self.activity(vdd)[1].items():
            np.testing.assert_array_equal(outputs[port][1:], bits, err_msg=port)
        return energy
