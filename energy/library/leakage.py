"""Leakage from the library's own figures. OpenSTA's sum is not used, because its rule differs between versions."""

import logging
from collections import defaultdict
from collections.abc import Mapping
from statistics import fmean

from svmgen.spec import InputError

from .functions import UNREADABLE, share_of_states
from .liberty import LibraryCell

log = logging.getLogger(__name__)


def total_leakage(counts: Mapping[LibraryCell, int]) -> float | None:
    """The leakage in watts of so many of each cell, or None if the library does not give it."""
    total, without = 0.0, []
    for cell, count in counts.items():
        if not (figure := cell_leakage(cell)):
            without.append(cell.name)
        elif cell.source.watts is None:
            log.warning("%s has no leakage_power_unit, so there is no figure for leakage.", cell.source.file)
            return None
        else:
            total += count * figure * cell.source.watts
    if not total:
        log.warning("The library gives no leakage for these cells.")
    elif without:
        log.warning("The leakage is too low, because the library gives none for %s.", ", ".join(without))
    return total or None


def cell_leakage(cell: LibraryCell) -> float:
    """A cell's `cell_leakage_power`, else its `leakage_power` groups, else its file's default, in the file's unit."""
    stated = cell.group.get("cell_leakage_power")
    if not cell.group.of_kind("leakage_power"):
        return float(stated or cell.source.header.get("default_cell_leakage_power", "0"))
    return float(stated or 0) or _from_groups(cell)


def _from_groups(cell: LibraryCell) -> float:
    """The sum over the supply pins. A pin's group without a `when` is its mean already, and replaces its states."""
    groups = cell.group.of_kind("leakage_power")
    averaged = {group.get("related_pg_pin") for group in groups if not group.get("when")}
    means = 0.0
    by_state: dict[str, float] = defaultdict(float)
    for group in groups:
        if not group.get("when"):
            means += float(group.get("value", "0"))
        elif not averaged & {group.get("related_pg_pin"), ""}:
            by_state[group.get("when")] += float(group.get("value", "0"))
    if not by_state:
        return means
    try:
        shares = [share_of_states(condition) for condition in by_state]
    except UNREADABLE:
        shares = []
    if not any(shares):
        raise InputError(f"{cell.source.file}: the `when` of a leakage_power group in {cell.name} is no condition.")
    return means + fmean(by_state.values(), shares)
