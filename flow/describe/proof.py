"""What a proof found. It loads none of the tools for data, which `svmgen prove` does not need."""

from collections.abc import Iterator
from dataclasses import asdict

from svmgen.sim import CounterExample, Proof
from svmgen.spec.folder import folder_record

from ..render.document import Section, TextTable


def proof_record(proof: Proof) -> dict[str, object]:
    outcome = {"proved": proof.proved, "status": proof.status, "yosys": proof.yosys, "timeout": proof.timeout}
    return folder_record(proof.folder) | outcome | {"blocks": [asdict(block) for block in proof.blocks]}


def proof_view(proof: Proof) -> list[Section]:
    rows = [(block.module, block.method, block.status, f"{block.seconds:.2f}") for block in proof.blocks]
    failures = [block for block in proof.blocks if block.status != "proved"]
    verdict = f"Proved: {proof.folder.verilog} equals the behavioural core for all inputs and states."
    if not proof.proved:
        count = sum(block.status == proof.status for block in failures)
        verdict = f"{proof.status.capitalize()}: {proof.folder.verilog}, in {count} of {len(proof.blocks)} blocks."
    return [
        Section("", TextTable("", ["Module", "Method", "Result", "Seconds"], rows, 3)),
        *(
            Section("", f"{each.module}: {each.status}. {each.reason}", *_example(each.counter_example))
            for each in failures
        ),
        Section("", verdict),
    ]


def _example(example: CounterExample | None) -> Iterator[str]:
    if example:
        yield from (f"  with {name} = {_value(bits)}" for name, bits in example.inputs.items())
        for name, bits in example.actual.items():
            yield f"  {name} is {_value(bits)}, expected {_value(example.expected[name])}"


def _value(bits: str) -> str:
    """A Verilog literal. Ports do not say whether they are signed, so a high top bit gets both readings."""
    width, value = len(bits), int(bits, 2)
    if width == 1:
        return bits
    if width > 32:
        return f"{width}'h{value:x}"
    return f"{width}'b{bits} ({value}{f' or {value - (1 << width)}' if bits[0] == '1' else ''})"
