"""A Tiny Tapeout project in SKY130, in the layout of that service's Verilog template."""

import json
import logging
import re
import shlex
from dataclasses import replace
from pathlib import Path
from typing import Any

from svmgen.energy.library.synthesis import MOST_MAPPED_BITS
from svmgen.hdl.top import memories_of
from svmgen.model.trained import TrainedModel
from svmgen.spec import Design, DesignFolder
from svmgen.util.display import templates_of
from svmgen.util.files import Content, json_text

from ..handover.text import markdown_text
from .script import chip_module
from .target import Product, Target, stored_bits
from .toolchain import run_tool

log = logging.getLogger(__name__)

# The width and the height of each size, in µm.
TILES = {
    "1x1": (161.0, 111.52),
    "1x2": (161.0, 225.76),
    "2x2": (334.88, 225.76),
    "3x2": (508.76, 225.76),
    "4x2": (682.64, 225.76),
    "6x2": (1030.4, 225.76),
    "8x2": (1378.16, 225.76),
}
CLOCK_HZ = 5_000_000  # slow enough for the deepest core in the slowest corner
_DENSITY = 0.6
_MARGIN_UM = 2.76  # on each side, with no cells
_GROWTH = 1.12  # for the taps, clock tree and buffers that layout adds
_FLIP_FLOP_UM2 = 20.0
# The settings of the layout flow. All but the first two are fixed by the chip's frame.
_LAYOUT: dict[str, Any] = {
    "PL_TARGET_DENSITY_PCT": round(100 * _DENSITY),
    "CLOCK_PERIOD": 10**9 // CLOCK_HZ,
    "CLOCK_PORT": "clk",
    "PL_RESIZER_HOLD_SLACK_MARGIN": 0.1,
    "GRT_RESIZER_HOLD_SLACK_MARGIN": 0.05,
    "FP_SIZING": "absolute",
    "FP_PDN_VPITCH": 38.87,
    **dict.fromkeys(["FP_IO_HLENGTH", "FP_IO_VLENGTH"], 2),
    **dict.fromkeys(["LEFT_MARGIN_MULT", "RIGHT_MARGIN_MULT"], 6),
    **dict.fromkeys(["TOP_MARGIN_MULT", "BOTTOM_MARGIN_MULT"], 1),
    **dict.fromkeys(["RUN_LINTER", "LINTER_INCLUDE_PDK_MODELS", "RUN_CTS"], 1),
    **dict.fromkeys(["GRT_ALLOW_CONGESTION", "MAGIC_WRITE_LEF_PINONLY"], 1),
    **dict.fromkeys(["RUN_KLAYOUT_XOR", "RUN_KLAYOUT_DRC", "DESIGN_REPAIR_BUFFER_OUTPUT_PORTS"], 0),
    **dict.fromkeys(["FP_PDN_MULTILAYER", "MAGIC_DEF_LABELS"], 0),
}
_TEMPLATES = ("info.yaml", "docs/info.md", "src/project.v", "test/Makefile", "test/tb.v", "test/test.py")
_MODULE = re.compile(r"^(?://[^\n]*\n)*module (\w+)\(.*?^endmodule\n", re.M | re.S)


def room_um2(tiles: str) -> float:
    """The area of mapped cells that fits."""
    width, height = TILES[tiles]
    return (width - 2 * _MARGIN_UM) * (height - 2 * _MARGIN_UM) * _DENSITY / _GROWTH


class TinyTapeout(Target):
    title = "Tiny Tapeout"
    technology = "sky130"
    is_public = True

    def adapted(self, design: Design) -> Design:
        return replace(super().adapted(design), reset="async" if design.reset == "async" else "sync-low")

    def main_file(self, design: Design) -> str:
        return "info.yaml"

    def check_size(self, design: Design) -> None:
        memories = (words * width for words, width in memories_of(design).values())
        if (least := max(stored_bits(design), sum(memories))) > MOST_MAPPED_BITS:
            raise self._no_room(design, f"over {least * _FLIP_FLOP_UM2:,.0f}")

    def _no_room(self, design: Design, area: str) -> Exception:
        need = f"{area} µm² of cells, and 8x2 tiles hold {room_um2('8x2'):,.0f}"
        return self.too_large(design, need, "")

    def build(self, core: DesignFolder, model: TrainedModel | None, scratch: Path, output: Path) -> Product:
        design, name = core.design, core.design.name
        log.info("Mapping the core onto SKY130's cells")
        run_tool(["yosys", "-q", "-l", "mapping.log", f"{name}_synthesis.ys"], core.path)
        area = float(re.findall(r"Chip area for .*: ([\d.]+)", (core.path / "mapping.log").read_text())[-1])
        if not (tiles := next((each for each in TILES if area <= room_um2(each)), None)):
            raise self._no_room(design, f"{area:,.0f}")

        # The library's cells have no models in a plain simulation, so there the core's own modules stand in.
        verilog, cells = core.verilog.read_text(), (core.path / f"{name}_cells.v").read_text()
        replaced = {found[1] for found in _MODULE.finditer(cells)}
        own = [found[0] for found in _MODULE.finditer(verilog) if found[1] in replaced]
        files: dict[str, Content] = {
            "src/core.v": _MODULE.sub(lambda found: "" if found[1] in replaced else found[0], verilog),
            "src/sky130_cells.v": cells,
            "src/config.json": json_text(_LAYOUT),
            "test/plain_cells.v": "\n".join(["// For simulation, in place of src/sky130_cells.v.\n", *own]),
            "test/requirements.txt": "cocotb==2.0.1\npytest==8.4.2\n",
        }
        templates = templates_of(__package__, lstrip_blocks=True, keep_trailing_newline=True)
        templates.filters |= {"markdown": markdown_text, "quoted": json.dumps}
        context = {"design": design, "model": model, "module": chip_module(design), "tiles": tiles, "clock": CLOCK_HZ}
        protocol = templates_of("svmgen.flow.handover", lstrip_blocks=True).get_template("bytes.md.jinja")
        files |= {
            path: templates.get_template(f"{Path(path).name}.jinja").render(context, protocol=protocol)
            for path in _TEMPLATES
        }
        share = area / (TILES[tiles][0] * TILES[tiles][1])
        lines = [
            f"Tiles: {tiles}, of which the core's {area:,.0f} µm² of cells fill {share:.0%} before layout.",
            f"To run its test, with Icarus, run `make -C {shlex.quote(str(output / 'test'))}`",
            "To lay it out, put your name in info.yaml, and copy the folder's contents into a repository that you "
            "made from Tiny Tapeout's Verilog template for SKY130.",
        ]
        return Product(files, {"tiles": tiles, "area_um2": area, "top_module": context["module"]}, lines)
