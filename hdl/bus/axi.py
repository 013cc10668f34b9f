"""A core behind AXI4-Stream and AXI4-Lite."""

from dataclasses import dataclass

from amaranth.lib.wiring import Signature

from ..build.block import Block, top_signature
from ..build.scope import Scope
from ..cores.core import Core
from .axi_lite import AxiLiteRegisters
from .axi_stream import Receiver, Sender
from .handshake import with_handshakes
from .wiring import join_by_name


@dataclass(frozen=True)
class AxiCore(Block):
    core: Core

    suffix = ""
    summary = "The core between its receiver, its sender and its registers."

    @property
    def signature(self) -> Signature:
        return top_signature(self.core.design.interface)

    def build(self, scope: Scope) -> None:
        design, bursts = self.core.design, not scope.style.released
        parts = {
            "receiver": Receiver(design, bursts),
            "core": with_handshakes(self.core),
            "sender": Sender(design, bursts),
            "registers": AxiLiteRegisters(design, bursts),
        }
        nets = join_by_name(scope, parts, busy=scope.signal("busy"), aliases={"in_abort": "dropped"})
        scope.assign(nets["busy"], nets["receiving"] | nets["working"])
