"""Fits the activity model's one free parameter to SPICE on some netlists, and judges both models on others."""

import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
from manual import publish, table, version
from spice_cases import CARDS, FITTED, JUDGED, TECH, VOLTAGES, Trial

from svmgen.energy.activity.simulation import PULSE_REJECTION
from svmgen.flow.wording import si

TARGET = 0.15
HEADER = ("Netlist", "Use", "Vdd", "SPICE", "Equation (6)", "Error", "Activity", "Error")


def main():
    if missing := [card for card in CARDS if not (TECH / card).is_file()]:
        sys.exit(f"The folder that SVMGEN_TECH names lacks {', '.join(missing)}.")
    with tempfile.TemporaryDirectory(prefix="svmgen-") as name:
        trials = {case: Trial(case, Path(name, str(index))) for index, case in enumerate(FITTED + JUDGED)}
    runs = [(case, vdd) for case in trials for vdd in VOLTAGES]
    with ThreadPoolExecutor(2) as pool:
        spice = dict(zip(runs, pool.map(lambda run: trials[run[0]].spice(run[1]), runs), strict=True))

    def misfit(share):
        ratios = [trials[case].activity(vdd, share)[0] / spice[case, vdd] for case in FITTED for vdd in VOLTAGES]
        return np.square(np.log(ratios)).sum()

    print(f"Pulse rejection: {min(np.arange(41) / 20, key=misfit):g} fits best, and {PULSE_REJECTION:g} is in use.\n")
    rows, worst = [], 0
    for (case, vdd), measured in spice.items():
        equation, activity = trials[case].equation(vdd), trials[case].activity(vdd)[0]
        models = (text for each in (equation, activity) for text in (si(each, "J"), f"{each / measured - 1:+.1%}"))
        rows.append((case.title, "fitted" if case in FITTED else "judged", f"{vdd} V", si(measured, "J"), *models))
        worst = max(worst, abs(activity / measured - 1) * (case in JUDGED))
    verdict = (
        f"Worst judged error: {worst:.1%}. The target of {TARGET:.0%} is {'met' if worst <= TARGET else 'MISSED'}."
    )
    publish("spice", "make validate", table(HEADER, rows, 2), verdict, tools=[version("ngspice")])
    return int(worst > TARGET)


if __name__ == "__main__":
    sys.exit(main())
