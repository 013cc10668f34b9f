"""The rules of datapath.md, rounding.md and field.md in docs/core, in fractions, and strategies for all designs."""

import hashlib
import math
from dataclasses import replace
from fractions import Fraction

from hypothesis import strategies as st

from svmgen.spec import Design

TWO = Fraction(2)


def signed(bits):
    low, high = -(1 << bits - 1), (1 << bits - 1) - 1
    return st.sampled_from([low, high, 0, -1]) | st.integers(low, high)


@st.composite
def designs(draw, dim=None, bx=None, roundings=("truncate",)):
    def width(highest):
        return draw(st.integers(1, 8) | st.integers(1, highest) | st.just(highest))

    bf, bw, rounding = width(32), width(64), draw(st.sampled_from(roundings))
    return Design(
        dim=dim or draw(st.integers(1, 5)),
        bx=bx or width(32),
        bf=bf,
        bw=bw,
        gamma=2.0 ** -width(24),
        lambda_=2.0 ** -draw(st.integers(0, 24)),
        int_bits=draw(st.integers(0, min(bf, bw) - 1)),
        rounding=rounding,
        rounding_seed=draw(st.integers(0, 2) | st.integers(0, 2**31 - 2)) if rounding == "stochastic" else 0,
    )


@st.composite
def field_designs(draw, classes, **given):
    """With any of the options for the field that change a result."""
    weights = st.lists(st.sampled_from([1, 1, 2, 8, 64]), min_size=classes, max_size=classes)
    guard = draw(st.sampled_from([None, None, 1, 2, 5]))
    return replace(
        draw(designs(roundings=("truncate", "nearest", "stochastic"), **given)),
        classes=classes,
        guard=guard,
        decay="step" if guard else draw(st.sampled_from(["always", "step"])),
        gamma_steps=draw(st.sampled_from([1, 2, 3, 16])),
        class_weights=draw(st.none() | weights),
    )


def real_score(design, weights, x):
    """wᵀx + b on the values that the integers stand for."""
    f_unit = TWO ** -(design.bf - 1 - design.int_bits)
    classifier = [math.floor(weight * TWO ** (design.bf - design.bw)) * f_unit for weight in weights]
    return sum(f * value for f, value in zip(classifier, real_features(design, x), strict=True))


def real_features(design, x):
    return [value * TWO ** -(design.bx - 1) for value in x] + [Fraction(1)]


def exact_offset(design, sample, index):
    """r for one weight and training sample, with the stream made one bit at a time."""
    if design.rounding != "stochastic":
        return Fraction(design.rounding == "nearest", 2)
    g = design.gamma_shift + design.gamma_steps - 1
    n = max(g + design.lambda_shift, g + design.int_bits + design.bx - design.bw)
    length, tap = (31, 13) if n <= 31 else (89, 38)
    start = 1 + int(hashlib.sha256(b"%d" % design.rounding_seed).hexdigest(), 16) % (2**length - 1)
    a = [start >> t & 1 for t in range(length)]
    for t in range((sample + 1) * n):
        a.append(a[t] ^ a[t + tap])
    return Fraction(sum((a[sample * n + j] ^ index >> n - 1 - j & 1) << j for j in range(n)), 2**n)


def exact_guard(design, lean, weights, x, y, class_weight):
    """Whether the guard lets the classifier change, and its lean afterwards."""
    if not design.guard:
        return True, 0
    if math.floor(lean) == y * design.guard:
        return False, lean
    counts = y * real_score(design, weights, x) <= 1 or y * math.floor(lean) < 0
    return True, lean + counts * y * Fraction(class_weight, max(design.class_weights or [1]))


def exact_step(design, weights, x, y, sample=0, class_weight=1, gamma_shift=0):
    """Equation (4) on real values, then one rounding. Returns S, the weights, and the direction of each clamp."""
    score = real_score(design, weights, x)
    unit = TWO ** -(design.bw - 1 - design.int_bits)
    gamma, lambda_ = Fraction(design.gamma) / 2 ** min(gamma_shift, design.gamma_steps - 1), Fraction(design.lambda_)
    limit = 1 << design.bw - 1
    updated, overflow = [], []
    for index, (weight, feature) in enumerate(zip(weights, real_features(design, x), strict=True)):
        value = (1 - gamma * lambda_) * weight * unit + (class_weight * gamma * y * feature if y * score <= 1 else 0)
        whole = math.floor(value / unit + exact_offset(design, sample, index))
        whole = weight if design.decay == "step" and y * score > 1 else whole
        updated.append(max(-limit, min(limit - 1, whole)))
        overflow.append((whole >= limit) - (whole < -limit))
    return score * TWO ** (design.bx + design.bf - 2 - design.int_bits), updated, overflow
