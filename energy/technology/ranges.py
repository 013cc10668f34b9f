"""The range of each physical quantity that a user gives."""

from collections.abc import Sequence
from numbers import Real

import numpy as np

from svmgen.spec import InputError

# Far wider than any process, and narrow enough to catch a value typed in fF, mV, µm or µA.
_RANGES = {
    "alpha": (1e-6, 100.0, ""),
    "beta": (1e-6, 1000.0, ""),
    "c_fa_f": (1e-19, 1e-9, " farads"),
    "s_v_per_decade": (0.005, 1.0, " volts a decade"),
    "vdd_v": (0.01, 20.0, " volts"),
    "i_on_a": (1e-18, 0.1, " amperes"),
    "length_m": (1e-9, 1e-4, " metres"),
    "nmos_width_m": (1e-9, 1e-3, " metres"),
    "pmos_width_m": (1e-9, 1e-3, " metres"),
    "wire_load_f": (0.0, 1e-12, " farads"),
    "temperature_c": (-100.0, 200.0, " degrees Celsius"),
    "capacitance_f": (1e-21, 1e-9, " farads"),
    "load_f": (1e-21, 1e-9, " farads"),
    "toggle_j": (0.0, 1e-8, " joules"),
    "leakage_w": (1e-24, 1e-2, " watts"),
    "delay_s": (1e-15, 0.1, " seconds"),
    "worst_delay_s": (1e-15, 0.1, " seconds"),
    "setup_s": (1e-15, 0.1, " seconds"),
    "area_um2": (1e-6, 1e6, " µm²"),
    "drive_ohm": (1.0, 1e15, " ohms"),
    "sample_rate_hz": (1e-9, 1e12, " hertz"),
    "clock_hz": (1e-9, 1e12, " hertz"),
    "instruction_j": (1e-15, 1e-6, " joules"),
    "share": (0.0, 1.0, ""),
}


def in_range(quantity: str, value: object, name: str = "") -> float:
    lowest, highest, unit = _RANGES[quantity]
    if isinstance(value, bool) or not isinstance(value, Real) or value < lowest or not value <= highest:
        raise InputError(f"{name or quantity} must be a number from {lowest:g} to {highest:g}{unit}, not {value!r}.")
    return float(value)


def all_in_range(quantity: str, values: object, name: str, length: int = 0) -> tuple[float, ...]:
    """A list of this length, or else of any but 0."""
    if not isinstance(values, list | tuple | np.ndarray) or len(values) != (length or max(len(values), 1)):
        raise InputError(f"{name} must list {length or 'some'} number{'s' * (length != 1)}.")
    return tuple(in_range(quantity, value, name) for value in values)


def check_vdd(vdd: object, voltages: Sequence[float], technology: str) -> float:
    """A supply voltage within the rising `voltages` of a technology's tables."""
    if isinstance(vdd, bool) or not isinstance(vdd, Real) or not voltages[0] <= float(vdd) <= voltages[-1]:
        span = f"from {voltages[0]:g} V to {voltages[-1]:g} V, so the supply voltage must lie in that range, and"
        span = span if voltages[0] < voltages[-1] else f"at {voltages[0]:g} V alone, so the supply voltage"
        raise InputError(f"The technology {technology!r} has figures {span} cannot be {vdd!r}.")
    return float(vdd)
