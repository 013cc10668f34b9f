"""Which coverage points a design has, and which of those it can reach."""

from svmgen.hdl.top import has_clock_gates
from svmgen.spec import Design
from svmgen.spec.design import MAX_CLASSES

from .interfaces import HOSTS
from .parts import chain_of
from .points import CLOCK_GATE_POINTS


def points(design: Design) -> list[str]:
    """The names of those of its chain, its interface and its clock gates."""
    groups, part = [*HOSTS[type(design.interface)].points, *CLOCK_GATE_POINTS], chain_of(design)
    undecided = part.undecided()
    for each in part.onward:
        groups[:0] = each.points
    return [name for applies, names in groups if applies(design) for name in names if name not in undecided]


def unreachable(design: Design) -> set[str]:
    """The points that no stimulus can hit in this design."""
    at_the_ports = {
        "load_out_of_range": design.learner_dim + 1 == 1 << design.index_bits,
        **dict.fromkeys(["label_out_of_range", "load_class_out_of_range"], design.classes == 1 << design.class_bits),
        **dict.fromkeys(["packet_bad_label", "header_bad_label"], design.classes == MAX_CLASSES),
        **dict.fromkeys(["scan_opens_gates", "enable_moves_in_pulse"], not has_clock_gates(design)),
        "request_between_words": design.words == 1,
    }
    impossible = chain_of(design).impossible()
    return {name for name in points(design) if name in impossible or at_the_ports.get(name)}
