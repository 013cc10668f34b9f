"""What a user asks of a design, and of a search."""

from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass, fields, replace
from numbers import Real
from typing import Any, Self

from svmgen.model.data import Dataset, Scaling
from svmgen.model.golden.schedule import MAX_SAMPLES
from svmgen.spec import Design, InputError
from svmgen.spec.design import (
    MAX_BF,
    MAX_CLASSES,
    MAX_DIM,
    MAX_GUARD,
    check_class_weight,
    check_gamma,
    check_lambda,
    check_seed,
)
from svmgen.spec.kernel import MAX_VECTORS
from svmgen.spec.options import AUTO, CoreOptions, core_options
from svmgen.spec.tables import check_table_options
from svmgen.util.errors import one_of, warn, whole_number

from .metric import METRICS

DEFAULT_MISMATCH = 0.01
INSTRUCTION_ENERGY = 150e-12  # joules
MAX_CANDIDATES = 100_000
MAX_FRONT = 6
PARALLEL = "none"  # as the lanes of a search
TABLE = "table"  # as the kernel
_OF_LEARNING = (
    *("adapt", "lanes", "serial", "rounding", "rounding_seed", "decay", "guard", "gamma_steps", "restore", "reset_to"),
    *("gamma", "lambda_", "int_bits"),
)


