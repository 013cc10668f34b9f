"""A core behind AXI4-Stream and AXI4-Lite."""

from dataclasses import dataclass

from amaranth.lib.wiring import Signature

from svmgen.spec.interfaces import AxiPorts

from ..build.block import Block, top_signature
from ..build.scope import Nets, Scope
from ..cores.core import Core
from .axi_lite import AxiLiteRegisters
from .axi_stream import Receiver, Sender
from .handshake import with_handshakes


@dataclass(frozen=True)
class AxiCore(Block):
    core: Core

    suffix = ""
    summary = "The core between its receiver, its sender and its registers."

    @property
    def signature(self) -> Signature:
        return top_signature(AxiPorts(self.core.architecture))

    def build(self, scope: Scope) -> None:
        design, core = self.core.design, with_handshakes(self.core)
        receiver, sender, registers = Receiver(design), Sender(design), AxiLiteRegisters(design)

        def between(block: Block, name: str) -> Nets:
            return scope.signals(block.signature.members[name].signature)

        sample, result, access, status = (between(core, name) for name in ("sample", "result", "access", "status"))
        control, faults, counts = between(registers, "control"), between(receiver, "faults"), between(sender, "counts")
        started, receiving, working = (scope.signal(name) for name in ("started", "receiving", "working"))
        in_last = scope.signal("in_last", receiver.inputs["in_last"])
        partial_sample = {"in_abort": faults["dropped"], "in_last": in_last} if len(in_last) else {}
        s_axis, m_axis, s_axil = (scope.bundle(name) for name in ("s_axis", "m_axis", "s_axil"))

        progress = {"in_last": in_last, "started": started, "receiving": receiving}
        scope.place("receiver", receiver, s_axis=s_axis, control=control, sample=sample, faults=faults, **progress)
        scope.place("core", core, sample=sample, result=result, access=access, status=status, **partial_sample)
        label = {"started": started, "y": sample["y"], "train": sample["train"]}
        scope.place("sender", sender, **label, result=result, m_axis=m_axis, working=working, counts=counts)
        events = {"busy": scope.wire("busy", receiving | working), **status, **faults, **counts}
        scope.place("registers", registers, s_axil=s_axil, access=access, events=events, control=control)
