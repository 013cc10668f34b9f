"""What a user asks of a design."""

from dataclasses import dataclass
from numbers import Real

from svmgen.model.data import Scaling
from svmgen.model.golden.schedule import MAX_SAMPLES
from svmgen.spec import Design, InputError
from svmgen.spec.design import MAX_BF, check_gamma, check_lambda, check_seed, whole_number

DEFAULT_MISMATCH = 0.01


@dataclass(frozen=True, kw_only=True)
class Settings:
    """The target, and any choices that the user has made already. Those left at None are made on validation rows.

    Attributes:
        mismatch: The share of predictions that may differ from floating point. 0.01 unless `error` is given.
        error: A target error rate. It leaves for the mismatch what the floating-point model does not use up.
        scaling: A `Scaling`, or only its method: "standard" still has its divisor chosen.
        samples: How many samples training gets. By default ten passes, kept within 10,000 to 100,000.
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

    def __post_init__(self) -> None:
        for field in ("mismatch", "error"):
            if (share := getattr(self, field)) is not None and not (isinstance(share, Real) and 0 <= float(share) < 1):
                raise InputError(f"{field} must be a share from 0 to below 1, such as 0.01 for 1%, not {share!r}.")
        checks = {
            "mismatch": float,
            "error": float,
            "gamma": check_gamma,
            "lambda_": check_lambda,
            "int_bits": lambda value: whole_number("int_bits", value, 0, MAX_BF - 1),
            "samples": lambda value: whole_number("samples", value, 100, MAX_SAMPLES),
            "seed": check_seed,
        }
        for field, check in checks.items():
            if getattr(self, field) is not None:
                object.__setattr__(self, field, check(getattr(self, field)))
        if not scalings(self):
            raise InputError(f"The scaling must be minmax, standard or none, not {self.scaling!r}.")
        Design(dim=1, bx=1, bf=1, bw=1, name=self.name)  # refuses a bad name now, and not after the search


def scalings(settings: Settings) -> list[Scaling]:
    """Those to choose among."""
    if isinstance(settings.scaling, Scaling):
        return [settings.scaling]
    if settings.scaling == "none":
        return [Scaling("none")]
    usual = [Scaling("minmax"), *(Scaling("standard", divisor) for divisor in (1.0, 2.0, 4.0))]
    return [scaling for scaling in usual if settings.scaling in (None, scaling.method)]
