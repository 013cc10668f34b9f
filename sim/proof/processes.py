"""The admitted `always` blocks: registers, registers with an asynchronous reset, and logic around a `case`."""

from typing import NamedTuple

from .expressions import Expressions, Value
from .signals import Part, Signal, Signals, drive
from .tokens import Token, Tokens

Masks = dict[Signal, int]


class _Writes(NamedTuple):
    """The bits that a statement assigns on some path through it, and those that it assigns on every path."""

    sometimes: Masks
    always: Masks


def read_process(tokens: Tokens, signals: Signals, expressions: Expressions) -> None:
    """Take one `always` block, and record it as the driver of what it assigns."""
    process = _Process(tokens, signals, expressions)
    for signal, mask in process.read().items():
        drive(tokens, Part(signal, mask, process.targets[signal]))


class _Process:
    def __init__(self, tokens: Tokens, signals: Signals, expressions: Expressions) -> None:
        self._tokens, self._signals, self._expressions = tokens, signals, expressions
        self._clocked = False
        self._branches = 0  # how many `if` and `case` statements enclose the one that is being read
        self._selects_by_signal = self._overwrites = False
        self.targets: dict[Signal, Token] = {}

    def read(self) -> Masks:
        tokens, first = self._tokens, self._tokens.expect("always")
        self._expressions.reads.clear()
        if tokens.next.text.startswith("@") and tokens.next.text != "@":
            tokens.take()
            return self._logic(tokens.since(first), None)
        tokens.expect("@")
        tokens.expect("(")
        self._clocked = tokens.next.text in ("posedge", "negedge")
        events = tokens.separated(self._event, "or")
        tokens.expect(")")
        head = tokens.since(first)
        if not self._clocked:
            return self._logic(head, {signal for _, signal in events})
        if len(events) == 1:
            return self._statement().sometimes
        if len(events) > 2 or events[0][1] is events[1][1]:
            raise tokens.refusal(head, "has other edges than one of a clock and one of a reset")
        return self._with_reset(head, events)

    def _event(self) -> tuple[str, Signal]:
        edge = self._tokens.expect("posedge", "negedge").text if self._clocked else ""
        signal = self._signals.find(name := self._tokens.name())
        if signal.kind in ("memory", "localparam") or (edge and signal.bits > 1):
            raise self._tokens.refusal(name, "cannot wake a block: that takes a wire or a reg, of one bit for an edge")
        return edge, signal

    def _with_reset(self, head: Token, events: list[tuple[str, Signal]]) -> Masks:
        """Synthesis finds the reset by this pattern, while a simulator just runs the block at either edge."""
        tokens = self._tokens
        bracketed = tokens.accept("begin")
        first = tokens.expect("if")
        tokens.expect("(")
        edge = "negedge" if tokens.accept("!", "~") else "posedge"
        reset = self._signals.find(tokens.name())
        tokens.expect(")")
        if (edge, reset) not in events:
            raise tokens.refusal(tokens.since(first), "does not test the level to which an edge of its block leads")
        cleared = self._statement()
        if self._expressions.reads or cleared.always != cleared.sometimes:
            raise tokens.refusal(tokens.since(first), "is an asynchronous reset to something other than constants")
        tokens.expect("else")
        written = self._statement().sometimes
        if bracketed:
            tokens.expect("end")
        for signal in self.targets:
            if signal.kind == "memory" or written.get(signal, 0) & ~cleared.always.get(signal, 0):
                raise tokens.refusal(head, f"has an asynchronous reset, which does not set all of {signal.name}")
        return cleared.always

    def _logic(self, head: Token, listed: set[Signal] | None) -> Masks:
        """A block without a clock must compute the same however often, and in whatever order, it is run."""
        tokens, writes = self._tokens, self._statement()
        # A block whose inputs a simulator can fold into constants never runs.
        is_latch = self._signals.in_clock_gate
        # Logic in a block could pass the clock on late, and so race with the registers on other clocks.
        if is_latch and (writes.always or self._overwrites):
            raise tokens.refusal(head, "is no latch, and the clock gate's other logic must stand in `assign`")
        if not self._selects_by_signal and not is_latch:
            raise tokens.refusal(head, "has no clock, and no `case` on a signal outside all conditions")
        for signal, _, token in self._expressions.reads:
            if signal in self.targets or signal.kind == "memory":
                raise tokens.refusal(token, "is read in a block without a clock, and is a memory or is assigned there")
            if listed is not None and signal not in listed:
                raise tokens.refusal(head, f"has no clock, and does not list {signal.name}, which it reads")
        for signal, token in self.targets.items():
            if writes.always.get(signal) != writes.sometimes[signal] and not is_latch:
                raise tokens.refusal(token, "is not assigned on every path through its block, which makes a latch")
        # Each run would pulse its outputs, and two such blocks can wake each other for ever with no loop in the logic.
        if self._overwrites and len(self.targets) > 1:
            raise tokens.refusal(head, "has no clock and assigns several signals, one of them twice on one path")
        if self._overwrites:
            waking = listed or {part.signal for part in self._expressions.reads}
            self._signals.pulses += [(source.name, target.name) for source in waking for target in self.targets]
        return writes.sometimes

    def _statement(self) -> _Writes:
        tokens = self._tokens
        if tokens.accept(";"):
            return _Writes({}, {})
        if tokens.accept("begin"):
            writes = _Writes({}, {})
            while not tokens.accept("end"):
                following = self._statement()
                self._overwrites |= any(writes.sometimes.get(s, 0) & mask for s, mask in following.sometimes.items())
                _add(writes.sometimes, following.sometimes)
                _add(writes.always, following.always)
            return writes
        if tokens.next.text in ("if", "case"):
            keyword = tokens.take()
            tokens.expect("(")
            subject = self._expressions.condition()
            tokens.expect(")")
            self._branches += 1
            branches = self._if() if keyword.text == "if" else self._case(keyword, subject)
            self._branches -= 1
            return _one_of(branches)
        return self._assignment()

    def _if(self) -> list[_Writes]:
        return [self._statement(), self._statement() if self._tokens.accept("else") else _Writes({}, {})]

    def _case(self, keyword: Token, subject: Value) -> list[_Writes]:
        tokens = self._tokens
        if subject.signed is not False or subject.unsized or not subject.exact:
            raise tokens.refusal(tokens.since(keyword), "selects by a value that is signed, or depends on its width")
        self._selects_by_signal |= self._branches == 1 and bool(subject.parts)
        labels: set[int] = set()
        branches: list[_Writes] = []
        while not (branches and tokens.accept("endcase")):
            if tokens.accept("default"):
                tokens.accept(":")
                branches.append(self._statement())
                tokens.expect("endcase")
                return branches
            tokens.separated(lambda: self._label(subject.width, labels))
            tokens.expect(":")
            branches.append(self._statement())
        return branches if len(labels) >> subject.width else [*branches, _Writes({}, {})]

    def _label(self, width: int, labels: set[int]) -> None:
        token, label = self._tokens.next, self._expressions.constant()
        number = label.number or 0
        if number >> width or not (label.unsized or label.width == width):
            raise self._tokens.refusal(token, f"is a label of another width than the {width} bits of its `case`")
        if number in labels:
            raise self._tokens.refusal(token, "repeats a label of its `case`")
        labels.add(number)

    def _assignment(self) -> _Writes:
        tokens, first = self._tokens, self._tokens.next
        masks: Masks = {}
        for signal, mask, token in self._expressions.target():
            if signal.kind != "reg" and not (signal.kind == "memory" and self._clocked and token == first):
                raise tokens.refusal(token, "is assigned in an `always` block, and is no reg or clocked memory word")
            if masks.get(signal, 0) & mask:
                raise tokens.refusal(token, "stands twice on the left of one assignment")
            _add(masks, {signal: mask})
            self.targets.setdefault(signal, token)
        # A clock gate's latch is never open at the edge on which it is read, so either kind of assignment serves.
        may_latch = self._signals.in_clock_gate and not self._clocked
        if (tokens.expect("<=", "=").text == "<=") != self._clocked and not may_latch:
            reason = "is blocking, and its block has a clock"
            reason = reason if self._clocked else "is non-blocking, and its block has no clock"
            raise tokens.refusal(tokens.since(first), reason)
        self._expressions.data()
        tokens.expect(";")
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
