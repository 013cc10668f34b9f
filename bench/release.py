"""The source of the latest release, from this repository's history."""

import subprocess
from pathlib import Path

RELEASE = "9acea65"
PACKAGES = ("util", "spec", "model", "hdl", "sim", "energy", "flow", "cli")


def unpack_release(folder):
    """Returns the setting with which another Python imports the release in place of today's svmgen."""
    command = ["git", "archive", "--prefix=svmgen/", RELEASE, *PACKAGES]
    archive = subprocess.check_output(command, cwd=Path(__file__).parents[1])
    subprocess.run(["tar", "-x", "-C", folder], input=archive, check=True)
    return {"PYTHONPATH": str(folder)}
