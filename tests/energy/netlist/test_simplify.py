"""Simplified gates give the same outputs from fewer cells."""

import itertools
import random
from pathlib import Path

import numpy as np
import pytest

from svmgen.energy.netlist.cells import AND, CELLS, FA, HIGH, INV, LOW, MUX, PLAIN_GATES
from svmgen.energy.netlist.gates import Gates
from svmgen.energy.netlist.simplify import simplified

INPUTS = [2, 3, 4]


def gates_of(cells, outputs):
    """Cell i has a kind and its inputs, and drives the net 5 + 2i and any second output the next."""
    inputs = np.array([[*nets, LOW, LOW][:3] for _, *nets in cells])
    driven = np.array([[5 + 2 * at, (6 + 2 * at) * (kind == FA)] for at, (kind, *_) in enumerate(cells)])
    kinds, ports = np.array([kind for kind, *_ in cells]), ({"x": np.array(INPUTS)}, {"y": np.array(outputs)})
    return Gates(Path(), 5 + 2 * len(cells), kinds, 0 * kinds, inputs, driven, ("all",), *ports)


def outputs_of(gates, state):
    values = {LOW: 0, HIGH: 1, **dict(zip(INPUTS, state, strict=True))}
    for cell in (each for cells, _, _ in gates.levels() for each in cells):
        kind = CELLS[gates.kinds[cell]]
        result = kind.logic(*(values[net] for net in gates.inputs[cell]))
        values |= {net: (result >> place) & 1 for place, net in enumerate(gates.outputs[cell][: len(kind.outputs)])}
    return [values[net] for net in gates.output_ports["y"]]


@pytest.mark.parametrize("seed", range(40))
def test_the_outputs_stay_the_same(seed):
    rng, cells, nets = random.Random(seed), [], [LOW, HIGH, *INPUTS]
    for at in range(25):
        kind = rng.choice([*PLAIN_GATES, FA])
        cells.append([kind, *rng.choices(nets, k=len(CELLS[kind].inputs))])
        nets += [5 + 2 * at, *[6 + 2 * at] * (kind == FA)]
    gates = gates_of(cells, nets[::2])
    fewer = simplified(gates)
    assert all(outputs_of(fewer, each) == outputs_of(gates, each) for each in itertools.product((0, 1), repeat=3))
    assert (fewer.kinds == FA).sum() == (gates.kinds == FA).sum()


def test_constants_repeats_and_unread_gates_go():
    cells = [[MUX, LOW, 2, 3], [AND, 3, 2], [INV, 7], [INV, 9], [AND, 11, HIGH], [AND, 2, 4]]
    fewer = simplified(gates_of(cells, [5, 13]))
    assert (fewer.kinds.tolist(), len({*fewer.output_ports["y"].tolist()})) == ([AND], 1)
