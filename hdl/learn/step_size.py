"""The two signals that scale a sample's update: `weighting` picks its class weight, and `gamma_shift` halves γ."""

from amaranth.hdl import Cat, Const, Mux, Value
from amaranth.lib.wiring import In, Member

from svmgen.spec import Design

from ..build.logic import any_of, below, count_bits
from ..build.scope import Scope


def weighting_shifts(design: Design) -> tuple[int, ...]:
    """For each value of `weighting`, e, where the class weight is 2^e. Of two classes, `weighting` is y = -1."""
    shifts = _by_label(design)
    return tuple(dict.fromkeys(shifts[::-1] if design.classes == 2 else sorted(shifts)))


def _by_label(design: Design) -> tuple[int, ...]:
    """A label that names no class has the weight 1."""
    return design.class_shifts + (0,) * ((1 << design.class_bits) - design.classes)


def step_size_inputs(design: Design) -> dict[str, Member]:
    return {"weighting": In(count_bits(len(weighting_shifts(design)))), "gamma_shift": In(design.gamma_shift_bits)}


def weighting_of(scope: Scope, design: Design, label: Value) -> Value:
    """`weighting` for a label of three classes or more."""
    shifts = weighting_shifts(design)
    codes = {number: code for number, shift in enumerate(_by_label(design)) if (code := shifts.index(shift))}
    matches = {number: scope.equals(f"weighted_label{number}", label, number) for number in codes}
    places = range(count_bits(len(shifts)))
    terms = ([matches[number] for number, code in codes.items() if (code >> bit) & 1] for bit in places)
    return Cat(scope.wire(f"weighting_bit{bit}", any_of(each)) for bit, each in enumerate(terms))


def limited_gamma_shift(scope: Scope, design: Design) -> Value:
    """The port `gamma_shift`, but no more than N - 1."""
    asked, steps = scope["gamma_shift"], design.gamma_steps
    if steps == 1 << len(asked):
        return asked
    return scope.wire("limited_gamma_shift", Mux(below(asked, steps), asked, Const(steps - 1, len(asked))))
