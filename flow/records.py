"""Results as they stand in JSON, in SI units. Released keys never go away."""

import math
from dataclasses import asdict
from pathlib import Path

from svmgen.sim import Verification
from svmgen.spec.parameters import parameters

from .comparing.comparison import Comparison
from .design.outcome import DesignResult
from .design.reasons import reasons
from .energy_records import Record, energy_record
from .explore.outcome import Exploration, ExploredDesign
from .paper.job import PaperResult
from .search.choice import Choice
from .search.evidence import Bounds


def _picked(holder: object, *keys: str) -> Record:
    return {key: getattr(holder, key) for key in keys}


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


def _run_record(choice: Choice) -> Record:
    data, model, imported = choice.data, choice.model, choice.imported
    return {
        "imported": imported and _picked(imported, "source", "factor", "error", "clipping"),
        "caveats": choice.caveats,
        "target_mismatch": choice.target,
        "scaling": str(model.scaler.scaling),
        **_picked(model, "seed", "samples"),
        "data": {
            **_picked(data, "source", "label", "classes"),
            "features": data.feature_names,
            "training_rows": len(choice.split.y_train),
            "test_rows": len(choice.split.y_test),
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
            "loss": choice.validation_loss,
            "error": choice.validation_error,
            "trials": [asdict(trial) for trial in choice.trials],
        },
        "freezing": choice.freezing and asdict(choice.freezing),
        "test": asdict(choice.test),
        "weights": model.weights[..., :-1].tolist(),
        "bias": model.weights[..., -1].tolist(),
        "int_bits": choice.design.int_bits,
        "geometric": [{"bf": bf, "bx": bx} for bf, bx in bounds.geometric.items()],
        # JSON has no infinity, which is what (9) gives for a row on the boundary.
        "table": [{**asdict(row), "eq9": row.eq9 if math.isfinite(row.eq9) else None} for row in bounds.table],
    }


def design_record(result: DesignResult) -> Record:
    return {
        **choice_record(result.choice, result.bounds),
        "convergence": result.convergence and asdict(result.convergence),
        "verify": verification_record(result.verification),
        "energy": result.energy and energy_record([result.energy], [result.activity] if result.activity else []),
        "compare": comparison_record(result.comparison),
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
        **_picked(explored, "validation_error", "energy_j", "vdd"),
        **_picked(explored, "test_error", "test_spread", "test_errors", "verify"),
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
    }
