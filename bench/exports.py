"""The recommended cores of some data sets, exported to an iCEBreaker and to Tiny Tapeout."""

import logging
import os
import re
import sys
import tempfile
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

from manual import publish, table
from recordings import SETS, unpacked

from svmgen.flow import Search, explore_designs, export_core, generate_core
from svmgen.flow.export.toolchain import run_tool
from svmgen.model.data import load_data, load_recordings
from svmgen.spec import TargetError

NAMES = ("built-in", "heart_scale", "svmguide1", "spambase.csv", "chest")
HEADER = ("Data", "Core", "Plain ports", "Byte-wide", "Added", "Tiles", "Logic cells", "MHz", "Bitstream, CPU")


def recommended(name, folder):
    if name in SETS:
        logs, rate, options = SETS[name]
        data, search = load_recordings(unpacked(logs), window="auto", **options), Search(rate=rate)
        return explore_designs(data, folder, search, jobs=1, technology="sky130").recommended
    data = load_data() if name == "built-in" else load_data(Path(os.environ["SVMGEN_DATA"], name))
    return explore_designs(data, folder, jobs=1).recommended


def measure(name):
    logging.basicConfig(level=logging.ERROR)
    with tempfile.TemporaryDirectory(prefix="svmgen-") as scratch:
        core = recommended(name, Path(scratch, "search"))
        plain = generate_core(core.design, Path(scratch, "plain"), technology="sky130").path
        run_tool(["yosys", "-q", "-l", "log", "svm_sgd_synthesis.ys"], plain)
        before = float(re.findall(r"Chip area for .*: ([\d.]+)", (plain / "log").read_text())[-1])
        chip = export_core(core.directory, "tiny-tapeout", Path(scratch, "chip")).figures
        row = [
            name,
            core.design.learner.option_text or "parallel",
            f"{before:,.0f} µm²",
            f"{chip['area_um2']:,.0f} µm²",
        ]
        row += [f"{chip['area_um2'] / before - 1:.1%}", chip["tiles"]]
        start = sum(os.times()[:4])
        try:
            board = export_core(core.directory, "icebreaker", Path(scratch, "board")).figures
        except TargetError as error:
            print(name, error, file=sys.stderr)
            return [*row, "refused", "", ""]
        seconds = sum(os.times()[:4]) - start
        return [
            *row,
            board["cells"]["logic cells"]["used"],
            f"{board['highest_clock_hz'] / 1e6:.1f}",
            f"{seconds:.0f} s",
        ]


def main():
    if not os.environ.get("SVMGEN_DATA"):
        sys.exit("Set SVMGEN_DATA to the folder that holds the data files.")
    with ProcessPoolExecutor(max_tasks_per_child=1) as pool:
        publish("exports", "make bench NAME=exports", table(HEADER, list(pool.map(measure, NAMES)), 2))


if __name__ == "__main__":
    main()
