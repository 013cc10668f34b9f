"""Four-state Verilog models of a library's cells, from what Liberty says of their logic, with and without delays.

Flip-flops and latches start as X. An X on a clock or an enable makes them X, unless they would take what they hold.
A function is evaluated as it is written, so a multiplexer with an X on its select may give X even for equal inputs.
"""

from dataclasses import dataclass
from functools import cache

from svmgen.energy.library.functions import truth_table


@dataclass(frozen=True)
class _Term:
    """Verilog text in place of a truth table, so that the parser of Liberty's functions translates them."""

    text: str

    def __and__(self, other):
        return _Term(f"({self.text} & {other.text})")

    def __or__(self, other):
        return _Term(f"({self.text} | {other.text})")

    def __xor__(self, other):
        return _Term(f"(~{self.text})" if other is _ONE else f"({self.text} ^ {other.text})")


_ONE = _Term("1'b1")
# Verilog's ?: gives X for an X condition unless both sides agree. `state` follows after all clocks have risen.
_STORE = """\
  reg held, state, was;
  wire clock = {clock}, data = {data}, clear = {clear}, preset = {preset};
  wire doubt = (clock ^ clock) & data;  // a clock that stays X could have an edge at any time
  always begin
    held = clear ? (preset ? 1'bx : 1'b0) : preset ? 1'b1 : {takes} ? data : held;
    was = clock;
    state <= held;
    @(clock, clear, preset, {watched});
  end
"""


def has_state(cell):
    return bool(cell.group.of_kind("ff", "latch") or cell.group.get("clock_gating_integrated_cell"))


@cache
def truth(cell, output):
    """A combinational output in each state, of which the first input is the lowest bit."""
    function, pins = cell.outputs[output].get("function"), list(enumerate(cell.inputs))
    return [truth_table(function, {pin: (state >> i) & 1 for i, pin in pins}, 1) for state in range(1 << len(pins))]


def models(cells):
    """A module of each cell's name, without delays."""
    return "".join(map(_model, cells))


def _model(cell):
    stores = cell.group.of_kind("ff", "latch")
    names = {pin: _Term(pin) for pin in cell.inputs} | {"0": _Term("1'b0")}
    for store in stores:
        states = (name.strip('" ') for name in store.arguments.split(","))
        names |= dict(zip(states, (_Term("state"), _Term("(~state)")), strict=False))

    def verilog(function):
        return truth_table(function, names, _ONE).text

    def stored(clock, data, clear="0", preset="0", on_edge=False):
        signals = {"clock": clock, "data": data, "clear": clear, "preset": preset}
        takes, watched = ("(clock & ~was) | (clock ^ clock)", "doubt") if on_edge else ("clock", "data")
        return _STORE.format(takes=takes, watched=watched, **{key: verilog(each) for key, each in signals.items()})

    gating, body = cell.group.get("clock_gating_integrated_cell"), ""
    if gating not in ("", "latch_posedge", "latch_posedge_precontrol") or len(stores) > 1:
        raise ValueError(f"There is no model for a cell such as {cell.name}.")
    if gating:
        [clock] = cell.clock_pins
        body = stored(f"!{clock}", " | ".join(pin for pin in cell.inputs if pin != clock))
        outputs = dict.fromkeys(cell.outputs, f"{clock} & state")
    else:
        for store in stores:
            keys = ("clocked_on", "next_state") if store.kind == "ff" else ("enable", "data_in")
            body = stored(*map(store.get, keys), store.get("clear", "0"), store.get("preset", "0"), store.kind == "ff")
        outputs = {name: verilog(pin.get("function")) for name, pin in cell.outputs.items()}
    return _module(cell.name, cell, [body, *(f"assign {pin} = {value};" for pin, value in outputs.items())])


def timed_model(cell):
    """The module NAME_timed, which drops any pulse that is shorter than its delay.

    The parameter `Y_A_01` is the delay from a fall of A to a rise of Y. In a cell with a state, `Y_1` is that of any
    rise, and the instance `plain` has the logic. Specify paths will not do: in a burst of edges, Icarus lets short
    pulses through them.
    """
    lines, steps = [], []
    if has_state(cell):
        pins = [f".{pin}({pin})" for pin in cell.inputs] + [f".{pin}({pin}_now)" for pin in cell.outputs]
        for y in cell.outputs:
            lines.append(f"parameter {y}_0 = 1, {y}_1 = 1; wire {y}_now; assign #({y}_1, {y}_0) {y} = {y}_now;")
        return _module(f"{cell.name}_timed", cell, [*lines, f"{cell.name} plain({', '.join(pins)});"])
    for y in cell.outputs:
        table, delay = "".join(map(str, reversed(truth(cell, y)))), "1"
        for place, pin in enumerate(cell.inputs):
            arc = f"{y}_{pin}_"
            lines.append(f"parameter {arc}00 = 1, {arc}01 = 1, {arc}10 = 1, {arc}11 = 1;")
            by_edges = f"{pin} ? ({y}_now ? {arc}10 : {arc}11) : ({y}_now ? {arc}00 : {arc}01)"
            delay = f"was[{place}] !== {pin} ? ({by_edges}) : {delay}"
        lines.append(f"localparam {y}_TRUTH = {len(table)}'b{table}; reg {y}_now; reg [31:0] {y}_delay;")
        lines.append(f"assign #({y}_delay) {y} = {y}_now;")
        steps.append(f"if ({y}_now !== {y}_TRUTH[now]) begin {y}_delay = {delay}; {y}_now = {y}_TRUTH[now]; end")
    inputs = ", ".join(reversed(cell.inputs))
    lines.append(f"reg [{len(cell.inputs) - 1}:0] now, was;")
    lines += [f"always begin now = {{{inputs}}};", *steps, f"was = now; @({inputs}); end"]
    return _module(f"{cell.name}_timed", cell, lines)


def _module(name, cell, lines):
    ports = ", ".join([*(f"input {pin}" for pin in cell.inputs), *(f"output {pin}" for pin in cell.outputs)])
    return "\n".join([f"module {name}({ports});", *lines, "endmodule\n"])
