"""Synthesis in Yosys, then timing in OpenSTA. Both see only copies under fixed names."""

import logging
import re
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from svmgen.energy.netlist.buffers import buffer_trees
from svmgen.energy.netlist.gates import read_modules
from svmgen.energy.netlist.lowering import nets_of
from svmgen.spec import DesignFolder, InputError, ToolError
from svmgen.spec.folder import read_verilog
from svmgen.spec.netlist import Cell, Module, netlist_json, nets_on, parse_netlist
from svmgen.spec.roles import ROLES, role_of
from svmgen.util import tools
from svmgen.util.display import Displayed
from svmgen.util.files import PathLike, write_files
from svmgen.util.tools import scratch_folder

from .leakage import total_leakage
from .liberty import LibraryCell
from .selection import Library
from .stand_ins import StandIn
from .synthesis import MemoryShape, replacements, yosys_script
from .writing import merged_library, separate_libraries

log = logging.getLogger(__name__)

_PACKAGES = {"yosys": "yosys", "sta": "opensta"}
_FILES = {"script": "script.ys", "library": "cells.lib", "core": "core.v", "replacements": "cells.v"}
_WRITING = """
read_liberty -lib -ignore_miss_dir cells.lib
read_json mapped.json
write_verilog -noattr -noexpr -nohex -nodec mapped.v
"""
_ANALYSIS = """
foreach library {{ {libraries} }} {{ read_liberty $library }}
read_verilog mapped.v
link_design {top}
set_cmd_units -time ns
proc clock_at {{period}} {{
  create_clock -name clk -period $period [get_ports clk]
  foreach port [all_inputs] {{ if {{[get_full_name $port] ne "clk"}} {{ set_input_delay 0 -clock clk $port }} }}
  set_output_delay 0 -clock clk [all_outputs]
}}
{search}
"""
# With a period of zero, the worst slack is the shortest period with its sign changed.
_AT_ZERO = "clock_at 0; report_worst_slack -digits 6"
# A latch opens half-way through the clock and lets late data pass, so the slack is no straight line in the period.
_BISECTION = """
proc fails_at {period} { clock_at $period; return [expr {[sta::worst_slack_cmd max] < -1e-15}] }
set short 0.0
set long 1.0
while {$long < 1e9 && [fails_at $long]} { set short $long; set long [expr {2 * $long}] }
for {set step 0} {$step < 16} {incr step} {
  set middle [expr {($short + $long) / 2}]
  if {[fails_at $middle]} { set short $middle } else { set long $middle }
}
if {$short > 0 && $long < 1e9} { puts [format "worst slack -%.6f" $long] }
"""


@dataclass(frozen=True, repr=False)
class LibraryEstimate(Displayed):
    """A core in a library's cells, at the library's own voltage and temperature, and without wires.

    Attributes:
        library: The first of `files`, which are all the library's files.
        area: In the library's unit, which Liberty does not state and which is usually µm².
        critical_path_s: The shortest clock period, with the setup time.
        leakage_w: None if the library does not give it.
        cells: How many of each of the library's cells it has.
        full_adder, half_adder: The cells that stand for ours, or None where they were built from gates.
        memory_bits_mapped: The bits of memory that became flip-flops, and are in all these figures.
        memory_bits_left_out: The bits of the memories that are too large to map, whose pins are timed as ports.
        cells_left_out: The library's cells that synthesis was not offered, each with the reason: "pattern",
            "dont_use", "power_management", "delay", "probe", "pad" or "no_area".
        clock_gate: The integrated clock gate that stands for ours, or None where there is none or it is a latch.
    """

    folder: DesignFolder
    library: Path
    area: float
    critical_path_s: float
    leakage_w: float | None
    cells: dict[str, int]
    full_adder: str | None
    half_adder: str | None
    memory_bits_mapped: int = 0
    memory_bits_left_out: int = 0
    files: tuple[Path, ...] = ()
    cells_left_out: Mapping[str, str] = field(default_factory=dict)
    clock_gate: str | None = None

    @property
    def sample_time_s(self) -> float:
        """The time of a training sample in an unbroken stream, at the shortest clock period."""
        return self.critical_path_s * self.folder.design.interface.timing.interval.training

    def _facts(self) -> dict[str, object]:
        figures = {"area": f"{self.area:,.1f}", "critical path": f"{self.critical_path_s:.3g} s"}
        return {"Verilog": self.folder.verilog, "library": self.library.name, **figures}


