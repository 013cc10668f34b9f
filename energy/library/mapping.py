"""Synthesis in Yosys, then timing and leakage in OpenSTA. Both see only copies under fixed names."""

import json
import logging
import re
import tempfile
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from svmgen.energy.blocks import block_of
from svmgen.energy.cells import CELLS, MAX_FANOUT
from svmgen.energy.gates import read_modules
from svmgen.spec import DesignFolder, InputError, ToolError, tools
from svmgen.spec.files import PathLike, read_bytes, write_files
from svmgen.spec.timing import sample_clocks

from .buffering import add_buffers
from .functions import LibraryAdder, find_adders, find_buffer
from .liberty import Group, Liberty, read_liberty

log = logging.getLogger(__name__)

MOST_MAPPED_BITS = 8192  # a larger memory would be a macro in any chip, and is slow to map
_PACKAGES = {"yosys": "yosys", "sta": "opensta"}
_SYNTHESIS = """
read_liberty -lib -ignore_miss_dir cells.lib
read_verilog core.v
hierarchy -check -top {top}
{black_boxes}
techmap -map adders.v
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
tee -q -o area.txt stat -liberty cells.lib
write_verilog -noattr -noexpr -nohex -nodec mapped.v
"""
# With a period of zero, the worst slack is the shortest period with its sign changed.
_ANALYSIS = """
read_liberty cells.lib
read_verilog mapped.v
link_design {top}
set_cmd_units -time ns
create_clock -name clk -period 0 [get_ports clk]
foreach port [all_inputs] {{ if {{[get_full_name $port] ne "clk"}} {{ set_input_delay 0 -clock clk $port }} }}
set_output_delay 0 -clock clk [all_outputs]
report_worst_slack -digits 6
create_clock -name clk -period 1000 [get_ports clk]
report_power -digits 6
"""


@dataclass(frozen=True)
class LibraryEstimate:
    """A core in a library's cells, at the library's own voltage and temperature, and without wires.

    Attributes:
        area: In the library's unit, which Liberty does not state and which is usually µm².
        critical_path_s: The shortest clock period, with the setup time.
        leakage_w: None if the library does not give it.
        cells: How many of each of the library's cells it has.
        full_adder, half_adder: The cells that stand for ours, or None where they were built from gates.
        memory_bits_mapped: Those of its memories that became flip-flops, and are in all these figures.
        memory_bits_left_out: Those of its larger memories, whose pins are timed as ports.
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

    @property
    def sample_time_s(self) -> float:
        """That of a training sample in an unbroken stream, at the shortest clock period."""
        return self.critical_path_s * sample_clocks(self.folder.design, train=True)


def map_to_library(directory: PathLike, library: PathLike) -> LibraryEstimate:
    """Map a design folder's Verilog onto a Liberty file, plain or gzipped. Needs Yosys and OpenSTA."""
    return map_all([DesignFolder.open(directory)], Path(library))[0]


def map_all(folders: Iterable[DesignFolder], file: Path) -> list[LibraryEstimate]:
    """The library is read once."""
    for program, package in _PACKAGES.items():
        if tools.find(program) is None:
            raise ToolError(f"--liberty needs the program {program}: install the package {package}.")
    liberty = read_liberty(file)
    if (buffer := find_buffer(liberty)) is None or find_buffer(liberty, inverting=True) is None:
        raise InputError(
            f"{file} has no {'inverter' if buffer else 'buffer'} that may be used, and synthesis needs one."
        )
    adders = find_adders(liberty)
    return [_map(folder, file, liberty, buffer, adders) for folder in folders]


def _memory_bits(folder: DesignFolder) -> dict[str, int]:
    """By the name of the module, if that can stand in a script."""
    modules = read_modules(folder.verilog) if folder.design.lanes else {}
    return {
        name: sum(memory["size"] * memory["width"] for memory in module.get("memories", {}).values())
        for name, module in modules.items()
        if block_of(folder.design, name) == "memory" and re.fullmatch(r"\w+", name)
    }


