"""Technologies and cell libraries with round figures, for checks by hand."""

from dataclasses import replace

FEMTO = 1e-15
BY_HAND = """format = "svmgen-technology"
version = 1
name = "Round figures at 27 °C"
source = "Made up"
alpha = 0.32
beta = 0.55
c_fa_f = 24.1e-15
s_v_per_decade = 0.125
vdd_v = [0.15, 0.2, 0.25, 1.1]
i_on_a = [0.0173e-6, 0.0717e-6, 0.276e-6, 235e-6]
"""


def rounded(tables):
    """At 1 V and 2 V, every delay is 1 ns or at worst 2, every pin 1 fF with its wire, and every toggle 1 fJ."""
    values = {"leakage_w": 1e-9, "toggle_j": FEMTO, "capacitance_f": FEMTO / 2, "delay_s": 1e-9, "worst_delay_s": 2e-9}
    values |= {"load_f": FEMTO, "drive_ohm": 0.0, "setup_s": 5e-9}
    flat = {(cell, key): (values[key.partition(".")[0]],) * 2 for cell, key in tables.tables}
    return replace(tables, vdd_v=(1.0, 2.0), wire_load_f=FEMTO / 2, tables=flat)


# Function, area, delay without a load in ps, and ps more for each fF. Every input is 1 fF.
GATES = {
    "INV": ("!A", 1, 10, 4),
    "BUF": ("A", 2, 30, 3),
    "BUF_STRONG": ("A", 5, 35, 1),
    "NAND": ("!(A B)", 2, 15, 5),
    "NOR": ("!(A + B)", 2, 20, 6),
    "DFF": ("IQ", 8, 60, 4),
}
UNITS = {"ns": (1e-3, "1ns", 1e-3, "1,pf", 1e-3, "1nW"), "ps": (1, "1ps", 1, "1,ff", 1, "1pW")}


def liberty_text(gates=GATES, units="ns", header="", extras=None, power=False):
    """A library in which each cell leaks 100 pW for each unit of its area. `extras` adds text to cells by name.

    With `power`, an output takes as many fJ to rise as the cell has area, and three times that to fall. A clock pin
    takes 1 fJ.
    """
    ps, time_unit, ff, load_unit, pw, power_unit = UNITS[units]

    def table(name, fixed, slope):
        rows = (", ".join(f"{(fixed + slope * load + slew / 8) * ps:g}" for load in (1, 10, 40)) for slew in (8, 400))
        return f'      {name} (table) {{ values ("{next(rows)}", \\\n        "{next(rows)}"); }}\n'

    def energy(rise, fall):
        tables = (
            f'rise_power (scalar) {{ values ("{rise * ff:g}"); }} fall_power (scalar) {{ values ("{fall * ff:g}"); }}'
        )
        return f"internal_power () {{ {tables} }}" * power

    def cell(name, function, area, fixed, slope):
        clocked = function == "IQ"
        inputs = ["D", "CK"] if clocked else [pin for pin in "AB" if pin in function]
        text = f"  cell ({name}) {{\n    area : {area};\n    cell_leakage_power : {area * 100 * pw:g};\n"
        text += f"    {(extras or {}).get(name, '')}\n"
        text += '    ff (IQ, IQN) { next_state : "D"; clocked_on : "CK"; }\n' * clocked
        setup = "".join(f'{edge}_constraint (scalar) {{ values ("{25 * ps:g}"); }} ' for edge in ("rise", "fall"))
        more = {
            "CK": f"clock : true;{energy(1, 1)}",
            "D": f'timing () {{ related_pin : "CK"; timing_type : setup_rising; {setup}}}',
        }
        for pin in inputs:
            text += f"    pin ({pin}) {{ direction : input; capacitance : {ff:g}; {more.get(pin, '')} }}\n"
        text += f'    pin (Y) {{\n      direction : output;\n      function : "{function}";{energy(area, 3 * area)}\n'
        sense = "negative" if "!" in function else "positive"
        arc = "timing_type : rising_edge;" if clocked else f"timing_sense : {sense}_unate;"
        for pin in ["CK"] if clocked else inputs:
            text += f'      timing () {{ related_pin : "{pin}"; {arc}\n'
            text += "".join(table(f"cell_{edge}", fixed, slope) for edge in ("rise", "fall"))
            text += "".join(table(f"{edge}_transition", 10, slope) for edge in ("rise", "fall")) + "      }\n"
        return text + "    }\n  }\n"

    thresholds = {"input": 50, "output": 50, "slew_lower": 20, "slew_upper": 80}
    return (
        f'/* Round figures */\nlibrary (round) {{\n  delay_model : table_lookup;\n  time_unit : "{time_unit}";\n'
        f'  capacitive_load_unit ({load_unit});\n  leakage_power_unit : "{power_unit}";\n  {header}\n'
        + "".join(
            f"  {key}_threshold_pct_{edge} : {at};\n" for key, at in thresholds.items() for edge in ("rise", "fall")
        )
        + "  lu_table_template (table) {\n"
        "    variable_1 : input_net_transition;\n    variable_2 : total_output_net_capacitance;\n"
        f'    index_1 ("{8 * ps:g}, {400 * ps:g}");\n    index_2 ("{ff:g}, {10 * ff:g}, {40 * ff:g}");\n  }}\n'
        + "".join(cell(name, *figures) for name, figures in gates.items())
        + "}\n"
    )
