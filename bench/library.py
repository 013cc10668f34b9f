"""How well N_FA tracks a cell library's area, and L_FA its critical path."""

import sys
import tempfile
from pathlib import Path

import numpy as np
from spice_cases import TECH

from svmgen.cli.terminal import print_table
from svmgen.energy import count_netlist, map_to_library
from svmgen.flow.wording import si, widths
from svmgen.hdl import generate
from svmgen.spec import Design

SIZES = [
    *((2, 2, 3, 5), (4, 4, 4, 8), (4, 12, 12, 16), (9, 3, 3, 12), (9, 5, 6, 10), (9, 7, 8, 12), (9, 16, 16, 16)),
    *((30, 4, 4, 14), (30, 5, 6, 10), (30, 7, 8, 12), (30, 16, 16, 16), (100, 4, 4, 10)),
]


def main():
    if not (library := Path(sys.argv[1]) if sys.argv[1:] else TECH / "gscl45nm.lib").is_file():
        sys.exit(f"{library} is missing: give a Liberty file, or name the folder of gscl45nm.lib in SVMGEN_TECH.")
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
    main()
