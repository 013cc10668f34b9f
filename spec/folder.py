"""The design folder: design.json, and the Verilog and other files beside it."""

import logging
import re
from collections.abc import Collection, Mapping
from contextlib import suppress
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

from svmgen.util.errors import InputError
from svmgen.util.files import PathLike, explained, json_text, read_bytes
from svmgen.util.outputs import claim, digest, save_results

from .design import Design
from .migrations import DESIGN_FORMAT
from .options import declared_options
from .parameters import FRONT_ENDS

log = logging.getLogger(__name__)

RECOMMENDED = "recommended"  # the subfolder in which `explore` puts its core
MANIFEST = "design.json"
VERIFY_FOLDER = "verify"
RESULTS = ("model.json", "samples.json", "report.html", "report.json", "energy.csv", "energy.png")
# By its key in a file, the field of each size. An option's key is its field's name.
_SIZES = {name.rstrip("_"): name for name in ("name", "dim", "bx", "bf", "bw", "gamma", "lambda_", "int_bits")}


@dataclass(frozen=True)
class DesignFolder:
    """A design on disk. It can stand wherever its path is expected.

    `verilog_sha256` is the digest that the Verilog file had when the folder was written or opened. Every job opens the
    folder anew, so the `folder` of a result says which Verilog the result came from.
    """

    path: Path
    design: Design
    verilog_sha256: str | None = field(default=None, compare=False, repr=False)

    @classmethod
    def open(cls, path: PathLike) -> "DesignFolder":
        """Read a folder that `generate` wrote."""
        directory = Path(path)
        design = stored_design(directory)
        if not (verilog := cls(directory, design).verilog).is_file():
            raise InputError(f"{verilog} is missing: `svmgen upgrade` on its folder writes it anew.")
        with explained("read", verilog):
            return cls(directory, design, digest(verilog))

    @property
    def verilog(self) -> Path:
        """The Verilog file."""
        return self.path / f"{self.design.name}.v"

    def __fspath__(self) -> str:
        return str(self.path)


def stored_design(directory: Path) -> Design:
    """The design of a folder, whether or not its Verilog is there."""
    if not directory.is_dir():
        raise InputError(f"{directory} is not a folder: give the one that `svmgen generate` wrote.")
    if not (directory / MANIFEST).exists():
        inner = directory / RECOMMENDED
        wanted = f"its recommended core, {inner}" if (inner / MANIFEST).exists() else "a folder that holds one core"
        raise InputError(f"{directory} holds no {MANIFEST}: give {wanted}.")
    return _read_manifest(directory / MANIFEST).design


def read_verilog(folder: DesignFolder) -> bytes:
    """The Verilog that the folder held when it was opened."""
    content = read_bytes(folder.verilog)
    check_same_verilog(folder, DesignFolder(folder.path, folder.design, digest(content)))
    return content


def check_same_verilog(first: DesignFolder, *others: DesignFolder) -> None:
    """Refuse to put results together that came from different states of one folder. No lock holds back an editor."""
    if len({folder.verilog_sha256 for folder in (first, *others)} - {None}) > 1:
        raise InputError(f"{first.verilog} changed while svmgen was working on it, so run the command again.")


def stored_parameters(design: Design) -> dict[str, Any]:
    """The design as a file holds it."""
    values = {key: getattr(design, name) for key, name in _SIZES.items()}
    values |= {each.name: getattr(design, each.name) for each in declared_options(design)}
    return values | {name: asdict(values[name]) for name in FRONT_ENDS if values[name]}


def from_parameters(path: Path, document: Mapping[str, Any]) -> Design:
    """The design in a document that was read from path. An option that the document lacks has its default."""
    options = {each.name: document[each.name] for each in declared_options(Design) if each.name in document}
    try:
        return Design(**{name: document[key] for key, name in _SIZES.items()}, **options)
    except KeyError as error:
        raise InputError(f'{path} lacks "{error.args[0]}".') from None
    except InputError as error:
        raise InputError(f"{path}: {error}") from None


