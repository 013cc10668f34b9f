"""Finished tasks on disk, each under a digest of all that its result depends on."""

import functools
import hashlib
import importlib
import logging
from pathlib import Path
from typing import Any

from svmgen.spec import InputError
from svmgen.util.files import check_format, check_writable, json_text, make_directory, read_json, write_files

log = logging.getLogger(__name__)

_FORMAT = "svmgen-explore-state"
_VERSION = 1


@functools.cache
def source_digest(*packages: str) -> str:
    """A digest of these parts of svmgen. Any change to them can change a result, whatever the release is called."""
    digest = hashlib.sha256()
    for package in packages:
        folder = Path(importlib.import_module(f"svmgen.{package}").__path__[0])
        for path in sorted(path for path in folder.rglob("*") if path.suffix in (".py", ".jinja")):
            digest.update(path.relative_to(folder).as_posix().encode() + path.read_bytes())
    return digest.hexdigest()


class Store:
    def __init__(self, directory: Path) -> None:
        make_directory(directory)
        check_writable(directory)
        self._directory = directory

    def load(self, key: str) -> Any:
        """A task's stored result. Raises `KeyError` if the task has yet to be done."""
        path = self._directory / f"{key}.json"
        if not path.exists():
            raise KeyError(key)
        try:
            document = check_format(path, read_json(path), _FORMAT, _VERSION, ("result", "sha256"))
            if document["sha256"] != _digest(document["result"]):
                raise InputError(f"{path} is damaged.")
        except InputError as error:
            log.warning("%s Its work is done again.", error)
            raise KeyError(key) from None
        return document["result"]

    def save(self, key: str, result: Any) -> None:
        document = {"format": _FORMAT, "version": _VERSION, "sha256": _digest(result), "result": result}
        write_files(self._directory, {f"{key}.json": json_text(document)})


def _digest(result: Any) -> str:
    return hashlib.sha256(repr(result).encode()).hexdigest()
