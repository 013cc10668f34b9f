"""How adders are arranged: ripple-carry chains, and rows of them."""

from collections.abc import Sequence
from dataclasses import dataclass

from amaranth.hdl import Cat, Const
from amaranth.lib.wiring import In, Member, Out

from ..build.block import Scope
from ..build.logic import resized
from .circuit import ONE, ZERO, Arithmetic, Bit, Circuit
from .words import Format, Word

SELECT_BITS = 4  # in each block of a carry-select adder


def ripple(circuit: Circuit, name: str, a: Sequence[Bit], b: Sequence[Bit], carry: Bit) -> tuple[list[Bit], Bit]:
    """One carry chain: its sum bits and its carry out."""
    sums = []
    previous = None
    for column, pair in enumerate(zip(a, b, strict=True)):
        total, carry_out = circuit.add_bits(f"{name}_bit{column}", *pair, carry)
        sums.append(total)
        # A column that repeats the one below, as in a sign extension, hands on the carry that it got.
        if pair != previous:
            carry = carry_out
        previous = pair
    return sums, carry


def add(circuit: Circuit, name: str, a: Word, b: Word, carry: Bit = ZERO, width: int | None = None) -> Word:
    """a + b + carry: exact, or wrapped to width."""
    top = max(len(a.bits), len(b.bits)) - 1
    if width is not None and width <= top + 1:
        return Word(ripple(circuit, name, a.take(width), b.take(width), carry)[0])
    sums, carry = ripple(circuit, name, a.take(top), b.take(top), carry)
    # Sign bits weigh negatively. With both inverted, one cell gives the top sum bit and the new sign.
    total, non_negative = circuit.add_bits(f"{name}_bit{top}", ~a.sign, ~b.sign, carry)
    return Word([*sums, total, ~non_negative])


def add_rows(circuit: Circuit, rows: Sequence[Sequence[Bit]], constant: int, width: int) -> list[Bit]:
    """constant + Σ rows[j]·2^j modulo 2^width, for unsigned rows, with one carry chain for each row."""
    # The constant goes where it is free: into the carry inputs, onto the first row and onto the top bit.
    carries = constant & (1 << len(rows)) - 2
    top = constant & (1 << (width - 1))
    total = add(circuit, "row0", Word([*rows[0], ZERO]), Word.constant(constant - carries - top))
    for column, row in enumerate(rows[1:], start=1):
        carry = ONE if (carries >> column) & 1 else ZERO
        upper = add(circuit, f"row{column}", total.shifted(-column), Word([*row, ZERO]), carry)
        total = Word(total.take(column) + upper.bits)
    *low, sign = total.take(width)
    return [*low, ~sign if top else sign]


@dataclass(frozen=True)
class Adder(Arithmetic):
    """A ripple-carry adder. The result's format is set by the values that can occur, and others wrap."""

    a: Format
    b: Format
    result: Format

    summary = "Adder. Its name gives the formats of a, b and result: s signed, u unsigned, shl shifted."

    @property
    def suffix(self) -> str:
        return f"adder_{self.a}_{self.b}_{self.result}"

    def members(self) -> dict[str, Member]:
        return {"a": In(self.a.width), "b": In(self.b.width), "result": Out(self.result.width)}

    def describe(self, circuit: Circuit) -> dict[str, Sequence[Bit]]:
        a, b = self.a.word(circuit.inputs["a"]), self.b.word(circuit.inputs["b"])
        return {"result": add(circuit, "add", a, b, width=self.result.width).take(self.result.width)}

    def behave(self, scope: Scope) -> None:
        width = self.result.width
        operands = (("a", self.a), ("b", self.b))
        a, b = (resized(Cat(Const(0, form.shift), scope.io[port]), width, form.signed) for port, form in operands)
        scope.drive("result", scope.compute("total", a, "+", b, width))


@dataclass(frozen=True)
class SelectAdder(Adder):
    """For a loop that no stage can cut. Each block is summed for both carries, and the one that arrives selects."""

    summary = "Carry-select adder. Its name gives the formats of a, b and result: s signed, u unsigned, shl shifted."

    @property
    def suffix(self) -> str:
        return f"{super().suffix}_select"

    def describe(self, circuit: Circuit) -> dict[str, Sequence[Bit]]:
        width = self.result.width
        a, b = self.a.word(circuit.inputs["a"]).take(width), self.b.word(circuit.inputs["b"]).take(width)
        sums, carry = ripple(circuit, "first", a[:SELECT_BITS], b[:SELECT_BITS], ZERO)
        for start in range(SELECT_BITS, width, SELECT_BITS):
            block = a[start : start + SELECT_BITS], b[start : start + SELECT_BITS]
            without, with_carry = (
                ripple(circuit, f"from{start}_{n}", *block, bit) for n, bit in enumerate((ZERO, ONE))
            )
            pairs = enumerate(zip([*with_carry[0], with_carry[1]], [*without[0], without[1]], strict=True))
            *chosen, carry = [circuit.choose(f"from{start}_chosen{at}", carry, *pair) for at, pair in pairs]
            sums += chosen
        return {"result": sums}


@dataclass(frozen=True)
class Offset(Arithmetic):
    width: int
    constant: int = 1

    summary = "Adds a constant, and wraps."

    @property
    def change(self) -> str:
        return f"{'plus' if self.constant > 0 else 'minus'}_{abs(self.constant)}"

    @property
    def suffix(self) -> str:
        return f"control_{self.width}_{self.change}"

    def members(self) -> dict[str, Member]:
        return {"value": In(self.width), "result": Out(self.width)}

    def describe(self, circuit: Circuit) -> dict[str, Sequence[Bit]]:
        total = add(circuit, "add", Word(circuit.inputs["value"]), Word.constant(self.constant), width=self.width)
        return {"result": total.take(self.width)}

    def behave(self, scope: Scope) -> None:
        constant = Const(self.constant % (1 << self.width), self.width)
        scope.drive("result", scope.compute("moved", scope.io.value, "+", constant, self.width))
