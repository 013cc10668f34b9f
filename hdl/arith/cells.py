"""The two adder cells from which all arithmetic is built."""

from dataclasses import dataclass

from amaranth.lib.wiring import In, Member, Out

from ..build.block import Block, Scope


@dataclass(frozen=True)
class HalfAdder(Block):
    suffix = "ha"
    summary = "Half adder: {cout, sum} is a plus b."

    def members(self) -> dict[str, Member]:
        return {"a": In(1), "b": In(1), "sum": Out(1), "cout": Out(1)}

    def build(self, scope: Scope) -> None:
        scope.drive("sum", scope.io.a ^ scope.io.b)
        scope.drive("cout", scope.io.a & scope.io.b)


@dataclass(frozen=True)
class FullAdder(Block):
    suffix = "fa"
    summary = "Full adder: {cout, sum} is a plus b plus cin."

    def members(self) -> dict[str, Member]:
        return {"a": In(1), "b": In(1), "cin": In(1), "sum": Out(1), "cout": Out(1)}

    def build(self, scope: Scope) -> None:
        propagate = scope.wire("propagate", scope.io.a ^ scope.io.b)
        generated = scope.wire("generated", scope.io.a & scope.io.b)
        propagated = scope.wire("propagated", propagate & scope.io.cin)
        scope.drive("sum", propagate ^ scope.io.cin)
        scope.drive("cout", generated | propagated)


HALF_ADDER, FULL_ADDER = HalfAdder(), FullAdder()
