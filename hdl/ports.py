"""The signatures by which the parts of a core meet, made from the ports of the specification."""

import re
from collections.abc import Sequence

from amaranth.lib.wiring import In, Member, Out, Signature

from svmgen.spec import Design
from svmgen.spec import ports as specified
from svmgen.spec.ports import Port

LABEL_PORTS = ("y", "train", "gamma_shift")  # what travels with a sample's features to the learner


class Bundle(Signature):  # type: ignore[misc]
    """Ports that carry one kind of transfer, as the side sees them that drives the first.

    A member has its port's name without the bundle's, such as `valid` for `in_valid` and `tdata` for `s_axis_tdata`.
    """

    def __init__(self, ports: Sequence[Port], prefix: str = "") -> None:
        stems = (re.sub("^(in|out|weight|[sm]_axi[sl])_", "", port.name) for port in ports)
        named = {"row" if stem == "class" else stem: port for stem, port in zip(stems, ports, strict=True)}
        self.port_names = {name: prefix + port.name for name, port in named.items()}
        first = ports[0].is_input
        super().__init__({name: (Out if port.is_input == first else In)(port.width) for name, port in named.items()})


def bus_members(design: Design) -> dict[str, Member]:
    """The bundles of a design's interface."""
    return {name: (In if ports[0].is_input else Out)(Bundle(ports)) for name, ports in design.interface.bundles.items()}


def sample_stream(design: Design, handshake: bool = True, prefix: str = "") -> Bundle:
    """Samples, in words.

    If a bus brings a sample in several words, `last` asks for its last one, and `abort` forgets an unfinished one.
    """
    ports = specified.sample_ports(design, handshake)
    framed = int(design.interface.is_bus and design.words > 1 and not prefix)
    return Bundle([*ports, Port("in_abort", True, framed, ""), Port("in_last", False, framed, "")], prefix)


def result_stream(design: Design, handshake: bool = True) -> Bundle:
    return Bundle(specified.result_ports(design, handshake))


def weight_port(design: Design, handshake: bool = True, behind_front_end: bool = False, prefix: str = "") -> Bundle:
    """Requests for weights. A front end sees `busy` from a request until the clock before the edge that ends it."""
    busy = Port("weight_busy", False, int(handshake and behind_front_end), "")
    return Bundle([*specified.weight_ports(design, handshake), busy], prefix)


def core_members(design: Design, handshake: bool, behind_front_end: bool = False) -> dict[str, Member]:
    """The plain ports of a core, or of its learner."""
    members = {"sample": In(sample_stream(design, handshake)), "result": Out(result_stream(design, handshake))}
    if design.learns:
        members |= {"access": In(weight_port(design, handshake, behind_front_end)), "saturated": Out(1)}
    return members
