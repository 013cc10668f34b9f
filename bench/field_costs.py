"""What each option for the field costs in one small core, by the activity model: make bench NAME=field-costs"""

import tempfile
from dataclasses import replace

from manual import publish, table

from svmgen.energy import count_netlist
from svmgen.flow import measure_activity
from svmgen.flow.wording import si
from svmgen.hdl import generate
from svmgen.model.data import load_data
from svmgen.model.golden import FixedPointSVM, quantise_features, sample_order
from svmgen.spec import Design

BASE = Design(dim=30, bx=4, bf=5, bw=10, gamma=2**-5, lambda_=2**-3, rounding="nearest")
OPTIONS = {
    "`--decay step`": {"decay": "step"},
    "`--decay step --guard 4`": {"decay": "step", "guard": 4},
    "`--class-weight 1=4`": {"class_weights": (1, 4)},
    "`--gamma-steps 4`": {"gamma_steps": 4},
    "`--restore`": {"restore": True},
}
ARITHMETICS = ("ripple", "carry-save")


def trained(design, data):
    split = data.split()
    order = sample_order(len(split.train_labels), 2000)
    model = FixedPointSVM(design).fit(quantise_features(design, split.x_train), split.train_labels, order)
    return replace(design, reset_weights=model.weights)


def cost(design, data):
    """Adder cells, other gates, and the energy of a training sample."""
    with tempfile.TemporaryDirectory() as scratch:
        folder = generate(design, scratch)
        counts = count_netlist(folder)
        return counts.n_fa + counts.n_ha, counts.n_gates, measure_activity(folder, data).training.meop.energy_j


def main():
    data = load_data()
    base, rows = trained(BASE, data), []
    everything = {name: value for options in OPTIONS.values() for name, value in options.items()}
    for arith in ARITHMETICS:
        cases = {"None": {}, **OPTIONS, "All of them": everything}
        costs = {name: cost(replace(base, arith=arith, **options), data) for name, options in cases.items()}
        for name, (adders, gates, energy) in costs.items():
            change = f"{energy / costs['None'][2] - 1:+.1%}" * (name != "None")
            rows.append((arith, name, adders, gates, si(energy, "J"), change))
    header = ["Arithmetic", "Option", "Adder cells", "Other gates", "Energy", "Change"]
    publish("field-costs", "make bench NAME=field-costs", table(header, rows, 2))


if __name__ == "__main__":
    main()
