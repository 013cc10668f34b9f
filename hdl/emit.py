"""From a design to one Verilog file."""

import gc
import re
from collections import Counter
from collections.abc import Iterator, Mapping
from contextlib import contextmanager

from amaranth.back import rtlil
from amaranth.hdl import ClockDomain
from jinja2 import Environment, PackageLoader, StrictUndefined

from svmgen.spec import Design, DesignFolder
from svmgen.spec.files import PathLike
from svmgen.spec.folder import save_design
from svmgen.spec.yosys import OUTPUT, run_yosys

from .block import Block, Scope
from .datapath import checked_census

# Dropping `init` leaves no power-on values for a chip to lack, and -noattr drops source paths.
_SCRIPT = f"read_rtlil core.il; proc -noopt; attrmap -remove init; write_verilog -noattr -norename {OUTPUT}"


def to_verilog(design: Design, legend: Mapping[str, str] = {}) -> str:
    """The core as self-contained Verilog-2005. The same arguments always give the same text.

    `legend` adds lines to the header, such as the name of each feature. Any text is safe there.
    """
    blocks = list(checked_census(design))
    with _garbage_collection_paused():
        netlist = "".join(_to_rtlil(block, design.name) for block in blocks)
    written = run_yosys(_SCRIPT, {"core.il": netlist.encode()})
    modules = {found[1]: found[0] for found in re.finditer(r"^module (\w+)\(.*?^endmodule", written, re.M | re.S)}
    templates = Environment(loader=PackageLoader("svmgen.hdl", "."), undefined=StrictUndefined, trim_blocks=True)
    return templates.get_template("core.v.jinja").render(
        design=design,
        legend=[(_inert(key), _inert(text)) for key, text in legend.items()],
        modules=[(block.summary, _tidy(block, modules[block.module_name(design.name)])) for block in blocks],
    )


def generate(design: Design, directory: PathLike) -> DesignFolder:
    """Write NAME.v and design.json into a folder. An edited NAME.v is kept as a numbered .bak file."""
    return save_design(directory, design, to_verilog(design))


def _inert(text: str) -> str:
    """Escape all that could end a comment or make it a directive to some tool."""
    risky = r"[^A-Za-z0-9 .,:;=<>+()%_-]|(?i:(?=synopsys|synthesis|pragma|verilator|cadence|translate_o|lint_o).)"
    return re.sub(risky, lambda found: f"{{U+{ord(found[0]):04X}}}", text if len(text) <= 80 else text[:77] + "...")


@contextmanager
def _garbage_collection_paused() -> Iterator[None]:
    """Amaranth makes an object for each bit of each port, and scanning them takes half of a large core's time."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()


def _to_rtlil(block: Block, prefix: str) -> str:
    scope = Scope(block, prefix)
    ports = list(scope.ports.values())
    if block.clocked:
        # Blocks spell out their reset, so that its multiplexers have names too.
        scope.module.domains.sync = domain = ClockDomain(reset_less=True)
        ports.insert(0, domain.clk)
    return str(rtlil.convert(scope.module, name=block.module_name(prefix), ports=ports, emit_src=False))


def _tidy(block: Block, module: str) -> str:
    """Put ports and statements in order, and drop the second names of nets that nothing reads."""
    ports = ["clk"] * block.clocked + [*block.inputs, *block.outputs]
    module = re.sub(r"\(.*\)", f"({', '.join(ports)})", module, count=1)
    if not block.suffix:
        # A wire that happens to have the core's own name would hide it.
        name = module.removeprefix("module ").partition("(")[0]
        module = re.sub(rf"(?<!^module )(?<![.\w']){name}\b", f"{name}_net", module)
    mentions = Counter(re.findall(r"(?<![.\w])\w+", module))
    for alias in re.findall(r"^  assign (\w+) = \w+;$", module, re.M):
        if mentions[alias] == 2 and not alias.startswith("unused"):  # declared and assigned, and no more
            module = re.sub(rf"^  (wire (\[\d+:0\] )?{alias}|assign {alias} = \w+);\n", "", module, flags=re.M)
    head, *statements, end = module.split(";\n")
    return ";\n".join([head, *sorted(statements, key=_reading_order), end])


def _reading_order(statement: str) -> tuple[int, list[str]]:
    """Declarations as they stand, then gates, registers and instances, each by name with bit9 before bit10."""
    keyword, name = re.findall(r"\w+", statement.replace("@(posedge clk)", ""))[:2]
    if keyword in ("input", "output", "wire", "reg"):
        return 0, []
    return {"assign": 1, "always": 2}.get(keyword, 3), [part.zfill(6) for part in re.split(r"(\d+)", name)]
