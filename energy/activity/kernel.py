"""Timed simulation, one clock at a time.

Each net gets the list of times at which it toggles. Cells come after all that feed them, so a cell only merges its
inputs' lists, and no event queue is needed. The lists lie in one array of times. Each ends in infinity, and the first
entry is the empty list.
"""

from typing import Any

import numpy as np

from svmgen.energy.netlist.cells import MAX_INPUTS, MAX_OUTPUTS
from svmgen.energy.technology.register_file import Traffic
from svmgen.util.jit import inner, jit

CELL = np.dtype(
    [
        ("inputs", np.uint32, MAX_INPUTS),  # a flip-flop's second is the number of its clock
        ("outputs", np.uint32, MAX_OUTPUTS),  # net 0 where there is no such pin
        ("truth", np.int16, MAX_OUTPUTS),  # bit s is the output in input state s
        ("delay", np.float32, (MAX_OUTPUTS, MAX_INPUTS)),
        ("shortest_pulse", np.float32, MAX_OUTPUTS),
    ],
    align=True,
)
# This clock's edges are `count` times from `first` on, and `value` is that before them.
NET = np.dtype([(name, np.int32) for name in ("first", "count", "value")], align=True)
# Over all clocks so far: every edge, and those that last.
TOGGLES = np.dtype([("edges", np.int64), ("changes", np.int64)], align=True)
# clk, or the output of a gate on an earlier clock. clk is its own parent, and its enable is always high.
CLOCK = np.dtype([(name, np.int64) for name in ("parent", "enable", "rises", "pulses")], align=True)
# Its nets are in the order of `Memory.nets`. Its bits have one word more, which is the one that was written last.
_SIZES = "first_net", "first_bit", "words", "width", "address_bits", "write_clock", "read_clock"
MEMORY = np.dtype([(name, np.int64) for name in (*_SIZES, *Traffic._fields)], align=True)

_at = np.uint64  # an index of this type is not checked for being negative
_whole: Any = np.int64  # Numba compiles a function once more for each literal that it is called with


@jit
def simulate(circuit: Any, memory: Any, state: Any, stimulus: Any, outputs: Any) -> tuple[int, int, int]:
    """Hold each row of inputs until its `ready` net is high, and write a row of outputs wherever `valid` is high.

    Returns how many rows were taken and given, and the clocks. Outputs past the array's end are only counted.
    """
    flip_flops, cells, input_nets, output_nets, input_delay = circuit
    nets, toggles, clocks, stored = state
    inputs, ready, valid, most_clocks = stimulus
    times = np.empty(4 * len(nets), np.float32)
    taken = given = clock_count = 0
    while taken < len(inputs) and clock_count < most_clocks:
        for clock in clocks:
            clock.rises = clocks[clock.parent].rises & _settled(nets[clock.enable])
            clock.pulses += clock.rises
        for each in memory[0]:
            _serve(each, memory[1], memory[2], clocks, nets, toggles)
        for i, flip_flop in enumerate(flip_flops):
            if clocks[flip_flop.inputs[1]].rises:
                stored[i] = _settled(nets[flip_flop.inputs[0]])

        times[0], used, done = np.inf, _whole(1), _whole(0)
        for i, flip_flop in enumerate(flip_flops):
            used = _drive(flip_flop.outputs[0], stored[i], flip_flop.delay[0, 1], nets, toggles, times, used)
        for i, net in enumerate(input_nets):
            used = _drive(net, inputs[taken, i], input_delay, nets, toggles, times, used)
        done, used = _propagate(cells, done, nets, toggles, times, used)
        while done < len(cells):
            full, times = times, np.empty(2 * len(times), np.float32)
            for i in range(used):
                times[i] = full[i]
            done, used = _propagate(cells, done, nets, toggles, times, used)

        clock_count, taken = clock_count + 1, taken + _settled(nets[ready[taken]])
        if _settled(nets[valid]):
            for i in range(len(output_nets) * (given < len(outputs))):
                outputs[given, i] = _settled(nets[output_nets[i]])
            given += 1
    return taken, given, clock_count


@inner
def _settled(net: Any) -> int:
    return int(net.value ^ (net.count & 1))


@inner
def _keep(net: Any, counted: Any, times: Any, used: int, count: int) -> int:
    """Give the net the `count` times that stand at `used`, and return where the next list may start."""
    net.first, net.count = used * (count > 0), count
    counted.edges += count
    counted.changes += count & 1
    times[_at(used + count)] = np.inf
    return used + count + (count > 0)


