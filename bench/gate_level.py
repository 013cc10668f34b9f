"""A core's cost from its mapped netlist and the library's own tables, as a check on the activity model.

Layout. The handed-over script maps the core. Trees of the handed-over buffer leave no net with more than 8 pins, and
those of the clocks are of even depth. Each input pin has a piece of wire. Output ports have no load.

Delays. Slews are propagated statically, as the mean over a cell's arcs. Each arc has a delay for each edge of its input
and output, at its real load and slew. The clock's cells have none, so there is no skew. Input ports have a buffer's
slew, and change with the mean flip-flop. The clock is so slow that all logic settles while it is high.

Simulation. Icarus plays the activity model's stimulus, from flip-flops that hold zero, and must give the same answers
in the same clocks. A cell drops any pulse that is shorter than the delay of the arc that began it.

Energy. Each edge costs half C V² and the internal power of the pins on its net. That is summed over the supplies, and
averaged over rise, fall and `when`. An output's related pins count by their edges. A combinational cell's input counts
for the share of the cell's states in which it moves no output.
"""

import re
import shutil
from bisect import bisect
from collections import defaultdict
from functools import cache
from graphlib import TopologicalSorter
from itertools import count as count_from
from statistics import fmean, median
from typing import NamedTuple

import numpy as np
from cell_models import has_state, models, timed_model, truth

from svmgen.energy import Technology
from svmgen.energy.activity.simulation import Simulation
from svmgen.energy.library.functions import find_buffers, truth_table
from svmgen.energy.library.leakage import cell_leakage
from svmgen.energy.library.liberty import LibraryCell, read_cells
from svmgen.flow.activity.bench import ActivityBench, timed_circuit
from svmgen.spec.netlist import nets_on, parse_netlist
from svmgen.util import tools

FANOUT = 8
POWER_GROUPS = ("internal_power", "rise_power", "fall_power", "power", "power_lut_template")
EDGES = ("fall", "rise")  # by the value that they end at
TICKS = 50  # in the median delay. Icarus slows down with the number of different times that are pending.
HALF_CLOCK = 10**7  # ticks
BENCH = """
module counter #(parameter NET = 0) (input net);
  integer edges = 0;
  always @(net) if (bench.counting) edges = edges + 1;
  initial @(bench.done) $display("edges %0d %0d", NET, edges);
endmodule

module bench;
  reg [{width} + 16:0] rows [1:{rows}];
  reg [{width} - 1:0] inputs = 0;
  reg [7:0] ready, valid;
  reg clk = 0, counting = 0;
  integer row = 1, clocks = 0, waited = 0;
  event done;
  {netlist}
  assign {clock} = clk, {inputs} = inputs;
  wire [255:0] flags = {flags};
  initial begin
    $readmemb("rows.txt", rows);
    #(2 * {half}) while (row <= {rows} && waited < {patience}) begin
      counting = rows[row][{width} + 16];
      clocks = clocks + counting;
      clk = 1;
      #{launch} {{ready, valid, inputs}} = rows[row];
      #{half} clk = 0;
      #{half} if (valid && flags[valid] !== 0) $display("answer %b", {outputs});
      waited = flags[ready] === 1 ? 0 : waited + 1;
      row = row + !waited;
    end
    $display("clocks %0d", clocks);
    -> done;
  end
endmodule
"""


class Figures(NamedTuple):
    area_um2: float
    leakage_w: float
    dynamic_j: float


class Instance(NamedTuple):
    cell: LibraryCell
    nets: dict


class Row(NamedTuple):
    """Inputs that stay until `ready` is high. Meanwhile the outputs are an answer wherever `valid` is high."""

    inputs: str  # the bits of all ports but clk, in the order of their names and each with its lowest bit first
    ready: str = ""
    valid: str = ""
    counted: bool = True


def measure(folder, files, samples, count, train, wire_f):
    """`dynamic_j` is for one of `count` samples in an unbroken stream, which starts from reset."""
    name, cells = folder.design.name, _library(tuple(files))
    # A simulation needs some technology, but none of its delays or toggles reaches the stimulus or the answers.
    recording = Recording(timed_circuit(folder, Technology.load()), folder.design)
    ActivityBench(folder, recording).run(samples, count, train)
    with tools.scratch_folder() as scratch:
        for ending in (".v", "_cells.v", "_cells.lib", "_synthesis.ys"):
            shutil.copy(folder.path / f"{name}{ending}", scratch)
        _run(scratch, "yosys", "-q", f"{name}_synthesis.ys")
        reading = f"read_liberty -lib {name}_cells.lib; read_verilog {name}_mapped.v; write_json mapped.json"
        _run(scratch, "yosys", "-q", "-p", reading)
        buffer = min(find_buffers(read_cells([scratch / f"{name}_cells.lib"])), key=lambda cell: cell.area)
        layout = Layout(parse_netlist((scratch / "mapped.json").read_bytes())[name], cells, cells[buffer.name], wire_f)
        edges, answers, clocks = simulate(layout, recording.rows, recording.patience, scratch)
    if not answers or (answers, clocks) != (recording.answers, recording.clocks):
        raise RuntimeError(f"The mapped netlist of {folder.verilog} does not give the core's answers.")
    used = [each.cell for each in layout.instances]
    leakage = sum(cell_leakage(cell) * cell.source.watts * used.count(cell) for cell in dict.fromkeys(used))
    return Figures(sum(cell.area for cell in used), leakage, energy(layout, edges) / count)


