"""What clock gates and fewer features save in one small core, by block: make bench NAME=gate-costs"""

import tempfile
from dataclasses import replace

import numpy as np
from field_costs import trained
from manual import publish, table

from svmgen.energy.activity.cost import Cost
from svmgen.energy.activity.simulation import Simulation
from svmgen.energy.technology import as_technology
from svmgen.flow.activity.bench import ActivityBench, timed_circuit
from svmgen.flow.activity.samples import training_samples
from svmgen.hdl import generate
from svmgen.model.data import load_data
from svmgen.spec import Design
from svmgen.spec.roles import in_report_order

BASE = Design(dim=30, bx=4, bf=4, bw=7, lambda_=2**-3, arith="carry-save", rounding="nearest", decay="step")
KEPT, BITS = 12, 3


def cost(design, data):
    """Femtojoules by block, for a core that is loaded with trained weights and goes on learning."""
    samples = training_samples(design, data.split(), data.source, seed=1)
    with tempfile.TemporaryDirectory() as scratch:
        folder = generate(design, scratch)
        circuit = timed_circuit(folder, as_technology(None))
        bench = ActivityBench(folder, Simulation(circuit))
        bench.load(trained(design, data).reset_weights)
        run = Cost(circuit, circuit.clock_period(), bench.run(samples, len(samples.y), True), len(samples.y))
    return {each.name: (each.switching_j + each.glitch_j + each.leakage_j) * 1e15 for each in run.blocks(run.least())}


def main():
    data = load_data()
    largest = np.argsort(-np.abs(trained(BASE, data).reset_weights[:-1]), kind="stable")[:KEPT]
    fewer = replace(BASE, feature_bits=[BITS * (index in largest) for index in range(BASE.dim)])
    costs = [cost(replace(design, clock_gate=gated), data) for design in (BASE, fewer) for gated in (False, True)]
    blocks = in_report_order(dict.fromkeys(name for each in costs for name in each))
    rows = [(name.capitalize(), *(f"{each[name]:.1f}" if name in each else "" for each in costs)) for name in blocks]
    rows.append(("**Total**", *(f"{sum(each.values()):.1f}" for each in costs)))
    header = ["Block, in fJ", "All features", "With gates", f"{KEPT} features", "With gates"]
    publish("gate-costs", "make bench NAME=gate-costs", table(header, rows, 1))


if __name__ == "__main__":
    main()
