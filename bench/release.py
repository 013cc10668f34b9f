"""The source of the latest release, from this repository's history."""

import subprocess
from pathlib import Path

RELEASE = "9acea65"
PACKAGES = ("util", "spec", "model", "hdl", "sim", "energy", "flow", "cli")


def unpack_release(folder):
    """Returns the setting with which another Python imports the release in place of today's svmgen."""

    def git(*arguments):
        return subprocess.check_output(["git", *arguments], cwd=Path(__file__).parents[1])

    packages = git("ls-tree", "--name-only", RELEASE, *PACKAGES).split()  # it may lack some of today's
    archive = git("archive", "--prefix=svmgen/", RELEASE, *packages)
    subprocess.run(["tar", "-x", "-C", folder], input=archive, check=True)
    return {"PYTHONPATH": str(folder)}
