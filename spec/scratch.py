"""Temporary folders, and what to say when there is no room in them."""

import errno
import os
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from .errors import ToolError

_NO_ROOM = [os.strerror(number) for number in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)]


def says_no_room(message: str) -> str | None:
    """The system's words for a full disk, if they stand in a message."""
    return next((words for words in _NO_ROOM if words in message), None)


def no_room(place: Path, reason: str) -> ToolError:
    return ToolError(f"There is no room for temporary files in {place} ({reason}): free some, or set TMPDIR.")


@contextmanager
def scratch_folder(parent: str | None = None) -> Iterator[Path]:
    """A private folder that is removed afterwards."""
    try:
        made = tempfile.TemporaryDirectory(prefix="svmgen-", dir=parent)
    except OSError as error:
        raise ToolError(f"Cannot make a temporary folder ({error.strerror}): free some room, or set TMPDIR.") from None
    with made as name:
        path = Path(name)
        try:
            yield path
        except Exception as error:
            _check_room(path)
            if isinstance(error, OSError) and (reason := says_no_room(str(error))):
                raise no_room(path.parent, reason) from None
            raise
        _check_room(path)


def _check_room(path: Path) -> None:
    """Some tools cut their output short on a full disk and report success, so nothing that they wrote there counts."""
    if shutil.disk_usage(path).free == 0:
        try:
            (path / ".room").write_bytes(bytes(4096))  # the superuser can write on, and some disks give no size
        except OSError as error:
            raise no_room(path.parent, str(error.strerror)) from None