@inner
def _drive(net: Any, value: Any, time: Any, nets: Any, toggles: Any, times: Any, used: int) -> int:
    nets[net].value, times[_at(used)] = _settled(nets[net]), time
    return _keep(nets[net], toggles[net], times, used, int(nets[net].value != value))


@inner
def _propagate(cells: Any, start: int, nets: Any, toggles: Any, times: Any, used: int) -> tuple[int, int]:
    """Evaluate the cells from `start` on, until they end or `times` is full. Returns how far both have come."""
    for index in range(start, len(cells)):
        cell = cells[_at(index)]
        a, b, c = nets[cell.inputs[0]], nets[cell.inputs[1]], nets[cell.inputs[2]]
        events, state = a.count + b.count + c.count, a.value | (b.value << 1) | (c.value << 2)
        first, second = nets[cell.outputs[0]], nets[cell.outputs[1]]
        truth, other_truth, has_second = cell.truth[0], cell.truth[1], cell.outputs[1] != 0
        first.value, first.first, first.count = (truth >> state) & 1, 0, 0
        if has_second:
            second.value, second.first, second.count = (other_truth >> state) & 1, 0, 0
        if not events:
            continue
        other = used + events + 1  # where the second output's edges wait
        if other + events + 1 > len(times):
            return index, used

        next_a, next_b, next_c, count, other_count = a.first, b.first, c.first, _whole(0), _whole(0)
        for _ in range(events):  # without branches, since none here could be predicted
            at_a, at_b, at_c = times[_at(next_a)], times[_at(next_b)], times[_at(next_c)]
            pin, time = int(at_b < at_a), min(at_a, at_b)
            pin, time = 2 if at_c < time else pin, min(time, at_c)
            next_a, next_b, next_c = next_a + (pin == 0), next_b + (pin == 1), next_c + (pin == 2)
            before, state = state, state ^ (1 << pin)
            count = _edge(cell, 0, ((truth >> before) ^ (truth >> state)) & 1, pin, time, times, used, count)
            if has_second:
                moves = ((other_truth >> before) ^ (other_truth >> state)) & 1
                other_count = _edge(cell, 1, moves, pin, time, times, other, other_count)
        used = _keep(first, toggles[cell.outputs[0]], times, used, count)
        if has_second:
            for edge in range(other_count):
                times[_at(used + edge)] = times[_at(other + edge)]
            used = _keep(second, toggles[cell.outputs[1]], times, used, other_count)
    return len(cells), used


@inner
def _edge(cell: Any, output: int, moves: int, pin: int, time: Any, times: Any, first: int, count: int) -> int:
    """If the output `moves`, add an edge to its list, or drop the last if the pulse is too short. Returns the count."""
    edge = time + cell.delay[output, _at(pin)]
    too_short = (count > 0) & (edge - times[_at(first + count - 1)] < cell.shortest_pulse[output])
    times[_at(first + count)] = edge
    return int(count + moves * (1 - 2 * too_short))


@inner
def _serve(memory: Any, pins: Any, bits: Any, clocks: Any, nets: Any, toggles: Any) -> None:
    """At an edge, before the read register takes its input. A word that does not exist reads as zero."""
    width, enables, addresses = memory.width, memory.first_net, memory.first_net + 2
    write_data, written, read = addresses + 2 * memory.address_bits, 0, 0
    for bit in range(memory.address_bits):
        written |= _settled(nets[pins[addresses + bit]]) << bit
        read |= _settled(nets[pins[addresses + memory.address_bits + bit]]) << bit
    if clocks[memory.read_clock].rises and _settled(nets[pins[enables + 1]]):
        memory.reads += 1
        for i in range(width):
            net = pins[write_data + width + i]
            value = bits[memory.first_bit + read * width + i] if read < memory.words else 0
            memory.ones_read += value
            toggles[net].edges += nets[net].value != value
            toggles[net].changes += nets[net].value != value
            nets[net].value = value
    if clocks[memory.write_clock].rises and _settled(nets[pins[enables]]) and written < memory.words:
        memory.writes += 1
        for i in range(width):
            value, cell = _settled(nets[pins[write_data + i]]), memory.first_bit + written * width + i
            line = memory.first_bit + memory.words * width + i
            memory.line_changes += bits[line] != value
            memory.stored_changes += bits[cell] != value
            bits[cell] = bits[line] = value
