"""Synthesis in Yosys, then timing in OpenSTA. Both see only copies under fixed names."""

import logging
import os
import re
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from svmgen.energy.netlist.cells import CELLS, MAX_FANOUT
from svmgen.energy.netlist.gates import read_modules
from svmgen.spec import DesignFolder, InputError, ToolError
from svmgen.spec.folder import read_verilog
from svmgen.spec.netlist import netlist_json, parse_netlist
from svmgen.spec.roles import ROLES, role_of
from svmgen.util import tools
from svmgen.util.display import Displayed
from svmgen.util.files import PathLike, write_files
from svmgen.util.tools import scratch_folder

from .buffering import with_buffers
from .clock_gates import LibraryGate, clock_pins, find_clock_gate
from .functions import LibraryAdder, find_adders, find_buffers
from .leakage import total_leakage
from .liberty import LibraryCell, read_cells
from .selection import cells_left_out
from .writing import merged_library, separate_libraries

log = logging.getLogger(__name__)

MOST_MAPPED_BITS = 8192  # a larger memory would be a macro in any chip, and is slow to map
_PACKAGES = {"yosys": "yosys", "sta": "opensta"}
_SYNTHESIS = """
read_liberty -lib -ignore_miss_dir cells.lib
read_verilog core.v
hierarchy -check -top {top}
{black_boxes}
techmap -map rules.v
synth -flatten -noabc -top {top}
{into_ports}
dfflibmap -liberty cells.lib
abc -liberty cells.lib -script +strash;dch;map,-a;topo;buffer,-p,-N,{fanout};upsize;dnsize
splitnets -ports
opt_clean -purge
write_json mapped.json
"""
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


class _Library:
    """What synthesis may use of a user's files. One that lacks a kind of cell that every core needs is refused."""

    def __init__(self, files: tuple[Path, ...], dont_use: Iterable[str]) -> None:
        self.files, self.name = files, library_name(files)
        if not (every := read_cells(files)):
            raise InputError(f"{self.name} has no cells." if files else "A library needs at least one Liberty file.")
        if not any(cell.area > 0 for cell in every):
            raise InputError(f"{self.name} gives no area for its cells.")
        self.left_out = cells_left_out(every, dont_use)
        self.cells = {cell.name: cell for cell in every if cell.name not in self.left_out}
        self._require("buffer", find_buffers(every))
        self._require("inverter", find_buffers(every, inverting=True))
        self._require("gate of two inputs", [cell for cell in every if _is_gate(cell)])
        self._require("flip-flop", [cell for cell in every if cell.group.of_kind("ff")])
        self.buffer = min(find_buffers(self.cells.values()), key=lambda cell: cell.area)
        self.adders = find_adders(self.cells.values())
        self.gate = find_clock_gate(self.cells.values())

    def _require(self, kind: str, found: list[LibraryCell]) -> None:
        if not found:
            raise InputError(f"{self.name} has no {kind}: if the library has more files, give --liberty for each.")
        if not any(cell.name in self.cells for cell in found):
            reasons = ", ".join(sorted({self.left_out[cell.name] for cell in found})).replace("pattern", "--dont-use")
            raise InputError(f"{self.name} has no {kind} that may be used, as all are left out ({reasons}).")


def library_name(files: Sequence[Path]) -> str:
    return " + ".join(map(str, files))


def map_to_library(
    directory: PathLike, library: PathLike | Iterable[PathLike], *, dont_use: str | Iterable[str] = ()
) -> LibraryEstimate:
    """Map a design folder's Verilog onto a Liberty library. Needs Yosys and OpenSTA.

    Args:
        library: Its file or its files, plain or gzipped.
        dont_use: Glob patterns for the names of cells that must not be used, such as "*xp33*".
    """
    files = [library] if isinstance(library, str | os.PathLike) else library
    patterns = [dont_use] if isinstance(dont_use, str) else dont_use
    return map_all([DesignFolder.open(directory)], map(Path, files), patterns)[0]


