"""The design folder: design.json, and the Verilog and other files beside it."""

import hashlib
import logging
import re
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

from .design import Design
from .errors import InputError
from .files import PathLike, check_format, explained, json_text, keep_copy, read_bytes, read_json, write_files

log = logging.getLogger(__name__)

MANIFEST = "design.json"
RESULTS = ("model.json", "samples.json", "report.html", "report.json", "energy.csv", "energy.png", "verify")
_FORMAT = "svmgen-design"
_VERSION = 2
_FIELD_OF_KEY = {
    "name": "name",
    "dim": "dim",
    "bx": "bx",
    "bf": "bf",
    "bw": "bw",
    "gamma": "gamma",
    "lambda": "lambda_",
    "int_bits": "int_bits",
}
_OPTIONS = {
    "classes": 2,
    "lanes": None,
    "bus": None,
    "bus_width": None,
    "arith": "ripple",
    "reset": "sync",
    "rounding": "truncate",
    "rounding_seed": 0,
    "frozen": False,
    "feature_bits": None,
}


@dataclass(frozen=True)
class DesignFolder:
    """A design on disk. It can stand wherever its path is expected."""

    path: Path
    design: Design

    @classmethod
    def open(cls, path: PathLike) -> "DesignFolder":
        """Read a folder that `generate` wrote."""
        directory = Path(path)
        if not directory.is_dir():
            raise InputError(f"{directory} is not a folder: give the one that `svmgen generate` wrote.")
        if not (directory / MANIFEST).exists():
            raise InputError(f"{directory} holds no {MANIFEST}: give a folder that `svmgen generate` wrote.")
        folder = cls(directory, _read_manifest(directory / MANIFEST).design)
        if not folder.verilog.is_file():
            raise InputError(f"{folder.verilog} is missing: run `svmgen generate` again.")
        return folder

    @property
    def verilog(self) -> Path:
        """The Verilog file."""
        return self.path / f"{self.design.name}.v"

    def __fspath__(self) -> str:
        return str(self.path)


def parameters(design: Design) -> dict[str, Any]:
    """The design as results give it."""
    reset_to = "zero" if design.reset_weights is None else "trained"
    return {**_sizes(design), **_options(design), "reset_to": reset_to}


def _sizes(design: Design) -> dict[str, Any]:
    return {key: getattr(design, field) for key, field in _FIELD_OF_KEY.items()}


def _options(design: Design) -> dict[str, Any]:
    return {key: getattr(design, key) for key in _OPTIONS}


def has_options(design: Design) -> bool:
    """Without any, files keep version 1 of their formats, which every release reads."""
    return _options(design) != _OPTIONS or design.reset_weights is not None


def stored_parameters(design: Design) -> dict[str, Any]:
    """The design as files hold it."""
    options = {**_options(design), "reset_weights": design.reset_weights} if has_options(design) else {}
    return _sizes(design) | options


def folder_record(folder: DesignFolder) -> dict[str, Any]:
    return {**parameters(folder.design), "dir": str(folder.path), "verilog": str(folder.verilog)}


def from_parameters(path: Path, document: Mapping[str, Any], with_options: bool = False) -> Design:
    """The inverse of `stored_parameters`, for a document read from path."""
    try:
        options = {key: document[key] for key in (*_OPTIONS, "reset_weights") if with_options}
        return Design(**{field: document[key] for key, field in _FIELD_OF_KEY.items()}, **options)
    except KeyError as error:
        raise InputError(f'{path} lacks "{error.args[0]}".') from None
    except InputError as error:
        raise InputError(f"{path}: {error}") from None


def save_design(
    path: PathLike,
    design: Design,
    verilog: str,
    extras: Mapping[str, str] = {},
    renewed: Collection[str] = (),
    companions: Mapping[str, str] | None = None,
) -> DesignFolder:
    """Write the folder in one step, and keep a copy of any design file that svmgen did not write as it stands.

    `renewed` names results that the caller will write. Earlier ones go now, so that none outlives its design.
    `companions` are files that follow from the design, such as its testbench. They replace all earlier ones. Without
    them, the earlier ones stay only if the design is the same.
    """
    folder = DesignFolder(Path(path), design)
    texts = {folder.verilog.name: verilog, **(companions or {})}
    digests = {name: _digest(text.encode()) for name, text in texts.items()}
    with explained("write to", folder.path):
        earlier = _earlier_manifest(folder.path / MANIFEST)
        known = earlier.companions if earlier else {}
        if earlier and earlier.design != design:
            _name_stale_results(folder, earlier.design, renewed)
        elif companions is None:
            digests = known | digests
        ours = {*known.values(), *([earlier.verilog_digest] if earlier else [])}
        for name in texts:
            _keep_if_edited(folder.path / name, ours, digests[name])
        for result in (folder.path / name for name in renewed):
            if result.is_file():
                if not _is_our_result(result, in_design_folder=earlier is not None):
                    keep_copy(result)
                if result.name not in extras:
                    result.unlink()
    version = _VERSION if has_options(design) else 1
    document = {"format": _FORMAT, "version": version, **stored_parameters(design)}
    document["verilog_sha256"] = digests.pop(folder.verilog.name)
    if digests:
        document["files_sha256"] = digests
    write_files(folder.path, {**texts, **extras, MANIFEST: json_text(document)})
    written = [folder.path / name for name in (*texts, *extras, MANIFEST)]
    with explained("write to", folder.path):
        for stale in (folder.path / name for name in known if name not in digests):
            # Where file names ignore case, one of the earlier names can be a new file.
            if stale.is_file() and not any(map(stale.samefile, written)):
                _keep_if_edited(stale, ours)
                stale.unlink()
    return folder


def companion_names(folder: DesignFolder) -> list[str]:
    return list(_read_manifest(folder.path / MANIFEST).companions)


class _Manifest(NamedTuple):
    design: Design
    verilog_digest: str
    companions: dict[str, str]  # the digest of each, as it was written


def _read_manifest(path: Path) -> _Manifest:
    document = check_format(path, read_json(path), _FORMAT, _VERSION, ())
    design = from_parameters(path, document, document["version"] > 1)
    listed = document.get("files_sha256")
    # These files may be removed, so only such names count as svmgen gives: none leads out of the folder.
    own = re.compile(rf"{design.name}(_[a-z]+\.|\.(?!v$))[a-z]+")
    companions = {name: str(listed[name]) for name in listed if own.fullmatch(name)} if isinstance(listed, dict) else {}
    return _Manifest(design, str(document.get("verilog_sha256")), companions)


def _earlier_manifest(path: Path) -> _Manifest | None:
    if path.is_file():
        try:
            return _read_manifest(path)
        except InputError:
            keep_copy(path)
    return None


def _name_stale_results(folder: DesignFolder, earlier: Design, renewed: Collection[str]) -> None:
    names = [*RESULTS, *[f"{earlier.name}.v"] * (earlier.name != folder.design.name)]
    if stale := [name for name in names if (folder.path / name).exists() and name not in renewed]:
        log.warning("In %s, these are of the earlier design: %s.", folder.path, ", ".join(stale))


def _keep_if_edited(path: Path, ours: Collection[str], coming: str | None = None) -> None:
    if path.is_file() and _digest(read_bytes(path)) not in (*ours, coming):
        keep_copy(path)


def _is_our_result(path: Path, in_design_folder: bool) -> bool:
    """The model and the reports name svmgen at their start. The energy files have no place for that."""
    return in_design_folder if path.stem == "energy" else b"svmgen" in read_bytes(path)[:1000]


def _digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()
