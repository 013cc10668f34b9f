"""For each bus with addresses, a control that turns its transfers into accesses of a `register_port`."""

from typing import Any

from amaranth.hdl import Cat, Module, Mux, Signal, Value
from amaranth.lib.wiring import In, Member, Out

from svmgen.spec.ports import apb_ports, axi_lite_ports

from ..build.control import Control, set_or_clear, wire
from ..build.logic import LOW
from ..ports import Bundle
from .registers import register_port


class Adapter(Control):
    @staticmethod
    def addressed(bus: Any) -> Value:
        """High in those clocks of a transfer that it needs before and after its access."""
        return LOW


class ApbAdapter(Adapter):
    """APB holds a transfer's address and data until it ends, so neither needs a register here.

    A transfer acts in its access phase, and one to a register ends in the first clock of that phase.
    """

    suffix = "bus_apb"
    summary = "Turns each transfer on APB4 into an access of the registers."

    def members(self) -> dict[str, Member]:
        return {"apb": In(Bundle(apb_ports(self.design))), "host": Out(register_port(self.design))}

    def elaborate(self, platform: object) -> Module:
        m, bus, host = Module(), self.apb, self.host
        waiting = Signal()
        m.d.sync += waiting.eq(host.active & ~host.done)
        m.d.comb += [
            host.active.eq(bus.psel & bus.penable),
            host.start.eq(host.active & ~waiting),
            host.write.eq(bus.pwrite),
            host.address.eq(bus.paddr[2:]),
            host.data.eq(bus.pwdata),
            host.all_bytes.eq(bus.pstrb.all()),
            bus.pready.eq(host.done),
            bus.pslverr.eq(host.done & host.error),
            bus.prdata.eq(host.value),
        ]
        return m


class AxiLiteAdapter(Adapter):
    """It sees a transfer in one clock, accepts it in the next, and starts its access in the third."""

    suffix = "bus_axi_lite"
    summary = "Turns each transfer on AXI4-Lite into an access of the registers, one at a time."

    def members(self) -> dict[str, Member]:
        return {"s_axil": In(Bundle(axi_lite_ports(self.design))), "host": Out(register_port(self.design))}

    def elaborate(self, platform: object) -> Module:
        m, bus, host = Module(), self.s_axil, self.host
        occupied = Signal()
        may_write = wire(m, bus.awvalid & bus.wvalid & ~bus.bvalid & ~occupied)
        may_read = wire(m, bus.arvalid & ~bus.rvalid & ~occupied)
        will_write = wire(m, may_write & ~(may_read & host.write))  # when both wait, they take turns
        m.d.sync += [bus.awready.eq(will_write), bus.arready.eq(may_read & ~will_write)]
        set_or_clear(m, occupied, setting=may_write | may_read, clearing=host.done)

        accepting = wire(m, bus.awready | bus.arready)
        m.d.comb += [bus.wready.eq(bus.awready), host.active.eq(occupied & ~accepting)]
        m.d.sync += host.start.eq(accepting)
        with m.If(accepting):
            m.d.sync += [host.write.eq(bus.awready), host.address.eq(Mux(bus.awready, bus.awaddr[2:], bus.araddr[2:]))]
        with m.If(bus.awready):
            m.d.sync += [host.data.eq(bus.wdata), host.all_bytes.eq(bus.wstrb.all())]

        write_failed = Signal()
        read_failed = Signal()
        write_done = wire(m, host.done & host.write)
        with m.If(write_done):
            m.d.sync += [bus.bvalid.eq(1), write_failed.eq(host.error)]
        with m.Elif(bus.bready):
            m.d.sync += bus.bvalid.eq(0)
        read_done = wire(m, host.done & ~host.write)
        with m.If(read_done):
            m.d.sync += [bus.rvalid.eq(1), read_failed.eq(host.error), bus.rdata.eq(host.value)]
        with m.Elif(bus.rready):
            m.d.sync += bus.rvalid.eq(0)
        m.d.comb += [bus.bresp.eq(Cat(0, write_failed)), bus.rresp.eq(Cat(0, read_failed))]  # SLVERR or OKAY
        return m

    @staticmethod
    def addressed(bus: Any) -> Value:
        return bus.awvalid | bus.wvalid | bus.bvalid | bus.arvalid | bus.rvalid


# By the name of the bundle that each takes.
ADAPTERS: dict[str, type[Adapter]] = {"apb": ApbAdapter, "s_axil": AxiLiteAdapter}
