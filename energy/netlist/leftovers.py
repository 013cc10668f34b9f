"""Yosys puts cells that nobody wrote around memories and asynchronous resets. They must not be counted."""

from svmgen.spec.netlist import Cell, Module, nets_on
from svmgen.util.graphs import reachable


def without_leftovers(module: Module, cells: list[Cell]) -> list[Cell]:
    """The cells from which a path leads to a named wire, an instance or a memory."""
    cells = _with_direct_resets(cells)
    results = {cell.name: cell.outputs.get("Y") or cell.outputs.get("Q") for cell in cells if cell.type[0] == "$"}
    feeding = {net: cell.inputs for cell in cells for net in results.get(cell.name) or []}
    named = {wire: nets for wire, nets in module.wires.items() if wire[0] != "$"}
    ends = nets_on(named, *(cell.inputs for cell in cells if not results.get(cell.name)))
    read = reachable(ends, lambda net: nets_on(feeding.get(net, {})))
    return [cell for cell in cells if not (nets := results.get(cell.name)) or not read.isdisjoint(nets)]


def _with_direct_resets(cells: list[Cell]) -> list[Cell]:
    """An active-low reset comes as an active-high one, with an inverter for each register."""
    added = {
        cell.outputs["Y"][0]: cell
        for cell in cells
        if cell.name.startswith("$auto$") and cell.type in ("$not", "$reduce_or") and len(cell.inputs["A"]) == 1
    }

    def direct(cell: Cell) -> Cell:
        reset, high = cell.inputs["ARST"], cell.flag("ARST_POLARITY")
        while gate := added.get(reset[0]):
            reset, high = gate.inputs["A"], high ^ (gate.type == "$not")
        parameters = {**cell.parameters, "ARST_POLARITY": f"{high:b}"}
        return cell._replace(inputs=cell.inputs | {"ARST": reset}, parameters=parameters)

    return [direct(cell) if cell.type == "$adff" else cell for cell in cells]
