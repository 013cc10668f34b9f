"""A core behind AXI4-Stream and AXI4-Lite."""

from dataclasses import dataclass

from svmgen.spec import Design
from svmgen.spec.ports import folded_ports, port_widths

from .block import Block
from .datapath import Datapath
from .folded import Folded
from .logic import count_bits, pieces, select
from .register_file import RegisterFile
from .scope import NOTHING, Scope
from .streams import Receiver, Sender


@dataclass(frozen=True)
class Handshake(Block):
    """The parallel core with a folded core's ports. The register file asks only for weights that exist."""

    design: Design

    suffix = "bus_handshake"
    summary = "Holds the parallel core's result until it is taken, and reads and writes weights between updates."

    @property
    def inputs(self) -> dict[str, int]:
        return {"rst": 1, **port_widths(folded_ports(self.design), inputs=True)}

    @property
    def outputs(self) -> dict[str, int]:
        return port_widths(folded_ports(self.design), inputs=False)

    @property
    def parts(self) -> list[Block]:
        return [Datapath(self.design)]

    def build(self, scope: Scope) -> None:
        design, in_ready, out_ready = self.design, scope["in_ready"], scope["out_ready"]
        taking = scope.wire("taking", scope["in_valid"] & in_ready)
        requested = scope.wire("requested", scope["weight_valid"] & scope.latch(scope["weight_ready"], ~taking))
        row, index = scope.ports.get("weight_class", NOTHING), scope["weight_index"]
        nets = {"in_valid": taking, "out_valid": scope.signal("finished"), "load": requested & scope["weight_write"]}
        nets |= {"load_class": row, "load_index": index, "load_value": scope["weight_value"]}
        core = scope.place("core", Datapath(design), scope.ports | nets)

        holding = scope.signal("holding")
        out_valid = scope.drive("out_valid", core["out_valid"] | holding)
        scope.latch(holding, out_valid & ~out_ready)
        scope.latch(in_ready, out_valid & out_ready | in_ready & ~taking, reset=1)

        rows = enumerate(pieces(core["weights"], (design.dim + 1) * design.bw))
        chosen = [select(scope, f"class{place}_weight", index, pieces(weights, design.bw)) for place, weights in rows]
        reading = scope.wire("reading", requested & ~scope["weight_write"])
        scope.latch(scope["read_value"], select(scope, "weight", row[: count_bits(len(chosen))], chosen), reading)
        scope.latch(scope["read_valid"], reading)


@dataclass(frozen=True)
class AxiCore(Block):
    design: Design

    suffix = ""
    summary = "The core between its receiver, its sender and its registers."

    @property
    def inputs(self) -> dict[str, int]:
        outside = ("clk", self.design.reset_port)
        return {"rst": 1, **{name: width for name, width in self.design.inputs.items() if name not in outside}}

    @property
    def outputs(self) -> dict[str, int]:
        return self.design.outputs

    @property
    def members(self) -> dict[str, Block]:
        design = self.design
        core = Folded(design) if design.lanes else Handshake(design)
        return {"receiver": Receiver(design), "core": core, "sender": Sender(design), "registers": RegisterFile(design)}

    @property
    def parts(self) -> list[Block]:
        return list(self.members.values())

    def build(self, scope: Scope) -> None:
        # The members' ports meet by name.
        nets = dict(scope.ports)
        for member in self.parts:
            nets |= {port: scope.signal(port, width) for port, width in member.outputs.items() if port not in nets}
        nets |= {"busy": scope.wire("busy", nets["receiving"] | nets["working"]), "in_abort": nets["dropped"]}
        for name, member in self.members.items():
            scope.place(name, member, nets)
