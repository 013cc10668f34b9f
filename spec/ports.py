"""The ports of a core, in bundles: the groups of ports that together carry one kind of transfer."""

from dataclasses import dataclass

from .bytewide import COMMAND_BITS
from .parameters import Parameters
from .registers import address_bits

_RESTORES = "returns all weights to their values after reset"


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


def clock_ports(design: Parameters) -> list[Port]:
    kind = "Asynchronous" if design.reset == "async" else "Synchronous"
    reset = f"{kind} reset, active {'high' if design.reset_level else 'low'}."
    scan = _in("scan_enable", 1, "Opens every clock gate, for a scan test. Keep it low in use.")
    clock = _in("clk", 1, "The clock. Its rising edge counts.")
    return [clock, _in(design.reset_port, 1, reset), *[scan] * design.clock_gate]


def sample_ports(design: Parameters, handshake: bool) -> list[Port]:
    """The ports that take a sample. With a handshake it comes in words, and the core says when it takes one."""
    label = "The label: 1 for +1, and 0 for -1." if design.classes == 2 else "The label, as a class from 0."
    training = [
        _in("y", design.class_bits * design.learns, label),
        _in("train", int(design.learns), "1 learns from the sample, and 0 only predicts."),
        _in("gamma_shift", design.gamma_shift_bits, "How many times the step size is halved for this sample."),
    ]
    what, layout = "A word of features", "One word of a sample's features, with the first lowest."
    if design.window:
        what, layout = "A raw sample", "One raw sample, with channel 0 lowest."
    if handshake:
        return [
            _in("in_valid", 1, f"{what} stands on x."),
            _out("in_ready", 1, "The core takes it at this edge."),
            _in("x", design.word_features * design.bx, layout),
            *training,
        ]
    return [
        _in("in_valid", 1, f"A sample stands on {'x, y and train' if design.learns else 'x'}."),
        _in("x", design.dim * design.bx, "The features, with feature 0 lowest."),
        *training * design.learns,
    ]


def result_ports(design: Parameters, handshake: bool) -> list[Port]:
    """The ports that give a result. With a handshake, the core holds it until it is taken."""
    which = "The score" if design.classes == 2 else "Each class's score, with class 0 lowest"
    coding = ": 1 for +1, and 0 for -1" if design.classes == 2 else ", as a class from 0"
    coding, when = (", coded as y", ", from the weights before the update") if design.learns else (coding, "")
    held = [
        _out("out_valid", 1, "A result stands on y_hat and score, and its update is written."),
        _in("out_ready", 1, "The result is taken at this edge."),
    ]
    return [
        *(held if handshake else [_out("out_valid", 1, "High for one clock for each sample.")]),
        _out("y_hat", design.class_bits, f"The prediction{coding}."),
        _out("score", design.classifiers * design.score_bits, f"{which}{when}."),
    ]


def weight_ports(design: Parameters, handshake: bool) -> list[Port]:
    """The ports that reach the weights. With a handshake one is read or written, and without all can be seen."""
    prefix = "weight" if handshake else "load"
    owner = "centre" if design.kernel else "feature"
    meaning = (
        "The counter's index." if design.tables else f"The weight's {owner}, or {design.learner_dim} for the bias."
    )
    index = _in(f"{prefix}_index", design.index_bits, meaning)
    subject, value_bits, restores = "weight", design.bw, _RESTORES
    if centres := design.centre_map:
        where = f"{centres.index(0, 0)} + {1 << centres.feature_bits}·j + i is coordinate i of centre j."
        index = _in(index.name, centres.index_bits, f"{index.meaning} {where}")
        subject, value_bits = "weight or coordinate", centres.value_bits
        restores = _RESTORES.replace("weights", "weights and centres")
    place = [
        _in(f"{prefix}_class", design.class_bits * (design.classes > 2), "The class that the weight belongs to."),
        index,
        _in(f"{prefix}_value", value_bits, "The value to write."),
    ]
    if handshake:
        return [
            _in("weight_valid", 1, f"Asks to read or write one {subject}."),
            _out("weight_ready", 1, "The core takes the request at this edge."),
            _in("weight_write", 1, "1 writes, and 0 reads."),
            _in("weight_restore", int(design.restore), f"1 makes the request one that {restores}."),
            *place,
            _out("read_valid", 1, "High for one clock for each read."),
            _out("read_value", value_bits, f"The {subject} that was read."),
        ]
    order = ("." if design.tables else ", and the bias highest.") + " Class 0 is lowest." * (design.classes > 2)
    return [
        _in("load", 1, "Writes one weight at this edge."),
        *place,
        _in("restore", int(design.restore), f"At this edge, {_RESTORES}."),
        _out("weights", design.weight_count * design.bw, f"Weight 0 lowest{order}"),
    ]


def status_ports() -> list[Port]:
    return [_out("saturated", 1, "Set by the first clamped update, and held until reset.")]


def sample_stream_ports(width: int) -> list[Port]:
    return [
        _in("s_axis_tdata", width, "Sample packets."),
        _in("s_axis_tkeep", width // 8, "All high in a good packet. Tie it high if the source has none."),
        _in("s_axis_tlast", 1, "The last beat of a sample."),
        _in("s_axis_tvalid", 1, "A beat is offered."),
        _out("s_axis_tready", 1, "The core takes it."),
    ]


def result_stream_ports(width: int) -> list[Port]:
    return [
        _out("m_axis_tdata", width, "Result packets."),
        _out("m_axis_tkeep", width // 8, "Always all high."),
        _out("m_axis_tlast", 1, "The last beat of a result."),
        _out("m_axis_tvalid", 1, "A beat is offered."),
        _in("m_axis_tready", 1, "The sink takes it."),
    ]


def axi_lite_ports(design: Parameters) -> list[Port]:
    address = address_bits(design)
    return [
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


def apb_ports(design: Parameters) -> list[Port]:
    return [
        _in("psel", 1, "The core is addressed."),
        _in("penable", 1, "The second and later clocks of a transfer."),
        _in("pwrite", 1, "1 writes, and 0 reads."),
        _in("paddr", address_bits(design), "The byte address."),
        _in("pwdata", 32, "The data of a write."),
        _in("pstrb", 4, "All high, or the write is refused. Tie it high if the host has none."),
        _in("pprot", 3, "Ignored."),
        _out("prdata", 32, "The data of a read."),
        _out("pready", 1, "The transfer ends at this edge."),
        _out("pslverr", 1, "It was refused."),
    ]


def byte_ports() -> list[Port]:
    return [
        _in("valid", 1, "A command and its byte are offered."),
        _out("ready", 1, "The core rests, and takes them at this edge."),
        _in("command", COMMAND_BITS, "What to do with the byte."),
        _in("data_in", 8, "The byte."),
        _out("data_out", 8, "For READ, the byte whose address stands on data_in. For other commands, the result."),
    ]


def sensor_ports(design: Parameters) -> list[Port]:
    """Beside a bus of registers, they take a window core's raw samples while the host sleeps."""
    return sample_ports(design, handshake=True)[:3]


def interrupt_ports() -> list[Port]:
    return [_out("irq", 1, "High while an event or a flag is set that `irq_enable` selects.")]
