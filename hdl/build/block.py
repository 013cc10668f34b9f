"""Blocks: hashable descriptions of modules, so that equal ones are converted once and shared."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator
from functools import cached_property
from typing import TYPE_CHECKING, ClassVar

from amaranth.lib.wiring import In, Member, Out, Signature

from svmgen.spec.interfaces import Interface
from svmgen.spec.parameters import Parameters
from svmgen.spec.ports import Port

if TYPE_CHECKING:
    from .scope import Scope


def bundle(ports: Iterable[Port]) -> Signature:
    """Ports of the specification, as the core sees them. The other side of them is `In(bundle(ports))`."""
    return Signature({port.name: (In if port.is_input else Out)(port.width) for port in ports})


def register_inputs(design: Parameters) -> dict[str, Member]:
    """What a block with registers takes beside the clock. With `scan_enable`, its enables become clock gates."""
    return {"rst": In(1), "scan_enable": In(int(design.clock_gate))}


def top_signature(interface: Interface) -> Signature:
    """The reset, and the bundles of an interface."""
    bundles = {name: Out(bundle(ports)) for name, ports in interface.bundles.items()}
    return Signature(register_inputs(interface.design) | bundles)


def leaves(signature: Signature) -> Iterator[tuple[str, Member]]:
    """Each port by its own name, which is the one that it has in the Verilog, whatever bundle it is in."""
    for name, member in signature.members.items():
        yield from [(name, member)] if member.is_port else leaves(member.signature)


class Block(ABC):
    """One module of the core. Subclasses are frozen dataclasses."""

    @property
    @abstractmethod
    def suffix(self) -> str:
        """What follows `NAME_` in the module's name. Its first word is the module's role."""

    @property
    @abstractmethod
    def summary(self) -> str:
        """The comment above the module."""

    @property
    @abstractmethod
    def signature(self) -> Signature:
        """The ports without the clock. A block with registers has `rst`. A port of no bits is left out."""

    @abstractmethod
    def build(self, scope: "Scope") -> None:
        """Describe the module's contents."""

    def behave(self, scope: "Scope") -> None:
        """Describe its contents in a behavioural core, where only arithmetic differs."""
        self.build(scope)

    @property
    def prototype(self) -> "Block":
        """The one of all the blocks that differ only in their names whose Verilog is written, and copied."""
        return self

    @cached_property
    def inputs(self) -> dict[str, int]:
        """The width of each input."""
        return {name: member.shape for name, member in self._leaves if member.flow == In}

    @cached_property
    def outputs(self) -> dict[str, int]:
        """The width of each output."""
        return {name: member.shape for name, member in self._leaves if member.flow == Out}

    @cached_property
    def _leaves(self) -> list[tuple[str, Member]]:
        return list(leaves(self.signature))

    @property
    def clocked(self) -> bool:
        return "rst" in self.inputs

    @property
    def is_top(self) -> bool:
        return not self.suffix

    def module_name(self, prefix: str) -> str:
        return f"{prefix}_{self.suffix}" if self.suffix else prefix


class Templated(Block):
    """A block whose Verilog is the macro of this name in cells.v.jinja. `build` serves the component."""

    macro: ClassVar[str]
