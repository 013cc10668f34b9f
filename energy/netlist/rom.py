"""A ROM, written as a `case` of constants, as a tree of multiplexers in which equal branches are built once."""

import numpy as np

from svmgen.spec.netlist import Cell

from .cells import HIGH, LOW, MUX
from .lowering import CellList, nets_of

_MOST_ADDRESS_BITS = 20


def take_rom(cells: list[Cell], own: CellList) -> None:
    """Move a module's table from `cells` to `own`. Cells of another form stay."""
    tests = {cell.outputs["Y"][0]: cell.inputs for cell in cells if cell.type == "$eq"}
    tables = [cell for cell in cells if cell.type != "$eq"]
    if len(tables) != 1 or tables[0].type not in ("$mux", "$pmux") or {*tables[0].inputs["S"]} != {*tests}:
        return
    pins = {pin: nets_of(bits) for pin, bits in (tables[0].inputs | tables[0].outputs).items()}
    address, *others = {tuple(nets_of(test["A"])) for test in tests.values()}
    keys = [nets_of(tests[select]["B"]) for select in pins["S"]]
    constant = max(*pins["A"], *pins["B"], *map(max, keys)) <= HIGH
    if others or not constant or len(address) > _MOST_ADDRESS_BITS or {*map(len, keys)} != {len(address)}:
        return

    words = np.tile(pins["A"], (1 << len(address), 1))
    words[np.array(keys) @ (1 << np.arange(len(address)))] = np.reshape(pins["B"], (len(keys), -1))
    for select in address:
        nets = own.nets
        pairs, places = np.unique(words[0::2] * nets + words[1::2], return_inverse=True)
        chosen = [_choice(own, pair // nets, pair % nets, select) for pair in pairs.tolist()]
        words = np.array(chosen)[places].reshape(-1, len(pins["Y"]))
    own.wires += zip(words[0].tolist(), pins["Y"], strict=True)
    cells.clear()
    own.counts["gate"] += len(own.rows)


def _choice(own: CellList, low: int, high: int, select: int) -> int:
    return low if low == high else select if (low, high) == (LOW, HIGH) else own.gate(MUX, low, high, select)
