"""The admitted expressions.

Verilog widens operands to suit their surroundings, and tools differ on where those end and on what a mix of signs
means. So an expression is admitted only where neither can change its value, or as the whole right side of an
assignment, which all tools widen to the target.
"""

from typing import NamedTuple

from .signals import Part, Signals, is_clock
from .syntax import OUTSIDE, Node, RefusalError, absent, listed, only, require

_MOST_BITS, _INTEGER_BITS = 1 << 20, 32
_NEVER = _MOST_BITS + 1
_BASES = {"b": 2, "o": 8, "d": 10, "h": 16}
_OWN_WIRE = "give it a wire of its own"
_LITERALS = ("IntegerLiteralExpression", "IntegerVectorExpression")


class Value(NamedTuple):
    """What is known of an expression."""

    width: int  # its own, which is 32 for a number without a size
    signed: bool | None = False  # None for a number without a size, which goes with either sign
    unsized: bool = False  # a number without a size sets its width, which the standard gives only as at least 32
    carries_at: int = _NEVER  # the least width of an operator in it, such as + or ~, whose value changes if widened
    varies: bool = False  # no simulator can fold it into a constant
    number: int | None = None  # that of a literal or a localparam
    parts: tuple[Part, ...] = ()  # the bits that it names, if it is only signals, selects and concatenations

    @property
    def exact(self) -> bool:
        """It has the same value at any greater width."""
        return self.carries_at == _NEVER

    def carrying(self) -> "Value":
        return Value(self.width, self.signed is not False, self.unsized, min(self.carries_at, self.width), self.varies)

    def alone(self, node: Node) -> "Value":
        """Where no target widens it, each operator in it that carries must have the width of the whole."""
        if not self.exact and (self.unsized or self.carries_at < self.width):
            raise RefusalError(node, f"has a value that depends on how far its operands are widened: {_OWN_WIRE}")
        return self

    def joined(self, other: "Value", node: Node) -> "Value":
        """Two operands that Verilog brings to one width and sign."""
        if {self.signed, other.signed} == {True, False}:
            raise RefusalError(node, "mixes signed and unsigned operands")
        signed = other.signed if self.signed is None else self.signed
        width, carries_at = max(self.width, other.width), min(self.carries_at, other.carries_at)
        return Value(width, signed, self.unsized or other.unsized, carries_at, self.varies and other.varies)


class Expressions:
    """Checks the expressions of one module. `reads` collects the signals that they name, until a caller clears it."""

    def __init__(self, signals: Signals) -> None:
        self.signals = signals
        self.reads: list[Part] = []

    def value(self, node: Node) -> Value:
        match type(node).__name__.removesuffix("Syntax"):
            case "IdentifierName" | "IdentifierSelectName":
                return self._named(node)
            case "ScopedName":
                self.value(node.left)  # to say that an instance is no signal
            case "BinaryExpression":
                return _binary(node, self.value(node.left), self.value(node.right))
            case "PrefixUnaryExpression" if type(node.operand) is not type(node):
                if (mark := node.operatorToken.rawText) in ("~", "-"):
                    return self.value(node.operand).carrying()
                if mark in ("!", "&", "|", "^", "~&", "~|", "~^", "^~"):
                    return Value(1, varies=(self.condition if mark == "!" else self.sized)(node.operand).varies)
            case "LiteralExpression" | "IntegerVectorExpression":
                return _literal(only(node, *_LITERALS))
            case "ParenthesizedExpression":
                return self.value(node.expression)._replace(parts=())
            case "ConditionalExpression":
                varies = self.condition(node.predicate).varies
                value = self.value(node.left).joined(self.value(node.right), node)
                return value._replace(varies=varies and value.varies)
            case "ConditionalPredicate":
                return self.value(node.conditions[0].expr)
            case "SimplePropertyExpr" | "SimpleSequenceExpr" | "OrderedArgument":
                absent(getattr(node, "repetition", None))
                return self.value(node.expr)
            case "ConcatenationExpression" if items := [self.sized(item) for item in listed(node.expressions)]:
                parts = tuple(part for item in items for part in item.parts) * all(item.parts for item in items)
                width = _limited(sum(item.width for item in items), node)
                return Value(width, varies=any(item.varies for item in items), parts=parts)
            case "MultipleConcatenationExpression":
                if not (copies := self.count(node.expression)):
                    raise RefusalError(node, "has a count of copies that is not above zero")
                value = self.value(node.concatenation)
                return Value(_limited(copies * value.width, node), varies=value.varies)
            case "InvocationExpression" if node.arguments and len(node.arguments.parameters) == 1:
                signed = only(node.left, "SystemName").systemIdentifier.rawText == "$signed"
                value = self.sized(node.arguments.parameters[0])
                return Value(value.width, signed, varies=value.varies)
        raise RefusalError(node, OUTSIDE)

    def condition(self, node: Node) -> Value:
        return self.value(node).alone(node)

    def sized(self, node: Node) -> Value:
        """An expression whose own width counts, as in a concatenation or at a port."""
        if (value := self.value(node)).unsized:
            raise RefusalError(node, "takes its width from a number without a size")
        return value.alone(node)

    def target(self, node: Node) -> tuple[Part, ...]:
        """The left side of an assignment, of which only a memory's index is read."""
        first = len(self.reads)
        if not (parts := self.value(node).parts):
            raise RefusalError(node, "cannot be assigned to")
        named = set(map(id, parts))
        self.reads[first:] = [part for part in self.reads[first:] if id(part) not in named]
        return parts

    def constant(self, node: Node) -> Value:
        value = self.value(node)
        if value.number is None or value.signed or node.kind.name not in ("IdentifierName", *_LITERALS):
            raise RefusalError(node, "stands where the proof reads only a number or a localparam, with no sign")
        return value

    def count(self, node: Node) -> int:
        """A bound of a range, an index or a number of copies."""
        return _limited(self.constant(node).number or 0, node)

    def bounds(self, selector: Node) -> tuple[int, int]:
        if selector.kind.name == "BitSelect":
            return (index := self.count(selector.expr)), index
        return self.count(only(selector, "SimpleRangeSelect").left), self.count(selector.right)

    def _named(self, node: Node) -> Value:
        signal = self.signals.find(token := node.identifier)
        selectors = [each.selector for each in getattr(node, "selectors", ())]
        require(all(selectors) and len(selectors) in {"memory": [1], "localparam": [0]}.get(signal.kind, [0, 1]), node)
        if signal.kind == "localparam":
            sized = signal.width is not None
            return Value(signal.width or _INTEGER_BITS, False if sized else None, not sized, number=signal.number)
        highest, lowest = signal.bits - 1, 0
        if signal.kind == "memory":
            address = self.value(only(selectors[0], "BitSelect").expr)
            # Yosys works an index out at the width of the memory's address, and as unsigned. Simulators do neither.
            if address.signed or not address.exact:
                raise RefusalError(node, f"has an index that is signed, or that depends on its width: {_OWN_WIRE}")
        elif selectors:
            highest, lowest = self.bounds(selectors[0])
            if signal.signed:
                raise RefusalError(node, "selects from a signed signal: copy that to an unsigned wire first")
            if not lowest <= highest < (signal.width or 0):
                raise RefusalError(node, "selects bits that are out of bounds or in reverse order")
        self.reads.append(part := Part(signal, (2 << highest) - (1 << lowest), token))
        signal.needed |= part.mask
        return Value(highest - lowest + 1, signal.signed, varies=True, parts=(part,))


