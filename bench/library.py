"""How well N_FA tracks a cell library's area, and L_FA its critical path.

python bench/library.py [FILE...]    the counts against one library, in these files
python bench/library.py --kinds      each kind of core in FreePDK45, SKY130 and ASAP7
"""

import sys
import tempfile
from dataclasses import replace
from pathlib import Path

import numpy as np
from manual import publish, table, version
from spice_cases import TECH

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
KINDS_HEADER = ("Core", "FreePDK45", "SKY130", "ASAP7")
COUNTS_HEADER = ("D", "Widths", "N_FA", "Area", "Area / N_FA", "L_FA", "Critical path", "Path / L_FA", "Leakage")
TOOLS = ("Yosys", "OpenSTA")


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
    publish(
        "library-kinds", "make bench NAME=library ARGS=--kinds", table(KINDS_HEADER, rows), tools=map(version, TOOLS)
    )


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
    paragraphs = [table(COUNTS_HEADER, rows, 2)]
    n_fa, area, l_fa, delay = np.array(figures).T
    for what, count, measured in (("N_FA and area", n_fa, area), ("L_FA and path", l_fa, delay)):
        spread = (measured / count).max() / (measured / count).min()
        correlation = np.corrcoef(np.log(count), np.log(measured))[0, 1]
        paragraphs.append(f"{what}: their logarithms correlate at {correlation:.3f}. Their ratio varies {spread:.1f}×.")
    complete = library == LIBRARIES["FreePDK45"]
    publish("library-counts", "make bench NAME=library", *paragraphs, tools=map(version, TOOLS), complete=complete)


if __name__ == "__main__":
    if sys.argv[1:] == ["--kinds"]:
        kinds()
    else:
        counts_against(present(list(map(Path, sys.argv[1:])) or LIBRARIES["FreePDK45"]))
