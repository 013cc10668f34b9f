"""The arithmetic of docs/core.md in fractions, and strategies for designs over the whole range."""

import math
from fractions import Fraction

from hypothesis import strategies as st

from svmgen.spec import Design

TWO = Fraction(2)


def signed(bits):
    low, high = -(1 << bits - 1), (1 << bits - 1) - 1
    return st.sampled_from([low, high, 0, -1]) | st.integers(low, high)


@st.composite
def designs(draw, dim=None, bx=None):
    def width(highest):
        return draw(st.integers(1, 8) | st.integers(1, highest) | st.just(highest))

    bf, bw = width(32), width(64)
    return Design(
        dim=dim or draw(st.integers(1, 5)),
        bx=bx or width(32),
        bf=bf,
        bw=bw,
        gamma=2.0 ** -width(24),
        lambda_=2.0 ** -draw(st.integers(0, 24)),
        int_bits=draw(st.integers(0, min(bf, bw) - 1)),
    )


def real_score(design, weights, x):
    """wᵀx + b on the values that the integers stand for."""
    f_unit = TWO ** -(design.bf - 1 - design.int_bits)
    classifier = [math.floor(weight * TWO ** (design.bf - design.bw)) * f_unit for weight in weights]
    return sum(f * value for f, value in zip(classifier, real_features(design, x), strict=True))


def real_features(design, x):
    return [value * TWO ** -(design.bx - 1) for value in x] + [Fraction(1)]


def exact_step(design, weights, x, y):
    """Equation (4) on real values, then one truncation. Returns S, the weights, and the direction of each clamp."""
    score = real_score(design, weights, x)
    unit = TWO ** -(design.bw - 1 - design.int_bits)
    gamma, lambda_ = Fraction(design.gamma), Fraction(design.lambda_)
    limit = 1 << design.bw - 1
    updated, overflow = [], []
    for weight, feature in zip(weights, real_features(design, x), strict=True):
        value = (1 - gamma * lambda_) * weight * unit + (gamma * y * feature if y * score <= 1 else 0)
        whole = math.floor(value / unit)
        updated.append(max(-limit, min(limit - 1, whole)))
        overflow.append((whole >= limit) - (whole < -limit))
    return score * TWO ** (design.bx + design.bf - 2 - design.int_bits), updated, overflow
