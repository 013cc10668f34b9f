import errno
import os
import shutil
import tempfile
from pathlib import Path

import pytest

from svmgen.hdl import emit
from svmgen.spec import ToolError
from svmgen.util import tools
from svmgen.util.tools import scratch_folder

GENERATE = ("generate", "--dim", 1, "--bx", 2, "--bf", 2, "--bw", 3, "-o")


def full(*_arguments, **_options):
    raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))


@pytest.mark.parametrize(("owner", "step"), [(tempfile, "mkdtemp"), (Path, "write_bytes")])
def test_a_full_temporary_folder_gets_a_sentence(owner, step, tmp_path, refused, monkeypatch):
    monkeypatch.setattr(owner, step, full)
    monkeypatch.setattr(emit, "_written", {})  # or Yosys would have nothing to do
    assert "TMPDIR" in refused(*GENERATE, tmp_path / "core")


def test_a_tool_that_runs_out_of_room_says_so():
    with pytest.raises(ToolError, match="TMPDIR"), scratch_folder() as scratch:
        tools.run(["sh", "-c", "cat /dev/zero > /dev/full"], scratch, {"LC_ALL": "C"})


def test_what_a_tool_wrote_on_a_full_disk_is_not_used(monkeypatch):
    usage = shutil.disk_usage(".")
    monkeypatch.setattr(shutil, "disk_usage", lambda _: usage._replace(free=0))
    with scratch_folder():
        pass  # a disk that reports no room and still takes bytes
    monkeypatch.setattr(Path, "write_bytes", full)
    with pytest.raises(ToolError, match="TMPDIR"), scratch_folder():
        pass
