"""The energy results as they stand in JSON, in SI units. Released keys never go away."""

from collections.abc import Sequence
from dataclasses import asdict, fields
from typing import Any

from svmgen.energy import EnergyEstimate, LibraryEstimate, NetlistStatistics, Technology
from svmgen.spec.folder import folder_record

from .activity.budget import budget_record
from .activity.measure import TASKS, ActivityEstimate

Record = dict[str, Any]

_PER_SAMPLE = ("clocks_per_sample", "working_clocks", "memory", "meop", "at_vdd")
_NOT_COUNTED: Record = dict.fromkeys([*(each.name for each in fields(NetlistStatistics)), *_PER_SAMPLE]) | {"sweep": []}


def _estimate_record(estimate: EnergyEstimate) -> Record:
    figures = {key: getattr(estimate, key) for key in _PER_SAMPLE}
    figures |= {"memory": estimate.memory and asdict(estimate.memory), "meop": asdict(estimate.meop)}
    figures["at_vdd"] = estimate.at_vdd and asdict(estimate.at_vdd)
    return asdict(estimate.netlist) | figures | {"sweep": [asdict(point) for point in estimate.sweep]}


def _activity_record(activity: ActivityEstimate) -> Record:
    run = {key: getattr(activity, key) for key in ("data", "scaling", "seed", "samples")}
    run["budget"] = activity.budget and budget_record(activity.budget)
    return run | dict.fromkeys(TASKS) | {name: asdict(task) for name, task in activity.tasks.items()}


def _library_record(library: LibraryEstimate) -> Record:
    figures = ("area", "critical_path_s", "leakage_w", "full_adder", "half_adder", "clock_gate", "cells")
    more = ("sample_time_s", "memory_bits_mapped", "memory_bits_left_out", "cells_left_out")
    files = {"file": str(library.library), "files": list(map(str, library.files))}
    return {**files, **{key: getattr(library, key) for key in figures + more}}


def energy_record(
    estimates: Sequence[EnergyEstimate],
    activities: Sequence[ActivityEstimate] = (),
    libraries: Sequence[LibraryEstimate] = (),
    technology: Technology | None = None,
) -> Record:
    """What `energy --json` prints. A core that only a library can cost has the same keys, with no counts in them."""
    technology = technology or estimates[0].technology
    counted = {each.folder: _estimate_record(each) for each in estimates}
    simulated = {each.folder: _activity_record(each) for each in activities}
    mapped = {each.folder: _library_record(each) for each in libraries}
    designs = [
        folder_record(folder)
        | counted.get(folder, _NOT_COUNTED)
        | {"activity": simulated.get(folder), "library": mapped.get(folder)}
        for folder in [each.folder for each in libraries] or [each.folder for each in estimates]
    ]
    return {"technology": {"name": technology.name, "source": technology.source}, "designs": designs}


def technology_record(technology: Technology) -> Record:
    return {each.name: getattr(technology, each.name) for each in fields(technology) if not each.name.startswith("_")}
