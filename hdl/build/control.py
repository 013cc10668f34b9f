"""Control logic as ordinary Amaranth components, and how their statements become a block's gates and registers.

Amaranth's own Verilog for them would have one kind of reset, power-on values, no clock gates and adders that no netlist
count could read. So a component's statements are lowered into a scope, which gives it what all other blocks have.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import reduce
from typing import Any

from amaranth.hdl import Cat, Const, Fragment, Module, Mux, ResetSignal, Signal, Value
from amaranth.hdl._ast import Assign, Concat, Operator, SignalDict, Slice, Switch, SwitchValue
from amaranth.lib import wiring

from svmgen.spec import Design

from ..arith.adders import Offset
from .backends import ComponentScope
from .block import Block, Scope, Style, register_inputs
from .logic import HIGH, LOW, NOTHING, any_of, below, count_bits, resized


@dataclass(unsafe_hash=True)
class Control(wiring.Component, Block):  # type: ignore[misc]
    """A component that is also a block. Its submodules are other controls and `Submodule`s, and each has a name.

    It may have `If`, `Switch` and one `FSM`, and assigns whole signals. Its expressions are unsigned, and are made of
    slices, `Cat`, `Mux`, bitwise operators, `any`, `all`, `==` and `!=`, and `<`, `+` and `-` with a constant.

    Its `members` leave out the reset and `scan_enable`, which every control has.
    `elaborate` may set `awake` to a value without which nothing in it changes. With clock gates, all of it then rests.
    """

    design: Design
    awake = None

    signature = wiring.Component.signature
    _MustUse__silence = True  # one that is only asked for its ports is never elaborated

    def __post_init__(self) -> None:
        super().__init__(register_inputs(self.design) | self.members())

    def build(self, scope: Scope) -> None:
        _Lowering(scope, self)


class Submodule(wiring.Component):  # type: ignore[misc]
    """Any block as a component, which its clock domain resets."""

    _MustUse__silence = True

    def __init__(self, block: Block, behavioral: bool = False) -> None:
        self.block, self._style = block, Style(behavioral)
        super().__init__(block.signature)

    def elaborate(self, platform: object) -> Module:
        scope = ComponentScope(self.block, self._style)
        for port, outer in signals_of(self):
            inner, given = scope.io[port], ResetSignal(allow_reset_less=True) if port == "rst" else outer
            scope.assign(*((inner, given) if port in self.block.inputs else (outer, inner)))
        return scope.module


def signals_of(component: Control | Submodule) -> Iterator[tuple[str, Signal]]:
    """Each signal of a component's signature, with its name in the Verilog."""
    signals = (signal for _, _, signal in component.signature.flatten(component))
    return zip(_block_of(component).ports, signals, strict=True)


def _block_of(component: Control | Submodule) -> Block:
    return component.block if isinstance(component, Submodule) else component


def wire(m: Module, value: Value, name: str | None = None) -> Signal:
    """A signal that always has this value. Like any other, it is named after the variable that takes it."""
    signal = Signal(len(value), name=name, src_loc_at=1)
    m.d.comb += signal.eq(value)
    return signal


def counter(m: Module, name: str, period: int, step: Value, clear: Value = LOW) -> tuple[Value, Value]:
    """A count from 0 to period - 1 and round again, and whether it is at its last value. Clearing wins."""
    count = Signal(count_bits(period), name=name)
    last = wire(m, count == period - 1, f"{name}_last")
    with m.If(step | clear):
        m.d.sync += count.eq(Mux(last | clear, 0, count + 1))
    return count, last


def set_or_clear(m: Module, flag: Signal, setting: Value, clearing: Value) -> None:
    """Make a register a flag that holds until it is set or cleared. Setting wins."""
    with m.If(setting):
        m.d.sync += flag.eq(1)
    with m.Elif(clearing):
        m.d.sync += flag.eq(0)


def delayed(m: Module, flag: Value, name: str, clocks: int) -> Value:
    """A flag as it was so many clocks ago. Reset clears the past."""
    for stage in range(1, clocks + 1):
        earlier, flag = flag, Signal(name=f"{name}_delayed{stage}")
        m.d.sync += flag.eq(earlier)
    return flag


