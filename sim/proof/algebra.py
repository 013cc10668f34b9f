"""Proves that a module's output is a polynomial in its input bits, where SAT would never end.

The weighted sum of the output bits is rewritten backward, one gate at a time. Across a right adder cell it stays
linear, because sum + 2·cout = a + b + cin. So a tree that conserves that sum leaves just its partial products.
"""

import functools
import itertools
import random
import time
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from graphlib import TopologicalSorter
from typing import NamedTuple

from .cutting import Bit, Cut
from .results import BlockProof, CounterExample, UnprovableError

Monomial = frozenset[Bit]
Polynomial = Mapping[Monomial, int]

_METHOD = "algebra"
_MOST_GROWTH = 2_000  # terms, beyond two for each gate
_RANDOM_CASES = 4_096
# By Yosys's cell: its pins, and the coefficient of each product of them.
_GATES: dict[str, dict[str, int]] = {
    "$pos": {"A": 1},
    "$not": {"": 1, "A": -1},
    "$and": {"AB": 1},
    "$or": {"A": 1, "B": 1, "AB": -1},
    "$xor": {"A": 1, "B": 1, "AB": -2},
    "$xnor": {"": 1, "A": -1, "B": -1, "AB": 2},
    "$mux": {"A": 1, "AS": -1, "BS": 1},
}
_ON_ONE_BIT = {"$logic_not": "$not", "$logic_and": "$and", "$logic_or": "$or"}


class _Gate(NamedTuple):
    type: str
    pins: dict[str, Bit]


def number(bits: Sequence[Bit], signed: bool = True, shift: int = 0) -> dict[Monomial, int]:
    """What these bits are worth."""
    weights = [1 << (shift + place) for place in range(len(bits))]
    if signed:
        weights[-1] *= -1
    return total(*({frozenset([bit]): weight} for bit, weight in zip(bits, weights, strict=True)))


def total(*terms: Polynomial) -> dict[Monomial, int]:
    result: dict[Monomial, int] = defaultdict(int)
    for monomial, coefficient in itertools.chain.from_iterable(term.items() for term in terms):
        result[monomial] += coefficient
    return result


def product(left: Polynomial, right: Polynomial) -> dict[Monomial, int]:
    return total(*({a | b: p * q} for a, p in left.items() for b, q in right.items()))


def prove_polynomial(name: str, cut: Cut, output: str, wanted: Polynomial, seconds: float) -> BlockProof:
    """Whether the port `output` equals `wanted`, modulo 2 to its width. `cut` is the whole module, flattened."""
    start = time.monotonic()
    bits = [cut.origin(bit) for bit in cut.sinks[output]]
    try:
        gates = _ordered_gates(cut, bits)
    except UnprovableError as error:
        return BlockProof(name, _METHOD, "not proved", str(error))
    difference = _Rewriting(1 << len(bits))
    for monomial, coefficient in total(number(bits, signed=False), product(wanted, {frozenset(): -1})).items():
        difference.add(monomial, coefficient)
    most_terms = len(difference.terms) + 2 * len(gates) + _MOST_GROWTH
    reason, suspect = "", None
    for bit, gate in reversed(gates.items()):
        difference.substitute(bit, gate)
        if len(difference.terms) > most_terms:
            reason = "Its adder cells could not be shown to conserve the weighted sum of their bits."
        elif time.monotonic() - start > seconds:
            reason = f"It was not finished in {seconds:g} s."
        if reason:
            break
    else:
        if not difference.terms:
            return BlockProof(name, _METHOD, "proved", seconds=time.monotonic() - start)
        # With only the bits of a smallest term high, that term is the whole difference.
        suspect = min(difference.terms, key=len)
    if example := _counter_example(cut, output, gates, wanted, suspect):
        reason = f"It gives another value for {output}."
    return BlockProof(name, _METHOD, "differs" if example else "not proved", reason, example, time.monotonic() - start)


class _Rewriting:
    """A polynomial in bits, where b·b = b, with an index of the terms that hold each bit."""

    def __init__(self, modulus: int) -> None:
        self.terms: dict[Monomial, int] = {}
        self._modulus = modulus
        self._holding: dict[Bit, set[Monomial]] = defaultdict(set)

    def add(self, monomial: Monomial, coefficient: int) -> None:
        if "0" in monomial:
            return
        monomial -= {"1"}
        if coefficient := (self.terms.pop(monomial, 0) + coefficient) % self._modulus:
            self.terms[monomial] = coefficient
            for bit in monomial:
                self._holding[bit].add(monomial)

    def substitute(self, bit: Bit, gate: _Gate) -> None:
        for monomial in self._holding.pop(bit, ()):
            if coefficient := self.terms.pop(monomial, 0):
                for pins, factor in _GATES[gate.type].items():
                    self.add(monomial - {bit} | {gate.pins[pin] for pin in pins}, coefficient * factor)


