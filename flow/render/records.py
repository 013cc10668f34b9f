"""Results as they stand in JSON, in SI units. Released keys never go away."""

import math
from collections.abc import Sequence
from dataclasses import asdict, fields
from pathlib import Path
from typing import Any

import numpy as np

from svmgen.energy import EnergyEstimate, LibraryEstimate, NetlistStatistics, Technology
from svmgen.model.search.adaptation import Adaptation, Contest
from svmgen.model.search.choice import Choice
from svmgen.model.search.evidence import Bounds
from svmgen.model.search.field_trial import FieldTrial
from svmgen.model.search.held_out import GroupTest, HeldOut
from svmgen.model.search.metric import Tally
from svmgen.sim import Proof, Verification
from svmgen.spec.folder import folder_record, parameters
from svmgen.util.files import json_text

from ..activity.budget import budget_record
from ..activity.measure import TASKS, ActivityEstimate
from ..comparison import Comparison
from ..describe.choice import reasons
from ..paper.claims import PaperResult
from ..results import AdaptResult, DesignResult, Exploration, ExploredDesign
from ..wording import csv_text, features_read

Record = dict[str, Any]
_PER_SAMPLE = ("clocks_per_sample", "working_clocks", "memory", "meop", "at_vdd")
_NOT_COUNTED: Record = dict.fromkeys([*(each.name for each in fields(NetlistStatistics)), *_PER_SAMPLE]) | {"sweep": []}
_FRONT_COLUMNS = (
    *("role", "bx", "bf", "bw", "int_bits", "gamma", "lambda", "rounding", "arith", "scaling", "energy_j", "vdd"),
    *("validation_error", "test_error", "test_spread", "verified", "folder", "features", "decay", "lanes"),
    *("clock_gate", "power_w", "area_ge", "luck"),
)


def stored(kind: str, record: Record) -> str:
    """A record as the text of a file."""
    return json_text({"format": f"svmgen-{kind}", "version": 1} | record)


def _picked(holder: object, *keys: str) -> Record:
    return {key: getattr(holder, key) for key in keys}


def _finite(value: float) -> float | None:
    """JSON has no NaN, and no infinity, which is what (9) gives for a row on the boundary."""
    return value if math.isfinite(value) else None


def tally_record(tally: Tally | None, prefix: str = "") -> Record:
    """Sensitivity and specificity are null with more than two classes, and everything is without a tally."""
    record = {key: tally and getattr(tally, key) for key in ("error", "balanced_error", "recall", "confusion")}
    record["specificity"], record["sensitivity"] = tally.recall if tally and len(tally.recall) == 2 else (None, None)
    return {prefix + key: value for key, value in record.items()}


def held_out_record(test: HeldOut) -> Record:
    def both(holder: HeldOut | GroupTest) -> Record:
        tallies = tally_record(holder.loaded, "loaded_") | tally_record(holder.learned, "learned_")
        return {"rows": sum(holder.loaded.rows), **tallies}

    groups = [{"name": each.name, **both(each)} for each in test.groups]
    figures = _picked(test, "float_error", "mismatch", "mismatch_interval")
    from_zero = _from_zero(test) if test.from_zero else None
    return both(test) | figures | {"from_zero": from_zero, "groups": groups, "worst_group": next(iter(groups), None)}


def _from_zero(test: HeldOut) -> Record:
    recall = [each and each._asdict() for each in map(test.recall_spread, range(len(test.loaded.rows)))]
    errors = {key: test.spread(key)._asdict() for key in ("error", "balanced_error")}
    return {"orders": len(test.from_zero), **errors, "recall": recall}


