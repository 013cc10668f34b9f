"""What each bus adds to a small core, in area and in energy: make bench NAME=buses"""

import tempfile
from dataclasses import replace
from pathlib import Path

from library import LIBRARIES, present
from manual import publish, table, version

from svmgen.energy.library.mapping import map_all
from svmgen.flow import measure_activity
from svmgen.hdl import generate
from svmgen.spec import Design

BASE = Design(dim=8, bx=4, bf=4, bw=7, clock_gate=True)
ARITHMETIC = {"Ripple": "ripple", "Carry-save": "carry-save"}
BUSES = {
    "None": {},
    "Byte-wide": {"bus": "byte"},
    "APB, no counters": {"bus": "apb", "counter_bits": 0},
    "APB, 8-bit counters": {"bus": "apb", "counter_bits": 8},
    "APB": {"bus": "apb"},
    "AXI4-Lite, no counters": {"bus": "axi-lite", "counter_bits": 0},
    "AXI, no counters": {"bus": "axi", "counter_bits": 0},
    "AXI": {"bus": "axi"},
}
VDD = 0.6  # one voltage for all, since a core that takes more clocks has another best one


def with_growth(value, plain):
    return f"{value:,.0f}" + f" (+{value / plain - 1:.0%})" * (value != plain)


def rows(title, arith, scratch):
    designs = [replace(BASE, arith=arith, **options) for options in BUSES.values()]
    folders = [generate(design, Path(scratch, f"{arith}{place}")) for place, design in enumerate(designs)]
    areas = [each.area for each in map_all(folders, present(LIBRARIES["FreePDK45"]), [])]
    costs = [measure_activity(folder, vdd=VDD) for folder in folders]
    for name, design, area, cost in zip(BUSES, designs, areas, costs, strict=True):
        sizes = with_growth(area, areas[0]), with_growth(cost.budget.area_ge, costs[0].budget.area_ge)
        points = (cost.training.at_vdd, cost.prediction.at_vdd, cost.training.meop)
        energies = (f"{point.energy_j * 1e15:,.0f}" for point in points)
        yield title, name, *sizes, design.interface.timing.interval.training, *energies


def main():
    header = ["Adders", "Bus", "Area in µm²", "Gate equivalents", "Clocks"]
    header += [f"fJ to train at {VDD} V", f"fJ to predict at {VDD} V", "fJ to train at best"]
    with tempfile.TemporaryDirectory(prefix="svmgen-") as scratch:
        found = [row for title, arith in ARITHMETIC.items() for row in rows(title, arith, scratch)]
    publish("buses", "make bench NAME=buses", table(header, found, 2), tools=[version("Yosys")])


if __name__ == "__main__":
    main()
