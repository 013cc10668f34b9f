"""FPGA boards: the core behind a UART, built through Amaranth's platform for the board."""

import json
import logging
import re
import shlex
from dataclasses import dataclass, replace
from functools import reduce
from importlib import import_module
from operator import add
from pathlib import Path
from typing import Any

from amaranth.hdl import Cat, Module
from amaranth.lib import io

from svmgen.hdl.bus.uart import UartCore
from svmgen.model.trained import TrainedModel
from svmgen.spec import Design, DesignFolder, TargetError, ToolError
from svmgen.util.files import write_files

from .target import Product, Target, stored_bits
from .toolchain import run_tool

log = logging.getLogger(__name__)

_ROUTABLE = 0.9  # a fuller FPGA that fails to route counts as too small
_RESOURCES = {
    "ICESTORM_LC": "logic cells",
    "ICESTORM_RAM": "block RAMs",
    "TRELLIS_COMB": "look-up tables",
    "TRELLIS_FF": "flip-flops",
    "DP16KD": "block RAMs",
}


@dataclass(frozen=True)
class Board(Target):
    """Multipliers are built from logic, because nextpnr does not time all paths through an iCE40's DSP blocks.

    Attributes:
        platform: Its module in amaranth-boards, and the class there.
        cells: How many look-up tables the FPGA has, each with a flip-flop.
        suffix, programmer: Of its bitstream, and the command that loads one.
    """

    title: str
    platform: str
    cells: int
    synthesis: str
    suffix: str
    programmer: str
    otherwise: str = ""

    def adapted(self, design: Design) -> Design:
        """Enables take the place of clock gates. One tree is faster than carry chains where an update must follow."""
        arith = "behavioral" if design.learner.can_pipeline or design.serial else "carry-save"
        return replace(super().adapted(design), clock_gate=False, arith=arith, reset="sync")

    def main_file(self, design: Design) -> str:
        return design.name + self.suffix

    def check_size(self, design: Design) -> None:
        if design.learner.has_memories and not design.serial:  # its weights are in block RAM
            return
        products = (
            design.classifiers * sum(design.read_bits) * design.classifier_bits * (not design.learner.has_memories)
        )
        if (least := max(stored_bits(design), products // 2 * design.learns * (not design.tables))) > self.cells:
            raise self.too_large(design, f"over {least:,} of the {self.cells:,} logic cells", self.otherwise)

    def build(self, core: DesignFolder, model: TrainedModel | None, scratch: Path, output: Path) -> Product:
        module, _, name = self.platform.rpartition(".")
        design, platform, top = core.design, getattr(import_module(f"amaranth_boards.{module}"), name)(), "board"
        top += "_top" * design.name.startswith(top)
        platform.add_file("core.v", core.verilog.read_text())
        options = {"synth_opts": self.synthesis, "nextpnr_opts": "--timing-allow-fail --seed 1"}
        write_files(scratch, platform.prepare(_on_board(platform, design), top, **options).files)
        synthesis, placing, packing = json.loads((scratch / f"build_{top}.json").read_text())["commands"]
        log.info("Synthesising the core for %s. The first run also compiles the tools, for about a minute", self.title)
        run_tool(synthesis, scratch)
        log.info("Placing and routing it")
        try:
            run_tool(placing, scratch)
        except ToolError:
            self._check_fit(design, _cells_used(scratch / f"{top}.tim"))
            raise
        used, wanted = _cells_used(scratch / f"{top}.tim"), platform.default_clk_frequency / 1e6
        reached = float(
            re.findall(r"Max frequency for clock .*: ([\d.]+) MHz", (scratch / f"{top}.tim").read_text())[-1]
        )
        if reached < wanted:
            also = "--frozen and " if design.tables else "--lanes and "
            flags = also * (not (design.learner.can_pipeline or design.kernel)) + "--pipeline"
            raise TargetError(
                f"The core reaches only {reached:.2f} MHz on {self.title}, whose clock has {wanted:g}: design it again "
                f"with {flags} {design.pipeline + 2}."
            )
        run_tool(packing, scratch)
        bitstream = self.main_file(design)
        command = f"{self.programmer} {shlex.quote(str(output / bitstream))}"
        cells = {kind: {"used": count, "available": most} for kind, (count, most) in used.items()}
        figures: dict[str, Any] = {"bitstream": str(output / bitstream), "cells": cells, "program": command}
        figures |= {"clock_hz": wanted * 1e6, "highest_clock_hz": reached * 1e6}
        lines = [
            "Cells: " + ", ".join(f"{count:,} of {most:,} {kind}" for kind, (count, most) in used.items()) + ".",
            f"Clock: it reaches {reached:.1f} MHz, and the board gives {wanted:g}.",
            f"To program the board, run `{command}`",
            f"Then, with the board's serial port, run `python {shlex.quote(str(output / 'host.py'))} PORT [DATA]`",
        ]
        return Product({bitstream: (scratch / (top + self.suffix)).read_bytes()}, figures, lines)

    def _check_fit(self, design: Design, used: dict[str, tuple[int, int]]) -> None:
        for kind, (count, most) in used.items():
            if count > _ROUTABLE * most:
                raise self.too_large(design, f"{count:,} of the {most:,} {kind}", self.otherwise) from None


def _on_board(platform: Any, design: Design) -> Module:
    m = Module()
    m.submodules.bridge = bridge = UartCore(design, platform.default_clk_frequency)
    platform.add_resources(getattr(platform, "break_off_pmod", []))
    uart = platform.request("uart", 0, dir="-")
    pins = [uart.tx, *(platform.request("led", bit, dir="-") for bit in range(design.class_bits))]
    m.submodules.rx, m.submodules.outputs = rx, outputs = io.Buffer("i", uart.rx), io.Buffer("o", reduce(add, pins))
    m.d.comb += [bridge.rx.eq(rx.i), outputs.o.eq(Cat(bridge.tx, bridge.y_hat))]
    return m


def _cells_used(path: Path) -> dict[str, tuple[int, int]]:
    """From nextpnr's log, which has them even if it then fails."""
    rows = re.findall(r"(\w+): +(\d+)/ *(\d+) +\d+%", path.read_text() if path.exists() else "")
    return {_RESOURCES[kind]: (int(count), int(most)) for kind, count, most in rows if kind in _RESOURCES}


ICEBREAKER = Board(
    "an iCEBreaker", "icebreaker.ICEBreakerPlatform", 5280, "", ".bin", "iceprog", ", or export it --to ulx3s"
)
ULX3S = Board("a ULX3S 85F", "ulx3s.ULX3S_85F_Platform", 83_640, "-nodsp", ".bit", "openFPGALoader -b ulx3s")
