"""The `export` job: a stored core behind the byte-wide interface, built for a target, with its host program."""

import shlex
from collections import defaultdict
from dataclasses import replace
from importlib.resources import files
from pathlib import Path
from typing import Any, NamedTuple

from svmgen.model.trained import MODEL_FILE
from svmgen.sim.rows import saved_model
from svmgen.spec import DesignFolder, InputError
from svmgen.spec.folder import folder_record, is_edited
from svmgen.util.errors import one_of
from svmgen.util.files import Content, PathLike
from svmgen.util.outputs import claim, save_results
from svmgen.util.tools import scratch_folder

from ..activity.samples import SAMPLES_FILE, samples_json, saved_samples
from ..handover.package import generate_core
from ..render.document import Section
from .boards import ICEBREAKER, ULX3S
from .script import CORE_FOLDER, OWN_FOLDER, SCRIPT_FILE, made_up_samples, script_lines
from .target import Target
from .tiny_tapeout import TinyTapeout
from .toolchain import check_installed

TARGETS: dict[str, Target] = {"icebreaker": ICEBREAKER, "ulx3s": ULX3S, "tiny-tapeout": TinyTapeout()}
_MOST_SAMPLES, _MOST_VALUES = 200, 20_000  # in the script that an export comes with


class Export(NamedTuple):
    """What `export_core` wrote.

    Attributes:
        core: The design folder of the very core that is inside, which `verify`, `prove` and `energy` take.
        figures: The keys of the command's JSON that are the target's own.
    """

    target: str
    directory: Path
    core: DesignFolder
    figures: dict[str, Any]
    lines: list[str]


def export_core(directory: PathLike, target: str, output: PathLike) -> Export:
    """Build a design folder's core for "icebreaker", "ulx3s" or "tiny-tapeout". The folder itself stays as it is.

    Raises `TargetError`, and writes nothing, if the core does not fit or misses the board's clock.
    """
    one_of("The target", target, tuple(TARGETS))
    if (inside := Path(directory, CORE_FOLDER)).is_dir():
        raise InputError(f"{directory} is an export: give a design folder, such as {inside}.")
    folder, path, chosen = DesignFolder.open(directory), Path(output), TARGETS[target]
    if is_edited(folder):
        raise InputError(
            f"{folder.verilog} has been edited, and an export would lose the edits, since it builds the core anew: "
            f"to export it as it was designed, move that file away and run `svmgen upgrade` on {folder.path}."
        )
    if folder.path.resolve() == (path / CORE_FOLDER).resolve():
        raise InputError(f"An export to {path} would replace {folder.path}: give another -o.")
    for other in TARGETS.values():  # a stale bitstream would mislead, and a board's script holds rows of the data
        if other is not chosen and (path / other.main_file(folder.design)).exists():
            raise InputError(f"{path} holds an export for {other.title}: give another -o.")
    check_installed()
    design, model = chosen.adapted(folder.design), saved_model(folder, None)
    saved = None if chosen.is_public else saved_samples(folder)
    chosen.check_size(design)
    count = min(_MOST_SAMPLES, _MOST_VALUES // design.values_per_result + 2)
    samples = replace(saved, x=saved.x[:count], y=saved.y[:count]) if saved else made_up_samples(design, count)
    with claim(path), scratch_folder() as scratch:
        product = chosen.build(
            generate_core(design, scratch / "core", technology=chosen.technology), model, scratch, path
        )
        written = product.files | {SCRIPT_FILE: "".join(script_lines(design, model, samples))}
        written["host.py"] = (files(__package__) / "host.py").read_text(encoding="utf-8")
        save_results(path / CORE_FOLDER, {}, remove=[SAMPLES_FILE, MODEL_FILE])  # an earlier export's
        if (path / OWN_FOLDER).is_dir():
            save_results(path / OWN_FOLDER, {}, remove=[SCRIPT_FILE])
        core = generate_core(design, path / CORE_FOLDER, model, technology=chosen.technology)
        save_results(core, {SAMPLES_FILE: samples_json(design, saved)} if saved else {})
        by_folder: dict[Path, dict[str, Content]] = defaultdict(dict)
        for name, content in written.items():
            by_folder[(path / name).parent][Path(name).name] = content
        for place, contents in by_folder.items():
            save_results(place, contents)
    return Export(target, path, core, product.figures, product.lines)


def export_record(export: Export) -> dict[str, Any]:
    return {"target": export.target, "dir": str(export.directory), "core": folder_record(export.core), **export.figures}


def export_view(export: Export) -> list[Section]:
    check = f"svmgen verify {shlex.quote(str(export.core.path))}"
    wrote = f"Exported the core for {TARGETS[export.target].title} to {export.directory}."
    return [Section("", wrote, *export.lines, f"To simulate the core that is inside, run `{check}`")]
