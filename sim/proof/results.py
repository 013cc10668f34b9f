"""What a proof found."""

from dataclasses import dataclass
from typing import Literal

from svmgen.spec import DesignFolder
from svmgen.util.display import Displayed

Status = Literal["proved", "differs", "not proved"]


class UnprovableError(Exception):
    """The proof cannot speak for this Verilog. The message says why."""


class MismatchError(Exception):
    """A port, a register or a memory is of another kind than its twin. The message names both."""


@dataclass(frozen=True)
class CounterExample:
    """Values under which a module and its twin disagree, each as a string of bits with the highest first.

    Attributes:
        inputs: The ports, registers and outputs of instances that the wrong signals depend on.
        actual: The wrong signals, as the file computes them.
        expected: The same signals in the behavioural core.
    """

    inputs: dict[str, str]
    actual: dict[str, str]
    expected: dict[str, str]


@dataclass(frozen=True)
class BlockProof:
    """The outcome for one module, which holds for all its instances. `reason` is empty if it is proved."""

    module: str
    method: str
    status: Status
    reason: str = ""
    counter_example: CounterExample | None = None
    seconds: float = 0.0


@dataclass(frozen=True, kw_only=True, repr=False)
class Proof(Displayed):
    """The outcome of `prove`. `yosys` is the version that ran, and `timeout` the seconds that each block had."""

    folder: DesignFolder
    yosys: str
    timeout: float
    blocks: tuple[BlockProof, ...]

    @property
    def status(self) -> Status:
        """The worst outcome of any block."""
        found = {block.status for block in self.blocks}
        return "proved" if found == {"proved"} else "differs" if "differs" in found else "not proved"

    @property
    def proved(self) -> bool:
        """Every block is proved, and so the whole core is."""
        return self.status == "proved"

    def _facts(self) -> dict[str, object]:
        return {"Verilog": self.folder.verilog, "status": self.status, "blocks": len(self.blocks)}
