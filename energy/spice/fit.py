"""The parameters of equations (5) and (6), from the measured full adder."""

import logging
from collections.abc import Sequence
from typing import Any

import numpy as np

from svmgen.energy.netlist.cells import CELLS, FA
from svmgen.energy.technology.tables import CellTables, Floats
from svmgen.spec import InputError

from .cell_bench import every_transition
from .measure import Measurement

log = logging.getLogger(__name__)

# Leakage is fitted where it is at least this share of the switching energy for each adder on the path.
_LEAKAGE_THAT_MATTERS = 1e-3


def fit_equations(tables: CellTables, adder: Sequence[Measurement]) -> tuple[dict[str, Any], dict[str, float]]:
    """The parameters, and the largest relative error of each fit."""
    vdd = np.array(tables.vdd_v)
    loops = np.array([each.loop_energy for each in adder])
    stimulus = every_transition(CELLS[FA])
    all_on = next(index for index, loop in enumerate(stimulus.loops) if stimulus.states[loop[1]] == 0b111)
    c_fa = _geometric_mean(loops[:, all_on] / vdd**2)
    # Random inputs make each of the 64 steps between states equally likely.
    dynamic = loops.sum(axis=1) / 64
    alpha = _geometric_mean(dynamic / (c_fa * vdd**2))

    next_carry_input = tables.pin_loads[FA, 2]
    extra_load = next_carry_input - tables.of("fa", "load_f.cout")
    delay = tables.of("fa", "worst_delay_s.cin_cout") + tables.of("fa", "drive_ohm.cout") * extra_load
    leaked = tables.of("fa", "leakage_w") * delay  # (6) has this as β·C_FA·Vdd²·10^(-Vdd/S)
    leaking = int((leaked > _LEAKAGE_THAT_MATTERS * dynamic).cumprod().sum())
    low = slice(max(2, leaking))
    slope, offset = np.polyfit(vdd[low], np.log10(leaked / (c_fa * vdd**2))[low], 1)
    if slope >= -1 or not -6 < offset < 3:
        raise InputError("Equation (6) cannot be fitted to these voltages: add some below the threshold.")
    if leaking < 2:
        log.warning("Leakage matters at fewer than two of these voltages, so beta and S are rough: add lower ones.")
    beta, s = 10**offset, -1 / slope
    on_current = beta * c_fa * vdd / delay  # (5)

    between = [
        np.exp(np.interp(vdd[index], np.delete(vdd, index), np.log(np.delete(on_current, index)))) / on_current[index]
        for index in range(1, len(vdd) - 1)
    ]
    errors = {
        "alpha_c_fa": alpha * c_fa * vdd**2 / dynamic,
        # A line through two points has no error to show.
        "beta_s": (beta * c_fa * vdd**2 * 10 ** (-vdd / s) / leaked)[: leaking if leaking > 2 else 0],
        "i_on": np.array(between),
    }
    parameters = {"alpha": alpha, "beta": beta, "c_fa_f": c_fa, "s_v_per_decade": s, "vdd_v": vdd, "i_on_a": on_current}
    return parameters, {name: float(np.abs(ratios - 1).max()) for name, ratios in errors.items() if len(ratios)}


def _geometric_mean(values: Floats) -> float:
    return float(np.exp(np.log(values).mean()))