@dataclass(frozen=True, kw_only=True)
class Settings(CoreOptions):
    """The target, and any choices that the user has made already. Those left at None are made on validation rows.

    Attributes:
        mismatch: The share of predictions that may differ from floating point. 0.01 unless `error` is given.
        error: A target error rate. It leaves for the mismatch what the floating-point model does not use up.
        scaling: A `Scaling`, or only its method: "standard" still has its divisor chosen.
        samples: How many samples training gets. By default ten passes, kept within 10,000 to 100,000.
        classes: How many the data must have. By default any number will do.
        reset_to: The weights after reset: "trained", or "zero". `adapt` and `restore` imply the first.
        metric: What choices minimise: "error", or "balanced" for the mean of the classes' errors. "auto" is
            "balanced" where the error would hide a rare class, unless `error` is given.
        min_sensitivity: Of two classes, the share of +1 that a design must find. Choices then minimise false alarms.
        class_weight: A weight for some labels, or "balanced". By default it follows from the metric.
        adapt: Choose for a core that starts from trained weights, which it resets to, and goes on learning in order.
        labels: The share of samples that come with a label in the field.
        kernel: How many vectors a kernel front end has, "table" for a table core, or "auto" to try both kinds. None
            is a linear core.
        vdd, rate: The supply voltage and the samples a second at which the core is costed. By default the voltage
            of least energy, and as many as that allows.
        clock: In hertz, a clock that never stops. By default the core gets only the clocks that its samples need.
        instruction_energy: In joules, that of one instruction on the processor which runs the C version.
        guard: As for `Design`, or "auto" to have it chosen, as `adapt` and `min_sensitivity` do. A guarded core
            must pass the field trial, and is frozen if none that learns does.
        decay: As for `Design`. "auto" is "step" in a guarded core, and else "always".

    The other attributes are the options of `Design`.
    """

    mismatch: float | None = None
    error: float | None = None
    scaling: Scaling | str | None = None
    gamma: float | None = None
    lambda_: float | None = None
    int_bits: int | None = None
    samples: int | None = None
    seed: int = 0
    name: str = "svm_sgd"
    classes: int | None = None
    reset_to: str = "trained"
    metric: str = AUTO
    min_sensitivity: float | None = None
    class_weight: Mapping[str, int] | str | None = None
    adapt: bool = False
    labels: float = 1.0
    kernel: int | str | None = None
    vdd: float | None = None
    rate: float | None = None
    clock: float | None = None
    instruction_energy: float = INSTRUCTION_ENERGY
    decay: str = AUTO
    guard: int | str | None = None  # type: ignore[assignment]

    @property
    def learns(self) -> bool:
        """Whether the core is to go on learning."""
        return not self.frozen

    @property
    def guarded(self) -> bool:
        """Whether the core that is chosen must have a guard, and pass the field trial."""
        return not self.frozen and (self.adapt or (self.guard, self.min_sensitivity) != (None, None))

    @property
    def tries_tables(self) -> bool:
        """Whether a table core is asked for, or may be chosen."""
        if self.kernel == AUTO:
            with suppress(InputError):
                self._check_tables()
                return True
        return self.kernel == TABLE

    def _check_tables(self) -> None:
        check_table_options(self)
        if (self.gamma, self.lambda_) != (None, None) or self.decay == "always":
            raise InputError("A table core steps by one and has no decay: leave out --gamma, --lambda and --decay.")

    @property
    def scalings(self) -> list[Scaling]:
        """The scalings that are left to choose among."""
        if isinstance(self.scaling, Scaling):
            return [self.scaling]
        if self.scaling == "none":
            return [Scaling("none")]
        usual = [Scaling("minmax"), *(Scaling("standard", divisor) for divisor in (1.0, 2.0, 4.0))]
        return [scaling for scaling in usual if self.scaling in (None, scaling.method)]

    def with_guard(self) -> Self:
        """The same job, but a core that learns must have a guard."""
        return self if self.frozen or self.guarded else replace(self, guard=AUTO)

    def without_learning(self) -> Self:
        """The same job for a frozen core, less the options that only learning has."""
        defaults: dict[str, Any] = {each.name: each.default for each in fields(self) if each.name in _OF_LEARNING}
        return replace(self, frozen=True, **defaults)

    def narrowest_design(self, data: Dataset) -> Design:
        """A design for this data with the name and the options that were given, whose widths a search fills in."""
        if self.classes not in (None, classes := len(data.classes)):
            raise InputError(
                f"--classes is {self.classes}, but the label column {data.label!r} of {data.source} has {classes} "
                "values: leave --classes out, or check --label."
            )
        if self.min_sensitivity is not None and classes > 2:
            raise InputError(
                f"--min-sensitivity is for two classes, and {data.source} has {classes}: use --metric balanced."
            )
        return self._narrowest(data.dim, classes)

    def warn_of_idle_options(self) -> None:
        """Name those that others override. They are not refused, since they were once the defaults."""
        if self.frozen and self.reset_to == "zero":
            warn("A frozen core has its trained weights built in, so --reset-to zero has no effect.")
        if self.min_sensitivity is not None and self.metric != AUTO:
            warn("With --min-sensitivity, choices minimise false alarms, so --metric %s has no effect.", self.metric)

    def _narrowest(self, dim: int, classes: int) -> Design:
        # There are no weights to freeze yet. Stages change no result, so they too are left until the core is chosen.
        options = core_options(self, name=self.name, frozen=False, pipeline=0)
        if self.guarded:
            options |= {"decay": "step", "guard": MAX_GUARD if options["guard"] is None else options["guard"]}
        return Design(dim=dim, bx=1, bf=1, bw=1, gamma=self.gamma or 0.5, classes=classes, **options)

    def __post_init__(self) -> None:
        for field in ("mismatch", "error"):
            if (share := getattr(self, field)) is not None and not (isinstance(share, Real) and 0 <= float(share) < 1):
                raise InputError(f"{field} must be a share from 0 to below 1, such as 0.01 for 1%, not {share!r}.")
        checks: dict[str, Callable[[Any], object]] = {
            "mismatch": float,
            "error": float,
            "gamma": check_gamma,
            "lambda_": check_lambda,
            "int_bits": lambda value: whole_number("int_bits", value, 0, MAX_BF - 1),
            "samples": lambda value: whole_number("samples", value, 100, MAX_SAMPLES),
            "seed": check_seed,
            "classes": lambda value: whole_number("classes", value, 2, MAX_CLASSES),
            "min_sensitivity": lambda value: check_share("min_sensitivity", value),
            "labels": lambda value: check_share("labels", value),
            "kernel": lambda value: (
                value if value in (AUTO, TABLE) else whole_number("kernel", value, 1, MAX_VECTORS, ", table or auto")
            ),
            "class_weight": _checked_class_weight,
            "lanes": lambda value: whole_number("lanes", value, 1, MAX_DIM),
        }
        for field, check in checks.items():
            if getattr(self, field) is not None:
                object.__setattr__(self, field, check(getattr(self, field)))
        if not self.scalings:
            raise InputError(f"The scaling must be minmax, standard or none, not {self.scaling!r}.")
        one_of("reset_to", self.reset_to, ("zero", "trained"))
        if self.kernel is not None and (self.mismatch, self.int_bits) != (None, None):
            raise InputError("With --kernel, widths follow the validation error: leave out --mismatch and --int-bits.")
        one_of("metric", self.metric, METRICS)
        if self.adapt and self.frozen:
            raise InputError("A frozen core cannot adapt: give --adapt or --frozen, and not both.")
        if self.adapt or self.restore:
            object.__setattr__(self, "reset_to", "trained")
        if self.guarded and self.decay == "always":
            raise InputError(
                "This core gets a guard against forgetting, which decay on every sample would undo: leave out --decay."
            )
        # Making a design refuses the rest now, and not after the search.
        design = self._narrowest(self.lanes or 1, self.classes or 2)
        if self.kernel == TABLE:
            self._check_tables()
        if self.serial and self.kernel is not None:
            raise InputError("A serial core cannot have a kernel: give --lanes in place of --serial.")
        if self.frozen:
            replace(design, frozen=True, reset_weights=(0,) * design.weight_count)
        # A folded core stands in for a frozen or a kernel core, since all three can have stages.
        replace(design, pipeline=self.pipeline, lanes=1 if self.frozen or self.kernel else design.lanes)


