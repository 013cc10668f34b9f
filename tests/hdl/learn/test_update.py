"""The update's cells against exact arithmetic, at widths and shifts that no simulated core covers."""

import itertools
import math
from dataclasses import replace
from fractions import Fraction

from hypothesis import given
from hypothesis import strategies as st
from support.exact import TWO, field_designs, signed

from svmgen.hdl.arith.circuit import Circuit
from svmgen.hdl.learn.compact_update import CompactUpdate
from svmgen.hdl.learn.margin import DecodedMargin
from svmgen.hdl.learn.update import Update, weighting_shifts
from svmgen.spec import Design

GATES = {
    "and": lambda a, b: a & b,
    "or": lambda a, b: a | b,
    "xor": lambda a, b: a ^ b,
    "mux": lambda select, high, low: high if select else low,
    "adder": lambda *bits: sum(bits),
}


def evaluate(block, inputs):
    """The signed outputs of a block's circuit. No cell of it may have a constant input."""
    circuit = Circuit(block.inputs)
    circuit.outputs = block.describe(circuit)
    values = {None: 0} | {bits[0].node: inputs[port] for port, bits in circuit.inputs.items() if bits}

    def level(bit):
        return (values[bit.node] >> bit.output & 1) ^ bit.inverted

    for node in circuit.live():
        assert all(bit.node for bit in node.operands)
        values[node] = GATES[node.kind](*map(level, node.operands))
    return {
        port: sum(level(bit) << place for place, bit in enumerate(bits)) - (level(bits[-1]) << len(bits))
        for port, bits in circuit.outputs.items()
        if bits
    }


@given(field_designs(2) | field_designs(5), st.sampled_from(["ripple", "carry-save"]), st.booleans(), st.data())
def test_the_update_is_rounded_once_and_never_wraps(design, arith, bias, data):
    update = Update(replace(design, arith=arith), bias)
    shifts, n = weighting_shifts(design), design.rounding_bits
    for _ in range(3):
        weight, feature, noise = (data.draw(signed(bits)) for bits in (design.bw, design.bx, n))
        weighting, halvings = (data.draw(st.integers(0, count - 1)) for count in (len(shifts), design.gamma_steps))
        negative, stepping = data.draw(st.booleans()), update.speculative or data.draw(st.booleans())
        inputs = {"weight": weight, "feature": feature, "noise": noise, "weighting": weighting, "gamma_shift": halvings}
        inputs |= {"negative": negative, "stepping": stepping, "subtracting": stepping & negative}
        outputs = evaluate(update, inputs)

        gamma, x = Fraction(design.gamma) / 2**halvings, 1 if bias else feature / TWO ** (design.bx - 1)
        r = {"truncate": 0, "nearest": Fraction(1, 2), "stochastic": Fraction(noise % 2**n, 2**n)}[design.rounding]
        decayed = weight * (1 - gamma * Fraction(design.lambda_)) + r
        step = (-1) ** negative * stepping * gamma * x * TWO ** (shifts[weighting] + design.bw - 1 - design.int_bits)
        assert outputs["result"] == math.floor(decayed + step)
        if update.speculative and design.decay == "always":
            assert outputs.get("decayed", weight) == math.floor(decayed)


def check_compact(update, weight, feature, negative, noise=0, weighting=0):
    design, half = update.design, 1 << (update.design.bw - 1)
    inputs = {"weight": weight, "feature": feature, "negative": negative, "noise": noise, "weighting": weighting}
    outputs = evaluate(update, inputs | {"load": 0, "load_value": ~weight})
    gamma, n = Fraction(design.gamma), design.rounding_bits
    x = 1 if update.bias else feature / TWO ** (design.bx - update.unread - 1)
    r = {"truncate": 0, "nearest": Fraction(1, 2), "stochastic": Fraction(noise % 2**n, 2**n)}[design.rounding]
    step = (-1) ** negative * gamma * x * TWO ** (weighting_shifts(design)[weighting] + design.bw - 1 - design.int_bits)
    exact = math.floor(weight * (1 - gamma * Fraction(design.lambda_)) + step + r)
    assert outputs["written"] == min(max(exact, -half), half - 1)
    assert bool(outputs.get("overflow")) == (outputs["written"] != exact)
    return inputs


@given(field_designs(2) | field_designs(5), st.booleans(), st.data())
def test_the_compact_update_is_rounded_once_and_clamped_and_gives_way_to_a_load(design, bias, data):
    unread = 0 if bias else data.draw(st.integers(0, design.bx - 1))
    update = CompactUpdate(replace(design, decay="step", gamma_steps=1), bias, unread)
    for _ in range(3):
        widths = (design.bw, design.bx - unread, design.rounding_bits, design.bw)
        weight, feature, noise, loaded = (data.draw(signed(bits)) for bits in widths)
        weighting = data.draw(st.integers(0, len(weighting_shifts(design)) - 1))
        inputs = check_compact(update, weight, feature, data.draw(st.booleans()), noise, weighting)
        assert evaluate(update, inputs | {"load": 1, "load_value": loaded})["written"] == loaded


def test_the_compact_update_for_every_weight_where_the_decay_is_about_one_unit():
    cases = 0
    for shift, bx, rounding in itertools.product((1, 2, 3), (1, 3), ("nearest", "truncate")):
        design = Design(dim=1, bx=bx, bf=4, bw=4, gamma=2**-2, lambda_=2**-shift, rounding=rounding, decay="step")
        for case in itertools.product(range(-8, 8), range(-(1 << (bx - 1)), 1 << (bx - 1)), (0, 1)):
            check_compact(CompactUpdate(design, False), *case)
            cases += 1
    assert cases == 6 * 16 * (2 + 8) * 2


def test_the_decoded_margin_for_every_score():
    cases = 0
    for width in range(2, 7):
        for place, total, y in itertools.product(range(width), range(-(1 << (width - 1)), 1 << (width - 1)), (1, -1)):
            outputs = evaluate(DecodedMargin(width, 1 << place), {"total": total, "negative": y < 0})
            assert bool(outputs["at_most_one"]) == (y * total <= 1 << place)
            cases += 1
    assert cases == sum(2 * width * 2**width for width in range(2, 7))
