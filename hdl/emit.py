"""From a design to one Verilog file."""

import re
from collections.abc import Collection, Mapping

from amaranth.back import rtlil
from amaranth.hdl import ClockDomain

from svmgen.spec import Design, DesignFolder
from svmgen.spec.folder import save_design
from svmgen.util.display import templates_of
from svmgen.util.errors import warn
from svmgen.util.files import PathLike
from svmgen.util.garbage import garbage_collection_paused
from svmgen.util.yosys import OUTPUT, run_yosys

from .build.backends import VerilogScope
from .build.block import Block, Style, Templated
from .build.tidy import tidy, wrapped
from .top import checked_census, style_of
from .vivado import with_interface_attributes

# Dropping `init` leaves no power-on values for a chip to lack, and -noattr drops source paths.
_SCRIPT = f"read_rtlil core.il; attrmap -remove init; write_verilog -noattr -norename -nodec {OUTPUT}"
# The candidates of a search share many blocks.
_written: dict[tuple[Block, Style, str], str] = {}
_KEPT_BODIES = 5000


def to_verilog(design: Design, legend: Mapping[str, str] = {}) -> str:
    """The core as self-contained Verilog-2005. The same arguments always give the same text.

    `legend` adds lines to the header, such as the name of each feature. Any text is safe there.
    """
    if design.loses_steps:
        warn("Each step is below half a unit and rounds away, so this core cannot learn: raise --bw or --gamma.")
    modules = module_texts(design.name, checked_census(design, style_of(design)), style_of(design))
    if design.interface.has_registers:
        [top] = (block for block in modules if block.is_top)
        modules[top] = with_interface_attributes(modules[top], design)
    return wrapped(
        templates_of(__package__)
        .get_template("core.v.jinja")
        .render(
            design=design,
            interface=design.interface,
            legend=[(inert(key), inert(text)) for key, text in legend.items()],
            modules=[(block.summary, modules[block]) for block in sorted(modules, key=lambda block: block.suffix)],
        )
    )


def module_texts(prefix: str, blocks: Collection[Block], style: Style) -> dict[Block, str]:
    """The Verilog module of each block, with its arithmetic in adder cells or in operators."""
    built = [block for block in blocks if not isinstance(block, Templated)]
    bodies = {block: body for block in built if (body := _written.get((block, style, prefix)))}
    if missing := [block for block in built if block not in bodies]:
        bodies |= _bodies(missing, style, prefix)
    if len(_written) > _KEPT_BODIES:
        _written.clear()
    _written.update({(block, style, prefix): body for block, body in bodies.items()})
    macros = templates_of(__package__).get_template("cells.v.jinja").module

    def text(block: Block) -> str:
        name = block.module_name(prefix)
        if isinstance(block, Templated):
            return str(getattr(macros, block.macro)(name, block))
        return f"module {name}({bodies[block]}"

    return {block: text(block) for block in blocks}


def _bodies(blocks: list[Block], style: Style, prefix: str) -> dict[Block, str]:
    """Each module from its first port on."""
    with garbage_collection_paused():
        converted = {block: _to_rtlil(block, style, prefix) for block in blocks}
    written = run_yosys(_SCRIPT, {"core.il": "".join(text for text, _, _ in converted.values()).encode()})
    modules = {found[1]: found[0] for found in re.finditer(r"^module (\w+)\(.*?^endmodule", written, re.M | re.S)}
    bodies = {}
    for block, (_, names, states) in converted.items():
        ports = [style.port_name(block, port) for port, width in (block.inputs | block.outputs).items() if width]
        module = tidy(modules[block.module_name(prefix)], ["clk"] * block.clocked + ports, names, states, block.is_top)
        bodies[block] = module.partition("(")[2]
    return bodies


def generate(design: Design, directory: PathLike) -> DesignFolder:
    """Write NAME.v and design.json into a folder. An edited NAME.v is kept as a numbered .bak file."""
    return save_design(directory, design, to_verilog(design))


def inert(text: str) -> str:
    """Escape all that could end a comment or make it a directive to some tool."""
    risky = r"[^A-Za-z0-9 .,:;=<>+()%_-]|(?i:(?=synopsys|synthesis|pragma|verilator|cadence|translate_o|lint_o).)"
    return re.sub(risky, lambda found: f"{{U+{ord(found[0]):04X}}}", text if len(text) <= 80 else text[:77] + "...")


def _to_rtlil(block: Block, style: Style, prefix: str) -> tuple[str, list[str], list[str]]:
    """The module, the order of its statements, and the names of its states."""
    scope = VerilogScope(block, style, prefix)
    ports = [port for port in scope.pins.values() if len(port)]
    if block.clocked:
        scope.module.domains.sync = domain = ClockDomain(reset_less=True)
        ports.insert(0, domain.clk)
    text = rtlil.convert(scope.module, name=block.module_name(prefix), ports=ports, emit_src=False)
    # Amaranth takes Yosys's own cells for modules.
    return str(text).replace("cell \\$", "cell $"), scope.names, scope.states