def adaptation_record(found: Adaptation) -> Record:
    def contest(each: Contest) -> Record:
        return {"rows": sum(each.frozen.rows)} | {name: tally_record(tally) for name, tally in each._asdict().items()}

    groups, before = [{"name": name, **contest(each)} for name, each in found.groups.items()], found.overall.frozen
    return {
        **_picked(found, "classes", "labels", "helps", "verdict"),
        **contest(found.overall),
        "over_time": list(map(contest, found.over_time)),
        "groups": groups,
        "worst_group": next(iter(groups), None),
        "forgetting": [
            {"class": name, "rows": run.labels, "recall_before": before.recall, "recall_after": after.recall}
            for (name, after), run in zip(found.forgetting.items(), found.field_trial.stages, strict=False)
        ],
        "field_trial": trial_record(found.field_trial, found.classes),
    }


def adapt_record(result: AdaptResult) -> Record:
    run = {"data": result.verification.data, "verify": verification_record(result.verification)}
    return adaptation_record(result.adaptation) | run | {"plot": str(result.plot), "caveats": result.caveats}


def verification_record(result: Verification) -> Record:
    return {
        **_picked(result, "passed", "cycles", "mismatches", "simulator", "seed", "data", "scaling", "samples"),
        **_picked(result, "learned_error", "loaded_error", "coverage", "missed", "unreachable", "compiled", "replay"),
        "checks": [
            {"name": check.name, "cases": check.cases, "passed": not check.mismatches} for check in result.checks
        ],
        "failures": [{"check": check.name, **asdict(wrong)} for check in result.checks for wrong in check.mismatches],
        "verilog_sha256": result.folder.verilog_sha256,
        "junit": str(result.junit),
        "waves": result.waves and str(result.waves),
    }


def outcome_record(run: Verification) -> Record:
    """As much of a verification as a search keeps, and as a summary needs."""
    kept = _picked(run, "passed", "cycles", "mismatches", "simulator", "learned_error")
    return kept | {"missed": list(run.missed), "verilog_sha256": run.folder.verilog_sha256}


def proof_record(proof: Proof) -> Record:
    outcome = _picked(proof, "proved", "status", "yosys", "timeout")
    return folder_record(proof.folder) | outcome | {"blocks": [asdict(block) for block in proof.blocks]}


def _held_out(choice: Choice) -> Record:
    return {
        "metric": choice.evaluator.metric.key,
        "test": held_out_record(choice.test),
        "adapt": choice.adaptation and adaptation_record(choice.adaptation),
        "field_trial": choice.field_trial and trial_record(choice.field_trial, choice.data.classes),
        "unfit": choice.unfit,
        "shifted": choice.has_shifted,
        "unused_columns": choice.unused_columns,
        "front_end": choice.front and choice.front.record,
    }


def _run_record(choice: Choice) -> Record:
    data, model, imported = choice.data, choice.model, choice.imported
    return {
        "imported": imported
        and _picked(imported, "source", "factor", "error", "clipping") | {"agreement": 1 - choice.test.mismatch},
        "caveats": choice.caveats,
        **_held_out(choice),
        "target_mismatch": choice.target,
        "scaling": str(model.scaler.scaling),
        **_picked(model, "seed", "samples"),
        "data": {
            **_picked(data, "source", "label", "classes", "group", "ordered", "split_by"),
            "features": data.feature_names,
            "training_rows": len(choice.split.x_train),
            "test_rows": len(choice.split.x_test),
            "dropped_rows": data.dropped_rows,
        },
    }


def choice_record(choice: Choice, bounds: Bounds) -> Record:
    """What `bounds` and `design` have in common."""
    model = choice.model
    return {
        "choice": {**parameters(choice.design), "reasons": reasons(choice, bounds)},
        **_run_record(choice),
        "validation": {
            "loss": _finite(choice.validation_loss),
            "error": choice.validation_error,
            "recall": [_finite(1 - each) for each in choice.class_errors],
            "trials": [asdict(trial) | {"loss": _finite(trial.loss)} for trial in choice.trials],
        },
        "freezing": choice.freezing and asdict(choice.freezing),
        "weights": model.weights[..., :-1].tolist(),
        "bias": model.weights[..., -1].tolist(),
        "int_bits": choice.design.int_bits,
        "geometric": [{"bf": bf, "bx": bx} for bf, bx in bounds.geometric.items()],
        "table": [asdict(row) | {"eq9": _finite(row.eq9)} for row in bounds.table],
    }


