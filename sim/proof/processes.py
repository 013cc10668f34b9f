"""The admitted `always` blocks: registers, registers with an asynchronous reset, and logic without a clock."""

import re
from itertools import product
from typing import NamedTuple

from .expressions import Expressions
from .signals import Part, Pulses, Signal
from .syntax import Node, RefusalError, absent, listed, only, require

Masks = dict[Signal, int]
_MOST_WILDCARDS = 8  # a label with more does not help to show that its `casez` is full
_MOST_PULSES = 1 << 16


class _Writes(NamedTuple):
    """The bits that a statement assigns on some path through it, and those that it assigns on every path."""

    sometimes: Masks
    always: Masks


class AlwaysBlock:
    """One `always` block, which is checked and recorded as the driver of what it assigns when it is made."""

    def __init__(self, node: Node, expressions: Expressions, in_clock_gate: bool) -> None:
        self._expressions, self._in_clock_gate = expressions, in_clock_gate
        self._targets: dict[Signal, Node] = {}
        self._wakes = self._overwrites = False
        self.pulses: Pulses = []
        absent(only(node, "TimingControlStatement").label)
        head, events = node.timingControl, []
        if head.kind.name != "ImplicitEventControl":
            events = self._events(only(only(head, "EventControlWithExpression").expr, "ParenthesizedEventExpression"))
        self._clocked = any(edge for edge, _ in events)
        if not self._clocked:
            written = self._logic(head, node.statement, {signal for _, signal in events})
        elif len(events) == 1:
            written = self._statement(node.statement).sometimes
        elif len(events) == len({signal for edge, signal in events if edge}) == 2:
            written = self._with_reset(head, node.statement, events)
        else:
            raise RefusalError(head, "has other edges than one of a clock and one of a reset")
        for signal, mask in written.items():
            Part(signal, mask, self._targets[signal]).drive("reg", *["memory"] * self._clocked)

    def _events(self, bracket: Node) -> list[tuple[str, Signal]]:
        events, waiting = [], [bracket.expr]
        while waiting:
            if (node := waiting.pop()).kind.name == "BinaryEventExpression":
                waiting += [node.left, node.right]
                continue
            edge = only(node, "SignalEventExpression").edge.rawText
            signal = self._expressions.signals.find(only(node.expr, "IdentifierName").identifier)
            if signal.kind in ("memory", "localparam") or (edge and signal.bits > 1):
                raise RefusalError(node, "cannot wake a block: that takes a wire or a reg, of one bit for an edge")
            events.append((edge, signal))
        return events

    def _with_reset(self, head: Node, node: Node, events: list[tuple[str, Signal]]) -> Masks:
        """Synthesis finds the reset by this pattern, while a simulator just runs the block at either edge."""
        if node.kind.name == "SequentialBlockStatement" and len(node.items) == 1:
            absent(node.label, node.blockName, node.endBlockName)
            node = node.items[0]
        require(only(node, "ConditionalStatement").elseClause and not node.label, node)
        test = re.fullmatch(r"\s*([!~]?)\s*(\w+)", str(node.predicate))
        if not test or ("negedge" if test[1] else "posedge", self._expressions.signals.get(test[2])) not in events:
            raise RefusalError(node.predicate, "does not test the level to which an edge of its block leads")
        cleared = self._statement(node.statement)
        if self._expressions.reads or cleared.always != cleared.sometimes:
            raise RefusalError(node.statement, "is an asynchronous reset to something other than constants")
        written = self._statement(node.elseClause.clause).sometimes
        for signal in self._targets:
            if signal.kind == "memory" or written.get(signal, 0) & ~cleared.always.get(signal, 0):
                raise RefusalError(head, f"has an asynchronous reset, which does not set all of {signal.name}")
        return cleared.always

    def _logic(self, head: Node, node: Node, waking: set[Signal]) -> Masks:
        """A block without a clock must compute the same however often, and in whatever order, it is run."""
        writes = self._statement(node, outermost=True)
        # Logic in a block could pass the clock on late, and so race with the registers on other clocks.
        if self._in_clock_gate and (writes.always or self._overwrites):
            raise RefusalError(head, "is no latch, and the clock gate's other logic must stand in `assign`")
        if not self._wakes and not self._in_clock_gate:
            raise RefusalError(head, "has no clock and may never run: it reads no signal outside all conditions")
        for signal, _, token in self._expressions.reads:
            if signal in self._targets or signal.kind == "memory":
                raise RefusalError(token, "is read in a block without a clock, and is a memory or is assigned there")
            if waking and signal not in waking:
                raise RefusalError(head, f"has no clock, and does not list {signal.name}, which it reads")
        for signal, token in self._targets.items():
            if writes.always.get(signal) != writes.sometimes[signal] and not self._in_clock_gate:
                raise RefusalError(token, "is not assigned on every path through its block, which makes a latch")
        if self._overwrites:
            waking = waking or {part.signal for part in self._expressions.reads}
            if len(waking) * len(self._targets) > _MOST_PULSES:
                raise RefusalError(head, "has no clock, and assigns too many signals: split it")
            self.pulses = [(source.name, target.name) for source in waking for target in self._targets]
        return writes.sometimes

    def _statement(self, node: Node, outermost: bool = False) -> _Writes:
        kinds = ("SequentialBlock", "Conditional", "Case", "Expression", "Empty")
        absent(only(node, *(f"{kind}Statement" for kind in kinds)).label)
        writes, varies = _Writes({}, {}), False
        match node.kind.name.removesuffix("Statement"):
            case "SequentialBlock":
                absent(node.blockName, node.endBlockName)
                for following in (self._statement(item, outermost) for item in node.items):
                    self._overwrites |= any(writes.sometimes.get(s, 0) & m for s, m in following.sometimes.items())
                    _add(writes.sometimes, following.sometimes)
                    _add(writes.always, following.always)
            case "Conditional":
                varies = self._expressions.condition(node.predicate).varies
                chosen = self._statement(node.statement)
                writes = _one_of([chosen, self._statement(node.elseClause.clause) if node.elseClause else writes])
            case "Case":
                subject = self._expressions.condition(node.expr)
                if subject.signed is not False or subject.unsized or not subject.exact:
                    raise RefusalError(node.expr, "is the subject of a `case`, and is signed or depends on its width")
                writes, varies = _one_of(self._branches(node, subject.width)), subject.varies
            case "Expression":
                writes = self._assignment(only(node.expr, "AssignmentExpression", "NonblockingAssignmentExpression"))
                varies = self._expressions.value(node.expr.right).varies
        # A block whose inputs a simulator can all fold away never runs.
        self._wakes |= outermost and varies and bool(writes.sometimes)
        return writes

    def _branches(self, case: Node, width: int) -> list[_Writes]:
        branches: list[_Writes] = []
        covered: set[int] = set()
        for item in (items := list(case.items)) or [case]:
            branches.append(self._statement(only(item, "StandardCaseItem", "DefaultCaseItem").clause))
            if item.kind.name == "DefaultCaseItem":
                absent(*items[len(branches) :])
                return branches
            for label in listed(item.expressions):
                values = self._label(label, width, wildcards := case.caseKeyword.rawText == "casez")
                if values & covered and not wildcards:
                    raise RefusalError(label, "repeats a label of its `case`")
                covered |= values
        return branches if len(covered) >> width else [*branches, _Writes({}, {})]

    def _label(self, node: Node, width: int, wildcards: bool) -> set[int]:
        """The values that a label matches."""
        if wildcards and (pattern := re.fullmatch(rf"\s*{width}'([bh])(?=.*\?)([\da-f?]+)", str(node))):
            step = 1 if pattern[1] == "b" else 4
            bits = "".join("?" * step if digit == "?" else f"{int(digit, 16):0{step}b}" for digit in pattern[2])
            if 0 <= len(bits) - width < step and "1" not in bits[:-width]:
                choices = ["01" if bit == "?" else bit for bit in bits[-width:]]
                few = choices.count("01") <= _MOST_WILDCARDS
                return {int("".join(each), 2) for each in product(*choices)} if few else set()
        else:
            label = self._expressions.constant(node)
            if (label.unsized or label.width == width) and not (number := label.number or 0) >> width:
                return {number}
        raise RefusalError(node, f"is a label of another width than the {width} bits of its `case`")

    def _assignment(self, node: Node) -> _Writes:
        masks: Masks = {}
        for signal, mask, token in self._expressions.target(node.left):
            if signal.kind == "memory":
                only(node.left, "IdentifierSelectName")
            if masks.get(signal, 0) & mask:
                raise RefusalError(token, "stands twice on the left of one assignment")
            _add(masks, {signal: mask})
            self._targets.setdefault(signal, token)
        blocking = node.operatorToken.rawText == "="
        if blocking and self._clocked:
            raise RefusalError(node, "is blocking, and its block has a clock")
        # A clock gate's latch is never open at the edge on which it is read, so either kind of assignment serves.
        if not (blocking or self._clocked or self._in_clock_gate):
            raise RefusalError(node, "is non-blocking, and its block has no clock")
        return _Writes(masks, dict(masks))


def _add(masks: Masks, more: Masks) -> None:
    for signal, mask in more.items():
        masks[signal] = masks.get(signal, 0) | mask


def _one_of(branches: list[_Writes]) -> _Writes:
    sometimes: Masks = {}
    always = branches[0].always
    for branch in branches:
        _add(sometimes, branch.sometimes)
        always = {signal: both for signal, mask in always.items() if (both := mask & branch.always.get(signal, 0))}
    return _Writes(sometimes, always)
