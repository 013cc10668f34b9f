"""One core placed and routed for an iCE40 UP5K, with behavioural and with ripple arithmetic."""

import json
import statistics
import sys
import tempfile
from collections import Counter
from dataclasses import replace

from manual import publish, table, version

from svmgen.hdl import generate
from svmgen.spec import Design, SvmgenError, ToolError, tools
from svmgen.spec.architectures import interface_of

# The shape of scikit-learn's digits.
CORE = Design(dim=64, classes=10, lanes=4, bx=8, bf=8, bw=16, arith="behavioral")
SEEDS = (1, 2, 3)
# The slowest arc of SB_MAC16_MUL_S_16X16_BYPASS in IceStorm's timings_up5k.txt.
DSP_NS = 9.05
HEADER = ("Resource", "Behavioural", "Ripple")
RESOURCES = {
    "LUTs": "SB_LUT4",
    "Carry cells": "SB_CARRY",
    "Flip-flops": "SB_DFF",
    "DSP blocks": "SB_MAC16",
    "Block RAMs": "SB_RAM40_4K",
}


def run(command, folder):
    status, output = tools.run(command, folder)
    if status:
        raise ToolError(f"{command[0]} failed:\n{output[-2000:]}")
    return output


def synthesise(folder, top):
    """Map the folder's Verilog to TOP.json, and count its resources."""
    files = " ".join(sorted(path.name for path in folder.glob("*.v")))
    run(["yosys", "-q", "-p", f"read_verilog {files}; synth_ice40 -dsp -top {top} -json {top}.json"], folder)
    cells = json.loads((folder / f"{top}.json").read_text())["modules"][top]["cells"]
    kinds = Counter(cell["type"] for cell in cells.values())
    return {name: sum(kinds[kind] for kind in kinds if kind.startswith(start)) for name, start in RESOURCES.items()}


def wrapper(design):
    """The core has more ports than the chip has pins. A register for each bit keeps all its logic alive."""
    used, connections = Counter(), []
    for port in interface_of(design).ports:
        if port.name != "clk":
            chain = "given" if port.is_input else "results"
            connections.append(f".{port.name}({chain}[{used[chain]} +: {port.width}])")
            used[chain] += port.width
    return f"""
module pins(input clk, input serial_in, output serial_out);
  reg [{used["given"] - 1}:0] given;
  wire [{used["results"] - 1}:0] results;
  reg [{used["results"] - 1}:0] signature;
  always @(posedge clk) begin
    given <= given << 1 | serial_in;
    signature <= signature << 1 ^ results;
  end
  assign serial_out = signature[{used["results"] - 1}];
  {design.name} core(.clk(clk), {", ".join(connections)});
endmodule
"""


def place_and_route(folder, seed):
    """The logic cells in use, the highest clock in MHz, and nextpnr's own figure for it."""
    chip = ["--up5k", "--package", "sg48", "--pcf-allow-unconstrained", "--timing-allow-fail"]
    run(["nextpnr-ice40", *chip, "--json", "pins.json", "--seed", str(seed), "--report", "report.json"], folder)
    report = json.loads((folder / "report.json").read_text())
    # nextpnr takes a DSP block without registers for a register on a grounded clock, and so splits its paths in two.
    halves = {
        ("GND" in path["from"], "GND" in path["to"]): sum(step["delay"] for step in path["path"])
        for path in report["critical_paths"]
        if "<async>" not in (path["from"], path["to"])
    }
    if (True, True) in halves:
        raise ToolError("One DSP block feeds another, and such a path is not timed here.")
    [reported] = (clock["achieved"] for clock in report["fmax"].values())
    period = 1000 / reported
    if report["utilization"]["ICESTORM_DSP"]["used"]:
        period = max(period, halves[False, True] + DSP_NS + halves[True, False])
    return report["utilization"]["ICESTORM_LC"]["used"], 1000 / period, reported


def measure(design):
    with tempfile.TemporaryDirectory(prefix="svmgen-") as name:
        folder = generate(design, name).path
        alone = synthesise(folder, design.name)
        (folder / "pins.v").write_text(wrapper(design))
        wrapped = synthesise(folder, "pins")
        cells, clocks, reported = zip(*(place_and_route(folder, seed) for seed in SEEDS), strict=True)
    return {
        **alone,
        **{f"{resource}, with the wrapper": wrapped[resource] for resource in ("LUTs", "Flip-flops")},
        "Logic cells placed, with the wrapper": max(cells),
        "Clock in MHz, median": f"{statistics.median(clocks):.1f}",
        "Clock in MHz, range": f"{min(clocks):.1f} to {max(clocks):.1f}",
        "nextpnr's own figure, median": f"{statistics.median(reported):.1f}",
    }


def main():
    behavioural, ripple = (measure(replace(CORE, arith=arith)) for arith in ("behavioral", "ripple"))
    rows = [(resource, behavioural[resource], ripple[resource]) for resource in ripple]
    publish("fpga", "make fpga", table(HEADER, rows), tools=map(version, ("Yosys", "nextpnr-ice40")))


if __name__ == "__main__":
    try:
        main()
    except SvmgenError as error:
        sys.exit(str(error))
