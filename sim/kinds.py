"""The one table of how each kind of core is verified. A bus hides the core behind it, and has its own bench."""

from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple

from svmgen.spec import Design
from svmgen.spec.interfaces import ApbPorts, AxiLitePorts, AxiPorts
from svmgen.spec.learners import Folded, Frozen, Parallel

from .codecs.axi import AxiCodec
from .codecs.base import Codec
from .codecs.plain import DirectCodec, HandshakeCodec
from .codecs.register_buses import ApbCodec, AxiLiteCodec
from .field_corners import learning_corners
from .frozen.corners import frozen_corners
from .kernel.corners import frozen_kernel_corners, kernel_corners, parallel_kernel_corners
from .parallel.corners import parallel_corners
from .points import (
    APB_POINTS,
    AXI_LITE_POINTS,
    AXI_POINTS,
    FOLDED_POINTS,
    FROZEN_ON_BUS_POINTS,
    FROZEN_POINTS,
    LEARNING_ON_BUS_POINTS,
    PARALLEL_POINTS,
)
from .transactions import Script

# By name: what the scenario does.
_LEARNING = {
    "corners": "directed corners",
    "random": "random samples, gaps, loads and resets",
    "learned": "training on the data, then prediction",
    "loaded": "loading the saved weights, then prediction",
}
_PREDICTING = {
    "corners": "directed corners",
    "random": "random samples, gaps and resets",
    "predicted": "prediction of the training rows",
    "loaded": "prediction of the test rows",
}


class CoreKind(NamedTuple):
    codec: type[Codec]
    bench: str  # as module:class, because only the simulator's process imports cocotb
    corners: Callable[[Design], Script]
    scenarios: Mapping[str, str]
    points: Sequence[str]


_KINDS: dict[type, CoreKind] = {
    Parallel: CoreKind(DirectCodec, "parallel.bench:ParallelBench", parallel_corners, _LEARNING, PARALLEL_POINTS),
    Frozen: CoreKind(DirectCodec, "frozen.bench:FrozenBench", frozen_corners, _PREDICTING, FROZEN_POINTS),
    Folded: CoreKind(HandshakeCodec, "folded.bench:FoldedBench", learning_corners, _LEARNING, FOLDED_POINTS),
}
_KERNEL_CORNERS = {Parallel: parallel_kernel_corners, Folded: kernel_corners, Frozen: frozen_kernel_corners}
_BUSES: dict[type, tuple[type[Codec], str, Sequence[str]]] = {
    AxiPorts: (AxiCodec, "axi.bench:AxiBench", AXI_POINTS),
    ApbPorts: (ApbCodec, "register_buses.bench:ApbBench", APB_POINTS),
    AxiLitePorts: (AxiLiteCodec, "register_buses.bench:AxiLiteBench", AXI_LITE_POINTS),
}


def kind_of(design: Design) -> CoreKind:
    core, bus = _KINDS[type(design.learner)], _BUSES.get(type(design.interface))
    if design.kernel:
        core = core._replace(corners=_KERNEL_CORNERS[type(design.learner)])
    if bus is None:
        return core
    codec, bench, points = bus
    if not design.learns:
        return CoreKind(codec, bench, core.corners, _PREDICTING, (*FROZEN_ON_BUS_POINTS, *points))
    corners = kernel_corners if design.kernel else learning_corners
    return CoreKind(codec, bench, corners, _LEARNING, (*LEARNING_ON_BUS_POINTS, *points))
