"""A `case` of constants as a tree of multiplexers, in which equal branches are built once.

As written it would be a chain with a link for each word, which no synthesis tool would keep.
"""

import numpy as np

from .cells import HIGH, LOW, MUX
from .lowering import CellList, Json, nets_of

_MOST_ADDRESS_BITS = 20


def take_rom(cells: Json, own: CellList) -> int:
    """Move the table from `cells` to `own`, and return its number of gates. Cells of another form stay."""
    tables = [cell for cell in cells.values() if cell["type"] in ("$mux", "$pmux")]
    tests = {cell["connections"]["Y"][0]: cell["connections"] for cell in cells.values() if cell["type"] == "$eq"}
    if (
        len(tables) != 1
        or len(tests) != len(cells) - 1
        or sorted(nets_of(tables[0]["connections"]["S"])) != sorted(tests)
    ):
        return 0
    pins = {pin: nets_of(bits) for pin, bits in tables[0]["connections"].items()}
    address, *others = {tuple(nets_of(test["A"])) for test in tests.values()}
    keys = [nets_of(tests[select]["B"]) for select in pins["S"]]
    constant = max(*pins["A"], *pins["B"], *map(max, keys)) <= HIGH
    if others or not constant or len(address) > _MOST_ADDRESS_BITS or {*map(len, keys)} != {len(address)}:
        return 0

    words = np.tile(pins["A"], (1 << len(address), 1))
    words[np.array(keys) @ (1 << np.arange(len(address)))] = np.reshape(pins["B"], (len(keys), -1))
    before = len(own.rows)
    for select in address:
        nets = own.nets
        pairs, places = np.unique(words[0::2] * nets + words[1::2], return_inverse=True)
        chosen = [_choice(own, pair // nets, pair % nets, select) for pair in pairs.tolist()]
        words = np.array(chosen)[places].reshape(-1, len(pins["Y"]))
    own.wires += zip(words[0].tolist(), pins["Y"], strict=True)
    cells.clear()
    return len(own.rows) - before


def _choice(own: CellList, low: int, high: int, select: int) -> int:
    return low if low == high else select if (low, high) == (LOW, HIGH) else own.gate(MUX, low, high, select)
