"""The admitted expressions.

Verilog widens operands to suit their surroundings, and tools differ on where those end and on what a mix of signs
means. So an expression is admitted only where neither can change its value, or as the whole right side of an
assignment, which all tools widen to the target.
"""

import re
from typing import NamedTuple

from .results import UnprovableError
from .signals import Part, Signal, Signals
from .tokens import Token, Tokens

MOST_BITS = 1 << 20

_INTEGER_BITS = 32
_NEVER = MOST_BITS + 1
_BASES = {"b": 2, "o": 8, "d": 10, "h": 16}
# The binary operators, from the loosest to the tightest.
_LEVELS = ("||", "&&", "|", "^ ~^ ^~", "&", "== !=", "< <= > >=", "<< >> <<< >>>", "+ -", "* / %")
_PRECEDENCE = {mark: level for level, marks in enumerate(_LEVELS) for mark in marks.split()}
_COMPARISONS = {"==", "!=", "<", "<=", ">", ">="}
_REDUCTIONS = {"&", "|", "^", "~&", "~|", "~^", "^~"}
_OWN_WIRE = "give it a wire of its own"


class Value(NamedTuple):
    """What is known of an expression.

    Attributes:
        width: Its own width, which is 32 for a number without a size.
        signed: None for a number without a size that is not negative, which goes with either sign.
        unsized: A number without a size sets its width, which the standard gives only as at least 32.
        carries_at: The least width of an operator in it, such as + or ~, that gives another value if it is widened.
        number: The value of a literal or a localparam.
        parts: The bits that it names, if it is only signals, selects and concatenations of them.
    """

    width: int
    signed: bool | None = False
    unsized: bool = False
    carries_at: int = _NEVER
    number: int | None = None
    parts: tuple[Part, ...] = ()

    @property
    def exact(self) -> bool:
        """It has the same value at any greater width."""
        return self.carries_at == _NEVER