def map_to_library(
    directory: PathLike, library: PathLike | Iterable[PathLike], *, dont_use: str | Iterable[str] = ()
) -> LibraryEstimate:
    """Map a design folder's Verilog onto a Liberty library. Needs Yosys and OpenSTA.

    Args:
        library: Its file or its files, plain or gzipped.
        dont_use: Glob patterns for the names of cells that must not be used, such as "*xp33*".
    """
    return map_all([DesignFolder.open(directory)], library, dont_use)[0]


def map_all(
    folders: Iterable[DesignFolder], files: PathLike | Iterable[PathLike], dont_use: str | Iterable[str]
) -> list[LibraryEstimate]:
    """Map each folder onto one library, which is read once."""
    for program, package in _PACKAGES.items():
        if tools.find(program) is None:
            raise ToolError(f"--liberty needs the program {program}: install the package {package}.")
    library = Library(files, dont_use)
    return [_map(folder, library) for folder in folders]


def _memories(folder: DesignFolder) -> dict[str, MemoryShape]:
    """Each module with one memory, whose name can stand in a script."""
    modules = read_modules(folder) if folder.design.learner.has_memories else {}
    return {
        name: MemoryShape(words, width)
        for name, module in modules.items()
        if role_of(folder.design, name) == ROLES["memory"] and re.fullmatch(r"\w+", name) and len(module.memories) == 1
        for width, words, _ in module.memories.values()
    }


def _map(folder: DesignFolder, library: Library) -> LibraryEstimate:
    gated, memories = folder.design.clock_gate, _memories(folder)
    stand_ins = {kind: each for kind, each in library.stand_ins.items() if gated or kind != "clock_gate"}
    if gated and "clock_gate" not in stand_ins:
        raise InputError(
            f"{library.name} has no integrated clock gate or plain latch that may be used, as --clock-gate needs."
        )
    large = sum(each.bits for each in memories.values() if each.is_macro)
    log.info("Mapping %s onto %s", folder.verilog, library.name)
    with scratch_folder() as scratch:
        cells = dict(_synthesise(folder, library, stand_ins, memories, scratch).most_common())
        used = {library.cells[name]: count for name, count in cells.items()}
        refusal = f"OpenSTA cannot time {folder.verilog} with {library.name}"
        period = _shortest_period(folder.design.name, [*used], scratch, refusal)
    named = {kind: each.cell.name for kind, each in stand_ins.items() if each.cell in used and not each.cell.is_latch}
    return LibraryEstimate(
        folder=folder,
        library=library.files[0],
        area=round(sum(cell.area * count for cell, count in used.items()), 6),
        critical_path_s=period,
        leakage_w=total_leakage(used),
        cells=cells,
        full_adder=named.get("fa"),
        half_adder=named.get("ha"),
        memory_bits_mapped=sum(each.bits for each in memories.values()) - large,
        memory_bits_left_out=large,
        files=library.files,
        cells_left_out=library.left_out,
        clock_gate=named.get("clock_gate"),
    )


