"""Results as they stand in JSON, in SI units. Released keys never go away."""

import math
from collections.abc import Sequence
from dataclasses import asdict, fields, is_dataclass
from pathlib import Path
from typing import Any, cast

import numpy as np

from svmgen.energy import EnergyEstimate, LibraryEstimate, NetlistStatistics, Technology
from svmgen.model.data import Scaling
from svmgen.model.search.adaptation import Adaptation, Contest
from svmgen.model.search.choice import Choice
from svmgen.model.search.evidence import Bounds
from svmgen.model.search.field_trial import FieldTrial, TrialStage
from svmgen.model.search.held_out import GroupTest, HeldOut
from svmgen.model.search.metric import Tally
from svmgen.model.search.window_table import WindowTable
from svmgen.sim import Verification
from svmgen.spec.folder import folder_record, parameters
from svmgen.util.files import json_text

from ..activity.measure import TASKS, ActivityEstimate
from ..comparison import Comparison
from ..describe.choice import reasons
from ..results import AdaptResult, DesignResult, Exploration, ExploredDesign, PaperResult
from ..rival import rival_of
from ..wording import csv_text, features_read

Record = dict[str, Any]

_PER_SAMPLE = "clocks_per_sample working_clocks memory meop at_vdd sweep"
_NOT_COUNTED: Record = dict.fromkeys([*(each.name for each in fields(NetlistStatistics)), *_PER_SAMPLE.split()])
_OF_A_LIBRARY = (
    "files area critical_path_s leakage_w full_adder half_adder clock_gate cells sample_time_s memory_bits_mapped "
    "memory_bits_left_out cells_left_out"
)
_FRONT_COLUMNS = (
    "role bx bf bw int_bits gamma lambda rounding arith scaling energy_j vdd validation_error test_error test_spread "
    "verified folder features decay lanes clock_gate power_w area_ge luck serial area_um2"
)


def stored(kind: str, record: Record) -> str:
    """A record as the text of a file."""
    return json_text({"format": f"svmgen-{kind}", "version": 1} | record)


def _plain(value: Any) -> Any:
    """What JSON can hold. It has no NaN, and no infinity, which is what (9) gives for a row on the boundary."""
    if isinstance(value, float):
        return value if math.isfinite(value) else None
    if isinstance(value, Path | Scaling):
        return str(value)
    if is_dataclass(value):
        value = {each.name: getattr(value, each.name) for each in fields(value) if not each.name.startswith("_")}
    if isinstance(value := value._asdict() if hasattr(value, "_asdict") else value, dict):
        return {key: _plain(each) for key, each in value.items()}
    return list(map(_plain, value)) if isinstance(value, list | tuple) else value


def _record(holder: object, attributes: str, **more: Any) -> Record:
    """Some attributes, whose names are parted by spaces, and further keys."""
    return cast(Record, _plain({key: getattr(holder, key) for key in attributes.split()} | more))


def _tally(tally: Tally | None, prefix: str = "") -> Record:
    """Sensitivity and specificity are null with more than two classes, and everything is without a tally."""
    record = {key: tally and getattr(tally, key) for key in ("error", "balanced_error", "recall", "confusion")}
    record["specificity"], record["sensitivity"] = tally.recall if tally and len(tally.recall) == 2 else (None, None)
    return {prefix + key: value for key, value in record.items()}


def _grouped(groups: list[Record]) -> Record:
    return {"groups": groups, "worst_group": next(iter(groups), None)}


def _test(test: HeldOut) -> Record:
    def both(holder: HeldOut | GroupTest) -> Record:
        return {"rows": sum(holder.loaded.rows)} | _tally(holder.loaded, "loaded_") | _tally(holder.learned, "learned_")

    from_zero: Record | None = None
    if test.from_zero:
        from_zero = {"orders": len(test.from_zero), **{key: test.spread(key) for key in ("error", "balanced_error")}}
        from_zero["recall"] = list(map(test.recall_spread, range(len(test.loaded.rows))))
    groups = _grouped([{"name": each.name, **both(each)} for each in test.groups])
    return _record(test, "float_error mismatch mismatch_interval", **both(test), from_zero=from_zero, **groups)


