"""Options that several commands share."""

import functools
import inspect
import re
from collections.abc import Callable
from dataclasses import asdict, dataclass, fields, is_dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal, cast

from typer import Argument, Option

from svmgen.spec import InputError
from svmgen.spec.design import check_class_weight, check_gamma, check_lambda
from svmgen.spec.options import CoreOptions, declared_options, left_open

if TYPE_CHECKING:
    from svmgen.flow import Settings

DataArgument = Annotated[
    Path | None,
    Argument(metavar="[DATA]", help="CSV, LIBSVM, ARFF, NPY, NPZ, Parquet or xlsx. Default: the built-in data."),
]
Output = Annotated[Path, Option("--output", "-o", metavar="DIR", help="The folder to write.")]
Name = Annotated[str, Option("--name", metavar="NAME", help="The name of the top module.")]
Seed = Annotated[int, Option(metavar="N", help="The seed of everything random.")]
Sim = Annotated[Literal["verilator", "icarus"] | None, Option(help="Default: Verilator if it is usable.")]
Tech = Annotated[
    Path | None,
    Option(
        metavar="FILE", help="A technology file, or one of 45 nm: nominal (the default), slow, fast or low-leakage."
    ),
]
Model = Annotated[
    Path | None,
    Option("--model", metavar="FILE", help="Take the weights from a LIBLINEAR or LIBSVM model of DATA."),
]
Json = Annotated[bool, Option("--json", help="Print one JSON object.")]

_POWERS = dict(zip([*"afpnum", "", *"kMG"], range(-18, 12, 3), strict=True)) | {"µ": -6, "μ": -6, "K": 3}
LanesOrAuto = Annotated[
    str | None, Option(metavar="P|auto", help="Fold the core onto P multipliers. auto tries folding too.")
]
GateOrEither = Annotated[
    bool | None, Option("--clock-gate/--no-clock-gate", help="Gate the clocks of resting registers. Default: try both.")
]
Labels = Annotated[str, Option(metavar="SHARE", help="The share of samples that come with a label in the field.")]


@dataclass(frozen=True)
class Goal:
    """The target, and choices that the user makes in place of the search."""

    metric: Annotated[
        Literal["auto", "error", "balanced"],
        Option(
            help="What choices minimise. balanced is the mean of the classes' errors: auto takes it for a rare class."
        ),
    ] = "auto"
    min_sensitivity: Annotated[
        str | None, Option(metavar="SHARE", help="Find this share of the positive class, with the fewest false alarms.")
    ] = None
    adapt: Annotated[
        bool, Option("--adapt", help="Choose for a core that starts from trained weights and goes on learning.")
    ] = False
    labels: Labels = "1"
    kernel: Annotated[
        str | None, Option(metavar="J|auto", help="For curved boundaries: a kernel front end with J vectors.")
    ] = None
    mismatch: Annotated[
        str | None, Option(metavar="SHARE", help="Predictions that may differ from floating point. Default: 0.01.")
    ] = None
    error: Annotated[str | None, Option(metavar="SHARE", help="A target error rate, instead or as well.")] = None
    gamma: Annotated[str | None, Option(metavar="POWER", help="The step size, as 2^-5 or 0.03125.")] = None
    lambda_: Annotated[str | None, Option("--lambda", metavar="POWER", help="The regularisation, likewise.")] = None
    int_bits: Annotated[int | None, Option(metavar="N", help="Integer bits of a weight.")] = None
    samples: Annotated[int | None, Option(metavar="N", help="Training samples. Default: by the size of DATA.")] = None
    seed: Seed = 0

    def settings(self, scale: str | None, hardware: "Hardware", **others: Any) -> "Settings":
        from svmgen.flow import Settings

        return Settings(**self.keywords(hardware), scaling=scale, **others)

    def keywords(self, hardware: "Hardware") -> dict[str, Any]:
        """These options and the core's, as `Settings` takes them."""
        gamma = None if self.gamma is None else check_gamma(self.gamma)
        lambda_ = None if self.lambda_ is None else check_lambda(self.lambda_)
        given: dict[str, Any] = asdict(self) | {"gamma": gamma, "lambda_": lambda_}
        given |= {key: share(given[key]) for key in ("mismatch", "error", "min_sensitivity", "labels")}
        given |= {field: value for field, value in asdict(hardware).items() if value is not None}
        given["kernel"] = count(self.kernel)
        if (self.adapt or hardware.restore) and hardware.reset_to == "zero":
            flag = "--adapt" if self.adapt else "--restore"
            raise InputError(f"{flag} needs the trained weights in the core, so it cannot go with --reset-to zero.")
        return given | {"class_weight": hardware.class_weights}


