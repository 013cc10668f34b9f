"""How many clocks a core takes when nothing stalls it. The bench holds the Verilog to these figures."""

from itertools import pairwise

from .design import Design
from .packets import Packets

ACCESS_CLOCKS = 4  # a folded core, for each read or write of a weight


def sweep_clocks(design: Design) -> int:
    """One pass of a folded core over all of its weights."""
    return design.classifiers * design.words


def startup_clocks(design: Design) -> int:
    """Edges after reset before the core is ready."""
    return sweep_clocks(design) + 1 if design.lanes else 0


def latency(design: Design, train: bool) -> int:
    """Edges from the one that takes a sample's last word to the one that raises `out_valid`."""
    return (1 + train) * sweep_clocks(design) + 2 if design.lanes else 1


def sample_clocks(design: Design, train: bool) -> int:
    """From one sample to the next, in an unbroken stream."""
    if design.bus:
        return _stream_clocks(design, train)
    return design.words + latency(design, train) + 1 if design.lanes else 1


def _stream_clocks(design: Design, train: bool) -> int:
    packets = Packets(design)
    occupied = latency(design, train) + packets.result_beats
    if design.words == 1:
        return max(packets.sample_beats, occupied) + 1
    # The header and the first word's beats arrive while the core is occupied. After that, each word waits for its own.
    ends = [min(word * design.word_features, design.dim) for word in range(1, design.words + 1)]
    needed = [-(-end // packets.beat_features) for end in ends]
    rest = sum(max(1, later - earlier) for earlier, later in pairwise(needed))
    return max(1 + needed[0], occupied) + 1 + rest