def parameters(design: Design) -> dict[str, Any]:
    """The design as results give it, which is without its centres and the weights that it resets to."""
    values = stored_parameters(design) | {name: part.record for name in FRONT_ENDS if (part := getattr(design, name))}
    reset_to = "zero" if values.pop("reset_weights") is None else "trained"
    vectors = design.kernel and design.kernel.vectors
    return values | {"reset_to": reset_to, "vectors": vectors, "model_bits": design.model_bits}


def folder_record(folder: DesignFolder) -> dict[str, Any]:
    """What a result says of the folder that it came from."""
    where = {"dir": str(folder.path), "verilog": str(folder.verilog), "verilog_sha256": folder.verilog_sha256}
    return parameters(folder.design) | where


def save_design(
    path: PathLike,
    design: Design,
    verilog: str,
    extras: Mapping[str, str] = {},
    renewed: Collection[str] = (),
    companions: Mapping[str, str] | None = None,
    copied: Path | None = None,
) -> DesignFolder:
    """Write the Verilog, design.json and `extras` in one step.

    `renewed` names results that the caller will write. Earlier ones go now, so that none outlives its design.
    `companions` are files that follow from the design, such as its testbench. They replace all earlier ones. Without
    them, the earlier ones stay only if the design is the same. `copied` is a folder with copies of the earlier files,
    which then need no .bak file.
    """
    folder = DesignFolder(Path(path), design, digest(verilog))
    with claim(path, alone=True):
        earlier = _Manifest(design, "", {})
        with suppress(InputError):  # there is none, or it is another tool's
            earlier = _read_manifest(folder.path / MANIFEST)
        digests = {name: digest(text) for name, text in (companions or {}).items()}
        if earlier.design != design:
            _name_stale_results(folder, earlier.design, [*renewed, *extras])
        elif companions is None:
            digests = earlier.companions
        document = DESIGN_FORMAT.header | stored_parameters(design) | {"verilog_sha256": folder.verilog_sha256}
        document |= {"files_sha256": digests} if digests else {}
        copies = [digest(each) for each in copied.iterdir()] if copied else []
        save_results(
            path,
            {folder.verilog.name: verilog, **(companions or {}), **extras, MANIFEST: json_text(document)},
            remove=[*renewed, *(name for name in earlier.companions if name not in digests)],
            known=[earlier.verilog_digest, *earlier.companions.values(), *copies],
        )
    return folder


def companion_names(folder: DesignFolder) -> list[str]:
    return list(_read_manifest(folder.path / MANIFEST).companions)


def is_edited(folder: DesignFolder) -> bool:
    """Whether the Verilog differs from what was generated, or did so when the folder was opened."""
    return folder.verilog_sha256 != _read_manifest(folder.path / MANIFEST).verilog_digest


def edited_companions(folder: DesignFolder) -> list[str]:
    """The names of the files beside the Verilog that differ from what was generated."""
    written = _read_manifest(folder.path / MANIFEST).companions
    return [name for name in written if (folder.path / name).is_file() and digest(folder.path / name) != written[name]]


def is_of_earlier_release(folder: DesignFolder) -> bool:
    return _read_manifest(folder.path / MANIFEST).version < DESIGN_FORMAT.version


class _Manifest(NamedTuple):
    design: Design
    verilog_digest: str
    companions: dict[str, str]  # the digest of each, as it was written
    version: int = DESIGN_FORMAT.version


def _read_manifest(path: Path) -> _Manifest:
    document = DESIGN_FORMAT.read(path)
    design = from_parameters(path, document)
    listed = document.get("files_sha256")
    # These files may be removed, so only such names count as svmgen gives: none leads out of the folder.
    own = re.compile(rf"{design.name}(_[a-z]+\.|\.(?!v$))[a-z]+")
    companions = {name: str(listed[name]) for name in listed if own.fullmatch(name)} if isinstance(listed, dict) else {}
    return _Manifest(design, str(document.get("verilog_sha256")), companions, document["version"])


def _name_stale_results(folder: DesignFolder, earlier: Design, renewed: Collection[str]) -> None:
    names = [*RESULTS, VERIFY_FOLDER, *[f"{earlier.name}.v"] * (earlier.name != folder.design.name)]
    if stale := [name for name in names if (folder.path / name).exists() and name not in renewed]:
        log.warning("In %s, these are of the earlier design: %s.", folder.path, ", ".join(stale))
