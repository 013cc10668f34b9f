"""A design as the keys of a JSON object, in results and in stored files."""

from collections.abc import Mapping
from dataclasses import asdict
from pathlib import Path
from typing import Any

from .design import Design
from .errors import InputError
from .options import declared_options

_SIZES = {key: key for key in ("name", "dim", "bx", "bf", "bw", "gamma")} | {
    "lambda": "lambda_",
    "int_bits": "int_bits",
}


def parameters(design: Design) -> dict[str, Any]:
    """The design as results give it, which is without its centres and the weights that it resets to."""
    values = _values(design, newest_version())
    reset_to = "zero" if values.pop("reset_weights") is None else "trained"
    if kernel := values["kernel"]:
        values["kernel"] = {key: kernel[key] for key in kernel if key != "centres"}
    vectors = design.learner_dim if kernel else None
    return values | {"reset_to": reset_to, "vectors": vectors, "model_bits": design.model_bits}


def newest_version() -> int:
    """The highest version of a stored design that this svmgen reads."""
    return max(option.since for option in declared_options(Design).values())


def stored_version(design: Design) -> int:
    """The lowest version that can hold the design, so that as many releases as possible read it."""
    options = declared_options(design).items()
    return max((option.since for field, option in options if getattr(design, field.name) != field.default), default=1)


def stored_parameters(design: Design) -> dict[str, Any]:
    """The design as a file of `stored_version` holds it."""
    return _values(design, stored_version(design))


def from_parameters(path: Path, document: Mapping[str, Any], with_options: bool = False) -> Design:
    """The design in a document that was read from path. An option that the document lacks has its default."""
    try:
        sizes = {field: document[key] for key, field in _SIZES.items()}
        options = [field.name for field in declared_options(Design) if with_options and field.name in document]
        return Design(**sizes, **{key: document[key] for key in options})
    except KeyError as error:
        raise InputError(f'{path} lacks "{error.args[0]}".') from None
    except InputError as error:
        raise InputError(f"{path}: {error}") from None


def _values(design: Design, version: int) -> dict[str, Any]:
    options = {field.name: field.name for field, option in declared_options(design).items() if option.since <= version}
    values = {key: getattr(design, field) for key, field in (_SIZES | options).items()}
    return values | ({"kernel": asdict(design.kernel)} if design.kernel and "kernel" in values else {})
