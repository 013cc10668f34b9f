"""The coverage points: what each means, which a design has, and which of those it can reach."""

from svmgen.hdl.top import has_clock_gates
from svmgen.spec import Design

from .interfaces import HOSTS
from .parts import FRONT_END_PARTS, LEARNER_PARTS, chain_of
from .stimulus import Points

_CLOCK_GATES = {
    "scan_opens_gates": "With `scan_enable` high in an idle core, every gated clock pulses.",
    "enable_moves_in_pulse": "A clock gate's enable changes while the clock is high.",
}
CLOCK_GATE_POINTS: Points = [(lambda design: design.clock_gate, _CLOCK_GATES)]

_GROUPS = [group for home in (LEARNER_PARTS, FRONT_END_PARTS, HOSTS) for each in home.values() for group in each.points]
POINTS = {name: meaning for _, named in (*_GROUPS, *CLOCK_GATE_POINTS) for name, meaning in named.items()}


def points(design: Design) -> list[str]:
    """The names of those of its chain, its interface and its clock gates."""
    groups, part = [*HOSTS[type(design.interface)].points, *CLOCK_GATE_POINTS], chain_of(design)
    undecided = part.undecided()
    for each in part.onward:
        groups[:0] = each.points
    return [name for applies, names in groups if applies(design) for name in names if name not in undecided]


def unreachable(design: Design) -> set[str]:
    """The points that no stimulus can hit in this design."""
    impossible = chain_of(design).impossible()
    impossible |= {name for name, holds in HOSTS[type(design.interface)].impossible(design).items() if holds}
    impossible |= {name for _, names in CLOCK_GATE_POINTS for name in names if not has_clock_gates(design)}
    return impossible.intersection(points(design))
