"""The file of initial weights, which `$readmemh` and `generate --weights` both read."""

import logging
import re
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path

import numpy as np

from svmgen.model.golden import quantise_weights
from svmgen.model.trained import TrainedModel
from svmgen.spec import Design, InputError
from svmgen.util.text import read_text

log = logging.getLogger(__name__)

_VERSION = 1
_MOST_BYTES = 32 << 20
_COMMENT = re.compile(r"//[^\n]*|/\*.*?(?:\*/|\Z)", re.S)


def weights_text(design: Design, weights: Iterable[int]) -> str:
    sizes = " ".join(f"{key}={value}" for key, value in _sizes(design).items())
    order = f"{'Centre' if design.kernel else 'Feature'} 0 is first and the bias last"
    if design.tables:
        order = f"Entry 0 is first, and zeros fill each classifier up to {design.learner_dim + 1} numbers"
    order += "." if design.classifiers == 1 else ", class by class."
    header = [
        f"// svmgen-weights version={_VERSION} {sizes}",
        f"// Two's complement, in hexadecimal. One unit is 2^{design.int_bits + 1 - design.bw}.",
        f"// {order}",
    ]
    mask, form = (1 << design.bw) - 1, f"0{-(-design.bw // 4)}x"
    return "\n".join([*header, *(format(weight & mask, form) for weight in weights)]) + "\n"


def with_weights_from(path: Path, design: Design) -> tuple[Design, TrainedModel | None]:
    """The design, resetting to the weights of a file. If that is a model.json, its model and any front ends too."""
    text = read_text(path, "a text file of weights", _MOST_BYTES)
    if not text.lstrip().startswith("{"):
        return replace(design, reset_weights=_parse(path, text, design)), None
    model = TrainedModel.load(path)
    if window := model.design.window:
        if (design.dim, design.bx) != (len(window.features), window.output_bits):
            raise InputError(f"For the window of {path}, give --dim {len(window.features)} --bx {window.output_bits}.")
        design = replace(design, dim=window.channels, bx=window.sample_bits, window=window)
    if model.design.kind != "linear" and (model.design.dim, model.design.classes) == (design.dim, design.classes):
        if model.design.bx != design.bx:
            raise InputError(f"The core of {path} measures features of {model.design.bx} bits, so give that as --bx.")
        design = replace(design, kernel=model.design.kernel, tables=model.design.tables)
    if model.design.guard and design.learns and not design.guard:
        log.warning(
            "The model's core has a guard against forgetting, and this one has none: add --guard %d.",
            model.design.guard,
        )
    return replace(design, reset_weights=model_weights(design, model, str(path))), model


def with_feature_bits_of(model: TrainedModel, design: Design) -> Design:
    """The design, reading the same bits of each feature as the model's core, as far as that can be carried over."""
    made_for, bits = model.design, model.design.feature_bits
    if bits is None:
        return design
    if made_for.bx != design.bx:
        log.warning("The model's feature bits are for --bx %d, so this core reads every feature whole.", made_for.bx)
        return design
    if design.learns and not made_for.learns:
        log.warning("The model's feature bits are for a frozen core, so this core reads every feature whole.")
        return design
    if made_for.learns and not design.learns and set(bits) - {0, design.bx}:
        log.warning(
            "The model's core cuts each feature down to its own bits, and a frozen core's host rounds it to them, "
            "so some predictions may differ."
        )
    return replace(design, feature_bits=bits)


def model_weights(design: Design, model: TrainedModel, source: str = "The model") -> tuple[int, ...]:
    """The model's real weights, quantised for a core that may have other widths than its own."""
    made_for = model.design
    if (made_for.dim, made_for.classes) != (design.dim, design.classes):
        raise InputError(
            f"{source} is for {made_for.dim} features and {made_for.classes} classes, "
            f"and this core has {design.dim} and {design.classes}: see --dim and --classes."
        )
    if made_for.front_ends != design.front_ends:
        raise InputError(
            f"{source} and this core do not have the same front ends, so its weights would mean nothing here."
        )
    if design.int_bits < made_for.int_bits and (largest := np.abs(model.weights).max()) > 2**design.int_bits:
        raise InputError(f"{source} has a weight of size {largest:.4g}, so give --int-bits {made_for.int_bits}.")
    return tuple(quantise_weights(design, model.weights).ravel().tolist())


def _sizes(design: Design) -> dict[str, int]:
    sizes = {"classes": design.classes, "dim": design.on_features.dim, "bw": design.bw, "int-bits": design.int_bits}
    return sizes | ({} if design.kind == "linear" else {design.kind: design.learner_dim})


def _check_header(path: Path, text: str, design: Design) -> None:
    """The same digits are other numbers to a core of other sizes. Files from other tools have no header."""
    if not (header := re.search(r"svmgen-weights\b.*", text.lower())):
        return
    stated = {key: int(value) for key, value in re.findall(r"(?<!\S)([a-z-]+)\s*=\s*([0-9]{1,9})", header[0])}
    if (version := stated.get("version", 1)) > _VERSION:
        raise InputError(f"{path} has format version {version}, and this svmgen reads up to {_VERSION}: upgrade it.")
    for kind, rest in (("kernel", "centres"), ("table", "comparisons")):
        if kind in stated and design.kind != kind:
            raise InputError(
                f"{path} holds the weights of a {kind} core and not its {rest}: give its model.json instead."
            )
    for key, value in _sizes(design).items():
        if stated.get(key, value) != value:
            raise InputError(f"{path} is for a core with --{key} {stated[key]}, and this one has {value}.")


def _parse(path: Path, text: str, design: Design) -> tuple[int, ...]:
    _check_header(path, text, design)
    # Demanding every digit is what tells decimal numbers, and words of another width, from the real thing.
    digits, half = -(-design.bw // 4), 1 << (design.bw - 1)
    word = re.compile(f"[0-9a-fA-F]{{{digits}}}")
    weights: list[int] = []
    bare = _COMMENT.sub(lambda comment: " " + "\n" * comment[0].count("\n"), text)
    for found in re.finditer(r"\S+", bare):
        token = found[0].replace("_", "")
        if re.fullmatch("@[0-9a-fA-F]+", token) and int(token[1:], 16) == len(weights):
            continue
        if not word.fullmatch(token) or (value := int(token, 16)) >> design.bw:
            line = bare.count("\n", 0, found.start()) + 1
            wanted = f"a weight of {design.bw} bits, as {digits} hexadecimal digits in two's complement"
            if token.startswith("@"):
                wanted = f"the next address, which is @{len(weights):x}"
            raise InputError(f"{path}, line {line}: {found[0][:40]!r} is not {wanted}.")
        if len(weights) == design.weight_count:
            raise InputError(f"{path} holds more than the {design.weight_count:,} weights of this core.")
        weights.append((value ^ half) - half)
    if len(weights) < design.weight_count:
        raise InputError(f"{path} holds {len(weights):,} weights, and this core has {design.weight_count:,}.")
    return tuple(weights)