def trial_record(trial: FieldTrial, classes: Sequence[str]) -> Record:
    def stage(each: TrialStage) -> Record:
        record: Record = {"class": None if each.fed is None else classes[each.fed], "passed": each.strain <= 1}
        for when, errors in (("before", each.before), ("after", each.after)):
            record[f"error_{when}"] = float(np.nansum(errors * trial.shares))
            record[f"recall_{when}"] = (1 - errors).tolist()
        return _record(each, "kind labels", **record)

    return {"passed": trial.passed, "stages": list(map(stage, trial.stages)), "drift": _plain(trial.drift)}


def _adaptation(found: Adaptation) -> Record:
    def contest(each: Contest) -> Record:
        return {"rows": sum(each.frozen.rows)} | {name: _tally(tally) for name, tally in each._asdict().items()}

    forgetting = [
        {"class": name, "rows": run.labels, "recall_before": found.overall.frozen.recall, "recall_after": after.recall}
        for (name, after), run in zip(found.forgetting.items(), found.field_trial.stages, strict=False)
    ]
    return {
        **_record(found, "classes labels helps verdict", **contest(found.overall), forgetting=forgetting),
        **_grouped([{"name": name, **contest(each)} for name, each in found.groups.items()]),
        "over_time": list(map(contest, found.over_time)),
        "field_trial": trial_record(found.field_trial, found.classes),
    }


def adapt_record(result: AdaptResult) -> Record:
    run = {"data": result.verification.data, "verify": verification_record(result.verification)}
    return _adaptation(result.adaptation) | run | _record(result, "plot caveats")


def outcome_record(run: Verification) -> Record:
    """As much of a verification as a search keeps, and as a summary needs."""
    digest = run.folder.verilog_sha256
    return _record(run, "passed cycles mismatches simulator learned_error missed", verilog_sha256=digest)


def verification_record(run: Verification) -> Record:
    return outcome_record(run) | _record(
        run,
        "seed data scaling samples loaded_error coverage unreachable compiled replay junit waves",
        checks=[_record(check, "name cases", passed=not check.mismatches) for check in run.checks],
        failures=[{"check": check.name, **asdict(wrong)} for check in run.checks for wrong in check.mismatches],
    )


def _held_out(choice: Choice) -> Record:
    return {
        "metric": choice.evaluator.metric.key,
        "test": _test(choice.test),
        "adapt": choice.adaptation and _adaptation(choice.adaptation),
        "field_trial": choice.field_trial and trial_record(choice.field_trial, choice.data.classes),
        **_record(choice, "unfit unused_columns", shifted=choice.has_shifted),
        "front_end": choice.front and choice.front.record,
    }


def _windows(choice: Choice) -> Record:
    if not isinstance(table := choice.data, WindowTable):
        return {}
    tried = [_record(each, "samples error", features=len(each.features)) for each in table.tried]
    return {
        "windows": _record(table.windows, "held_out mixed gaps ignored parted", names=table.feature_names, tried=tried)
    }


def _run(choice: Choice) -> Record:
    data, imported, agreement = choice.data, choice.imported, 1 - choice.test.mismatch
    sizes = {"features": data.feature_names, "training_rows": len(choice.evaluator.y), "test_rows": choice.test.rows}
    return {
        "imported": imported and _record(imported, "source factor error clipping", agreement=agreement),
        "caveats": choice.caveats,
        **_held_out(choice),
        **_record(choice.model, "seed samples", scaling=choice.model.scaler.scaling, target_mismatch=choice.target),
        "data": _record(data, "source label classes group ordered split_by dropped_rows", **sizes),
        **_windows(choice),
    }


def choice_record(choice: Choice, bounds: Bounds) -> Record:
    """What `bounds` and `design` have in common."""
    weights, recall = choice.model.weights, [1 - each for each in choice.class_errors]
    return {
        "choice": {**parameters(choice.shipped.design), "reasons": reasons(choice, bounds)},
        **_run(choice),
        "validation": _record(
            choice, "trials", loss=choice.validation_loss, error=choice.validation_error, recall=recall
        ),
        **_record(choice, "freezing", weights=weights[..., :-1].tolist(), bias=weights[..., -1].tolist()),
        "int_bits": choice.design.int_bits,
        **_record(bounds, "table", geometric=[{"bf": bf, "bx": bx} for bf, bx in bounds.geometric.items()]),
    }


