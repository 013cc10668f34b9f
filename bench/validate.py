"""Fits the activity model's one free parameter to SPICE on some netlists, and judges both models on others.

Given the titles of some netlists, it runs only those, and the table keeps its rows for the rest. Finished SPICE runs
are kept in build/spice, so a second run simulates only the circuits that have changed.
"""

import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
from manual import ROOT, places, publish, table, version
from spice_cases import CARDS, FITTED, JUDGED, TECH, Trial

from svmgen.energy.activity.simulation import PULSE_REJECTION
from svmgen.flow.wording import si

TARGET = 0.10
HEADER = ("Netlist", "Use", "Vdd", "SPICE", "Equation (6)", "Error", "Activity", "Error")
KEPT = ROOT / "build" / "spice"
CASES = {case.title: case for case in FITTED + JUDGED}


def published_rows():
    """The manual's rows, by netlist and voltage."""
    [text] = [found["text"] for name, _, found in places() if name == "spice"]
    rows = (tuple(line[2:-2].split(" | ")) for line in text.splitlines() if line.startswith("| "))
    return {(row[0], row[2]): row for row in rows}


def main(*titles):
    if missing := [card for card in CARDS if not (TECH / card).is_file()]:
        sys.exit(f"The folder that SVMGEN_TECH names lacks {', '.join(missing)}.")
    if unknown := [title for title in titles if title not in CASES]:
        sys.exit(f"No netlist is called {unknown[0]!r}. They are: {'; '.join(CASES)}.")
    with tempfile.TemporaryDirectory(prefix="svmgen-") as name:
        trials = {CASES[title]: Trial(CASES[title], Path(name, title)) for title in titles or CASES}
    runs = [(case, vdd) for case in trials for vdd in case.voltages]
    with ThreadPoolExecutor(2) as pool:
        spice = dict(zip(runs, pool.map(lambda run: trials[run[0]].spice(run[1], KEPT), runs), strict=True))

    def misfit(share):
        ratios = [trials[case].activity(vdd, share)[0] / spice[case, vdd] for case in FITTED for vdd in case.voltages]
        return np.square(np.log(ratios)).sum()

    if trials.keys() >= set(FITTED):
        best = min(np.arange(41) / 20, key=misfit)
        print(f"Pulse rejection: {best:g} fits best, and {PULSE_REJECTION:g} is in use.\n")
    known = published_rows()
    for (case, vdd), measured in spice.items():
        equation, activity = trials[case].equation(vdd), trials[case].activity(vdd)[0]
        models = (text for each in (equation, activity) for text in (si(each, "J"), f"{each / measured - 1:+.1%}"))
        use = "fitted" if case in FITTED else "judged"
        known[case.title, f"{vdd} V"] = (case.title, use, f"{vdd} V", si(measured, "J"), *models)
    wanted = [(title, f"{vdd} V") for title, case in CASES.items() for vdd in case.voltages]
    rows = [known[key] for key in wanted if key in known]
    worst = max(abs(float(row[-1].removesuffix("%"))) / 100 for row in rows if row[1] == "judged")
    verdict = (
        f"Worst judged error: {worst:.1%}. The target of {TARGET:.0%} is {'met' if worst <= TARGET else 'MISSED'}."
    )
    complete = len(rows) == len(wanted)
    publish(
        "spice",
        "make bench NAME=validate",
        table(HEADER, rows, 2),
        verdict,
        tools=[version("ngspice")],
        complete=complete,
    )
    return int(worst > TARGET)


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
