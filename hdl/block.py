"""Blocks: hashable descriptions of modules, so that equal ones are converted once and shared."""

from abc import ABC, abstractmethod
from collections import Counter
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from .scope import Scope


class Block(ABC):
    """One module of the core. Subclasses are frozen dataclasses."""

    @property
    @abstractmethod
    def suffix(self) -> str:
        """What follows `NAME_` in the module's name. Netlist statistics are grouped by its first word."""

    @property
    @abstractmethod
    def summary(self) -> str:
        """The comment above the module."""

    @property
    @abstractmethod
    def inputs(self) -> dict[str, int]:
        """Input widths, without the clock. A block with registers has `rst` among them. A width of 0 gets no port."""

    @property
    @abstractmethod
    def outputs(self) -> dict[str, int]:
        """Output widths."""

    @property
    def parts(self) -> list["Block"]:
        """The blocks that this one instantiates, with repeats."""
        return []

    @abstractmethod
    def build(self, scope: "Scope") -> None:
        """Describe the module's contents."""

    def behave(self, scope: "Scope") -> None:
        """The same in a behavioural core. Only arithmetic differs."""
        self.build(scope)

    @property
    def behavioral_parts(self) -> list["Block"]:
        return self.parts

    @property
    def clocked(self) -> bool:
        return "rst" in self.inputs

    def module_name(self, prefix: str) -> str:
        return f"{prefix}_{self.suffix}" if self.suffix else prefix


def census(top: Block, behavioral: bool = False) -> Counter[Block]:
    """How often each block occurs in the whole hierarchy, the top first."""
    known: dict[Block, Counter[Block]] = {}

    def count(block: Block) -> Counter[Block]:
        if block not in known:
            known[block] = Counter({block: 1})
            for part, copies in Counter(block.behavioral_parts if behavioral else block.parts).items():
                known[block].update({inner: copies * number for inner, number in count(part).items()})
        return known[block]

    return count(top)
