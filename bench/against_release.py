"""Today's `explore` against that of release 5c550f6, on the built-in data: its CPU time, and its power in a sensor.

python bench/against_release.py
"""

import json
import os
import resource
import subprocess
import sys
import tempfile
from pathlib import Path

from manual import publish, table
from release import unpack_release

from svmgen.flow import measure_activity
from svmgen.flow.wording import si

RATE, VDD = 10, 0.6
RELEASE_HEADER = ("Built-in data", "Release", "Today", "Ratio", "Target")


def explore(output: Path, environment: dict[str, str], *flags: object) -> tuple[float, dict]:
    """The CPU seconds of a search in one process and all its tools, with an empty compiler cache, and its JSON."""

    def spent() -> float:
        return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])

    before, command = spent(), [sys.executable, "-m", "svmgen.cli", "explore", "--jobs", "1", "--json", "-o", output]
    environment = os.environ | environment | {"CCACHE_DIR": f"{output}-cache"}
    printed = subprocess.run([*command, *map(str, flags)], env=environment, stdout=subprocess.PIPE, check=True).stdout
    return spent() - before, json.loads(printed)


def main() -> int:
    with tempfile.TemporaryDirectory() as name:
        scratch = Path(name)
        old_seconds, old = explore(scratch / "old", unpack_release(scratch))
        if "report" in old:
            raise SystemExit("Python found today's svmgen in place of the release.")
        seconds, _ = explore(scratch / "new", {})
        _, new = explore(scratch / "new", {}, "--rate", RATE, "--vdd", VDD, "--lanes", "auto", "--front", 1)
        old_power = measure_activity(old["recommended"]["dir"], vdd=VDD, sample_rate=RATE).budget.draw.power_w
    power = new["recommended"]["power_w"]
    ratios = seconds / old_seconds, power / old_power
    rows = [
        ["CPU time of the default search", f"{old_seconds:.0f} s", f"{seconds:.0f} s", f"{ratios[0]:.2f}", "0.5"],
        [
            f"Power at {RATE} samples a second and {VDD} V",
            si(old_power, "W"),
            si(power, "W"),
            f"{ratios[1]:.2f}",
            "0.5",
        ],
    ]
    publish("against-release", "make against-release", table(RELEASE_HEADER, rows))
    return 0 if max(ratios) <= 0.5 else 1


if __name__ == "__main__":
    sys.exit(main())
