"""The harness around a core, and the cache of its compiled form."""

import hashlib
import logging
import math
import os
import re
import tempfile
from importlib.metadata import version
from pathlib import Path

from svmgen.hdl.arith.cells import FULL_ADDER
from svmgen.hdl.arith.products import Multiplier
from svmgen.hdl.arith.words import Format
from svmgen.hdl.build.block import Style, census
from svmgen.hdl.learn.lanes import span
from svmgen.spec import Design, DesignFolder, InputError, ToolError
from svmgen.spec.folder import VERIFY_FOLDER, read_verilog
from svmgen.util.display import templates_of
from svmgen.util.outputs import save_results
from svmgen.util.tools import scratch_folder

from . import simulators
from .simulators import CORE_FILE, HARNESS_FILE, PROGRAM_FILE, WAVES_FILE, Simulator, Sources
from .units import Unit, clock_gates_in, modules_in, units_in

log = logging.getLogger(__name__)

# Verilator's build time grows with the flattened netlist. Past this many full adders, compiling one tile and
# calling it many times is faster.
FLAT_ADDERS = 4000
BUILD_LOG = "build.log"


def gather_sources(folder: DesignFolder, waves: bool) -> tuple[Sources, list[Unit]]:
    design = folder.design
    core = read_verilog(folder)
    modules = modules_in(text := core.decode(errors="replace"))
    if design.name not in modules:
        raise InputError(f"{folder.verilog} has no module {design.name}.")
    units, gates = units_in(design, modules), clock_gates_in(design, text)
    top = f"{design.name}_harness"
    template = templates_of(__package__).get_template("harness.v.jinja")
    harness = template.render(
        top=top, design=design, ports=[*design.inputs, *design.outputs], units=units, gates=gates, waves=WAVES_FILE
    )
    tile, sweeps = _repeated_tile(design), design.learner.has_memories
    return Sources(core, harness, top, tile if tile in modules else None, sweeps, waves, tuple(gates)), units


def _repeated_tile(design: Design) -> str | None:
    design = design.linear
    core = design.learner
    if design.tables or not core.multipliers or core.techniques.carry_save or core.techniques.operators:
        return None
    lane_adders = census(span(design, 1, bias=False), Style())[FULL_ADDER]
    count = core.multipliers
    if lane_adders * count <= FLAT_ADDERS:
        return None
    if design.clock_gate and not core.has_memories:  # a gated clock must not cross into a module that is built apart
        return Multiplier(Format(design.learner_bx), Format(design.classifier_bits)).module_name(design.name)
    # The tile costs lanes · lane_adders, and the tree above it about as much as six adders for each tile.
    lanes = min(math.isqrt(6 * count // lane_adders) or 1, design.word_features)
    return span(design, 1 << (lanes.bit_length() - 1), bias=False).module_name(design.name)


def build(folder: DesignFolder, simulator: Simulator, sources: Sources, output: Path) -> tuple[Path, bool]:
    """The compiled bench, and whether it had to be compiled now. One that `verify` left serves any output folder."""
    # The text of the build recipe is part of the key, so a change to its flags cannot reuse an old build.
    recipe = (simulator, sources, version("cocotb"), Path(simulators.__file__).read_bytes())
    family = f"{simulator.name}{'-waves' * sources.waves}-"
    program = output.resolve() / "build" / (family + hashlib.sha256(repr(recipe).encode()).hexdigest()[:16])
    for built in (program, (folder.path / VERIFY_FOLDER / "build" / program.name).resolve()):
        if built.is_file():
            if not os.access(built, os.X_OK):
                built.chmod(0o755)  # an archive may have dropped the mode
            return built, False

    log.info("Compiling %s in %s", folder.verilog, simulator.name.title())
    has_spaces = re.search(r"\s", tempfile.gettempdir())  # which Verilator's makefiles refuse
    with scratch_folder("/tmp" if has_spaces else None) as scratch:
        (scratch / CORE_FILE).write_bytes(sources.core)
        (scratch / HARNESS_FILE).write_text(sources.harness)
        status, printed = simulator.compile(sources, scratch)
        save_results(output, {BUILD_LOG: printed})
        if status:
            raise _build_error(folder, simulator, printed, output / BUILD_LOG)
        older = [path.name for path in program.parent.glob(family + "[0-9a-f]" * 16)]
        save_results(program.parent, {program.name: scratch / PROGRAM_FILE}, remove=older)
    return program, True


def _build_error(folder: DesignFolder, simulator: Simulator, printed: str, log_file: Path) -> Exception:
    lines = [line.strip() for line in printed.splitlines() if re.search(r"error|not found|No such", line, re.I)]
    reason = (lines or ["no reason given"])[0]
    tool = simulator.name.title()
    if found := re.search(rf"({CORE_FILE}|{HARNESS_FILE}):(\d+)[:\d]* (?:error: )?(.*)", reason):
        where = f"at line {found[2]}" if found[1] == CORE_FILE else "with the ports that design.json calls for"
        return InputError(f"{tool} cannot compile {folder.verilog} {where}: {found[3]} (see {log_file}).")
    return ToolError(f"{tool} could not build the bench: {reason} (see {log_file}).")
