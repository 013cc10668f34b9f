"""The energy results as they stand in JSON, in SI units. Released keys never go away."""

from collections.abc import Sequence
from dataclasses import asdict, fields
from itertools import zip_longest
from typing import Any

from svmgen.energy import EnergyEstimate, LibraryEstimate, Technology
from svmgen.spec.folder import folder_record

from .activity import TASKS, ActivityEstimate

Record = dict[str, Any]


def estimate_record(estimate: EnergyEstimate) -> Record:
    return {
        **folder_record(estimate.folder),
        **asdict(estimate.netlist),
        "meop": asdict(estimate.meop),
        "sweep": [asdict(point) for point in estimate.sweep],
    }


def _activity_record(activity: ActivityEstimate) -> Record:
    run = {key: getattr(activity, key) for key in ("data", "scaling", "seed", "samples")}
    return run | {task: asdict(getattr(activity, task)) for task in TASKS}


def _library_record(library: LibraryEstimate) -> Record:
    figures = ("area", "critical_path_s", "leakage_w", "full_adder", "half_adder", "cells")
    return {"file": str(library.library), **{key: getattr(library, key) for key in figures}}


def energy_record(
    estimates: Sequence[EnergyEstimate],
    activities: Sequence[ActivityEstimate] = (),
    libraries: Sequence[LibraryEstimate] = (),
) -> Record:
    technology = estimates[0].technology
    return {
        "technology": {"name": technology.name, "source": technology.source},
        "designs": [
            {
                **estimate_record(estimate),
                "activity": activity and _activity_record(activity),
                "library": library and _library_record(library),
            }
            for estimate, activity, library in zip_longest(estimates, activities, libraries)
        ],
    }


def technology_record(technology: Technology) -> Record:
    return {each.name: getattr(technology, each.name) for each in fields(technology) if not each.name.startswith("_")}
