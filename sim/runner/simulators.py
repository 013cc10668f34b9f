"""Building and running a bench in Verilator or Icarus.

cocotb's own runner is not used: it makes every signal public, which triples Verilator's build time, and it
cannot build hierarchically or in a path with spaces.
"""

import os
import re
import shutil
import sys
from abc import ABC, abstractmethod
from dataclasses import dataclass
from pathlib import Path

import cocotb_tools.config as cocotb_config
from find_libpython import find_libpython

from svmgen.spec import InputError, ToolError
from svmgen.util import tools
from svmgen.util.errors import warn

CORE_FILE = "core.v"
HARNESS_FILE = "harness.v"
WAVES_FILE = "waves.vcd"
PROGRAM_FILE = "simulation"
MIN_VERILATOR = (5, 36)
# Half of Verilator's C++ runs once, at the start, and is not worth optimising.
_UNOPTIMISED_START = """#include "verilatedos.h"
#undef VL_ATTR_COLD
#define VL_ATTR_COLD __attribute__((optimize("O0")))
"""


@dataclass(frozen=True)
class Sources:
    """All that a build depends on, besides the simulator."""

    core: bytes
    harness: str
    top: str
    repeated_module: str | None  # worth compiling once, apart from the rest
    sweeps: bool  # most of its clocks pass without Python
    waves: bool
    clock_gates: tuple[str, ...] = ()  # by their hierarchical names


@dataclass(frozen=True)
class Simulator(ABC):
    name: str
    version: str

    @abstractmethod
    def compile(self, sources: Sources, scratch: Path) -> tuple[int, str]:
        """Make PROGRAM_FILE from CORE_FILE and HARNESS_FILE in scratch, and return the exit status and the output."""

    @abstractmethod
    def command(self, program: Path, waves: bool, seed: int) -> list[str]:
        """The command that runs a built program."""

    def run(self, program: Path, sources: Sources, scratch: Path, seed: int) -> tuple[int, str]:
        """Run the bench in scratch, and return the exit status and the output."""
        if (libpython := find_libpython()) is None:
            raise ToolError("cocotb needs Python's shared library: install libpython, or use conda-forge's Python.")
        libraries = [str(cocotb_config.libs_dir), *filter(None, [os.environ.get("LD_LIBRARY_PATH")])]
        environment = {
            "GPI_USERS": f"{libpython};{cocotb_config.pygpi_entry_point()}",
            "PYGPI_PYTHON_BIN": sys.executable,
            "PYTHONPATH": os.pathsep.join(map(os.path.abspath, sys.path)),
            "LD_LIBRARY_PATH": os.pathsep.join(libraries),
            "TOPLEVEL_LANG": "verilog",
            "COCOTB_TOPLEVEL": sources.top,
            "COCOTB_TEST_MODULES": "svmgen.sim.runner.entry",
            "COCOTB_RANDOM_SEED": str(seed),
            "COCOTB_REWRITE_ASSERTION_FILES": "",
            "COCOTB_TRUST_INERTIAL_WRITES": "1" if isinstance(self, Verilator) else "0",
        }
        return tools.run(self.command(program, sources.waves, seed), scratch, environment)