class Expressions:
    """Reads the expressions of one module. `reads` collects the signals that they name, until a caller clears it."""

    def __init__(self, tokens: Tokens, signals: Signals) -> None:
        self._tokens, self._signals = tokens, signals
        self.reads: list[Part] = []

    def data(self) -> Value:
        """The right side of an assignment."""
        first = len(self.reads)
        value = self._conditional()
        refuse_clock(self._tokens, self.reads[first:])
        return value

    def condition(self) -> Value:
        """What an `if` or a `case` looks at."""
        first = self._tokens.next
        return self._alone(self.data(), first)

    def sized(self) -> Value:
        """An expression whose own width counts, as in a concatenation or at a port."""
        first = self._tokens.next
        return self._with_size(self._conditional(), first)

    def target(self) -> tuple[Part, ...]:
        """The left side of an assignment."""
        first, reads = self._tokens.next, len(self.reads)
        if first.kind != "name" and first.text != "{":
            raise self._tokens.unexpected("a statement")
        if not (parts := self._primary().parts):
            raise self._refusal(first, "cannot be assigned to")
        named = {part.token for part in parts}
        self.reads[reads:] = [part for part in self.reads[reads:] if part.token not in named]
        refuse_clock(self._tokens, self.reads[reads:])
        return parts

    def constant(self) -> Value:
        """A literal or a localparam."""
        token = self._tokens.next
        if token.kind not in ("number", "name"):
            raise self._tokens.unexpected("a number")
        value = self._primary()
        if value.number is None or self._tokens.next.text in _PRECEDENCE:
            raise self._refusal(token, "stands where the proof reads only a number or a localparam, with no operator")
        if value.signed:
            raise self._refusal(token, "is signed, where the proof reads only an unsigned number")
        return value

    def count(self) -> int:
        """A bound of a range, or an index."""
        first, number = self._tokens.next, self.constant().number or 0
        if number >= MOST_BITS:
            raise self._refusal(first, f"is above the limit of {MOST_BITS - 1:,}")
        return number

    def _conditional(self) -> Value:
        first = self._tokens.next
        value = self._operations()
        if self._tokens.next.text == "?":
            self._alone(value, first)
            self._tokens.take()
            chosen = self._conditional()
            self._tokens.expect(":")
            value = self._joined(chosen, self._conditional(), first)
        return value

    def _operations(self) -> Value:
        """Binary operators, by precedence and from the left."""
        waiting: list[tuple[Token, Value, str]] = []
        while True:
            first = self._tokens.next
            value = self._primary() if first.kind != "mark" or first.text == "(" else self._unary()
            level = _PRECEDENCE.get(self._tokens.next.text, -1)
            while waiting and _PRECEDENCE[waiting[-1][2]] >= level:
                first, left, mark = waiting.pop()
                value = self._binary(left, mark, value, first)
            if level < 0:
                return value
            waiting.append((first, value, self._tokens.take().text))

    def _binary(self, left: Value, mark: str, right: Value, first: Token) -> Value:
        if mark in ("&&", "||"):
            self._alone(left, first)
            self._alone(right, first)
            return Value(1)
        if mark in ("<<", "<<<", ">>", ">>>"):
            return self._shifted(left, mark, right, first)
        value = self._joined(left, right, first)
        if mark in _COMPARISONS:
            self._alone(value, first)
            return Value(1)
        if mark in ("/", "%"):
            if not right.number:
                raise self._refusal(first, "is a division whose divisor may be zero")
            if value.signed or not left.exact:
                raise self._refusal(first, "divides a value that is signed, or that depends on its width")
        return value if mark in ("&", "|", "^", "/", "%") else _carrying(value)

    def _shifted(self, left: Value, mark: str, amount: Value, first: Token) -> Value:
        if amount.signed or not amount.exact or amount.width > _INTEGER_BITS:
            raise self._refusal(first, f"shifts by an amount that is signed, computed or over 32 bits: {_OWN_WIRE}")
        value = Value(left.width, left.signed, left.unsized, left.carries_at)
        if mark.startswith("<"):
            return _carrying(value)
        if not left.exact or (left.signed and mark == ">>"):
            raise self._refusal(first, f"shifts in bits that depend on the width of its surroundings: {_OWN_WIRE}")
        return value

    def _unary(self) -> Value:
        first = self._tokens.next
        if first.text not in ("~", "-", "!") and first.text not in _REDUCTIONS:
            return self._primary()
        self._tokens.take()
        operand = self._primary()
        if first.text in ("~", "-"):
            return _carrying(operand)
        (self._alone if first.text == "!" else self._with_size)(operand, first)
        return Value(1)

    def _primary(self) -> Value:
        tokens, first = self._tokens, self._tokens.next
        if first.kind == "name":
            return self._named(tokens.take())
        if first.kind == "number":
            return self._literal(tokens.take())
        if tokens.accept("("):
            value = self._conditional()
            tokens.expect(")")
            return value._replace(parts=())
        if tokens.accept("$signed", "$unsigned"):
            tokens.expect("(")
            width = self.sized().width
            tokens.expect(")")
            return Value(width, first.text == "$signed")
        if tokens.accept("{"):
            return self._concatenation(first)
        raise tokens.unexpected("a signal, a number of 0s and 1s or a bracket")

    def _concatenation(self, first: Token) -> Value:
        tokens, start = self._tokens, self._tokens.next
        items = [self._conditional()]
        if tokens.next.text == "{":
            if not items[0].number or items[0].signed:
                raise self._refusal(start, "is a count of copies, which must be an unsigned number above zero")
            value = Value(items[0].number * self._concatenation(tokens.take()).width)
        else:
            self._with_size(items[0], start)
            items += tokens.separated(self.sized) if tokens.accept(",") else []
            parts = tuple(part for item in items for part in item.parts) if all(item.parts for item in items) else ()
            value = Value(sum(item.width for item in items), parts=parts)
        tokens.expect("}")
        if value.width > MOST_BITS:
            raise self._refusal(first, f"has more than the limit of {MOST_BITS:,} bits")
        return value

    def _named(self, token: Token) -> Value:
        signal = self._signals.find(token)
        if signal.kind == "localparam":
            sized = signal.width is not None
            return Value(signal.width or _INTEGER_BITS, False if sized else None, not sized, number=signal.number)
        width, lowest = signal.bits, 0
        if signal.kind == "memory":
            self._address(token)
        elif self._tokens.accept("["):
            width, lowest = self._select(signal, token)
        self.reads.append(part := Part(signal, ((1 << width) - 1) << lowest, token))
        signal.needed |= part.mask
        return Value(width, signal.signed, parts=(part,))

    def _address(self, memory: Token) -> None:
        self._tokens.expect("[")
        address = self._conditional()
        self._tokens.expect("]")
        # Yosys works an index out at the width of the memory's address, and as unsigned. Simulators do neither.
        if address.signed or not address.exact:
            raise self._refusal(memory, f"has an index that is signed, or that depends on its width: {_OWN_WIRE}")

    def _select(self, signal: Signal, token: Token) -> tuple[int, int]:
        highest = lowest = self.count()
        if self._tokens.accept(":"):
            lowest = self.count()
        self._tokens.expect("]")
        if signal.signed:
            raise self._refusal(token, "selects from a signed signal: copy that to an unsigned wire first")
        if not lowest <= highest < (signal.width or 0):
            raise self._refusal(token, "selects bits that are out of bounds or in reverse order")
        return highest - lowest + 1, lowest

    def _literal(self, token: Token) -> Value:
        size, signed, base, digits = re.findall(r"(?:(\d+)'(s?)(.))?(.+)", token.text.lower().replace("_", ""))[0]
        number = int(digits, _BASES[base or "d"])
        if not size:
            if number >> (_INTEGER_BITS - 1):
                raise self._tokens.refusal(token, "is 2^31 or more, and needs a size")
            return Value(_INTEGER_BITS, None, unsized=True, number=number)
        if int(size) > MOST_BITS or number >> int(size):
            raise self._tokens.refusal(token, f"does not fit its size, or has more than {MOST_BITS:,} bits")
        return Value(int(size), bool(signed), number=number)

    def _joined(self, left: Value, right: Value, first: Token) -> Value:
        """Two operands that Verilog brings to one width and sign."""
        if {left.signed, right.signed} == {True, False}:
            raise self._refusal(first, "mixes signed and unsigned operands")
        signed = right.signed if left.signed is None else left.signed
        unsized = left.unsized or right.unsized
        return Value(max(left.width, right.width), signed, unsized, min(left.carries_at, right.carries_at))

    def _alone(self, value: Value, first: Token) -> Value:
        """An expression that no target widens. Each operator in it that carries must have the width of the whole."""
        if not value.exact and (value.unsized or value.carries_at < value.width):
            raise self._refusal(first, f"has a value that depends on how far its operands are widened: {_OWN_WIRE}")
        return value

    def _with_size(self, value: Value, first: Token) -> Value:
        if value.unsized:
            raise self._refusal(first, "takes its width from a number without a size")
        return self._alone(value, first)

    def _refusal(self, first: Token, reason: str) -> UnprovableError:
        return self._tokens.refusal(self._tokens.since(first), reason)


def refuse_clock(tokens: Tokens, reads: list[Part]) -> None:
    """Logic that reads the clock races with the registers, even if its function does not depend on the clock."""
    for part in reads:
        if part.signal.only_clocks:
            raise tokens.refusal(part.token, "is used as data, and not as an edge or at a clock's port")


def _carrying(value: Value) -> Value:
    return Value(value.width, value.signed is not False, value.unsized, min(value.carries_at, value.width))