def _synthesise(
    folder: DesignFolder,
    library: Library,
    stand_ins: Mapping[str, StandIn],
    memories: Mapping[str, MemoryShape],
    scratch: Path,
) -> Counter[str]:
    """Write mapped.v, in which the pins of the memories that are left out are ports, and count its cells."""
    top, refusal = folder.design.name, f"Yosys cannot map {folder.verilog} onto {library.name}"
    cells = merged_library([*library.cells.values()])
    write_files(scratch, {"cells.lib": cells, "cells.v": replacements(top, stand_ins, memories)})
    write_files(scratch, {"core.v": read_verilog(folder)})
    _run_yosys(yosys_script(top, memories, _FILES | {"netlist": "mapped.json"}, timed=True), scratch, refusal)
    module = parse_netlist((scratch / "mapped.json").read_bytes())[top]
    if unmapped := [cell.type for cell in module.cells if cell.type not in library.cells]:
        raise InputError(f"{library.name} has no cell for the {unmapped[0]} in {folder.verilog}.")
    buffered = with_buffers(module, library.buffer, {name: cell.clock_pins for name, cell in library.cells.items()})
    write_files(scratch, {"mapped.json": netlist_json(top, module.inputs, module.outputs, buffered)})
    _run_yosys(_WRITING, scratch, refusal)
    return Counter(cell.type for cell in buffered)


def with_buffers(module: Module, buffer: LibraryCell, clock_pins: Mapping[str, set[str]]) -> list[Cell]:
    """A module's cells and as many of this buffer as leave no net but a clock with more than MAX_FANOUT pins.

    ABC adds none toward the adder cells, which it does not see. `clock_pins` names those of each type of cell.
    """
    clocks = [net for cell in module.cells for pin in clock_pins[cell.type] for net in cell.inputs.get(pin, [])]
    pins = np.array([net for cell in module.cells for net in nets_on(cell.inputs) if isinstance(net, int)], np.int64)
    free = 1 + max(nets_of(nets_on(module.wires)))
    pins, sources = buffer_trees(pins, free, nets_of({*module.inputs.get("clk", []), *clocks}), evenly=False)
    moved, cells = iter(pins.tolist()), []
    for cell in module.cells:
        inputs = {pin: [next(moved) if isinstance(n, int) else n for n in nets] for pin, nets in cell.inputs.items()}
        cells.append(cell._replace(inputs=inputs))
    [source], [target] = buffer.inputs, buffer.outputs
    for output, net in enumerate(sources.tolist(), start=free):
        cells.append(Cell(f"$buffer{output}", buffer.name, {source: [net]}, {target: [output]}, {}))
    return cells


def _shortest_period(top: str, cells: Sequence[LibraryCell], scratch: Path, refusal: str) -> float:
    libraries = {f"part{index}.lib": text for index, text in enumerate(separate_libraries(cells))}
    search = _BISECTION if any(cell.is_latch for cell in cells) else _AT_ZERO
    analysis = _ANALYSIS.format(top=top, libraries=" ".join(libraries), search=search)
    write_files(scratch, {**libraries, "analysis.tcl": analysis})
    printed = tools.run(["sta", "-no_init", "-no_splash", "-exit", "analysis.tcl"], scratch)[1]
    slack = re.search(r"^worst slack (?:max )?-(\d+\.\d+)$", printed, re.M)
    if not slack or re.search(r"^Error|black box", printed, re.M):  # its exit status is 0 regardless
        raise InputError(f"{refusal}: {_reason(printed)}.")
    return float(f"{slack[1]}e-9")


def _run_yosys(script: str, scratch: Path, refusal: str) -> None:
    write_files(scratch, {"script.ys": script})
    # ABC cannot work in a folder whose path has spaces.
    status, printed = tools.run(["yosys", "-q", "-s", "script.ys"], scratch, {"TMPDIR": "."})
    if status and "ABC: execution of command" in printed:
        raise InputError(
            f"{refusal}: ABC stopped, as it does if the cells that may be used lack a plain AND, OR, NAND or NOR, "
            "or tables of delay at three loads or more."
        )
    if status:
        raise InputError(f"{refusal}: {_reason(printed)}.")


def _reason(printed: str) -> str:
    lines = [line.strip() for line in printed.splitlines() if re.search(r"error|black box", line, re.I)]
    reason = re.sub(r"^error:? *", "", (lines or ["it found no path with a delay"])[0], flags=re.I)
    reason = re.sub(r"(cells|part\d+)\.lib(,? line \d+)?", "the library", reason)  # the lines are our copy's
    return reason.replace("core.v:", "line ")[:200].rstrip(".!")
