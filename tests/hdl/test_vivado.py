"""The interface attributes, as Yosys reads them from the file."""

import json
import subprocess
from dataclasses import replace

import pytest
from support.cores import SMALL

from svmgen.hdl import generate, to_verilog

STREAM = {"TDATA", "TKEEP", "TLAST", "TVALID", "TREADY"}
CHANNELS = {"AW": "ADDR PROT", "W": "DATA STRB", "B": "RESP", "AR": "ADDR PROT", "R": "DATA RESP"}
LITE = {channel + name for channel, names in CHANNELS.items() for name in [*names.split(), "VALID", "READY"]}
APB = {"PSEL", "PENABLE", "PWRITE", "PADDR", "PWDATA", "PSTRB", "PPROT", "PRDATA", "PREADY", "PSLVERR"}
AXIS, AXIMM = ("interface:axis", STREAM, []), ("interface:aximm", LITE, ["PROTOCOL AXI4LITE"])
IRQ = ("signal:interrupt", {"INTERRUPT"}, ["SENSITIVITY LEVEL_HIGH"])


def interfaces(folder):
    """Each interface's definition, signals and parameters. Every port must be in one, under its own name."""
    script = f"read_verilog {folder.verilog.name}; proc; write_json"
    modules = json.loads(subprocess.check_output(["yosys", "-q", "-p", script], cwd=folder.path))["modules"]
    top, found = modules["svm_sgd"], {}
    for port in top["ports"]:
        attributes = top["netnames"][port]["attributes"]
        definition, name, signal = attributes["X_INTERFACE_INFO"].split()
        assert port == name or port.upper().removeprefix(f"{name.upper()}_") == signal
        kind = definition.removeprefix("xilinx.com:").removesuffix(":1.0")
        _, signals, parameters = found.setdefault(name, (kind, set(), []))
        signals.add(signal)
        parameters += filter(None, [attributes.get("X_INTERFACE_PARAMETER")])
    return found


@pytest.mark.parametrize(
    ("bus", "reset", "port", "polarity", "expected"),
    [
        ("axi", "sync", "rst", "HIGH", {"s_axis": AXIS, "m_axis": AXIS, "s_axil": AXIMM}),
        ("axi-lite", "sync-low", "rst_n", "LOW", {"s_axil": AXIMM, "irq": IRQ}),
        ("apb", "async", "rst_n", "LOW", {"s_apb": ("interface:apb", APB, []), "irq": IRQ}),
    ],
)
def test_every_port_is_in_an_interface(bus, reset, port, polarity, expected, tmp_path, program):
    program("yosys")
    buses = ":".join(name for name in expected if name != "irq")
    assert interfaces(generate(replace(SMALL, bus=bus, reset=reset), tmp_path)) == expected | {
        "clk": ("signal:clock", {"CLK"}, [f"ASSOCIATED_BUSIF {buses}, ASSOCIATED_RESET {port}"]),
        port: ("signal:reset", {"RST"}, [f"POLARITY ACTIVE_{polarity}"]),
    }


def test_a_core_on_no_bus_has_no_attributes():
    assert "(*" not in to_verilog(SMALL)