class Verilator(Simulator):
    def compile(self, sources: Sources, scratch: Path) -> tuple[int, str]:
        # Make cannot take paths with spaces, so cocotb's files get short names here.
        shutil.copy(cocotb_config.share_dir / "lib/verilator/verilator.cpp", scratch / "main.cpp")
        (scratch / "libs").symlink_to(cocotb_config.libs_dir)
        # macOS finds cocotb's library only by this. In a file of its own, the path may hold any character.
        (scratch / "rpath").write_text(
            re.sub(r"([^\w/\n])", r"\\\1", f"-Xlinker\n-rpath\n-Xlinker\n{cocotb_config.libs_dir}")
        )
        settings = ["`verilator_config", f'public_flat_rw -module "{sources.top}" -var "*"']
        if sources.repeated_module:
            settings.append(f'hier_block -module "{sources.repeated_module}"')
        (scratch / "settings.vlt").write_text("\n".join(settings) + "\n")
        (scratch / "cold.h").write_text(_UNOPTIMISED_START)
        command = [
            *("verilator", "--cc", "--exe", "--vpi", "--no-timing"),
            *("--prefix", "Vtop", "--top-module", sources.top, "-o", f"../{PROGRAM_FILE}", "--timescale", "1ns/1ps"),
            *("-Wno-fatal", "-Wno-lint", "-Wno-style", "--x-initial", "unique"),
            *("-LDFLAGS", "-L../libs -lcocotbvpi_verilator @../rpath"),
            *(["--hierarchical"] if sources.repeated_module else []),
            *(["--trace"] if sources.waves else []),
            *("settings.vlt", CORE_FILE, HARNESS_FILE, "main.cpp"),
        ]
        status, printed = tools.run(command, scratch)
        if status:
            return status, printed
        # Python sets the pace of a small core, so optimising pays only in a tile that a large one calls many times.
        level = "-O1" if sources.sweeps else "$(if $(filter Vtop,$(VM_PREFIX)),-O0,-O1)"
        has_ccache = bool(tools.find("ccache"))
        variables = {
            # The header cannot stand before a precompiled one, which only a parallel build has.
            "OPT_FAST": f"{level} $(if $(filter 0,$(VM_PARALLEL_BUILDS)),-I.. -I../.. -include cold.h)",
            # VPI moves each bit of each port on each clock, which is worth optimising if it is compiled only once.
            "OPT_GLOBAL": "$(if $(findstring vpi,$@),-O1,-O0)" if has_ccache else "-O0",
            "OBJCACHE": "ccache" * has_ccache,
            # Each file would parse the same headers, so a few are compiled as one. Many would take too much memory.
            "VM_PARALLEL_BUILDS": "$(if $(word 40,$(wildcard *.cpp)),1,0)",
        }
        makefile = "Vtop_hier.mk" if sources.repeated_module else "Vtop.mk"
        make = ["make", "-C", "obj_dir", "-f", makefile, f"-j{tools.processors()}", *map("=".join, variables.items())]
        status, more = tools.run(make, scratch)
        return status, printed + more

    def command(self, program: Path, waves: bool, seed: int) -> list[str]:
        # Registers power up with random values, so that one without a reset shows.
        power_on = ["+verilator+rand+reset+2", f"+verilator+seed+{seed + 1}"]
        return [str(program), *power_on, *(["--trace", "--trace-file", WAVES_FILE] if waves else [])]


class Icarus(Simulator):
    def compile(self, sources: Sources, scratch: Path) -> tuple[int, str]:
        (scratch / "settings.f").write_text("+timescale+1ns/1ps\n")
        dump = ["-DSVMGEN_DUMP"] if sources.waves else []
        command = ["iverilog", "-g2005", "-f", "settings.f", *dump, "-s", sources.top, "-o", PROGRAM_FILE]
        return tools.run([*command, CORE_FILE, HARNESS_FILE], scratch)

    def command(self, program: Path, waves: bool, seed: int) -> list[str]:
        return ["vvp", "-n", "-m", cocotb_config.lib_entry("vpi", "icarus"), str(program)]


def choose_simulator(name: str | None) -> Simulator:
    """The named simulator or, without a name, Verilator if it is usable and else Icarus."""
    if name not in (None, "verilator", "icarus"):
        raise InputError(f"The simulator must be verilator or icarus, not {name!r}.")
    if name != "icarus":
        version = tools.version("verilator", "--version")
        if version and tuple(map(int, version.split("."))) >= MIN_VERILATOR:
            return Verilator("verilator", version)
        problem = (
            f"Verilator {version} is older than the 5.036 that cocotb needs" if version else "Verilator is missing"
        )
        if name == "verilator" or not tools.find("iverilog"):
            other = "" if name else ", or install the package iverilog"
            raise ToolError(f"{problem}: install it with `micromamba install -c conda-forge verilator`{other}.")
        warn("%s, so this runs on Icarus, which is much slower.", problem)
    if (version := tools.version("iverilog", "-V")) is None:
        raise ToolError("Icarus Verilog is missing: install the package iverilog, from Debian or conda-forge.")
    return Icarus("icarus", version)