class _Lowering:
    """Describes a control in a scope: its registers, then its clocked parts and its outputs, each after its logic."""

    def __init__(self, scope: Scope, control: Control) -> None:
        self._scope, self._nets, self._parts = scope, SignalDict(), SignalDict()
        self._shared: dict[object, Value] = {}  # enables and decoded states, each built once
        m = control.elaborate(None)
        submodules = {name: part for name, (part, _) in m._named_submodules.items()}
        m._named_submodules.clear()  # each is a module of its own
        fragment = Fragment.get(m, None)
        self._comb, self._sync = (_by_signal(fragment.statements.get(domain, ())) for domain in ("comb", "sync"))
        awake = scope.root_gate() if control.awake is not None and scope.gates_clocks else None
        self._state: Signal = None
        for fsm in fragment.generated.values():
            self._state, scope.states = fsm.state, list(fsm.encoding)

        ports = dict(signals_of(control))
        self._outputs = SignalDict((ports[port], port) for port in control.outputs)
        for port, signal in ports.items():
            if port in control.inputs or signal in self._sync:
                self._nets[signal] = scope.io[port]
        for signal in self._sync:
            if signal not in self._nets:
                self._nets[signal] = scope.signal("state" if signal is self._state else signal.name, len(signal))
        for name, part in submodules.items():
            self._meet(name, part)
        for signal, statements in self._sync.items():
            self._register(signal, statements)
        for name, part in submodules.items():
            if _block_of(part).clocked:
                self._place(name, part)
        for signal in self._outputs:
            self._net(signal)
        if awake is not None:
            scope.assign(awake, self._lower(control.awake))

    def _meet(self, name: str, part: Control | Submodule) -> None:
        """A part without a clock is placed where it is first read, and the outputs of any other may feed back."""
        block = _block_of(part)
        for port, signal in signals_of(part):
            if port in block.outputs and block.clocked:
                self._nets[signal] = self._scope.signal(f"{name}_{port}", len(signal))
            elif port in block.outputs:
                self._parts[signal] = name, part

    def _place(self, name: str, part: Control | Submodule) -> None:
        block, nets, signals = _block_of(part), {}, dict(signals_of(part))
        for port, signal in signals.items():
            if signal in self._nets or (port in block.inputs and port not in ("rst", "scan_enable")):
                nets[port] = self._net(signal, f"{name}_{port}")
        for port, net in self._scope.place(name, block, **nets).items():
            self._nets[signals[port]] = net

    def _net(self, signal: Signal, name: str = "") -> Value:
        if not len(signal):
            return NOTHING
        if signal in self._parts and signal not in self._nets:
            self._place(*self._parts[signal])
        if signal not in self._nets:
            self._nets[signal] = self._combinational(signal, name or signal.name)
        return self._nets[signal]

    def _combinational(self, signal: Signal, name: str) -> Value:
        if signal not in self._comb:
            raise TypeError(f"Nothing drives {name} in {type(self._scope.block).__name__}.")
        [first, *others], default = self._comb[signal], Const(signal.init, len(signal))
        if isinstance(first, Switch) and not (others or _is_if(first) or first.test is self._state):
            arms = {key: self._assigned(signal, body, default) for keys, body, _ in first.cases for key in _keys(keys)}
            default = arms.pop(-1, default)
            value = self._scope.case(name, self._lower(first.test), arms, default)
        else:
            value = self._assigned(signal, self._comb[signal], default)
        if signal in self._outputs:
            port = self._scope.drive(self._outputs[signal], value)
            return value if isinstance(value, Const) else port
        return self._named(name, value)

    def _named(self, name: str, value: Value) -> Value:
        if isinstance(value, Signal) and not value.name:  # a comparison, which would be written out for each reader
            value.name = name
            self._scope.names.append(name)
        return value if isinstance(value, Const | Signal) else self._scope.wire(name, value)

    def _register(self, signal: Signal, statements: Sequence[Any]) -> None:
        scope, net, enable = self._scope, self._nets[signal], None
        if not len(signal):
            return
        places, values = zip(*_assignments(signal, statements), strict=True)
        if signal is self._state:
            [machine], width = statements, len(signal)
            codes = {key: body for keys, body, _ in machine.cases for key in _keys(keys)}
            arms = {code: self._assigned(signal, codes[code], Const(code, width)) for code in sorted(codes)}
            value = scope.case("next_state", net, arms, Const(signal.init, width))
        elif len(signal) == 1 and all(isinstance(each, Const) for each in values):
            value = self._assigned(signal, statements, net)  # a flag that is set and cleared needs only gates
        else:
            if places not in self._shared:  # registers that are assigned side by side have one enable
                when = self._assigned(signal, statements, LOW, HIGH)
                self._shared[places] = self._named(f"{net.name}_enable", when)
            value, enable = self._assigned(signal, statements, None), self._shared[places]
            if isinstance(enable, Const):
                value, enable = value if enable.value else net, None
        scope.flip_flop(net, value, enable, None if signal.reset_less else signal.init)

    def _assigned(self, signal: Signal, statements: Sequence[Any], value: Value, each: Value = None) -> Value:
        """A signal's value after these statements, given that before them, which is None if it does not matter.

        With `each`, every assignment gives that in place of its own value.
        """
        for statement in statements:
            if signal not in statement._lhs_signals():
                continue
            if isinstance(statement, Assign):
                if statement.lhs is not signal:
                    raise TypeError(f"{statement.lhs!r} is not a whole signal.")
                value = self._lower(statement.rhs, len(signal)) if each is None else each
                continue
            # Cases that exclude each other need only those that assign the signal.
            before, in_turn = value, _is_if(statement) or statement.cases[-1][0] is None
            for patterns, body, _ in reversed(statement.cases):
                taken = self._assigned(signal, body, before, each)
                if patterns is None:
                    value = taken
                elif taken is not None and (in_turn or taken is not before) and taken is not value:
                    value = taken if value is None else _mux(self._matches(statement, patterns), taken, value)
        return value

    def _matches(self, switch: Switch, patterns: Sequence[str]) -> Value:
        if _is_if(switch):
            return self._lower(switch.test.parts[patterns[0][::-1].index("1")])
        return reduce(_or, (self._lower(switch.test == key) for key in _keys(patterns)))

    def _lower(self, value: Value, width: int | None = None) -> Value:
        """An expression in the scope's nets, at so many bits."""
        width = len(value) if width is None else width
        if isinstance(value, Const) or not len(value):
            return Const(value.value % (1 << width) if len(value) else 0, width)
        if width > len(value) and value.shape().signed:
            raise TypeError(f"{value!r} is signed, so it cannot be extended.")
        match value:
            case Signal():
                net = self._net(value)
            case Slice():
                net = self._lower(value.value)[value.start : value.stop]
            case Concat():
                net = Cat(*map(self._lower, value.parts))
            case SwitchValue() if len(value.test) == 1 and [key for key, _ in value.cases] == [("0",), None]:
                low, high = (self._lower(arm, min(width, len(value))) for _, arm in value.cases)
                net = _mux(self._lower(value.test), high, low)
            case Operator():
                net = self._operation(value, width)
            case _:
                raise TypeError(f"{value!r} cannot be lowered.")
        return self._lower(net, width) if isinstance(net, Const) else resized(net, width)

    def _operation(self, value: Operator, width: int) -> Value:
        a, b = value.operands[0], value.operands[-1]
        match value.operator:
            case "~":
                return _not(self._lower(a))
            case "b" | "r|":
                return any_of([self._lower(a)])
            case "r&":
                return self._lower(a).all() if len(a) > 1 else self._lower(a)
            case "&" | "|" | "^" as symbol:
                gate = {"&": _and, "|": _or}.get(symbol) if len(value) == 1 else None
                operands = [self._lower(each, len(value)) for each in (a, b)]
                return gate(*operands) if gate else Operator(symbol, operands)
            case "!=":
                return _not(self._lower(a == b))
            case "==" if a is self._state:
                name = f"in_{self._scope.states[b.value].lower()}_state"
                if name not in self._shared:
                    self._shared[name] = self._scope.equals(name, self._net(a), b.value)
                return self._shared[name]
            case "==":
                bits = max(len(a), b.value.bit_length() if isinstance(b, Const) else len(b))
                return self._scope.equals("", self._lower(a, bits), self._lower(b, bits))
            case "<" if isinstance(b, Const):
                return below(self._lower(a), b.value)
            case "+" | "-" as symbol if isinstance(a, Signal) and isinstance(b, Const) and width <= len(a):
                offset = Offset(len(a), b.value if symbol == "+" else -b.value)
                return self._scope.place(f"{a.name}_{offset.change}", offset, value=self._net(a)).result
        raise TypeError(f"{value!r} cannot be lowered.")


