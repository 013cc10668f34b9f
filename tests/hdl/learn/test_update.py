"""The update's cells against exact arithmetic, at widths and shifts that no simulated core covers."""

import math
from dataclasses import replace
from fractions import Fraction

from hypothesis import given
from hypothesis import strategies as st
from support.exact import TWO, field_designs, signed

from svmgen.hdl.arith.circuit import Circuit
from svmgen.hdl.learn.step_size import weighting_shifts
from svmgen.hdl.learn.update import Update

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

    for node in circuit.live()[0]:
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
