"""The longest path between two registers of a routed iCE40, with the paths through its DSP blocks.

nextpnr-ice40 takes every pin of a DSP block for a register with next to no delay. So its delays are read from the SDF
file that it writes, and each block is replaced by its multiplier, its adder and the registers that it really uses.
"""

import re
from collections import defaultdict
from graphlib import TopologicalSorter

# In ns, the slowest of their kind among the 16- and 32-bit modes of SB_MAC16 in IceStorm's timings_up5k.txt.
MULTIPLIER, ADDER, CLOCK_TO_OUTPUT, SETUP = 9.05, 5.27, 4.87, 2.77
DSP = "ICESTORM_DSP"
_EDGE, _NEXT_EDGE = "edge", "next edge"
_CLOCKS = ("CLK", "RCLK", "WCLK")
_DELAY = r"\(\d+:\d+:(\d+)\)"


def longest_path(sdf, blocks=None):
    """In ns. `blocks` has the parameters of each DSP block by its name. Without it they are timed as nextpnr does."""
    arcs, pins = defaultdict(dict), defaultdict(set)  # for each end, the delay from each start
    sdf = sdf.replace("\\", "")
    for start, end, rise, fall in re.findall(rf"\(INTERCONNECT (\S+) (\S+) {_DELAY} {_DELAY}", sdf):
        arcs[end][start] = max(int(rise), int(fall)) / 1000
        for cell, _, pin in (each.rpartition("/") for each in (start, end)):
            pins[cell].add(pin)
    for kind, cell, body in re.findall(r'\(CELLTYPE "(\w+)"\)\s*\(INSTANCE (\S*)\)(.*?)(?=\(CELLTYPE|\Z)', sdf, re.S):
        inner = _dsp_arcs(cell, blocks[cell], pins[cell]) if kind == DSP and blocks else _cell_arcs(cell, body)
        for start, end, delay in inner:
            arcs[end][start] = max(delay, arcs[end].get(start, 0))
    arrivals = {_EDGE: 0.0}
    for end in TopologicalSorter(arcs).static_order():
        if times := [arrivals[start] + delay for start, delay in arcs.get(end, {}).items() if start in arrivals]:
            arrivals[end] = max(times)
    return arrivals[_NEXT_EDGE]


def _cell_arcs(cell, body):
    for start, end, rise, fall in re.findall(rf"\(IOPATH (\S+) (\S+) {_DELAY} {_DELAY}", body):
        yield _EDGE if start in _CLOCKS else f"{cell}/{start}", f"{cell}/{end}", max(int(rise), int(fall)) / 1000
    for pin, setup in re.findall(rf"\(SETUPHOLD \(\w+ (\S+)\) \(\w+ \S+\) {_DELAY}", body):
        yield f"{cell}/{pin}", _NEXT_EDGE, int(setup) / 1000


def _dsp_arcs(cell, parameters, pins):
    """Each half of the block gives the product, or adds to it. A path is cut only where all its bits have registers."""

    def has(*names):
        return all(int(parameters[name], 2) for name in names)

    def arc(start, end, delay, registered=False):
        start, end = f"{cell}/{start}", f"{cell}/{end}"
        if registered:
            return [(start, _NEXT_EDGE, delay + SETUP), (_EDGE, end, CLOCK_TO_OUTPUT)]
        return [(start, end, delay)]

    halves = {int(parameters[f"{half}OUTPUT_SELECT"], 2) for half in ("TOP", "BOT")}
    middle = has("TOP_8x8_MULT_REG", "BOT_8x8_MULT_REG", "PIPELINE_16x16_MULT_REG1") or has("PIPELINE_16x16_MULT_REG2")
    yield from arc("factors", "product", MULTIPLIER, middle)
    yield from arc("product", "addends", 0)
    for selected in halves:  # 0 is the sum, 1 its register, and the others are products
        yield from arc("addends", "output", ADDER, selected == 1) if selected < 2 else arc("product", "output", 0)
    if 1 in halves:  # the register may feed the adder again
        yield _EDGE, f"{cell}/addends", CLOCK_TO_OUTPUT
    for pin in pins - {"CLK"}:
        port = pin.partition("_")[0]
        if port in ("A", "B", "C", "D"):
            yield from arc(pin, "factors" if port in "AB" else "addends", 0, has(f"{port}_REG"))
        elif port in ("O", "CO", "ACCUMCO", "SIGNEXTOUT"):
            yield from arc("output", pin, 0)
        else:  # enables, resets and carries
            yield f"{cell}/{pin}", _NEXT_EDGE, SETUP
            yield from arc(pin, "addends", 0) if port.endswith(("CI", "IN")) or "ADDSUB" in port else ()
