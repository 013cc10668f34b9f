"""Technologies with round figures, for checks by hand."""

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
