"""How well N_FA tracks a cell library's area, and L_FA its critical path.

python bench/library.py [FILE...]    the counts against one library, in these files
python bench/library.py --kinds      each kind of core in FreePDK45, SKY130 and ASAP7
"""

import sys
import tempfile
from dataclasses import replace
from pathlib import Path

import numpy as np
from spice_cases import TECH

from svmgen.cli.terminal import print_table
from svmgen.energy import count_netlist, map_to_library
from svmgen.energy.library.mapping import map_all
from svmgen.flow.wording import si, widths
from svmgen.hdl import generate
from svmgen.spec import Design

SIZES = [
    *((2, 2, 3, 5), (4, 4, 4, 8), (4, 12, 12, 16), (9, 3, 3, 12), (9, 5, 6, 10), (9, 7, 8, 12), (9, 16, 16, 16)),
    *((30, 4, 4, 14), (30, 5, 6, 10), (30, 7, 8, 12), (30, 16, 16, 16), (100, 4, 4, 10)),
]
LIBRARIES = {
    "FreePDK45": [TECH / "gscl45nm.lib"],
    "SKY130": [TECH.parent / "sky130/sky130hd_tt.lib.gz"],
    "ASAP7": [TECH.parent / f"asap7/asap7_{part}.lib.gz" for part in ("invbuf", "simple", "seq")],
}
SMALL = Design(dim=4, bx=4, bf=5, bw=8)
KINDS = {
    "Parallel": {},
    "Asynchronous reset": {"reset": "async"},
    "Behavioural": {"arith": "behavioral"},
    "Folded onto 2 lanes": {"lanes": 2},
    "Frozen": {"frozen": True, "reset_weights": (35, -59, 17, 127, -112)},
}


def present(files):
    for file in files:
        if not file.is_file():
            sys.exit(f"{file} is missing: give Liberty files, or name the folder of gscl45nm.lib in SVMGEN_TECH.")
    return files


def kinds():
    with tempfile.TemporaryDirectory(prefix="svmgen-") as name:
        folders = [generate(replace(SMALL, **options), Path(name, kind)) for kind, options in KINDS.items()]
        columns = [map_all(folders, present(files), []) for files in LIBRARIES.values()]
    rows = [
        (kind, *(f"{each.area:,.0f} / {si(each.critical_path_s, 's')} / {si(each.leakage_w, 'W')}" for each in mapped))
        for kind, *mapped in zip(KINDS, *columns, strict=True)
    ]
    print_table(["Core", *LIBRARIES], rows)


def counts_against(library):
    rows, figures = [], []
    for dim, bx, bf, bw in SIZES:
        with tempfile.TemporaryDirectory(prefix="svmgen-") as name:
            folder = generate(Design(dim=dim, bx=bx, bf=bf, bw=bw), name)
            counts, mapped = count_netlist(folder), map_to_library(folder, library)
        n_fa, l_fa, area, delay = counts.equivalent_adders, counts.l_fa, mapped.area, mapped.critical_path_s
        figures.append((n_fa, area, l_fa, delay))
        by_area = f"{n_fa:,}", f"{area:,.0f}", f"{area / n_fa:.1f}"
        by_delay = l_fa, si(delay, "s"), si(delay / l_fa, "s")
        rows.append((dim, widths(folder.design), *by_area, *by_delay, si(mapped.leakage_w, "W")))
    print_table(["D", "Widths", "N_FA", "Area", "For each", "L_FA", "Path", "For each", "Leakage"], rows, 2)
    n_fa, area, l_fa, delay = np.array(figures).T
    for what, count, measured in (("N_FA and area", n_fa, area), ("L_FA and path", l_fa, delay)):
        spread = (measured / count).max() / (measured / count).min()
        correlation = np.corrcoef(np.log(count), np.log(measured))[0, 1]
        print(f"{what}: r = {correlation:.3f} between logarithms, and their ratio varies {spread:.2f} times")


if __name__ == "__main__":
    if sys.argv[1:] == ["--kinds"]:
        kinds()
    else:
        counts_against(present(list(map(Path, sys.argv[1:])) or LIBRARIES["FreePDK45"]))