def map_all(folders: Iterable[DesignFolder], files: Iterable[Path], dont_use: Iterable[str]) -> list[LibraryEstimate]:
    """Map each folder onto one library, which is read once."""
    for program, package in _PACKAGES.items():
        if tools.find(program) is None:
            raise ToolError(f"--liberty needs the program {program}: install the package {package}.")
    library = _Library(tuple(dict.fromkeys(files)), dont_use)
    return [_map(folder, library) for folder in folders]


def _is_gate(cell: LibraryCell) -> bool:
    pins = len(cell.group.pins_of("input")), len(cell.group.pins_of("output"))
    return pins == (2, 1) and not cell.group.of_kind("ff", "latch", "statetable")


def _memory_bits(folder: DesignFolder) -> dict[str, int]:
    """The bits in each memory module whose name can stand in a script."""
    modules = read_modules(folder) if folder.design.learner.has_memories else {}
    return {
        name: sum(width * words for width, words, _ in module.memories.values())
        for name, module in modules.items()
        if role_of(folder.design, name) == ROLES["memory"] and re.fullmatch(r"\w+", name)
    }


def _map(folder: DesignFolder, library: _Library) -> LibraryEstimate:
    top, memories, adders = folder.design.name, _memory_bits(folder), library.adders
    gate = library.gate if folder.design.clock_gate else None
    if folder.design.clock_gate and gate is None:
        raise InputError(
            f"{library.name} has no integrated clock gate or plain latch that may be used, as --clock-gate needs."
        )
    rules = [_adder_rule(top, kind, adder) for kind, adder in adders.items()] + (
        [_gate_rule(top, gate)] if gate else []
    )
    large = {name: bits for name, bits in memories.items() if bits > MOST_MAPPED_BITS}
    black_boxes = "\n".join(f"blackbox {name}" for name in large)
    into_ports = "\n".join(f"expose -evert -sep _ t:{name}" for name in large)
    synthesis = _SYNTHESIS.format(top=top, fanout=MAX_FANOUT, black_boxes=black_boxes, into_ports=into_ports)
    log.info("Mapping %s onto %s", folder.verilog, library.name)
    with scratch_folder() as scratch:
        sources: dict[str, str | bytes] = {
            "cells.lib": merged_library(list(library.cells.values())),
            "core.v": read_verilog(folder),
            "rules.v": "".join(rules),
            "synthesis.ys": synthesis,
            "writing.ys": _WRITING,
        }
        write_files(scratch, sources)
        refusal = f"Yosys cannot map {folder.verilog} onto {library.name}"
        _run_yosys("synthesis.ys", scratch, refusal)
        module = parse_netlist((scratch / "mapped.json").read_bytes())[top]
        if unmapped := [cell.type for cell in module.cells if cell.type not in library.cells]:
            raise InputError(f"{library.name} has no cell for the {unmapped[0]} in {folder.verilog}.")
        clocks = {name: clock_pins(library.cells[name]) for name in {cell.type for cell in module.cells}}
        buffered = with_buffers(module, library.buffer.group, clocks)
        cells = Counter(cell.type for cell in buffered)
        write_files(scratch, {"mapped.json": netlist_json(top, module.inputs, module.outputs, buffered)})
        _run_yosys("writing.ys", scratch, refusal)
        used = {library.cells[name]: count for name, count in cells.most_common()}
        period = _shortest_period(top, [*used], scratch, f"OpenSTA cannot time {folder.verilog} with {library.name}")
    full, half = (adders[kind].name if kind in adders and adders[kind].name in cells else None for kind in ("fa", "ha"))
    return LibraryEstimate(
        folder=folder,
        library=library.files[0],
        area=round(sum(cell.area * count for cell, count in used.items()), 6),
        critical_path_s=period,
        leakage_w=total_leakage(used),
        cells=dict(cells.most_common()),
        full_adder=full,
        half_adder=half,
        memory_bits_mapped=sum(memories.values()) - sum(large.values()),
        memory_bits_left_out=sum(large.values()),
        files=library.files,
        cells_left_out=library.left_out,
        clock_gate=gate.cell.name if gate and gate.integrated and gate.cell.name in cells else None,
    )