def design_record(result: DesignResult) -> Record:
    return {
        **choice_record(result.choice, result.bounds),
        **_picked(result, "passed", "caveats"),
        "convergence": result.convergence and asdict(result.convergence),
        "verify": verification_record(result.verification),
        "energy": result.energy and energy_record([result.energy], [result.activity] if result.activity else []),
        "compare": comparison_record(result.comparison),
        "gain": result.gain and {name: each._asdict() for name, each in result.gain._asdict().items()},
        "report": str(result.report),
    }


def comparison_record(comparison: Comparison) -> Record:
    models = [asdict(entry) for entry in comparison.entries]
    return {"models": models, **_picked(comparison, "losses", "p_value", "wrong_tool", "verdict")}


def compare_record(comparison: Comparison, plot: Path) -> Record:
    choice = comparison.choice
    return {
        **comparison_record(comparison),
        "choice": parameters(choice.design),
        **_run_record(choice),
        "caveats": comparison.caveats,
        "verify": verification_record(comparison.verification),
        "plot": str(plot),
    }


def paper_record(result: PaperResult) -> Record:
    return {
        **_picked(result, "saving", "activity_saving"),
        "claims": [asdict(claim) for claim in result.claims],
        "fig2a": asdict(result.classification),
        "fig2b": asdict(result.learning),
        "verify": [verification_record(run) for run in result.verifications],
        "energy": energy_record(result.estimates, result.activities),
        "files": [str(path) for path in result.files],
    }


def explored_record(explored: ExploredDesign) -> Record:
    return {
        **parameters(explored.design),
        "scaling": str(explored.scaling),
        **_picked(explored, "validation_error", "luck", "energy_j", "vdd", "power_w"),
        "features": features_read(explored.design),
        "area_ge": explored.budget and explored.budget.area_ge,
        "budget": explored.budget and budget_record(explored.budget),
        **_picked(explored, "test_error", "test_spread", "test_errors", "passes_trial", "verify"),
        "dir": explored.directory and str(explored.directory),
    }


def exploration_record(result: Exploration) -> Record:
    return {
        **_picked(result, "passed", "data", "technology", "samples", "seed", "tried", "tolerance"),
        "caveats": list(result.caveats),
        "recommended": explored_record(result.recommended),
        "baseline": explored_record(result.baseline),
        "bound": result.bound and explored_record(result.bound),
        "front": [explored_record(each) for each in result.front],
        "costed": [explored_record(each) for each in result.costed],
        "compare": result.compare,
        "report": str(result.report),
        **(_held_out(result.choice) if result.choice else {}),
    }


def trial_record(trial: FieldTrial, classes: Sequence[str]) -> dict[str, Any]:
    def recall(errors: Any) -> list[float | None]:
        return [None if np.isnan(each) else 1 - each for each in errors.tolist()]

    stages = [
        {
            "kind": each.kind,
            "class": None if each.fed is None else classes[each.fed],
            "labels": each.labels,
            "passed": each.strain <= 1,
            "error_before": float(np.nansum(each.before * trial.shares)),
            "error_after": float(np.nansum(each.after * trial.shares)),
            "recall_before": recall(each.before),
            "recall_after": recall(each.after),
        }
        for each in trial.stages
    ]
    return {"passed": trial.passed, "stages": stages}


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


def front_csv(result: Exploration) -> str:
    def row(each: ExploredDesign) -> list[object]:
        record = explored_record(each) | {"role": " ".join(result.roles(each)), "folder": each.folder_name}
        record["verified"] = each.verify["passed"] if each.verify else ""
        return [record[key] for key in _FRONT_COLUMNS]

    return csv_text([_FRONT_COLUMNS, *map(row, result.chosen)])
