"""Options that several commands share. Those that most users need have no heading, and come first in the help."""

import functools
import inspect
import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import is_dataclass
from inspect import Parameter
from pathlib import Path
from typing import Annotated, Any, Literal, cast, get_args

from typer import Argument, Option

from svmgen.spec import InputError
from svmgen.spec.design import check_class_weight, check_gamma, check_lambda
from svmgen.spec.options import AUTO, CoreOptions, declared_options

Given = dict[str, Any]

_ACCURACY, _TRAINING, _CORE, _FIELD = "Accuracy", "Training", "The core", "Learning on chip"
READING, SEARCH, TOOLS = "Reading the data", "The search", "Tools"
HEADINGS = (READING, _ACCURACY, _TRAINING, _CORE, _FIELD, SEARCH, TOOLS)
_OF_LEARNING = ("rounding", "rounding_seed", "decay", "guard", "gamma_steps", "restore")


_DATA = "CSV, LIBSVM, ARFF, NPY, NPZ, Parquet or xlsx, or with --window a folder. Default: the built-in data."
DataArgument = Annotated[Path | None, Argument(metavar="[DATA]", help=_DATA)]
Output = Annotated[Path, Option("--output", "-o", metavar="DIR", help="The folder to write.")]
Seed = Annotated[int, Option(metavar="N", help="The seed of everything random.")]
Sim = Annotated[
    Literal["verilator", "icarus"] | None, Option(help="Default: Verilator if it is usable.", rich_help_panel=TOOLS)
]
Tech = Annotated[
    Path | None,
    Option(
        metavar="FILE",
        help="A technology file, sky130, or one of 45 nm: nominal (the default), slow, fast or low-leakage.",
        rich_help_panel=TOOLS,
    ),
]
Model = Annotated[
    Path | None,
    Option(
        "--model",
        metavar="FILE",
        help="Take the weights from a LIBLINEAR or LIBSVM model of DATA.",
        rich_help_panel=_TRAINING,
    ),
]
Json = Annotated[bool, Option("--json", help="Print one JSON object.")]

_POWERS = dict(zip([*"afpnum", "", *"kMG"], range(-18, 12, 3), strict=True)) | {"µ": -6, "μ": -6, "K": 3}
_OPERATING = {  # each option's unit, and examples for a message
    "vdd": ("V", "0.6 or 600mV"),
    "rate": ("Hz", "100, 44.1k or 2MHz"),
    "clock": ("Hz", "32768, 32.768k or 8MHz"),
    "instruction_energy": ("J", "150p or 0.02nJ"),
}
CLOCK = "The clock that the core is given, which never stops."
INSTRUCTION = "What an instruction takes on the processor that the core must beat. Default: 150pJ."
LABELS = "The share of samples that come with a label in the field."


def _flag(
    name: str, kind: Any, metavar: str | None, text: str, heading: str | None, default: Any = None, spelling: str = ""
) -> Parameter:
    """The option for a field of `Settings`."""
    spelling = spelling or f"--{name.rstrip('_').replace('_', '-')}"
    annotation = Annotated[kind, Option(spelling, metavar=metavar, help=text, rich_help_panel=heading)]
    return Parameter(name, Parameter.KEYWORD_ONLY, default=default, annotation=annotation)


def _core_flags(**left_open: str) -> list[Parameter]:
    """Those that `CoreOptions` declares. One that is left open is auto by default, with the meaning given here."""
    flags = []
    for field, declared in declared_options(CoreOptions).items():
        choices, text, default = declared.choices, declared.help, field.default
        if meaning := left_open.get(field.name):
            choices, text, default = (AUTO, *choices), f"{text} {meaning}", AUTO
        kind = cast(Any, Literal)[choices] if choices else field.type
        heading = None if field.name == "bus" else _FIELD if field.name in _OF_LEARNING else _CORE
        flags.append(_flag(field.name, kind, declared.metavar, text, heading, default))
    return flags