@cache
def _library(files):
    return {cell.name: cell for cell in read_cells(files, POWER_GROUPS)}


def _run(scratch, *command):
    status, printed = tools.run(command, scratch, {"TMPDIR": "."})
    if status:
        raise RuntimeError(f"{command[0]} failed: {printed[-2000:]}")
    return printed


class Recording(Simulation):
    """Keeps the rows that it is given and its answers. The rows between the two `take_toggles` of a run count."""

    def __init__(self, circuit, design):
        super().__init__(circuit)
        self.widths = {port: width for port, width in sorted(design.inputs.items()) if port != "clk"}
        self.rows, self.answers, self.clocks, self.patience, self.counting = [], [], 0, 0, False

    def run(self, clocks, inputs):
        self._keep(inputs, [""] * clocks, "")
        return super().run(clocks, inputs)

    def exchange(self, inputs, ready, valid, most_outputs, most_clocks):
        self._keep(inputs, ready, valid)
        self.patience = max(self.patience, most_clocks)
        given = super().exchange(inputs, ready, valid, most_outputs, most_clocks)
        self.answers += _bit_strings([given[port] for port in sorted(given)])
        return given

    def take_toggles(self):
        toggles = super().take_toggles()
        self.clocks, self.counting = toggles.clocks, not self.counting
        return toggles

    def _keep(self, inputs, ready, valid):
        columns = [np.broadcast_to(inputs.get(port, 0), (len(ready), width)) for port, width in self.widths.items()]
        self.rows += [Row(*each, valid, self.counting) for each in zip(_bit_strings(columns), ready, strict=True)]


def _bit_strings(columns):
    return ["".join(map(str, row)) for row in np.hstack(columns).astype(int).tolist()]


def _curve(source, table, unit):
    """A table as a function of load and slew, in SI units. It goes on in a straight line past its ends."""
    template, values, axes = source.template_of(table), table.numbers("values"), []
    for index in "123":
        if points := table.numbers(f"index_{index}") or template.numbers(f"index_{index}"):
            is_load = "capacitance" in template.get(f"variable_{index}")
            axes.append((is_load, [point * (source.farads if is_load else source.seconds) for point in points]))

    def at(load, slew, rows, axes):
        if not axes:
            return rows * unit
        (is_load, points), *rest = axes
        where = load if is_load else slew
        low = min(max(bisect(points, where) - 1, 0), len(points) - 2)
        below, above = (at(load, slew, row, rest) for row in rows[low : low + 2])
        return below + (above - below) * (where - points[low]) / (points[low + 1] - points[low])

    rows = np.squeeze(np.reshape(values, [len(points) for _, points in axes])).tolist()
    axes = [axis for axis in axes if len(axis[1]) > 1]
    return lambda load, slew: at(load, slew, rows, axes)


@cache
def _arcs(cell, output, table):
    """By related pin, its new value and the output's, the curves of "cell_{}" or "{}_transition"."""
    arcs = defaultdict(list)
    for timing in cell.outputs[output].of_kind("timing"):
        for end, edge in enumerate(EDGES):
            senses = {"positive_unate": [end], "negative_unate": [1 - end], "rising_edge": [1], "falling_edge": [0]}
            causes = senses.get(timing.get("timing_type")) or senses.get(timing.get("timing_sense"), [0, 1])
            for each in timing.of_kind(table.format(edge)):
                for cause in causes:
                    arcs[timing.get("related_pin"), cause, end].append(_curve(cell.source, each, cell.source.seconds))
    return dict(arcs)


@cache
def _powers(cell, pin):
    """By related pin, then by edge and supply, a curve for each `when`. An input is its own related pin."""
    found, source = defaultdict(lambda: defaultdict(list)), cell.source
    for power in (cell.inputs | cell.outputs)[pin].of_kind("internal_power"):
        for end, edge in enumerate(EDGES):
            for table in power.of_kind(f"{edge}_power", "power"):
                curves = found[pin if pin in cell.inputs else power.get("related_pin")]
                curves[end, power.get("related_pg_pin")].append(_curve(source, table, source.farads * source.volts**2))
    return dict(found)


