"""Shifts whose distance is a signal, from multiplexers."""

from collections.abc import Sequence

from .circuit import ONE, ZERO, Bit, Circuit
from .words import Word


def shifted_down(circuit: Circuit, name: str, word: Word, places: Sequence[Bit]) -> Word:
    """floor(word / 2^places), with one row of multiplexers for each bit of `places`."""
    for level, bit in enumerate(places):
        word = _either(circuit, f"{name}_by{1 << level}", bit, word.shifted(-(1 << level)), word)
    return word


def shifted_up(circuit: Circuit, name: str, word: Word, index: Sequence[Bit], distances: Sequence[int]) -> Word:
    """word · 2^distances[index]. An index past the end picks as it does in `select`."""
    choices = [word.shifted(distance) for distance in distances]
    for level, bit in enumerate(index):
        pairs = [choices[start : start + 2] for start in range(0, len(choices), 2)]
        choices = [_either(circuit, f"{name}{level}_{at}", bit, pair[-1], pair[0]) for at, pair in enumerate(pairs)]
    return choices[0]


def _either(circuit: Circuit, name: str, select: Bit, high: Word, low: Word) -> Word:
    width = max(len(high.bits), len(low.bits))
    pairs = enumerate(zip(high.take(width), low.take(width), strict=True))
    return Word(chosen(circuit, f"{name}_bit{column}", select, *pair) for column, pair in pairs)


def chosen(circuit: Circuit, name: str, select: Bit, high: Bit, low: Bit) -> Bit:
    """A multiplexer, or what is left of one that has a constant input."""
    if high.node is None and low.node is not None:
        select, high, low = ~select, low, high
    if low.node is not None or high == low:
        return circuit.choose(name, select, high, low)
    if high.node is None:
        return select if high == ONE else ~select
    return circuit.gate("and", name, select, high) if low == ZERO else circuit.gate("or", name, ~select, high)
