"""What a user asks of a design, and of a search."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from numbers import Real
from typing import Any

from svmgen.model.data import Dataset, Scaling
from svmgen.model.golden.schedule import MAX_SAMPLES
from svmgen.spec import Design, InputError
from svmgen.spec.design import MAX_BF, MAX_CLASSES, MAX_DIM, check_gamma, check_lambda, check_seed, one_of, whole_number
from svmgen.spec.options import CoreOptions, core_options

DEFAULT_MISMATCH = 0.01
MAX_CANDIDATES = 100_000
MAX_FRONT = 6


@dataclass(frozen=True, kw_only=True)
class Settings(CoreOptions):
    """The target, and any choices that the user has made already. Those left at None are made on validation rows.

    Attributes:
        mismatch: The share of predictions that may differ from floating point. 0.01 unless `error` is given.
        error: A target error rate. It leaves for the mismatch what the floating-point model does not use up.
        scaling: A `Scaling`, or only its method: "standard" still has its divisor chosen.
        samples: How many samples training gets. By default ten passes, kept within 10,000 to 100,000.
        classes: How many the data must have. By default any number will do.
        lanes, bus, bus_width, arith, reset, rounding, rounding_seed, frozen: As for `Design`.
        reset_to: "zero", or "trained" for the weights that would else be loaded.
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
    reset_to: str = "zero"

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
            "lanes": lambda value: whole_number("lanes", value, 1, MAX_DIM),
        }
        for field, check in checks.items():
            if getattr(self, field) is not None:
                object.__setattr__(self, field, check(getattr(self, field)))
        if not scalings(self):
            raise InputError(f"The scaling must be minmax, standard or none, not {self.scaling!r}.")
        one_of("reset_to", self.reset_to, ("zero", "trained"))
        # Making a design refuses the rest now, and not after the search.
        design = _narrowest(self, self.lanes or 1, self.classes or 2)
        if self.frozen:
            replace(design, frozen=True, reset_weights=(0,) * design.weight_count)


@dataclass(frozen=True, kw_only=True)
class Search:
    """How far `explore_designs` searches, and the choices that the user has made already.

    Attributes:
        candidates: How many designs the golden model tries, 20 to 100,000.
        front: The most designs on the front, 1 to 6.
        scaling, samples, seed, name: As for `Settings`.
    """

    candidates: int = 5000
    front: int = 4
    scaling: Scaling | str | None = None
    samples: int | None = None
    seed: int = 0
    name: str = "svm_sgd"

    def __post_init__(self) -> None:
        object.__setattr__(self, "candidates", whole_number("candidates", self.candidates, 20, MAX_CANDIDATES))
        object.__setattr__(self, "front", whole_number("front", self.front, 1, MAX_FRONT))
        settings_of(self)


def settings_of(search: Search) -> Settings:
    return Settings(scaling=search.scaling, samples=search.samples, seed=search.seed, name=search.name)


def narrowest_design(settings: Settings, data: Dataset) -> Design:
    """A design for this data with the name and the options of the settings, whose widths a search fills in."""
    if settings.classes not in (None, classes := len(data.classes)):
        raise InputError(
            f"--classes is {settings.classes}, but the label column {data.label!r} of {data.source} has {classes} "
            "values: leave --classes out, or check --label."
        )
    return _narrowest(settings, data.dim, classes)


def _narrowest(settings: Settings, dim: int, classes: int) -> Design:
    options = core_options(settings, name=settings.name, frozen=False)  # until there are weights to freeze
    return Design(dim=dim, bx=1, bf=1, bw=1, gamma=settings.gamma or 0.5, classes=classes, **options)


def scalings(settings: Settings) -> list[Scaling]:
    """The scalings that the settings leave to choose among."""
    if isinstance(settings.scaling, Scaling):
        return [settings.scaling]
    if settings.scaling == "none":
        return [Scaling("none")]
    usual = [Scaling("minmax"), *(Scaling("standard", divisor) for divisor in (1.0, 2.0, 4.0))]
    return [scaling for scaling in usual if settings.scaling in (None, scaling.method)]
