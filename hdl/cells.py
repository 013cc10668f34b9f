"""The two adder cells from which all arithmetic is built."""

from dataclasses import dataclass

from .block import Block
from .scope import Scope


@dataclass(frozen=True)
class HalfAdder(Block):
    suffix = "ha"
    summary = "Half adder: {cout, sum} is a plus b."

    @property
    def inputs(self) -> dict[str, int]:
        return {"a": 1, "b": 1}

    @property
    def outputs(self) -> dict[str, int]:
        return {"sum": 1, "cout": 1}

    def build(self, scope: Scope) -> None:
        scope.drive("sum", scope["a"] ^ scope["b"])
        scope.drive("cout", scope["a"] & scope["b"])


@dataclass(frozen=True)
class FullAdder(Block):
    suffix = "fa"
    summary = "Full adder: {cout, sum} is a plus b plus cin."

    @property
    def inputs(self) -> dict[str, int]:
        return {"a": 1, "b": 1, "cin": 1}

    @property
    def outputs(self) -> dict[str, int]:
        return {"sum": 1, "cout": 1}

    def build(self, scope: Scope) -> None:
        propagate = scope.wire("propagate", scope["a"] ^ scope["b"])
        generated = scope.wire("generated", scope["a"] & scope["b"])
        propagated = scope.wire("propagated", propagate & scope["cin"])
        scope.drive("sum", propagate ^ scope["cin"])
        scope.drive("cout", generated | propagated)
