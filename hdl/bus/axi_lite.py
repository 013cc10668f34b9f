"""A core on AXI4-Lite."""

from amaranth.hdl import Cat, Module, Mux, Signal, Value
from amaranth.lib.wiring import In, Member, Out

from svmgen.spec.ports import axi_lite_ports

from ..build.control import Control, wire
from ..ports import Bundle
from .register_core import RegisterCore
from .registers import register_port


class AxiLiteAdapter(Control):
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
        with m.If(may_write | may_read):
            m.d.sync += occupied.eq(1)
        with m.Elif(host.done):
            m.d.sync += occupied.eq(0)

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


class AxiLiteCore(RegisterCore):
    def adapter(self) -> Control:
        return AxiLiteAdapter(self.design)

    def addressed(self) -> Value:
        bus = self.s_axil
        return bus.awvalid | bus.wvalid | bus.bvalid | bus.arvalid | bus.rvalid