@dataclass(frozen=True, kw_only=True)
class Hardware(CoreOptions):
    """The options of a core. With none of them, it is the paper's datapath."""

    classes: Annotated[
        int | None, Option(metavar="K", help="Classes: 2 to 128. Default: as many as DATA has, or else 2.")
    ] = None
    reset_to: Annotated[
        Literal["zero", "trained"] | None,
        Option(help="The weights after reset. Default: trained, where there are any."),
    ] = None
    decay: str = left_open("decay", "auto is step with a guard, and else always.")
    class_weight: Annotated[
        list[str] | None,
        Option(
            metavar="LABEL=N", help="That label takes N times the step: 1, 2, 4 up to 64. Repeat it, or give balanced."
        ),
    ] = None

    @property
    def class_weights(self) -> dict[str, int] | str | None:
        """The weight of each label that is named, or "balanced"."""
        if not self.class_weight or set(self.class_weight) == {"balanced"}:
            return "balanced" if self.class_weight else None
        weights: dict[str, int] = {}
        for text in self.class_weight:
            if not (found := re.fullmatch(r"(.+)=\s*([-+]?[0-9]{1,9})(?:\.0*)?\s*", text, re.S)):
                raise InputError(f"--class-weight takes LABEL=N, as in alarm=8, or balanced alone, and not {text!r}.")
            label, weight = found[1].strip(), check_class_weight(int(found[2]))
            if weights.setdefault(label, weight) != weight:
                raise InputError(f"--class-weight gives the label {label!r} two weights: keep one.")
        return weights


@dataclass(frozen=True, kw_only=True)
class SearchedHardware(Hardware):
    """The options of a core, of which a search chooses those that are not given."""

    lanes: LanesOrAuto = None  # type: ignore[assignment]
    clock_gate: GateOrEither = None  # type: ignore[assignment]
    arith: str = left_open("arith", "auto tries the first two.")
    rounding: str = left_open("rounding", "auto tries all.")


@dataclass(frozen=True)
class Operation:
    """Where the core will run."""

    vdd: Annotated[str | None, Option(metavar="VOLTS", help="The supply. Default: the one of least energy.")] = None
    rate: Annotated[str | None, Option(metavar="HZ", help="Samples a second. Default: as many as it can take.")] = None

    @property
    def keywords(self) -> dict[str, Any]:
        return {
            "vdd": None if self.vdd is None else quantity("--vdd", self.vdd, "V", "0.6 or 600mV"),
            "rate": None if self.rate is None else quantity("--rate", self.rate, "Hz", "100, 44.1k or 2MHz"),
        }


def as_flags(*groups: Any) -> list[str]:
    """The words that give these groups of options their values again."""
    words = []
    for group in groups:
        for each in fields(group):
            flag, value = f"--{each.name.rstrip('_').replace('_', '-')}", getattr(group, each.name)
            if value != each.default and isinstance(value, bool):
                words.append(flag if value else f"--no-{flag[2:]}")
            elif value != each.default:
                words += [word for one in (value if isinstance(value, list) else [value]) for word in (flag, str(one))]
    return words


def count(text: str | None) -> int | str | None:
    """A whole number from its text. Other text, such as auto, is passed on."""
    return int(text) if text and re.fullmatch(r"\s*[0-9]{1,9}\s*", text) else text


def share(text: str | None) -> float | str | None:
    """A share from text such as 0.01 or 1%. Other text is passed on, for `Settings` to refuse."""
    try:
        return None if text is None else float(text.removesuffix("%")) / (100 if text.endswith("%") else 1)
    except ValueError:
        return text


def quantity(flag: str, text: str, unit: str, example: str) -> float:
    """A number with an SI prefix and its unit, both optional. The unit is taken first, so 2m is two metres."""
    number = r"([-+]?(?:\d+\.?\d*|\.\d+))(?:[eE]([-+]?\d{1,3}))?"
    units = f"{unit}|{unit.lower()}" if unit != "F" else unit  # a lone f is femto
    if found := re.fullmatch(rf"\s*{number}\s*([{''.join(_POWERS)}]??)(?:{units})?\s*", text):
        return float(f"{found[1]}e{int(found[2] or 0) + _POWERS[found[3]]}")
    raise InputError(f"{flag} must be a number such as {example}, not {text!r}.")


def _flags(group: Any) -> dict[str, inspect.Parameter]:
    """The fields of a dataclass as Typer's parameters. An option of a core gets its flag from its declaration."""
    parameters = dict(inspect.signature(group).parameters)
    for field, declared in declared_options(group).items():
        flag = Option(f"--{field.name.replace('_', '-')}", metavar=declared.metavar, help=declared.help)
        kind: Any = cast(Any, Literal)[declared.choices] if declared.choices else field.type
        parameters[field.name] = parameters[field.name].replace(annotation=Annotated[kind, flag])
    return parameters


def with_groups(command: Callable[..., int | None]) -> Callable[..., int | None]:
    """Show Typer each field of a dataclass parameter as an option, and hand the command the dataclass."""
    declared = inspect.signature(command).parameters
    groups: dict[str, Any] = {name: each.annotation for name, each in declared.items() if is_dataclass(each.annotation)}
    members = {name: _flags(group) for name, group in groups.items()}

    @functools.wraps(command)
    def grouped(**values: Any) -> int | None:
        for name, group in groups.items():
            values[name] = group(**{field: values.pop(field) for field in members[name]})
        return command(**values)

    flat = [each for name, parameter in declared.items() for each in members.get(name, {name: parameter}).values()]
    grouped.__annotations__ = {each.name: each.annotation for each in flat}
    grouped.__dict__["__signature__"] = inspect.Signature([each.replace(kind=each.KEYWORD_ONLY) for each in flat])
    del grouped.__dict__["__wrapped__"]
    return grouped