def design_record(result: DesignResult) -> Record:
    estimates, activities = [result.energy] if result.energy else [], [result.activity] if result.activity else []
    return {
        **choice_record(result.choice, result.bounds),
        **_record(result, "passed proved caveats convergence gain report"),
        "verify": verification_record(result.verification),
        "energy": energy_record(estimates, activities) if estimates or activities else None,
        "compare": comparison_record(result.comparison),
    }


def checks_record(result: DesignResult) -> Record:
    """The outcome of its verification, and of any proof."""
    run = outcome_record(result.verification)
    return run | {"passed": run["passed"] and result.proved is not False, "proved": result.proved}


def comparison_record(comparison: Comparison) -> Record:
    return _record(comparison, "losses p_value wrong_tool verdict", models=comparison.entries)


def compare_record(comparison: Comparison, plot: Path) -> Record:
    choice, run = comparison.choice, verification_record(comparison.verification)
    own = _record(comparison, "caveats", choice=parameters(choice.shipped.design), verify=run, plot=plot)
    return comparison_record(comparison) | _run(choice) | own


def paper_record(result: PaperResult) -> Record:
    return {
        **_record(result, "saving activity_saving claims files", fig2a=result.classification, fig2b=result.learning),
        "verify": list(map(verification_record, result.verifications)),
        "energy": energy_record(result.estimates, result.activities),
    }


def _explored(each: ExploredDesign) -> Record:
    return {
        **parameters(each.design),
        **_record(each, "scaling validation_error luck energy_j vdd power_w", features=features_read(each.design)),
        **{key: each.budget and getattr(each.budget, key) for key in ("area_ge", "area_um2")},
        **_record(each, "budget", software=rival_of(each.design, each.budget)),
        **_record(each, "test_error test_spread test_errors passes_trial verify", dir=each.directory),
    }


def exploration_record(result: Exploration) -> Record:
    return {
        **_record(result, "passed data technology samples seed tried tolerance caveats compare report"),
        **{key: (each := getattr(result, key)) and _explored(each) for key in ("recommended", "baseline", "bound")},
        **{key: list(map(_explored, getattr(result, key))) for key in ("front", "costed")},
        **(_held_out(result.choice) | _windows(result.choice) if result.choice else {}),
    }


def front_csv(result: Exploration) -> str:
    def row(each: ExploredDesign) -> list[object]:
        record = _explored(each) | {"role": " ".join(result.roles(each)), "folder": each.folder_name}
        record["verified"] = each.verify["passed"] if each.verify else ""
        return [record[key] for key in _FRONT_COLUMNS.split()]

    return csv_text([_FRONT_COLUMNS.split(), *map(row, result.chosen)])


def energy_record(
    estimates: Sequence[EnergyEstimate],
    activities: Sequence[ActivityEstimate] = (),
    libraries: Sequence[LibraryEstimate] = (),
    technology: Technology | None = None,
) -> Record:
    """What `energy --json` prints. A core that only a library can cost has the same keys, with no counts in them."""
    counted = {each.folder: asdict(each.netlist) | _record(each, _PER_SAMPLE) for each in estimates}
    simulated = {
        each.folder: _record(each, "data scaling seed samples", **dict.fromkeys(TASKS) | each.tasks)
        | _record(each, "budget", software=rival_of(each.folder.design, each.budget))
        for each in activities
    }
    mapped = {each.folder: _record(each, _OF_A_LIBRARY, file=each.library) for each in libraries}
    designs = [
        folder_record(folder)
        | counted.get(folder, _NOT_COUNTED | {"sweep": []})
        | {"activity": simulated.get(folder), "library": mapped.get(folder)}
        for folder in [each.folder for each in libraries] or dict.fromkeys([*simulated, *counted])
    ]
    return {
        "technology": _record(technology or (estimates or activities)[0].technology, "name source"),
        "designs": designs,
    }


def technology_record(technology: Technology, file: Path) -> Record:
    return {**_plain(technology), "file": str(file)}