def _by_signal(statements: Sequence[Any]) -> SignalDict:
    """For each signal, the statements that assign it."""
    found = SignalDict()
    for statement in statements:
        for signal in statement._lhs_signals():
            found.setdefault(signal, []).append(statement)
    return found


def _assignments(signal: Signal, statements: Sequence[Any]) -> Iterator[tuple[int, Value]]:
    """Each value that these statements assign to a signal, after the identity of the branch that does so."""
    for statement in statements:
        if isinstance(statement, Switch):
            for _, body, _ in statement.cases:
                yield from ((place or id(body), value) for place, value in _assignments(signal, body))
        elif statement.lhs is signal:
            yield 0, statement.rhs


def _is_if(switch: Switch) -> bool:
    """Amaranth writes `If` and `Elif` as a switch on all their conditions, in which each case looks at one."""
    single_bits = isinstance(switch.test, Concat) and all(len(part) == 1 for part in switch.test.parts)
    return single_bits and all([each.strip("-") for each in keys or "1"] == ["1"] for keys, _, _ in switch.cases)


def _keys(patterns: Sequence[str] | None) -> list[int]:
    """The values that a case matches, or -1 for the default."""
    return [-1] if patterns is None else [int(pattern, 2) for pattern in patterns]


def _not(a: Value) -> Value:
    return Const(~a.value % (1 << len(a)), len(a)) if isinstance(a, Const) else ~a


def _and(a: Value, b: Value) -> Value:
    a, b = (b, a) if isinstance(b, Const) else (a, b)
    return (b if a.value else LOW) if isinstance(a, Const) else a & b


def _or(a: Value, b: Value) -> Value:
    a, b = (b, a) if isinstance(b, Const) else (a, b)
    return (HIGH if a.value else b) if isinstance(a, Const) else a | b


def _mux(condition: Value, high: Value, low: Value) -> Value:
    """A multiplexer, or the gate that is left of one on single bits with a constant input."""
    if isinstance(condition, Const):
        return high if condition.value else low
    if len(high) == 1 and isinstance(low, Const) and not (isinstance(high, Const) and high.value):
        return _or(_not(condition), high) if low.value else _and(condition, high)
    if len(high) == 1 and isinstance(high, Const):
        return _or(condition, low) if high.value else _and(low, _not(condition))
    return Mux(condition, high, low)
