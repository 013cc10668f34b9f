"""Yosys puts cells that nobody wrote around memories and asynchronous resets. They must not be counted."""

from .lowering import Json


def without_leftovers(module: Json, cells: Json) -> Json:
    """The cells that drive a named net, or another that does."""
    named = {net for wire in module["netnames"].values() if not wire["hide_name"] for net in wire["bits"]}
    cells = _with_direct_resets(cells)
    while True:
        pins = (pin for cell in cells.values() for pin in cell["connections"].items() if not _is_output(cell, pin[0]))
        read = named.union(*(bits for _, bits in pins))
        kept = {name: cell for name, cell in cells.items() if _is_needed(cell, read)}
        if len(kept) == len(cells):
            return kept
        cells = kept


def _is_output(cell: Json, pin: str) -> bool:
    return cell["type"].startswith("$") and pin in ("Y", "Q")


def _is_needed(cell: Json, read: set[int]) -> bool:
    outputs = [bits for pin, bits in cell["connections"].items() if _is_output(cell, pin)]
    return not outputs or not read.isdisjoint(outputs[0])


def _with_direct_resets(cells: Json) -> Json:
    """An active-low reset comes as an active-high one, with an inverter for each register."""
    added = {
        cell["connections"]["Y"][0]: cell
        for name, cell in cells.items()
        if name.startswith("$auto$") and cell["type"] in ("$not", "$reduce_or") and len(cell["connections"]["A"]) == 1
    }

    def direct(cell: Json) -> Json:
        [reset], high = cell["connections"]["ARST"], int(cell["parameters"]["ARST_POLARITY"], 2)
        while gate := added.get(reset):
            [reset], high = gate["connections"]["A"], high ^ (gate["type"] == "$not")
        pins, parameters = cell["connections"] | {"ARST": [reset]}, cell["parameters"] | {"ARST_POLARITY": str(high)}
        return cell | {"connections": pins, "parameters": parameters}

    return {name: direct(cell) if cell["type"] == "$adff" else cell for name, cell in cells.items()}
