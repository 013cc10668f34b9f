"""The APB4 adapter of the registers."""

from dataclasses import dataclass

from amaranth.lib.wiring import Out, Signature

from svmgen.spec import Design
from svmgen.spec.ports import apb_ports

from ..build.block import Block, bundle, register_inputs
from ..build.scope import Scope
from .access import RegisterAccess
from .registers import RegisterBank


@dataclass(frozen=True)
class ApbRegisters(Block):
    """APB holds a transfer's address and data until it ends, so neither needs a register here.

    A transfer acts in its access phase, and one to a register ends in the first clock of that phase.
    """

    design: Design

    suffix = "bus_registers"
    summary = "APB4: the registers, the interrupt, and the windows onto the scores and the weights."

    @property
    def signature(self) -> Signature:
        design = self.design
        core_side = RegisterBank(design).core_side
        return Signature({**register_inputs(design), "apb": Out(bundle(apb_ports(design))), **core_side})

    def build(self, scope: Scope) -> None:
        scope.ignore(scope["pprot"], scope["paddr"][:2])
        accessing = scope.wire("accessing", scope["psel"] & scope["penable"])
        waiting = scope.register("waiting", accessing & ~scope["pready"])
        access = RegisterAccess(
            acting=scope.wire("acting", accessing & ~waiting),
            lasting=accessing,
            write=scope["pwrite"],
            address=scope["paddr"][2:],
            data=scope["pwdata"],
            whole=scope.wire("whole", scope["pstrb"].all()),
        )
        if self.design.learns:
            scope.drive("weight_write", access.write)
        done, error, value = RegisterBank(self.design).serve(scope, access)
        scope.drive("pready", done)
        scope.drive("pslverr", done & error)
        scope.drive("prdata", value)
