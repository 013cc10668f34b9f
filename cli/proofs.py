"""The command that proves a core."""

from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from svmgen.spec.folder import folder_record

from . import options
from .terminal import print_json, print_table, say

if TYPE_CHECKING:
    from svmgen.sim import CounterExample, Proof


def prove(
    directory: Annotated[Path, typer.Argument(metavar="DIR", help="A design folder.")],
    timeout: Annotated[float, typer.Option(metavar="S", help="Seconds for each block.")] = 120,
    json: options.Json = False,
) -> int:
    """Prove the Verilog equivalent to the behavioural core."""
    from svmgen import sim

    proof = sim.prove(directory, timeout=timeout)
    if json:
        outcome = {"proved": proof.proved, "status": proof.status, "yosys": proof.yosys, "timeout": proof.timeout}
        print_json(folder_record(proof.folder) | outcome | {"blocks": [asdict(block) for block in proof.blocks]})
    else:
        _show(proof)
    return 0 if proof.proved else 1


def _show(proof: "Proof") -> None:
    rows = [(block.module, block.method, block.status, f"{block.seconds:.2f}") for block in proof.blocks]
    print_table(["Module", "Method", "Result", "Seconds"], rows, 3)
    failures = [block for block in proof.blocks if block.status != "proved"]
    for block in failures:
        say(f"{block.module}: {block.status}. {block.reason}")
        if block.counter_example:
            _show_example(block.counter_example)
        say()
    if proof.proved:
        say(f"Proved: {proof.folder.verilog} equals the behavioural core for all inputs and states.")
    else:
        count = sum(block.status == proof.status for block in failures)
        say(f"{proof.status.capitalize()}: {proof.folder.verilog}, in {count} of {len(proof.blocks)} blocks.")


def _show_example(example: "CounterExample") -> None:
    for name, bits in example.inputs.items():
        say(f"  with {name} = {_value(bits)}")
    for name, bits in example.actual.items():
        say(f"  {name} is {_value(bits)}, expected {_value(example.expected[name])}")


def _value(bits: str) -> str:
    """A Verilog literal. Ports do not say whether they are signed, so a high top bit gets both readings."""
    width, value = len(bits), int(bits, 2)
    if width == 1:
        return bits
    if width > 32:
        return f"{width}'h{value:x}"
    return f"{width}'b{bits} ({value}{f' or {value - (1 << width)}' if bits[0] == '1' else ''})"