_METRIC = "What choices minimise. balanced is the mean of the classes' errors: auto takes it for a rare class."
_SENSITIVITY = "Find this share of the positive class, with the fewest false alarms."
_MISMATCH = "Predictions that may differ from floating point. Default: 0.01."
_ADAPT = "Choose for a core that starts from trained weights and goes on learning."
_GOAL = [
    _flag("metric", Literal["auto", "error", "balanced"], None, _METRIC, _ACCURACY, AUTO),
    _flag("min_sensitivity", str | None, "SHARE", _SENSITIVITY, _ACCURACY),
    _flag("mismatch", str | None, "SHARE", _MISMATCH, _ACCURACY),
    _flag("error", str | None, "SHARE", "A target error rate, instead or as well.", _ACCURACY),
    _flag(
        "kernel",
        str | None,
        "J|table|auto",
        "For curved boundaries: a kernel with J vectors, tables, or the better.",
        None,
    ),
    _flag("adapt", bool, None, _ADAPT, None, False),
    _flag("labels", str, "SHARE", LABELS, _FIELD, "1"),
    _flag("gamma", str | None, "POWER", "The step size, as 2^-5 or 0.03125.", _TRAINING),
    _flag("lambda_", str | None, "POWER", "The regularisation, likewise.", _TRAINING),
    _flag("int_bits", int | None, "N", "Integer bits of a weight.", _TRAINING),
    _flag("samples", int | None, "N", "Training samples. Default: by the size of DATA.", _TRAINING),
    _flag("seed", int, "N", "The seed of everything random.", _TRAINING, 0),
]
_OPERATION = [
    _flag("rate", str | None, "HZ", "Samples a second. Default: as many as it can take.", None),
    _flag("vdd", str | None, "VOLTS", "The supply. Default: the one of least energy.", None),
    _flag("clock", str | None, "HZ", CLOCK, None),
    _flag("instruction_energy", str | None, "JOULES", INSTRUCTION, TOOLS),
]
_NAME = _flag("name", str, "NAME", "The name of the top module.", _CORE, "svm_sgd")
_DECAY = "auto is step with a guard, and else always."
_RESET_TO = "The weights after reset. Default: trained, where there are any."
_CLASS_WEIGHT = "That label takes N times the step: 1, 2, 4 up to 64. Repeat it, or give balanced."
_HARDWARE = [
    *_core_flags(decay=_DECAY),
    _flag("classes", int | None, "K", "Classes: 2 to 128. Default: as many as DATA has, or else 2.", _CORE),
    _flag("reset_to", Literal["zero", "trained"] | None, None, _RESET_TO, _CORE),
    _flag("class_weight", list[str] | None, "LABEL=N", _CLASS_WEIGHT, _FIELD),
]
_GATES = "Gate the clocks of resting registers. Default: try both."
_LANES = "Fold the core onto P multipliers. auto tries folded and serial cores too, and is the default with --rate."
_KEEP = "Read every bit of every feature, as where the data may drift."
_SEARCH = [
    *_core_flags(decay=_DECAY, arith="auto tries the first two.", rounding="auto tries all."),
    _flag("lanes", str | None, "P|auto|none", _LANES, _CORE),
    _flag("clock_gate", bool | None, None, _GATES, _CORE, spelling="--clock-gate/--no-clock-gate"),
    _flag("vdd", str | None, "VOLTS", "The supply. Default: the technology's nominal one.", None),
    _flag("keep_features", bool, None, _KEEP, SEARCH, False),
    _flag("candidates", int, "N", "Designs to try in the golden model: 20 to 100000.", SEARCH, 5000),
    _flag("front", int, "N", "The most designs on the front: 1 to 6.", SEARCH, 4),
]

# What `with_groups` hands a command as one dictionary. Of two options with one name, the later counts.
ForGenerate = Annotated[Given, [*_HARDWARE, _NAME]]
ForChoice = Annotated[Given, [*_GOAL, *_HARDWARE]]
ForDesign = Annotated[Given, [*_OPERATION, *_GOAL, *_HARDWARE, _NAME]]
ForSearch = Annotated[Given, [*_OPERATION, *_GOAL, *_HARDWARE, _NAME, *_SEARCH]]


def keywords(given: Given, scaling: str | None) -> Given:
    """The options as `Settings` and `Search` take them."""
    for flag in ("adapt", "restore"):
        if given[flag] and given["reset_to"] == "zero":
            raise InputError(f"--{flag} needs the trained weights in the core, so it cannot go with --reset-to zero.")
    readers: dict[str, Callable[[Any], Any]] = {
        **dict.fromkeys(("mismatch", "error", "min_sensitivity", "labels"), share),
        **dict.fromkeys(("kernel", "lanes"), _count),
        **{"gamma": check_gamma, "lambda_": check_lambda, "class_weight": class_weights},
        **{name: functools.partial(operating, name) for name in _OPERATING},
    }
    stated = {name: value for name, value in given.items() if value is not None}
    return (
        stated | {name: read(stated[name]) for name, read in readers.items() if name in stated} | {"scaling": scaling}
    )


def class_weights(texts: Sequence[str] | None) -> dict[str, int] | str | None:
    """The weight of each label that is named, or "balanced"."""
    if not texts or set(texts) == {"balanced"}:
        return "balanced" if texts else None
    weights: dict[str, int] = {}
    for text in texts:
        if not (found := re.fullmatch(r"(.+)=\s*([-+]?[0-9]{1,9})(?:\.0*)?\s*", text, re.S)):
            raise InputError(f"--class-weight takes LABEL=N, as in alarm=8, or balanced alone, and not {text!r}.")
        label, weight = found[1].strip(), check_class_weight(int(found[2]))
        if weights.setdefault(label, weight) != weight:
            raise InputError(f"--class-weight gives the label {label!r} two weights: keep one.")
    return weights


def _count(text: str | int) -> int | str:
    """A whole number from its text. Other text, such as auto, is passed on."""
    return int(text) if re.fullmatch(r"\s*[0-9]{1,9}\s*", str(text)) else text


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


def operating(name: str, text: str | None) -> float | None:
    """The value of an option that says where a core runs, if it was given."""
    return None if text is None else quantity(f"--{name.replace('_', '-')}", text, *_OPERATING[name])


def with_groups(command: Callable[..., int | None]) -> Callable[..., int | None]:
    """Show Typer each member of a group as an option, and hand the command the group.

    A group is a parameter that is a dataclass, or a dictionary that is annotated with a list of options.
    """
    declared = inspect.signature(command).parameters
    groups: dict[str, tuple[Any, Mapping[str, Parameter]]] = {}
    for name, each in declared.items():
        if is_dataclass(each.annotation):
            groups[name] = each.annotation, inspect.signature(cast(Any, each.annotation)).parameters
        elif get_args(each.annotation)[:1] == (Given,):
            groups[name] = dict, {flag.name: flag for flag in get_args(each.annotation)[1]}

    @functools.wraps(command)
    def grouped(**values: Any) -> int | None:
        for name, (make, members) in groups.items():
            values[name] = make(**{member: values.pop(member) for member in members})
        return command(**values)

    flat = [one for name, each in declared.items() for one in (groups[name][1].values() if name in groups else [each])]
    grouped.__annotations__ = {each.name: each.annotation for each in flat}
    grouped.__dict__["__signature__"] = inspect.Signature([each.replace(kind=each.KEYWORD_ONLY) for each in flat])
    del grouped.__dict__["__wrapped__"]
    return grouped
