"""Records the svmgen that is installed as a release: `python tests/stored/record.py COMMIT`.

It writes releases/COMMIT.zip, with a small design folder of each kind and what that release made of it, and
releases/COMMIT.json, with its public interface. SVMGEN_TECH must name the folder of FreePDK45.
"""

import contextlib
import io
import json
import os
import shutil
import sys
import tempfile
import zipfile
from pathlib import Path

import numpy as np

from svmgen.cli import main as run_svmgen
from svmgen.model.trained import TrainedModel

# The data file and the options of `svmgen design` for each folder. Together they use what is new since the last record.
KINDS = {
    "parallel": ("two.csv", "--mismatch 0.05"),
    "adapting": ("three.csv", "--adapt --restore --gamma-steps 2 --lanes 2 --pipeline 1 --mismatch 0.05"),
    "gated": ("two.csv", "--arith carry-save --rounding nearest --decay step --clock-gate --class-weight busy=2"),
    "kernel-apb": ("two.csv", "--kernel 2 --frozen --bus apb --counter-bits 4 --reset sync-low"),
}
QUICK = ["--samples", "200", "--sim", "icarus"]
_RESULTS = ("report.*", "energy.*", "verify", ".*")  # large, never read again, and they hold paths
_printed = {}


def svmgen(command, *arguments):
    with contextlib.redirect_stdout(io.StringIO()) as output:
        run_svmgen([command, *map(str, arguments), "--json"])
    _printed.setdefault(command, []).append(record := json.loads(output.getvalue()))
    return record


def write_data(name, labels):
    rng = np.random.default_rng(len(labels))
    angles = 2 * np.pi * (np.arange(90) % len(labels)) / len(labels) + 0.5
    x = np.column_stack([np.cos(angles), np.sin(angles)]) + rng.normal(0, 0.3, (90, 2))
    rows = [
        f"{20 + 5 * a:.2f},{300 * b:.0f},{rng.choice(['in', 'out'])},{labels[index % len(labels)]}"
        for index, (a, b) in enumerate(x)
    ]
    Path(name).write_text("\n".join(["heat,load,place,state", *rows]) + "\n")


def record_folder(name, data, options):
    svmgen("design", data, "-o", name, *QUICK, *options)
    expected = {"data": data, "predictions": TrainedModel.load(name).predict(data)}
    run = svmgen("verify", name, "--data", data, *QUICK)
    expected["verify"] = {key: run[key] for key in ("learned_error", "loaded_error")}
    if "behavioral" not in options:
        [costed] = svmgen("energy", name, "--samples", 20)["designs"]
        expected["counts"] = {key: costed[key] for key in ("n_fa", "n_ha", "n_ff", "l_fa")}
        expected["energy_j"] = [costed["meop"]["energy_j"], costed["activity"]["prediction"]["meop"]["energy_j"]]
    for result in (path for pattern in _RESULTS for path in Path(name).glob(pattern)):
        shutil.rmtree(result) if result.is_dir() else result.unlink()
    Path(f"{name}.json").write_text(json.dumps(expected))


def run_other_commands(technology):
    svmgen("generate", "--dim", 1, "--bx", 2, "--bf", 2, "--bw", 4, "-o", "other")
    svmgen("energy", "other", "--rate", "1k", "--liberty", technology / "gscl45nm.lib")
    svmgen("prove", "other")
    Path("other/svm_sgd.v").write_text(Path("other/svm_sgd.v").read_text().replace("a ^ b", "a | b"))
    svmgen("prove", "other")
    svmgen("verify", "other", *QUICK)
    svmgen("bounds", "two.csv", "--samples", 200)
    svmgen("compare", "two.csv", *QUICK)
    svmgen("adapt", "adapting", "three.csv", "--sim", "icarus")
    svmgen("explore", "two.csv", "-o", "search", "--candidates", 20, "--front", 1, "--jobs", 1, *QUICK)
    svmgen("paper", "two.csv", "-o", "paper", "--sim", "icarus")
    cards = [shutil.copy(card, card.name) for card in sorted(technology.glob("nom/*_VTG.inc"))]  # the file names them
    svmgen("characterize", *cards, "--vdd", 0.3, "--vdd", 0.5, "-o", "technology.toml")


def main(commit):
    sys.path.insert(0, str(Path(__file__).parents[1]))
    from support import interface, pins

    target, technology = interface.STORED.absolute() / "releases" / commit, Path(os.environ["SVMGEN_TECH"]).absolute()
    with tempfile.TemporaryDirectory() as scratch, contextlib.chdir(scratch):
        write_data("two.csv", ["idle", "busy"])
        write_data("three.csv", ["idle", "busy", "fault"])
        for name, (data, options) in KINDS.items():
            record_folder(name, data, options.split())
        files = sorted(path for path in Path().rglob("*") if path.is_file())
        run_other_commands(technology)
        with zipfile.ZipFile(target.with_suffix(".zip"), "w") as archive:
            for path in [*files, Path("technology.toml")]:
                archive.writestr(zipfile.ZipInfo(path.as_posix()), path.read_bytes(), zipfile.ZIP_DEFLATED, 9)
    parts = {
        "python": interface.documented(interface.python_interface()),
        "commands": interface.command_interface(),
        "json": {command: interface.key_tree(records) for command, records in _printed.items()},
        "hardware": {name: interface.hardware_interface(design) for name, design in pins.PINNED.items()},
    }
    sections = (
        f' "{part}": {{\n' + ",\n".join(f"  {json.dumps(k)}: {json.dumps(v)}" for k, v in entries.items()) + "\n }"
        for part, entries in parts.items()
    )
    target.with_suffix(".json").write_text("{\n" + ",\n".join(sections) + "\n}\n")


if __name__ == "__main__":
    main(*sys.argv[1:])
