"""What `explore` recommends for a slow sensor in SKY130: one decision a second, on APB.

python bench/sensors.py [NAME...]

Each search is kept in build/sensors, so a second run repeats nothing.
"""

import logging
import os
import sys
from pathlib import Path

from library import LIBRARIES, present
from manual import publish, table, version
from mapped import both_roads

from svmgen.energy import Technology
from svmgen.flow import Search, explore_designs
from svmgen.flow.wording import features_read, si, widths
from svmgen.model.data import load_data
from svmgen.model.search.metric import percent
from svmgen.spec import DesignFolder

# By name: the file, any test file, and how it is read.
SETS = {
    "built-in": (None, None, {}),
    "pendigits": ("pendigits.tra.gz", "pendigits.tes.gz", {}),
    "wisdm": ("wisdm.csv.gz", None, {"group": "user"}),
}
HEADER = ("Data", "Core", "Features", "Test error", "Area", "Power", "Saving", "Mapped area", "Mapped, predicting")
FORMS_HEADER = ("Data", "Serial", "Best with a memory", "Parallel")


def form(designs):
    best = min(designs, key=lambda each: each.power_w, default=None)
    return f"{best.budget.area_um2:,.0f} µm², {si(best.power_w, 'W')}" if best else ""


def measure(name):
    source, test = (each and Path(os.environ["SVMGEN_DATA"], each) for each in SETS[name][:2])
    data, sky130 = load_data(source, test=test, **SETS[name][2]), Technology.load("sky130")
    found = explore_designs(data, Path("build/sensors", name), Search(rate=1, bus="apb"), technology=sky130)
    best, design = found.recommended, found.recommended.design
    _, mapped = both_roads(DesignFolder.open(best.directory), sky130, present(LIBRARIES["SKY130"]), train=False)
    row = [
        *(name, f"{widths(design)}, {design.learner.option_text}", f"{features_read(design)} of {design.dim}"),
        *(percent(best.test_error), f"{best.budget.area_um2:,.0f} µm²", si(best.power_w, "W")),
        f"{found.baseline.energy_j / best.energy_j:.1f}×",
        *(f"{mapped.area_um2:,.0f} µm²", si(mapped.leakage_w + mapped.dynamic_j, "W")),
    ]
    same = [
        each
        for each in found.costed
        if (widths(each.design), each.validation_error) == (widths(design), best.validation_error)
    ]
    kinds = [(True, True), (False, True), (False, False)]
    forms = (form(each for each in same if (each.design.serial, bool(each.design.lanes)) == kind) for kind in kinds)
    return row, [name, *forms] * design.learns


def main():
    if not os.environ.get("SVMGEN_DATA"):
        sys.exit("Set SVMGEN_DATA to the folder that holds the data files.")
    logging.basicConfig(level=logging.ERROR)
    rows, forms = zip(*map(measure, sys.argv[1:] or SETS), strict=True)
    command, complete = "make bench NAME=sensors", not sys.argv[1:]
    publish("sensors", command, table(HEADER, rows, 2), tools=[version("Yosys")], complete=complete)
    publish("sensors-forms", command, table(FORMS_HEADER, list(filter(None, forms))), complete=complete)


if __name__ == "__main__":
    main()