@cache
def _quiet_share(cell, pin):
    flip, tables = 1 << list(cell.inputs).index(pin), [truth(cell, output) for output in cell.outputs]
    return fmean(all(table[state] == table[state ^ flip] for table in tables) for state in range(len(tables[0])))


class Layout:
    """A mapped module with its buffers, and each net's load and its slews in the order of EDGES."""

    def __init__(self, module, cells, buffer, wire_f):
        if foreign := {each.type for each in module.cells} - cells.keys():
            raise RuntimeError(f"The library has no {min(foreign)}.")
        self.module, self.vdd, self.sinks = module, buffer.source.vdd, defaultdict(list)
        self.instances, self._fresh = [], count_from(1 + max(n for n in nets_on(module.wires) if isinstance(n, int)))
        for each in module.cells:
            self._add(cells[each.type], {pin: nets[0] for pin, nets in (each.inputs | each.outputs).items() if nets})
        self.clocks = set(self._clocks_from(*module.inputs["clk"]))
        for net in [net for net in self.sinks if isinstance(net, int)]:
            self._add_tree(net, buffer)
        self.loads = defaultdict(float)
        for net, sinks in self.sinks.items():
            self.loads[net] = sum(
                float(c.inputs[p].get("capacitance")) * c.source.farads + wire_f for (c, _), p in sinks
            )

        self.drivers = {
            net: (each, pin) for each in self.instances for pin, net in each.nets.items() if pin in each.cell.outputs
        }
        self.slews = defaultdict(lambda: (0.0, 0.0))  # a constant has none
        port = Instance(buffer, dict.fromkeys(buffer.inputs, "0"))
        for net in nets_on(module.inputs):
            self.slews[net] = self.mean("{}_transition", port, *buffer.outputs, self.loads[net], buffer.inputs)
        needs = {net: [each.nets[pin] for pin in self.causes(each)] for net, (each, _) in self.drivers.items()}
        for net in TopologicalSorter(needs).static_order():
            if needs.get(net):
                each, output = self.drivers[net]
                self.slews[net] = self.mean("{}_transition", each, output, self.loads[net], self.causes(each))

    def _add(self, cell, nets):
        self.instances.append(added := Instance(cell, nets))
        for pin in cell.inputs:
            self.sinks[nets[pin]].append((added, pin))

    def _clocks_from(self, net):
        yield net
        for (cell, nets), _ in self.sinks[net]:
            if not cell.group.of_kind("ff") and not cell.is_latch:
                for output in cell.outputs:
                    yield from self._clocks_from(nets[output])

    def _add_tree(self, net, buffer):
        """A signal gets the fewest buffers, and a clock gets whole levels of them."""
        [source], [target] = buffer.inputs, buffer.outputs
        while len(sinks := self.sinks[net]) > FANOUT:
            moved = len(sinks) if net in self.clocks else FANOUT
            self.sinks[net] = sinks[moved:]
            for first in range(0, moved, FANOUT):
                self._add(buffer, {source: net, target: (branch := next(self._fresh))})
                self.sinks[branch] = sinks[first : first + FANOUT]
                for each, pin in self.sinks[branch]:
                    each.nets[pin] = branch
                if net in self.clocks:
                    self.clocks.add(branch)

    def causes(self, each):
        """The inputs that move a cell's outputs: its clock if it has one, and else all that are not tied."""
        pins = [pin for pin in each.cell.inputs if isinstance(each.nets[pin], int)]
        return [pin for pin in pins if each.nets[pin] in self.clocks] or pins

    def mean(self, table, each, output, load, pins, values=(0, 1)):
        """The fall's and the rise's time from these edges of these pins, or from any if none of them has an arc."""
        arcs, times = _arcs(each.cell, output, table), []
        for end in (0, 1):
            keys = [key for pin in pins for value in values if (key := (pin, value, end)) in arcs]
            keys = keys or [key for key in arcs if key[2] == end]
            found = (fmean(curve(load, self.slews[each.nets[key[0]]][key[1]]) for curve in arcs[key]) for key in keys)
            times.append(max(fmean(found), 0.0))
        return tuple(times)


def _joined(*nets):
    wires = ", ".join(f"n{net}" if isinstance(net, int) else f"1'b{net}" for net in nets)
    return f"{{{wires}}}" if len(nets) > 1 else wires


