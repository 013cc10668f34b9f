"""The registry of interfaces. Each has one module with its codec, its host and its coverage points."""

from svmgen.spec import Design
from svmgen.spec.interfaces import ApbPorts, AxiLitePorts, AxiPorts, BytePorts, DirectPorts, HandshakePorts, Interface

from .base import Codec, Host
from .bytewide import ByteHost
from .direct import DirectHost
from .handshake import HandshakeHost
from .registers import ApbHost, AxiLiteHost
from .streams import StreamHost

HOSTS: dict[type[Interface], type[Host]] = {
    DirectPorts: DirectHost,
    HandshakePorts: HandshakeHost,
    AxiPorts: StreamHost,
    ApbPorts: ApbHost,
    AxiLitePorts: AxiLiteHost,
    BytePorts: ByteHost,
}


def host_of(design: Design, seed: int) -> Host:
    return HOSTS[type(design.interface)](design, seed)


def codec_of(design: Design) -> Codec:
    return HOSTS[type(design.interface)].codec_type(design)