def refuse_clocks(reads: list[Part]) -> None:
    """Logic that reads the clock races with the registers, even if its function does not depend on the clock."""
    for part in reads:
        if is_clock(part.signal.name):
            raise RefusalError(part.token, "is used as data, and not as an edge or at a clock's port")


def _binary(node: Node, left: Value, right: Value) -> Value:
    match mark := node.operatorToken.rawText:
        case "&" | "|" | "^":
            return left.joined(right, node)
        case "+" | "-" | "*" | "~^" | "^~":
            return left.joined(right, node).carrying()
        case "&&" | "||":
            return Value(1, varies=left.alone(node).varies & right.alone(node).varies)
        case "==" | "!=" | "<" | "<=" | ">" | ">=" if node.kind.name != "NonblockingAssignmentExpression":
            fits = mark in ("==", "!=") and right.number is not None and not (left.signed or right.number >> left.width)
            return Value(1, varies=left.joined(right, node).alone(node).varies or bool(left.parts and fits))
        case "/" | "%":
            if not right.number:
                raise RefusalError(node, "is a division whose divisor may be zero")
            if (value := left.joined(right, node)).signed or not left.exact:
                raise RefusalError(node, "divides a value that is signed, or that depends on its width")
            return value
        case "<<" | "<<<" | ">>" | ">>>":
            if right.signed or not right.exact or right.width > _INTEGER_BITS:
                raise RefusalError(node, f"shifts by an amount that is signed, computed or over 32 bits: {_OWN_WIRE}")
            if mark[0] == ">" and (not left.exact or (left.signed and mark == ">>")):
                raise RefusalError(node, f"shifts in bits that depend on the width of its surroundings: {_OWN_WIRE}")
            value = Value(left.width, left.signed, left.unsized, left.carries_at)
            return value.carrying() if mark[0] == "<" else value
    raise RefusalError(node, OUTSIDE)


def _literal(node: Node) -> Value:
    if node.kind.name == "IntegerLiteralExpression":
        if (number := int(node.literal.rawText.replace("_", ""))) >> (_INTEGER_BITS - 1):
            raise RefusalError(node, "is 2^31 or more, and needs a size")
        return Value(_INTEGER_BITS, None, unsized=True, number=number)
    size, base, digits = int(node.size.rawText), node.base.rawText.lower(), node.value.rawText.replace("_", "")
    require("?" not in digits, node)
    if (number := int(digits, _BASES[base[-1]])) >> size:
        raise RefusalError(node, "does not fit its size")
    return Value(_limited(size, node), "s" in base, number=number)


def _limited(bits: int, node: Node) -> int:
    if bits > _MOST_BITS:
        raise RefusalError(node, f"is above the limit of {_MOST_BITS:,} bits")
    return bits