def _map(
    folder: DesignFolder, file: Path, liberty: Liberty, buffer: Group, adders: dict[str, LibraryAdder]
) -> LibraryEstimate:
    top, memories = folder.design.name, _memory_bits(folder)
    large = {name: bits for name, bits in memories.items() if bits > MOST_MAPPED_BITS}
    black_boxes = "\n".join(f"blackbox {name}" for name in large)
    into_ports = "\n".join(f"expose -evert -sep _ t:{name}" for name in large)
    log.info("Mapping %s onto %s", folder.verilog, file)
    with tempfile.TemporaryDirectory(prefix="svmgen-") as name:
        scratch = Path(name)
        sources: dict[str, str | bytes] = {
            "cells.lib": liberty.with_plain_leakage(),
            "core.v": read_bytes(folder.verilog),
            "adders.v": "".join(_adder_rule(top, kind, adder) for kind, adder in adders.items()),
            "synthesis.ys": _SYNTHESIS.format(
                top=top, fanout=MAX_FANOUT, black_boxes=black_boxes, into_ports=into_ports
            ),
            "writing.ys": _WRITING,
            "analysis.tcl": _ANALYSIS.format(top=top),
        }
        write_files(scratch, sources)
        refusal = f"Yosys cannot map {folder.verilog} onto {file}"
        _run_yosys("synthesis.ys", scratch, refusal)
        module = json.loads((scratch / "mapped.json").read_bytes())["modules"][top]
        if unmapped := [cell["type"] for cell in module["cells"].values() if cell["type"].startswith("$")]:
            raise InputError(f"{file} has no cell for the {unmapped[0]} in {folder.verilog}.")
        add_buffers(module, buffer)
        cells = Counter(cell["type"] for cell in module["cells"].values())
        write_files(scratch, {"mapped.json": json.dumps({"modules": {top: module}})})
        _run_yosys("writing.ys", scratch, refusal)
        area = re.search(r"Chip area for .*: ([\d.]+)", (scratch / "area.txt").read_text(errors="replace"))
        if area is None:
            raise InputError(f"{file} gives no area for its cells.")
        printed = tools.run(["sta", "-no_init", "-no_splash", "-exit", "analysis.tcl"], scratch)[1]
    slack = re.search(r"^worst slack (?:max )?-(\d+\.\d+)$", printed, re.M)
    power = re.search(r"^Total +\S+ +\S+ +([-+.e\d]+) ", printed, re.M)
    if not slack or not power or re.search(r"^Error|black box", printed, re.M):  # its exit status is 0 regardless
        raise InputError(f"OpenSTA cannot time {folder.verilog} with {file}: {_reason(printed)}.")
    leakage = float(power[1]) if float(power[1]) and "leakage_power_unit" in liberty.attributes else None
    if leakage is None:
        log.warning("%s gives no leakage for these cells, or no leakage_power_unit.", file)
    full, half = (adders[kind].name if kind in adders and adders[kind].name in cells else None for kind in ("fa", "ha"))
    figures = float(area[1]), float(f"{slack[1]}e-9"), leakage
    bits = sum(memories.values()) - sum(large.values()), sum(large.values())
    return LibraryEstimate(folder, file, *figures, dict(cells.most_common()), full, half, *bits)


def _run_yosys(script: str, scratch: Path, refusal: str) -> None:
    # ABC cannot work in a folder whose path has spaces.
    status, printed = tools.run(["yosys", "-q", "-s", script], scratch, {"TMPDIR": "."})
    if status:
        raise InputError(f"{refusal}: {_reason(printed)}.")


def _adder_rule(top: str, kind: str, adder: LibraryAdder) -> str:
    """Yosys's rule that puts the library's cell in place of ours. Its names are escaped identifiers."""
    ours = next(cell for cell in CELLS if cell.name == kind)

    def escaped(name: str) -> str:
        return "\\" + "".join(name.split()) + " "

    pins = [f".{escaped(theirs)}({pin})" for pin, theirs in zip(ours.inputs, adder.inputs, strict=True)]
    wires = ""
    for pin, (theirs, inverted) in zip(ours.outputs, adder.outputs, strict=True):
        pins.append(f".{escaped(theirs)}({pin}_cell)")
        wires += f"  wire {pin}_cell;\n  assign {pin} = {'~' * inverted}{pin}_cell;\n"
    ports = f"input {', '.join(ours.inputs)}, output {', '.join(ours.outputs)}"
    return f"module {top}_{kind}({ports});\n{wires}  {escaped(adder.name)} adder({', '.join(pins)});\nendmodule\n"


def _reason(printed: str) -> str:
    lines = [line.strip() for line in printed.splitlines() if re.search(r"error|black box", line, re.I)]
    reason = re.sub(r"^error:? *", "", (lines or ["it found no path with a delay"])[0], flags=re.I)
    return reason.replace("cells.lib", "the library").replace("core.v:", "line ")[:200].rstrip(".!")
