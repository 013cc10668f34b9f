"""The meaning of every coverage point, gathered from the parts and the interfaces that have them."""

from .interfaces import HOSTS
from .parts import FRONT_END_PARTS, LEARNER_PARTS
from .stimulus import Points

_CLOCK_GATES = {
    "scan_opens_gates": "With `scan_enable` high in an idle core, every gated clock pulses.",
    "enable_moves_in_pulse": "A clock gate's enable changes while the clock is high.",
}
CLOCK_GATE_POINTS: Points = [(lambda design: design.clock_gate, _CLOCK_GATES)]

_GROUPS = [group for home in (LEARNER_PARTS, FRONT_END_PARTS, HOSTS) for each in home.values() for group in each.points]
POINTS = {name: meaning for _, named in (*_GROUPS, *CLOCK_GATE_POINTS) for name, meaning in named.items()}
