"""`upgrade`: from a folder that an earlier release wrote to today's formats and Verilog."""

import itertools
import os
import re
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from svmgen.hdl import to_verilog
from svmgen.model.trained import MODEL_FILE, model_json
from svmgen.sim import Verification, verify
from svmgen.sim.outdated import is_outdated
from svmgen.sim.rows import saved_model
from svmgen.sim.runner.simulators import choose_simulator
from svmgen.spec import DesignFolder, InputError
from svmgen.spec.folder import (
    MANIFEST,
    companion_names,
    edited_companions,
    folder_record,
    is_edited,
    is_of_earlier_release,
    save_design,
    stored_design,
)
from svmgen.util.errors import warn
from svmgen.util.files import PathLike, read_bytes, write_files
from svmgen.util.outputs import claim

from .activity.budget import Duty
from .activity.samples import SAMPLES_FILE, samples_json, saved_samples
from .describe.verification import outcome_lines
from .handover.package import Evidence, handover_files, legend
from .render.document import Section
from .render.records import Record, outcome_record

BACKUP = "before-upgrade"


class Upgrade(NamedTuple):
    """One design folder after `upgrade`. `backup` holds what was replaced, and is None if the folder was up to date."""

    verification: Verification
    backup: Path | None


def upgrade_folder(directory: PathLike, *, simulator: str | None = None) -> list[Upgrade]:
    """Upgrade a design folder, or each of those that `explore` wrote into one, and verify it.

    If any Verilog has been edited, nothing is changed.
    """
    path = Path(directory)
    inner = [] if (path / MANIFEST).exists() else sorted(each.parent for each in path.glob(f"*/{MANIFEST}"))
    folders = [_unedited(each) for each in inner or [path]]
    choose_simulator(simulator)
    return [_upgrade(folder.path, simulator) for folder in folders]


def upgrade_record(upgrades: Sequence[Upgrade]) -> Record:
    folders = [
        folder_record(run.folder) | {"backup": backup and str(backup), "verify": outcome_record(run)}
        for run, backup in upgrades
    ]
    return {"folders": folders}


def upgrade_view(upgrades: Sequence[Upgrade]) -> list[Section]:
    def outcome(path: Path, backup: Path | None) -> str:
        if backup is None:
            return f"{path} is up to date."
        return f"Upgraded {path}. The earlier files are in {backup}, and any report still describes those."

    return [Section("", outcome(run.folder.path, backup), *outcome_lines(run)) for run, backup in upgrades]


def _unedited(path: Path) -> DesignFolder:
    """The folder, whose Verilog may be missing."""
    if not os.path.lexists((bare := DesignFolder(path, stored_design(path))).verilog):
        return bare
    if is_edited(folder := DesignFolder.open(path)):
        raise InputError(
            f"{folder.verilog} has been edited, so it is not replaced: move it out of the folder, run this command "
            "again, and make your changes in the new file."
        )
    return folder


def _upgrade(path: Path, simulator: str | None) -> Upgrade:
    with claim(path, alone=True):
        folder = _unedited(path)
        is_current = folder.verilog.exists() and not (is_of_earlier_release(folder) or is_outdated(folder))
        backup = None if is_current else _rewrite(folder)
        return Upgrade(verify(folder, simulator=simulator), backup)


def _rewrite(folder: DesignFolder) -> Path:
    """Returns the copy of the earlier files, which is a design folder itself."""
    path, design, model, samples = folder.path, folder.design, saved_model(folder, None), saved_samples(folder)
    names = itertools.chain([BACKUP], (f"{BACKUP}-{number}" for number in itertools.count(2)))
    backup = next(path / name for name in names if not os.path.lexists(path / name))
    extras = {MODEL_FILE: model_json(model)} if model else {}
    extras |= {SAMPLES_FILE: samples_json(design, samples)} if samples else {}
    # The folder holds no test rows, so the accuracy cannot be measured again.
    pointer = f"It was upgraded, so look for its accuracy and its warnings in {backup.name}, or in any report."
    evidence = Evidence((), None, [pointer]) if samples else None
    verilog = to_verilog(design, legend(model) if model else {})
    companions = handover_files(design, model, samples, evidence, duty=_constrained_duty(folder))

    replaced = [MANIFEST, folder.verilog.name, *companion_names(folder), *extras]
    write_files(backup, {name: path / name for name in replaced if (path / name).is_file()})
    for name in edited_companions(folder):
        warn("You had edited %s, so make those changes again in the new file. Yours is in %s.", path / name, backup)
    save_design(path, design, verilog, extras, companions=companions, copied=backup)
    return backup


def _constrained_duty(folder: DesignFolder) -> Duty | None:
    """The clock or the rate for which the constraints were written, so that their period stays the same."""
    path = folder.path / f"{folder.design.name}.sdc"
    text = read_bytes(path) if path.is_file() else b""
    if found := re.search(rb"gave, (\d+(?:\.\d+)?(?:e[-+]\d+)?) Hz", text):
        return Duty(clock=float(found[1]))
    if not (found := re.search(rb"takes (\d+(?:\.\d+)?(?:e[-+]\d+)?) samples? a second, with (\d+) clock", text)):
        return None
    return Duty(rate=float(found[1]), labels=float(int(found[2]) == folder.design.interface.timing.interval.training))
