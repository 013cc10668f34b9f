"""What a regression found."""

from dataclasses import dataclass, field
from pathlib import Path
from xml.etree import ElementTree

from svmgen.spec import DesignFolder
from svmgen.util.display import Displayed

CLOCK_NS = 10
JUNIT_FILE = "results.xml"


@dataclass(frozen=True)
class Mismatch:
    """One wrong value. `actual` is a string of bits when some of them are X or Z."""

    cycle: int
    signal: str
    expected: int | str
    actual: int | str

    def __str__(self) -> str:
        when = f"cycle {self.cycle} ({self.cycle * CLOCK_NS} ns)"
        return f"{when}: {self.signal} is {self.actual}, expected {self.expected}"


@dataclass(frozen=True)
class Check:
    """One scenario on the core, or one adder's or multiplier's bench. It stops at its first wrong cycle."""

    name: str
    description: str
    cases: int
    mismatches: tuple[Mismatch, ...]


@dataclass(frozen=True, kw_only=True, repr=False)
class Verification(Displayed):
    """The outcome of `verify`.

    Attributes:
        cycles: Clocks on which the core was compared. The adders' and multipliers' cases come on top.
        coverage: How often each point that this design can reach was hit.
        unreachable: The other points.
        learned_error: The simulated core's error on the test rows after `samples` training samples from zero.
            None after a mismatch, if not all test rows were run, or if built-in rows stood in for the folder's own.
        loaded_error: The same with the folder's saved weights loaded, where it has some for this data.
        compiled: False if an earlier build was reused.
        replay: The command that repeats this run with waves.
    """

    folder: DesignFolder
    simulator: str
    seed: int
    data: str
    scaling: str
    samples: int
    cycles: int
    checks: tuple[Check, ...]
    coverage: dict[str, int] = field(default_factory=dict)
    unreachable: tuple[str, ...] = ()
    learned_error: float | None = None
    loaded_error: float | None = None
    compiled: bool
    junit: Path
    waves: Path | None
    replay: str

    @property
    def mismatches(self) -> int:
        """How many wrong values were found."""
        return sum(len(check.mismatches) for check in self.checks)

    @property
    def missed(self) -> tuple[str, ...]:
        """Coverage points that the design can reach and the run did not."""
        return tuple(name for name, hits in self.coverage.items() if not hits)

    @property
    def passed(self) -> bool:
        """No wrong value and no missed point."""
        return not self.mismatches and not self.missed

    def _facts(self) -> dict[str, object]:
        counts = {"cycles": self.cycles, "mismatches": self.mismatches, "missed points": len(self.missed)}
        return {"Verilog": self.folder.verilog, "passed": self.passed, "simulator": self.simulator, **counts}


def junit_xml(result: Verification) -> bytes:
    faults = {check.name: [str(mismatch) for mismatch in check.mismatches] for check in result.checks}
    faults["coverage"] = [f"{name} was not hit" for name in result.missed]
    name = result.folder.design.name
    root = ElementTree.Element("testsuites")
    failures = sum(map(bool, faults.values()))
    suite = ElementTree.SubElement(root, "testsuite", name=name, tests=str(len(faults)), failures=str(failures))
    properties = ElementTree.SubElement(suite, "properties")
    ElementTree.SubElement(properties, "property", name="verilog_sha256", value=str(result.folder.verilog_sha256))
    for check, lines in faults.items():
        case = ElementTree.SubElement(suite, "testcase", classname=name, name=check)
        if lines:
            ElementTree.SubElement(case, "failure", message=lines[0]).text = "\n".join([*lines, result.replay])
    ElementTree.indent(root)
    return bytes(ElementTree.tostring(root, encoding="utf-8", xml_declaration=True))
