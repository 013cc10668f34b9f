"""A core behind registers alone: APB4 or AXI4-Lite."""

from collections.abc import Callable
from dataclasses import dataclass

from amaranth.lib.wiring import Signature

from svmgen.spec import Design

from ..build.block import Block, top_signature
from ..build.scope import Scope
from ..cores.core import Core
from .handshake import with_handshakes
from .samples import SampleWriter
from .wiring import join_by_name


@dataclass(frozen=True)
class RegisterCore(Block):
    adapter: Callable[[Design], Block]
    core: Core

    suffix = ""
    summary = "The core behind its registers."

    @property
    def signature(self) -> Signature:
        return top_signature(self.core.design.interface)

    def build(self, scope: Scope) -> None:
        design = self.core.design
        parts = {"registers": self.adapter(design), "writer": SampleWriter(design), "core": with_handshakes(self.core)}
        join_by_name(scope, parts)