def _delays(layout, each):
    """In seconds, the parameters of an instance's timed model. The clock's cells have none."""
    delays, pins = {}, layout.causes(each)
    for output in each.cell.outputs.keys() & each.nets.keys():
        if pins and (net := each.nets[output]) not in layout.clocks:
            arcs = {f"{pin}_{value}": ([pin], [value]) for pin in pins for value in (0, 1)}
            for name, arc in ({"": (pins, (0, 1))} if has_state(each.cell) else arcs).items():
                times = layout.mean("cell_{}", each, output, layout.loads[net], *arc)
                delays |= {f"{output}_{name}{end}": time for end, time in enumerate(times)}
    return delays


def _netlist(layout):
    """The instances in Verilog, and the ticks after which the inputs change."""
    timed, launches, lines = [(each, _delays(layout, each)) for each in layout.instances], [], []
    tick = median(time for _, delays in timed for time in delays.values()) / TICKS
    for number, ((cell, nets), delays) in enumerate(timed):
        ticks = ", ".join(f".{name}({max(round(time / tick), 1)})" for name, time in delays.items())
        pins = ", ".join(f".{pin}({_joined(net)})" for pin, net in nets.items())
        lines.append(f"{cell.name}_timed #({ticks}) c{number}({pins});" if ticks else f"{cell.name} c{number}({pins});")
        for store in cell.group.of_kind("ff"):
            zero = truth_table(store.get("next_state"), dict.fromkeys(cell.inputs, 0), 1)  # some store the inverse
            lines.append(f"initial #{HALF_CLOCK} {{c{number}.plain.held, c{number}.plain.state}} = {3 * zero};")
            launches += delays.values()
    return lines, round(fmean(launches or [0]) / tick)


def simulate(layout, rows, patience, scratch):
    """Each net's edges in the rows that count, all answers, and the clocks that count.

    It ends early if a row waits for `patience` clocks.
    """
    module, (instances, launch) = layout.module, _netlist(layout)
    nets, flags = [*nets_on(module.inputs), *layout.drivers], ["", *module.outputs]
    words = (f"{row.counted:b}{flags.index(row.ready):08b}{flags.index(row.valid):08b}{row.inputs}\n" for row in rows)
    (scratch / "rows.txt").write_text("".join(words))
    inputs = [net for port in sorted(module.inputs) if port != "clk" for net in module.inputs[port]]
    bench = BENCH.format(
        netlist="\n".join([*(f"wire n{net}; counter #({net}) e{net}(n{net});" for net in nets), *instances]),
        clock=_joined(*module.inputs["clk"]),
        inputs=_joined(*inputs),
        outputs=_joined(*(net for port in sorted(module.outputs) for net in module.outputs[port])),
        flags=_joined(*(port[0] for port in reversed(module.outputs.values())), "1"),
        **{"width": len(inputs), "rows": len(rows), "half": HALF_CLOCK, "launch": launch, "patience": patience},
    )
    cells = dict.fromkeys(each.cell for each in layout.instances)
    (scratch / "bench.v").write_text(bench + models(cells) + "".join(map(timed_model, cells)))
    _run(scratch, "iverilog", "-s", "bench", "-o", "bench.vvp", "bench.v")
    printed = _run(scratch, "vvp", "-n", "bench.vvp")
    edges = {int(net): int(number) for net, number in re.findall(r"^edges (\d+) (\d+)", printed, re.M)}
    answers, [clocks] = (re.findall(rf"^{word} (\w+)", printed, re.M) for word in ("answer", "clocks"))
    return {net: edges[net] for net in nets}, answers, int(clocks)


def energy(layout, edges):
    """In joules, of so many edges on each net, half of which rise."""

    def internal(each, pin, related):
        """Of a mean edge. After an input's own edge the slew is known, and an output's may follow either."""
        load, slews = layout.loads[each.nets[pin]], layout.slews[each.nets[related]]
        return sum(
            fmean(curve(load, slews[end] if pin == related else fmean(slews)) for curve in curves) / 2
            for (end, _), curves in _powers(each.cell, pin).get(related, {}).items()
        )

    total = 0.0
    for net in filter(edges.get, edges):
        joules = layout.loads[net] * layout.vdd**2 / 2
        for each, pin in layout.sinks[net]:
            joules += internal(each, pin, pin) * (1 if has_state(each.cell) else _quiet_share(each.cell, pin))
        if net in layout.drivers:
            each, output = layout.drivers[net]
            related = [pin for pin in layout.causes(each) if pin in _powers(each.cell, output)]
            if any(weights := [edges[each.nets[pin]] for pin in related]):
                joules += fmean([internal(each, output, pin) for pin in related], weights)
        total += joules * edges[net]
    return total