@dataclass(frozen=True, kw_only=True)
class Search(Settings):
    """How far `explore_designs` searches, and the choices that the user has made already, as for `Settings`.

    Attributes:
        candidates: How many designs the golden model tries, 20 to 100,000.
        front: The most designs on the front, 1 to 6.
        arith, rounding: Each is searched if it is "auto".
        lanes: As for `Design`, or "auto" to try parallel, folded and serial cores, or "none" for a parallel one. By
            default it is "auto" with a `rate`, and else "none".
        vdd: By default the technology's nominal supply.
        clock_gate: None tries both.
        guard: Every core that learns has one, whose limit is searched unless it is given.
        keep_features: A core that learns reads every bit of every feature. `adapt` implies it.
        mismatch: If it is given, a core that learns keeps the scaling, B_X, B_F and weights that `design` chooses.
        kernel: Kernel or table cores join the linear ones, and the recommendation is held to the most accurate of all.
            With "table", that is so only if it is far more accurate than the baseline.
        error: The validation error to stay within, in place of the baseline's.
    """

    candidates: int = 5000
    front: int = 4
    arith: str = AUTO
    rounding: str = AUTO
    lanes: int | str | None = None  # type: ignore[assignment]
    clock_gate: bool | None = None  # type: ignore[assignment]
    keep_features: bool = False

    @property
    def tries_folding(self) -> bool:
        """Whether the search chooses among parallel, folded and serial cores."""
        return not self.serial and (self.lanes == AUTO or (self.lanes is None and self.rate is not None))

    def for_linear_cores(self) -> Settings:
        """What `design` would be given for the same job, but with no front end, and without the operating point."""
        given: dict[str, Any] = {each.name: getattr(self, each.name) for each in fields(Settings)}
        settled = core_options(self, decay=self.decay, guard=self.guard, clock_gate=bool(self.clock_gate))
        given |= settled | dict.fromkeys(["kernel", "vdd", "rate", "clock"])
        given["lanes"] = None if self.lanes == PARALLEL else given["lanes"]
        return Settings(**given)

    def __post_init__(self) -> None:
        object.__setattr__(self, "candidates", whole_number("candidates", self.candidates, 20, MAX_CANDIDATES))
        object.__setattr__(self, "front", whole_number("front", self.front, 1, MAX_FRONT))
        if self.arith == "behavioral":
            raise InputError(
                "Behavioural arithmetic has no cells whose energy could be searched: leave --arith out, and give the "
                "recommended model.json to `svmgen generate --arith behavioral --weights`."
            )
        if self.pipeline and not self.frozen and self.lanes in (None, AUTO, PARALLEL) and not self.serial:
            raise InputError(
                "This search tries parallel cores that learn, which cannot be pipelined, because each sample needs the "
                "weights that the one before it left: give --lanes a number, add --frozen, or leave out --pipeline."
            )
        checked = replace(self.for_linear_cores(), kernel=self.kernel).with_guard()
        for name in ("gamma", "lambda_", "int_bits", "labels", "reset_to"):
            object.__setattr__(self, name, getattr(checked, name))


def check_share(what: str, value: object) -> float:
    if isinstance(value, bool) or not isinstance(value, Real) or not 0 < float(value) <= 1:
        raise InputError(f"{what} must be a share above 0 and up to 1, such as 0.9 for 90%, not {value!r}.")
    return float(value)


def _checked_class_weight(given: object) -> dict[str, int] | str:
    if isinstance(given, Mapping):
        return {str(label): check_class_weight(weight) for label, weight in given.items()}
    if given != "balanced":
        raise InputError(f'class_weight must be "balanced", or give some labels a weight each, not {given!r}.')
    return "balanced"
