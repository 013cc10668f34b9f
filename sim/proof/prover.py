"""`prove`: read the file and the behavioural core, and compare them module by module."""

import logging
import math
from collections.abc import Iterator
from dataclasses import replace
from numbers import Real
from pathlib import Path

from svmgen.hdl.build.block import CLOCK_GATE, Block
from svmgen.hdl.emit import module_texts
from svmgen.hdl.pipeline.pipelined import Pipelined
from svmgen.hdl.top import checked_census, style_of
from svmgen.spec import DesignFolder, InputError, ToolError
from svmgen.spec.folder import check_same_verilog
from svmgen.util import tools
from svmgen.util.files import PathLike
from svmgen.util.text import read_content
from svmgen.util.tools import scratch_folder

from ..outdated import refuse_if_outdated
from .algebra import prove_polynomial
from .methods import Identity, Sides, plan
from .netlist import read_netlist
from .results import BlockProof, MismatchError, Proof, UnprovableError
from .solver import solve
from .source import plain_verilog
from .stages import check_stages, unstaged_name, without_stages
from .wiring import wiring_faults

log = logging.getLogger(__name__)

DEFAULT_TIMEOUT = 120.0
_OLDEST_YOSYS = (0, 23)
_MOST_BYTES = 256 << 20


def prove(directory: PathLike, *, timeout: float = DEFAULT_TIMEOUT) -> Proof:
    """Prove a folder's Verilog, as it lies there, equivalent to the behavioural core for all inputs and states.

    Args:
        directory: A folder that `generate` wrote. Nothing is written to it.
        timeout: The seconds that the solver may spend on each block. A block that needs more is "not proved".
    """
    if isinstance(timeout, bool) or not isinstance(timeout, Real) or not 0 < timeout < math.inf:
        raise InputError(f"The timeout must be a positive number of seconds, not {timeout!r}.")
    folder = DesignFolder.open(directory)
    yosys, version = _find_yosys()
    with scratch_folder() as scratch:
        try:
            blocks, sides = _read(folder, scratch)
            pipelines = {name: block for name, block in blocks.items() if isinstance(block, Pipelined)}
            unbalanced = dict(_unbalanced(pipelines, sides))
            sides = replace(sides, ours=without_stages(sides.ours, folder.design.name, pipelines))
        except UnprovableError as error:
            outcomes = [BlockProof(folder.design.name, "reading", "not proved", str(error))]
        else:
            balanced = {name: block for name, block in blocks.items() if name not in unbalanced}
            outcomes = [*unbalanced.values(), *_compare(yosys, balanced, sides, scratch, timeout)]
    check_same_verilog(folder, DesignFolder.open(folder))
    proof = Proof(folder=folder, yosys=version, timeout=float(timeout), blocks=tuple(outcomes))
    if not proof.proved:
        refuse_if_outdated(folder, "it cannot be proved")
    return proof


def _find_yosys() -> tuple[str, str]:
    program, version = tools.find("yosys"), tools.version("yosys", "-V")
    if program is None or version is None or tuple(map(int, version.split("."))) < _OLDEST_YOSYS:
        raise ToolError("Proofs need Yosys 0.23 or later on the PATH: install it, as with `apt install yosys`.")
    return program, version


def _read(folder: DesignFolder, scratch: Path) -> tuple[dict[str, Block], Sides]:
    design = folder.design
    style = replace(style_of(design), behavioral=True, unstaged=True)
    census = checked_census(design, style)
    gate = CLOCK_GATE.module_name(design.name) if design.clock_gate else ""
    text, pulses = plain_verilog(read_content(folder.verilog, _MOST_BYTES), gate)
    ours = read_netlist(text, design.name, scratch, "file")
    faults = wiring_faults(ours, pulses)
    twin = read_netlist("\n".join(module_texts(design.name, census, style).values()), design.name, scratch, "twin")
    for fault in wiring_faults(twin, {}).values():
        raise UnprovableError(f"The behavioural core is at fault: {fault}")
    # A block that the file does without is flattened into the twin of the module that would hold it.
    blocks = {name: block for block in census if (name := block.module_name(design.name)) in ours}
    named = {block.module_name(design.name): block for block in census}
    namesakes = {name: other for name in ours if name != (other := unstaged_name(name, design.name)) and other in named}
    return blocks | {name: named[other] for name, other in namesakes.items()}, Sides(ours, faults, twin, namesakes)


def _unbalanced(pipelines: dict[str, Pipelined], sides: Sides) -> Iterator[tuple[str, BlockProof]]:
    """The pipelines whose registers do more than delay their outputs by the design's number of clocks."""
    for name, block in pipelines.items():
        try:
            check_stages(sides.ours, sides.faults, name, block.stages)
        except MismatchError as error:
            yield name, BlockProof(name, "stages", "differs", str(error))
        except UnprovableError as error:
            yield name, BlockProof(name, "stages", "not proved", str(error))


def _by_algebra(name: str, identity: Identity, timeout: float) -> BlockProof:
    """Prove an identity output by output, up to the first that is not proved."""
    seconds = 0.0
    for output, wanted in identity.wanted.items():
        outcome = prove_polynomial(name, identity.cut, output, wanted, timeout - seconds)
        seconds += outcome.seconds
        if outcome.status != "proved":
            break
    return replace(outcome, seconds=seconds)


def _compare(yosys: str, blocks: dict[str, Block], sides: Sides, scratch: Path, timeout: float) -> list[BlockProof]:
    plans, outcomes = {}, {}
    for name, block in blocks.items():
        try:
            if isinstance(planned := plan(block, name, sides), Identity):
                outcomes[name] = _by_algebra(name, planned, timeout)
                if outcomes[name].status == "not proved" and planned.otherwise:
                    plans[name] = planned.otherwise
            else:
                plans[name] = planned
        except MismatchError as error:
            outcomes[name] = BlockProof(name, "structure", "differs", str(error))
        except UnprovableError as error:
            outcomes[name] = BlockProof(name, "structure", "not proved", str(error))
    log.info("Giving %d block%s to the solver, with up to %g s for each", len(plans), "s" * (len(plans) != 1), timeout)
    outcomes |= solve(yosys, plans, scratch, timeout)
    return [outcomes[name] for name in blocks]
