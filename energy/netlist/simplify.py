"""What any synthesis tool does to plain gates first. Adders, flip-flops and clock gates stay as they are."""

from dataclasses import replace

import numpy as np

from .cells import AND, HIGH, INV, LOW, MAX_INPUTS, MUX, OR, PLAIN_GATES, XOR
from .gates import Gates


def simplified(gates: Gates) -> Gates:
    """Without the gates that constants decide, that repeat another, or that nothing reads."""
    builder = _Builder(gates.nets)
    order = np.concatenate([cells for cells, _, _ in gates.levels()])
    is_plain, same = np.isin(gates.kinds, PLAIN_GATES), list(range(gates.nets))
    plain = gates.selected(order[is_plain[order]])
    columns = (each.tolist() for each in (plain.kinds, plain.blocks, plain.inputs, plain.outputs))
    for kind, builder.block, (a, b, c), (output, _) in zip(*columns, strict=True):
        same[output] = builder.gate(kind, same[a], same[b], same[c])
    others = gates.selected(np.flatnonzero(~is_plain)).renumbered(np.array(same))

    read = {*others.inputs.ravel().tolist(), *(net for nets in others.output_ports.values() for net in nets.tolist())}
    kept = []
    for row in reversed(builder.rows):
        if row[-2] in read:
            kept.append(row)
            read.update(row[2 : 2 + MAX_INPUTS])
    rows = np.array(kept, np.int64).reshape(-1, 4 + MAX_INPUTS)
    added = {"kinds": rows[:, 0], "blocks": rows[:, 1], "inputs": rows[:, 2:-2], "outputs": rows[:, -2:]}
    joined = {name: np.concatenate([getattr(others, name), new]) for name, new in added.items()}
    return replace(others, nets=builder.nets, **joined)  # type: ignore[arg-type]


class _Builder:
    """Makes each gate once, and none whose output is known. A row is a kind, a block, three inputs and two outputs."""

    def __init__(self, nets: int) -> None:
        self.nets, self.block = nets, 0
        self.rows: list[tuple[int, ...]] = []
        self._made: dict[tuple[int, ...], int] = {(INV, LOW, LOW, LOW): HIGH, (INV, HIGH, LOW, LOW): LOW}

    def gate(self, kind: int, a: int, b: int = LOW, s: int = LOW) -> int:
        if kind == MUX:
            if s <= HIGH or a == b:
                return b if s == HIGH else a
            if a <= HIGH:
                return self.gate(OR, b, self.gate(INV, s)) if a else self.gate(AND, b, s)
            if b <= HIGH:
                return self.gate(OR, a, s) if b else self.gate(AND, a, self.gate(INV, s))
        elif kind != INV:
            a, b = sorted((a, b))
            if a == b:
                return LOW if kind == XOR else a
            if a <= HIGH:
                return {AND: (LOW, b), OR: (b, HIGH)}[kind][a] if kind != XOR else self.gate(INV, b) if a else b
        if (key := (kind, a, b, s)) not in self._made:
            self._made[key], self.nets = self.nets, self.nets + 1
            self.rows.append((kind, self.block, a, b, s, self._made[key], LOW))
            if kind == INV:
                self._made[INV, self._made[key], LOW, LOW] = a
        return self._made[key]
