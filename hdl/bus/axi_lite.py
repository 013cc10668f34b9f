"""The AXI4-Lite adapter of the registers."""

from dataclasses import dataclass

from amaranth.hdl import Cat, Mux
from amaranth.lib.wiring import Out, Signature

from svmgen.spec import Design
from svmgen.spec.ports import axi_lite_ports

from ..build.block import Block, bundle, register_inputs
from ..build.scope import LOW, Scope
from .access import RegisterAccess
from .registers import RegisterBank


@dataclass(frozen=True)
class AxiLiteRegisters(Block):
    design: Design
    bursts: bool = True  # false only for the twin of a stored core

    suffix = "bus_registers"
    summary = "AXI4-Lite: the registers and the windows, one access at a time."

    @property
    def signature(self) -> Signature:
        design, core_side = self.design, RegisterBank(self.design, self.bursts).core_side
        return Signature({**register_inputs(design), "s_axil": Out(bundle(axi_lite_ports(design))), **core_side})

    def build(self, scope: Scope) -> None:
        bus = {name.removeprefix("s_axil_"): net for name, net in scope.bundle("s_axil").items()}
        scope.ignore(bus["awprot"], bus["arprot"], bus["awaddr"][:2], bus["araddr"][:2])
        occupied, write = (
            scope.signal("occupied"),
            scope["weight_write"] if self.design.learns else scope.signal("write"),
        )
        may_write = scope.wire("may_write", bus["awvalid"] & bus["wvalid"] & ~bus["bvalid"] & ~occupied)
        may_read = scope.wire("may_read", bus["arvalid"] & ~bus["rvalid"] & ~occupied)
        # When both wait, they take turns.
        will_write = scope.wire("will_write", may_write & ~(may_read & write))
        scope.assign(bus["wready"], scope.flip_flop(bus["awready"], will_write))
        scope.flip_flop(bus["arready"], may_read & ~will_write)

        accepting = scope.wire("accepting", bus["awready"] | bus["arready"])
        access = RegisterAccess(
            acting=scope.register("acting", accepting),
            lasting=occupied & ~accepting,
            write=scope.flip_flop(write, bus["awready"], accepting),
            address=scope.register(
                "word_address", Mux(bus["awready"], bus["awaddr"][2:], bus["araddr"][2:]), accepting
            ),
            data=scope.register("data", bus["wdata"], bus["awready"]),
            whole=scope.register("whole", bus["wstrb"].all(), bus["awready"]),
        )
        done, error, value = RegisterBank(self.design, self.bursts).serve(scope, access)
        scope.flip_flop(occupied, may_write | may_read | occupied & ~done)
        answers = {}
        for channel, turn in (("b", write), ("r", ~write)):
            answering, valid = scope.wire(f"{channel}_answering", done & turn), bus[f"{channel}valid"]
            answers[channel] = answering
            scope.flip_flop(valid, answering | valid & ~bus[f"{channel}ready"])
            scope.assign(bus[f"{channel}resp"], Cat(LOW, scope.register(f"{channel}_error", error, answering)))
        scope.flip_flop(bus["rdata"], value, answers["r"] if scope.gates_clocks else done & ~write)
