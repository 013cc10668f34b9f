"""The networks of a kernel's front end against plain arithmetic, and the limits on their size."""

import random
import re
from dataclasses import replace

import pytest
from support.cores import FOLDED_KERNEL, FROZEN_KERNEL, SMALL_KERNEL, with_kernel, with_reset_weights

from svmgen.hdl import to_verilog
from svmgen.hdl.arith.circuit import Circuit
from svmgen.hdl.cores.frozen import scores
from svmgen.hdl.front.kernel import distances
from svmgen.hdl.front.kernel.lanes import Difference, SquareSum
from svmgen.hdl.front.kernel.table import KernelTable
from svmgen.hdl.top import checked_census
from svmgen.spec import Design, InputError
from svmgen.spec.registers import identity

NODES = {
    "adder": lambda *bits: divmod(sum(bits), 2)[::-1],
    "and": lambda a, b: [a & b],
    "or": lambda a, b: [a | b],
    "xor": lambda a, b: [a ^ b],
    "mux": lambda select, high, low: [high if select else low],
}


def evaluator(block):
    """A function from the block's inputs to the list of its outputs, all unsigned."""
    circuit = Circuit(block.inputs)
    circuit.outputs = block.describe(circuit)
    nodes = circuit.live()

    def evaluate(**inputs):
        values = {None: [0]}
        for port, bits in circuit.inputs.items():
            values |= {bit.node: [inputs[port] >> place & 1 for place in range(len(bits))] for bit in bits[:1]}

        def value(bit):
            return values[bit.node][bit.output] ^ bit.inverted

        for node in nodes:
            values[node] = NODES[node.kind](*map(value, node.operands))
        return [sum(value(bit) << place for place, bit in enumerate(bits)) for bits in circuit.outputs.values()]

    return evaluate


def packed(values, bits):
    return sum(value % (1 << bits) << bits * place for place, value in enumerate(values))


@pytest.mark.parametrize("seed", range(16))
def test_distances_are_exact(seed):
    rng = random.Random(seed)
    dim, bx, count = rng.randint(1, 4), rng.choice([1, 2, 4, 5, 9]), rng.randint(1, 7)
    half, below = 1 << bx - 1, rng.randrange(bx)
    centres = tuple(tuple(rng.randrange(-half, half) >> below << below for _ in range(dim)) for _ in range(count))
    evaluate = evaluator(distances.Distances(tuple(range(count)), centres, bx))
    drawn = [[rng.choice([-half, half - 1, rng.randrange(-half, half)]) for _ in range(dim)] for _ in range(20)]
    for x in (*centres, *drawn):
        assert evaluate(x=packed(x, bx)) == [sum((a - b) ** 2 for a, b in zip(x, c, strict=True)) for c in centres]


@pytest.mark.parametrize("seed", range(24))
def test_the_table_is_right_at_every_index(seed):
    rng = random.Random(seed)
    index_bits, values = rng.randint(1, 6), [0, -3, *(rng.randrange(-8, 8) for _ in range(rng.choice([0, 1, 6, 19])))]
    values = sorted(values, reverse=True) if seed % 2 and max(values) == 0 else values + values[-1:] * (seed % 3)
    evaluate = evaluator(KernelTable.of(values, index_bits, 4))
    indices = range(1 << index_bits)
    assert [evaluate(index=each) for each in indices] == [[values[min(each, len(values) - 1)] % 16] for each in indices]


def test_a_lane_squares_every_difference():
    subtract, square, cases = evaluator(Difference(4, 2)), evaluator(SquareSum(1, 5, 9, accumulates=True)), 0
    for x in range(-8, 8):
        for coordinate in range(-2, 2):
            [difference] = subtract(x=x, coordinate=coordinate)
            assert square(differences=difference, start=cases) == [cases + (x - 4 * coordinate) ** 2]
            cases += 1
    assert cases == 64


def test_a_frozen_core_builds_only_what_can_move_a_score():
    verilog = to_verilog(replace(FROZEN_KERNEL, reset_weights=(40, 0, -90, 7, 0)))
    assert re.findall(r"svm_sgd_table_\d+ (\w+) ", verilog) == ["table0", "table2"]
    assert set(re.findall(r"output wire +\[(\d+):0\] value", verilog)) == {"2"}  # no value is negative


def test_the_limits_are_checked_without_a_search(monkeypatch):
    for module in (scores, distances):
        monkeypatch.setattr(module, "share", None)
    parallel = with_kernel(Design(dim=36, bx=5, bf=5, bw=8, classes=6), 48, 4, 7, 5, 20)
    letter = with_kernel(Design(dim=16, bx=5, bf=6, bw=10, classes=26, lanes=16), 520, 4, 6, 6, 32)
    usps = with_kernel(Design(dim=256, bx=4, bf=6, bw=10, classes=10, lanes=32), 110, 4, 9, 6, 32)
    for design in (parallel, replace(with_reset_weights(parallel), frozen=True), letter, usps):
        assert checked_census(design)
    with pytest.raises(InputError, match=r"--lanes.*squared distances.*40,000"):
        checked_census(replace(usps, lanes=None))


def test_the_identity_tells_kernels_apart():
    kernel = SMALL_KERNEL.kernel
    others = [replace(kernel, shift=3), replace(kernel, centres=kernel.centres[::-1]), None]
    assert len({identity(replace(SMALL_KERNEL, kernel=each)) for each in (kernel, *others)}) == 4


def test_only_a_folded_core_has_places_for_its_centres():
    assert (SMALL_KERNEL.centre_map, SMALL_KERNEL.inputs["load_index"]) == (None, 3)
    centres = FOLDED_KERNEL.centre_map
    found = {index: centres.locate(index) for index in range(1 << FOLDED_KERNEL.inputs["weight_index"])}
    wanted = {16 + 4 * centre + feature: (centre, feature) for centre in range(4) for feature in range(3)}
    assert {index: place for index, place in found.items() if place} == wanted
    assert replace(FOLDED_KERNEL, bw=2).outputs["read_value"] == 3