def _shortest_period(top: str, cells: Sequence[LibraryCell], scratch: Path, refusal: str) -> float:
    libraries = {f"part{index}.lib": text for index, text in enumerate(separate_libraries(cells))}
    has_latches = any(
        cell.group.of_kind("latch") and not cell.group.get("clock_gating_integrated_cell") for cell in cells
    )
    analysis = _ANALYSIS.format(top=top, libraries=" ".join(libraries), search=_BISECTION if has_latches else _AT_ZERO)
    write_files(scratch, {**libraries, "analysis.tcl": analysis})
    printed = tools.run(["sta", "-no_init", "-no_splash", "-exit", "analysis.tcl"], scratch)[1]
    slack = re.search(r"^worst slack (?:max )?-(\d+\.\d+)$", printed, re.M)
    if not slack or re.search(r"^Error|black box", printed, re.M):  # its exit status is 0 regardless
        raise InputError(f"{refusal}: {_reason(printed)}.")
    return float(f"{slack[1]}e-9")


def _run_yosys(script: str, scratch: Path, refusal: str) -> None:
    # ABC cannot work in a folder whose path has spaces.
    status, printed = tools.run(["yosys", "-q", "-s", script], scratch, {"TMPDIR": "."})
    if status and "ABC: execution of command" in printed:
        raise InputError(
            f"{refusal}: ABC stopped, as it does if the cells that may be used lack a plain AND, OR, NAND or NOR, "
            "or tables of delay at three loads or more."
        )
    if status:
        raise InputError(f"{refusal}: {_reason(printed)}.")


def _adder_rule(top: str, kind: str, adder: LibraryAdder) -> str:
    """Yosys's rule that puts the library's cell in place of ours. Its names are escaped identifiers."""
    ours = next(cell for cell in CELLS if cell.name == kind)
    pins = [f".{_escaped(theirs)}({pin})" for pin, theirs in zip(ours.inputs, adder.inputs, strict=True)]
    wires = ""
    for pin, (theirs, inverted) in zip(ours.outputs, adder.outputs, strict=True):
        pins.append(f".{_escaped(theirs)}({pin}_cell)")
        wires += f"  wire {pin}_cell;\n  assign {pin} = {'~' * inverted}{pin}_cell;\n"
    ports = f"input {', '.join(ours.inputs)}, output {', '.join(ours.outputs)}"
    return f"module {top}_{kind}({ports});\n{wires}  {_escaped(adder.name)} adder({', '.join(pins)});\nendmodule\n"


def _gate_rule(top: str, gate: LibraryGate) -> str:
    pins = ", ".join(f".{_escaped(pin)}({net})" for pin, net in gate.pins.items())
    output = "" if gate.integrated else "  wire passing;\n  assign gated_clk = clk & passing;\n"
    ports = "input clk, enable, scan_enable, output gated_clk"
    return f"module {top}_clock_gate({ports});\n{output}  {_escaped(gate.cell.name)} gate({pins});\nendmodule\n"


def _escaped(name: str) -> str:
    return "\\" + "".join(name.split()) + " "


def _reason(printed: str) -> str:
    lines = [line.strip() for line in printed.splitlines() if re.search(r"error|black box", line, re.I)]
    reason = re.sub(r"^error:? *", "", (lines or ["it found no path with a delay"])[0], flags=re.I)
    reason = re.sub(r"(cells|part\d+)\.lib(,? line \d+)?", "the library", reason)  # the lines are our copy's
    return reason.replace("core.v:", "line ")[:200].rstrip(".!")
