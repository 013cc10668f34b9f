"""The ports of a core's top module, for each kind of core."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

from .registers import address_bits

if TYPE_CHECKING:
    from .design import Design


@dataclass(frozen=True)
class Port:
    name: str
    is_input: bool
    width: int
    meaning: str


def _in(name: str, width: int, meaning: str) -> Port:
    return Port(name, True, width, meaning)


def _out(name: str, width: int, meaning: str) -> Port:
    return Port(name, False, width, meaning)


def top_ports(design: "Design") -> list[Port]:
    """Inputs first, as they stand in the Verilog."""
    reset = "Asynchronous reset, active low." if design.reset == "async" else "Synchronous reset, active high."
    own = _axi_ports if design.bus else folded_ports if design.lanes else parallel_ports
    own = frozen_ports if design.frozen else own
    ports = [_in("clk", 1, "The clock. Its rising edge counts."), _in(design.reset_port, 1, reset), *own(design)]
    return sorted(ports, key=lambda port: not port.is_input)


def port_widths(ports: list[Port], inputs: bool) -> dict[str, int]:
    return {port.name: port.width for port in ports if port.is_input == inputs}


def _label(design: "Design") -> list[Port]:
    meaning = "The label: 1 for +1, and 0 for -1." if design.classes == 2 else "The label, as a class from 0."
    return [_in("y", design.class_bits, meaning), _in("train", 1, "1 learns from the sample, and 0 only predicts.")]


def _result(design: "Design") -> list[Port]:
    which = "The score" if design.classes == 2 else "Each class's score, with class 0 lowest"
    coding = ": 1 for +1, and 0 for -1" if design.classes == 2 else ", as a class from 0"
    when = "" if design.frozen else ", from the weights before the update"
    return [
        _out("y_hat", design.class_bits, f"The prediction{coding if design.frozen else ', coded as y'}."),
        _out("score", design.classifiers * design.score_bits, f"{which}{when}."),
    ]


def _address(design: "Design", prefix: str) -> list[Port]:
    row = [_in(f"{prefix}_class", design.class_bits, "The class that the weight belongs to.")]
    index = _in(f"{prefix}_index", design.index_bits, f"The weight's feature, or {design.dim} for the bias.")
    return [*row * (design.classes > 2), index, _in(f"{prefix}_value", design.bw, "The value to write.")]


_SATURATED = _out("saturated", 1, "Set by the first clamped update, and held until reset.")


def parallel_ports(design: "Design") -> list[Port]:
    order = "" if design.classes == 2 else " Class 0 is lowest."
    return [
        _in("in_valid", 1, "A sample stands on x, y and train."),
        _in("x", design.dim * design.bx, "The features, with feature 0 lowest."),
        *_label(design),
        _in("load", 1, "Writes one weight at this edge."),
        *_address(design, "load"),
        _out("out_valid", 1, "High for one clock for each sample."),
        *_result(design),
        _out("weights", design.weight_count * design.bw, f"Weight 0 lowest, and the bias highest.{order}"),
        _SATURATED,
    ]


def frozen_ports(design: "Design") -> list[Port]:
    return [
        _in("in_valid", 1, "A sample stands on x."),
        _in("x", design.dim * design.bx, "The features, with feature 0 lowest."),
        _out("out_valid", 1, "High for one clock for each sample."),
        *_result(design),
    ]


def folded_ports(design: "Design") -> list[Port]:
    return [
        _in("in_valid", 1, "A word of features stands on x."),
        _out("in_ready", 1, "The core takes it at this edge."),
        _in("x", design.word_features * design.bx, "One word of a sample's features, with the first lowest."),
        *_label(design),
        _out("out_valid", 1, "A result stands on y_hat and score, and its update is written."),
        _in("out_ready", 1, "The result is taken at this edge."),
        *_result(design),
        _in("weight_valid", 1, "Asks to read or write one weight."),
        _out("weight_ready", 1, "The core takes the request at this edge."),
        _in("weight_write", 1, "1 writes, and 0 reads."),
        *_address(design, "weight"),
        _out("read_valid", 1, "High for one clock for each read."),
        _out("read_value", design.bw, "The weight that was read."),
        _SATURATED,
    ]


def _axi_ports(design: "Design") -> list[Port]:
    width, address = design.stream_bits, address_bits(design)
    return [
        _in("s_axis_tdata", width, "Sample packets."),
        _in("s_axis_tkeep", width // 8, "All high in a good packet. Tie it high if the source has none."),
        _in("s_axis_tlast", 1, "The last beat of a sample."),
        _in("s_axis_tvalid", 1, "A beat is offered."),
        _out("s_axis_tready", 1, "The core takes it."),
        _out("m_axis_tdata", width, "Result packets."),
        _out("m_axis_tkeep", width // 8, "Always all high."),
        _out("m_axis_tlast", 1, "The last beat of a result."),
        _out("m_axis_tvalid", 1, "A beat is offered."),
        _in("m_axis_tready", 1, "The sink takes it."),
        _in("s_axil_awaddr", address, "The byte address of a write."),
        _in("s_axil_awprot", 3, "Ignored."),
        _in("s_axil_awvalid", 1, "A write's address is offered."),
        _out("s_axil_awready", 1, "The core takes it."),
        _in("s_axil_wdata", 32, "The data of a write."),
        _in("s_axil_wstrb", 4, "All high, or the write is refused."),
        _in("s_axil_wvalid", 1, "A write's data is offered."),
        _out("s_axil_wready", 1, "The core takes it."),
        _out("s_axil_bresp", 2, "OKAY or SLVERR."),
        _out("s_axil_bvalid", 1, "A write's response is offered."),
        _in("s_axil_bready", 1, "The host takes it."),
        _in("s_axil_araddr", address, "The byte address of a read."),
        _in("s_axil_arprot", 3, "Ignored."),
        _in("s_axil_arvalid", 1, "A read's address is offered."),
        _out("s_axil_arready", 1, "The core takes it."),
        _out("s_axil_rdata", 32, "The data of a read."),
        _out("s_axil_rresp", 2, "OKAY or SLVERR."),
        _out("s_axil_rvalid", 1, "A read's data is offered."),
        _in("s_axil_rready", 1, "The host takes it."),
    ]
