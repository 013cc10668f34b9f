"""What passes between `verify` and the bench, which runs inside the simulator's process."""

from dataclasses import dataclass, field

from svmgen.spec import Design

from ..results import Check
from ..stimulus import ReplayWorkload, Workload
from .units import Unit

# Both are pickles in a private scratch folder, which is the simulator's working directory.
JOB_FILE = "job.pickle"
OUTCOME_FILE = "outcome.pickle"
REPLAY_SCENARIO = "replay"


@dataclass(frozen=True)
class Job:
    design: Design
    units: list[Unit]
    workload: Workload | ReplayWorkload
    seed: int
    random_cycles: int
    stop_at_failure: bool
    clock_gates: tuple[str, ...] = ()


@dataclass
class Outcome:
    wrong_ports: dict[str, int] = field(default_factory=dict)
    cycles: int = 0
    checks: list[Check] = field(default_factory=list)
    hits: dict[str, int] = field(default_factory=dict)
    predictions: dict[str, list[int]] = field(default_factory=dict)  # y_hat as on the port, by scenario that passed
