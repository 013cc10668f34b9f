"""A core on APB4."""

from amaranth.hdl import Module, Signal
from amaranth.lib.wiring import In, Member, Out

from svmgen.spec.ports import apb_ports

from ..build.control import Control
from ..ports import Bundle
from .register_core import RegisterCore
from .registers import register_port


class ApbAdapter(Control):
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


class ApbCore(RegisterCore):
    def adapter(self) -> Control:
        return ApbAdapter(self.design)