def _ordered_gates(cut: Cut, outputs: Sequence[Bit]) -> dict[Bit, _Gate]:
    """The gates that reach the outputs, each after all that feed it. Those of one adder cell stand together."""
    known: set[Bit] = {"0", "1", *itertools.chain(*cut.sources.values())}
    gates: dict[Bit, _Gate] = {}
    waiting = list(outputs)
    while waiting:
        if (bit := waiting.pop()) not in known and bit not in gates:
            gates[bit] = _one_bit_gate(cut, bit)
            waiting += gates[bit].pins.values()
    feeds = {bit: [pin for pin in gate.pins.values() if pin in gates] for bit, gate in gates.items()}
    members: dict[str, list[Bit]] = defaultdict(list)
    for bit in TopologicalSorter(feeds).static_order():
        members[bit[0]].append(bit)
    # An instance that holds others stands between them, so only the innermost are kept together.
    holders = {path[: end + 1] for path in members for end, letter in enumerate(path[:-1]) if letter == "."} | {""}
    group: dict[Bit, Bit] = {bit: bit if path in holders else path for path, bits in members.items() for bit in bits}
    before: dict[Bit, set[Bit]] = defaultdict(set)
    for bit, pins in feeds.items():
        before[group[bit]].update(group[pin] for pin in pins if group[pin] != group[bit])
    try:
        order = list(TopologicalSorter(before).static_order())
    except ValueError:
        raise UnprovableError("One of its instances feeds itself.") from None
    return {bit: gates[bit] for each in order for bit in (members[each] if isinstance(each, str) else [each])}


def _one_bit_gate(cut: Cut, bit: Bit) -> _Gate:
    if (gate := cut.gates.get(bit)) is None:
        raise UnprovableError("It reads an x." if isinstance(bit, str) else f"{cut.wire(bit)} has no driver.")
    widths = {len(bits) for pin, bits in gate.inputs.items() if pin != "S"}
    kind = _ON_ONE_BIT.get(gate.type, gate.type) if widths == {1} else gate.type
    if kind not in _GATES or widths != {len(gate.output)}:
        raise UnprovableError(f"It has a {gate.type} cell, and algebra takes only gates whose pins are equally wide.")
    place = gate.output.index(bit)
    return _Gate(kind, {pin: cut.origin(bits[place * (pin != "S")]) for pin, bits in gate.inputs.items()})


def _counter_example(
    cut: Cut, output: str, gates: Mapping[Bit, _Gate], wanted: Polynomial, suspect: Monomial | None
) -> CounterExample | None:
    """Look for a wrong output with the suspect's bits alone high, or else at random. Bit c of a value is for case c."""
    inputs, rng = list(itertools.chain(*cut.sources.values())), random.Random(0)
    cases = _RANDOM_CASES if suspect is None else 1
    values = {bit: rng.getrandbits(cases) if suspect is None else int(bit in suspect) for bit in inputs}
    values |= {"0": 0, "1": (1 << cases) - 1}

    def all_high(bits: Iterable[Bit]) -> int:
        return functools.reduce(int.__and__, map(values.__getitem__, bits), values["1"])

    for bit, gate in gates.items():
        # A gate's value is 0 or 1, so its odd terms alone decide it.
        values[bit] = 0
        for pins in (pins for pins, factor in _GATES[gate.type].items() if factor % 2):
            values[bit] ^= all_high(gate.pins[pin] for pin in pins)
    terms = [(all_high(monomial), coefficient) for monomial, coefficient in wanted.items()]
    width = len(cut.sinks[output])

    def text(bits: Sequence[Bit], case: int) -> str:
        return "".join(str((values[cut.origin(bit)] >> case) & 1) for bit in reversed(bits))

    for case in range(cases):
        value = sum(coefficient for high, coefficient in terms if (high >> case) & 1)
        if (actual := text(cut.sinks[output], case)) != (expected := format(value % (1 << width), f"0{width}b")):
            given = {port: text(bits, case) for port, bits in cut.sources.items()}
            return CounterExample(given, {output: actual}, {output: expected})
    return None
