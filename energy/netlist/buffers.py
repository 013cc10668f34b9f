"""Trees of buffers for the nets that drive more than MAX_FANOUT pins."""

import numpy as np

from .cells import HIGH, LOW, MAX_FANOUT, Indices


def buffer_trees(pins: Indices, nets: int, clocks: list[int], *, evenly: bool) -> tuple[Indices, Indices]:
    """The net that each pin reads once there are buffers, and the net that each buffer reads.

    Args:
        pins: The net on each input pin. Constants and `clocks` get no buffers.
        nets: The first free net. Buffer i drives the net `nets + i`.
        evenly: A net's buffers share its pins equally. Otherwise each is filled before the next.
    """
    given, pins = len(pins), pins.copy()
    while True:
        fanout = np.bincount(pins, minlength=(free := nets + len(pins) - given))
        fanout[[LOW, HIGH, *clocks]] = 0
        if not (crowded := np.flatnonzero(fanout > MAX_FANOUT)).size:
            return pins[:given], pins[given:]
        moving = np.flatnonzero(fanout[pins] > MAX_FANOUT)
        moving = moving[np.argsort(pins[moving], kind="stable")]
        sinks = fanout[crowded]
        buffers, net = -(-sinks // MAX_FANOUT), np.repeat(np.arange(len(crowded)), sinks)
        rank = np.arange(len(moving)) - (np.cumsum(sinks) - sinks)[net]
        buffer = rank * buffers[net] // sinks[net] if evenly else rank // MAX_FANOUT
        pins[moving] = free + (np.cumsum(buffers) - buffers)[net] + buffer
        pins = np.concatenate([pins, np.repeat(crowded, buffers)])
