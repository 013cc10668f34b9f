"""Results as they stand in JSON, in SI units. Released keys never go away."""

from collections.abc import Sequence
from dataclasses import asdict
from typing import Any

from svmgen.energy import EnergyEstimate
from svmgen.sim import Verification
from svmgen.spec.folder import folder_record

Record = dict[str, Any]


def verification_record(result: Verification) -> Record:
    plain = ("passed", "cycles", "mismatches", "simulator", "seed", "data", "scaling", "samples")
    findings = ("learned_error", "loaded_error", "coverage", "missed", "unreachable", "compiled", "replay")
    return {
        **{key: getattr(result, key) for key in plain + findings},
        "checks": [
            {"name": check.name, "cases": check.cases, "passed": not check.mismatches} for check in result.checks
        ],
        "failures": [{"check": check.name, **asdict(wrong)} for check in result.checks for wrong in check.mismatches],
        "junit": str(result.junit),
        "waves": result.waves and str(result.waves),
    }


def estimate_record(estimate: EnergyEstimate) -> Record:
    return {
        **folder_record(estimate.folder),
        **asdict(estimate.netlist),
        "meop": asdict(estimate.meop),
        "sweep": [asdict(point) for point in estimate.sweep],
    }


def energy_record(estimates: Sequence[EnergyEstimate]) -> Record:
    technology = estimates[0].technology
    return {
        "technology": {"name": technology.name, "source": technology.source},
        "designs": [estimate_record(estimate) for estimate in estimates],
    }
