"""However a run ends, it says so in a sentence and leaves no process behind."""

import os
import signal
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path

import pytest

INTERRUPT_AT_IMPORT = """
import signal, sys
class Interrupt:
    def find_spec(self, name, *_):
        if name == "{module}":
            try:
                signal.raise_signal(signal.SIGINT)
            except KeyboardInterrupt as error:
                raise {raised}
signal.signal(signal.SIGINT, signal.default_int_handler)
sys.meta_path.insert(0, Interrupt())
from svmgen.cli.entry import {entry}
sys.exit({entry}())
"""


def working_in(scratch):
    """The names of the processes whose working directory is in this folder."""
    names = []
    for process in Path("/proc").glob("[0-9]*"):
        with suppress(OSError):
            if (process / "cwd").readlink().is_relative_to(scratch):
                names.append((process / "comm").read_text().strip())
    return names


def wait_until(condition):
    for _ in range(6000):
        if condition():
            return
        time.sleep(0.02)
    pytest.fail("It did not happen.")


@pytest.mark.parametrize("raised", ["error", "ImportError('as NumPy does')"])
@pytest.mark.parametrize(
    ("entry", "module"), [("main", "typer"), ("main", "numpy"), ("train_main", "typer"), ("predict_main", "typer")]
)
def test_an_interrupt_at_start_up_gets_a_sentence(entry, module, raised):
    script = INTERRUPT_AT_IMPORT.format(entry=entry, module=module, raised=raised)
    run = subprocess.run([sys.executable, "-c", script, "bounds"], capture_output=True, text=True)
    assert (run.returncode, run.stderr.count("\n"), run.stderr.startswith("Interrupted")) == (130, 1, True)


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGHUP, signal.SIGKILL])
def test_no_simulator_outlives_a_signal(number, core, icarus, tmp_path):
    (scratch := tmp_path / "scratch").mkdir()
    command = [sys.executable, "-m", "svmgen.cli", "verify", core, "--sim", icarus, "--random-cycles=9000000"]
    with subprocess.Popen(
        command,
        env={**os.environ, "TMPDIR": str(scratch)},
        stderr=subprocess.PIPE,
        text=True,
        preexec_fn=lambda: [signal.signal(each, signal.SIG_DFL) for each in (signal.SIGINT, signal.SIGHUP)],
    ) as run:
        wait_until(lambda: "vvp" in working_in(scratch))
        run.send_signal(number)
        try:
            errors = run.communicate(timeout=120)[1]
        finally:
            run.kill()
    wait_until(lambda: not working_in(scratch))
    assert "Traceback" not in errors
    if number != signal.SIGKILL:
        assert (run.returncode, list(scratch.iterdir())) == (130, [])
        assert errors.splitlines()[-1].startswith("Interrupted")


def test_no_worker_outlives_a_killed_search(icarus, tmp_path):
    command = [sys.executable, "-m", "svmgen.cli", "explore", "--jobs=2", "--sim", icarus, "-o", "search"]
    with subprocess.Popen(command, cwd=tmp_path, stderr=subprocess.DEVNULL) as run:
        wait_until(lambda: list(tmp_path.glob("search/state/*.json")))
        assert len(working_in(tmp_path)) > 2
        run.kill()
    wait_until(lambda: not working_in(tmp_path))


@pytest.mark.parametrize(("command", "resumes"), [("explore", True), ("design", False)])
def test_only_an_interrupted_search_says_that_it_resumes(command, resumes, tmp_path):
    script = INTERRUPT_AT_IMPORT.format(entry="main", module="numpy", raised="error")
    run = subprocess.run([sys.executable, "-c", script, command, "-o", tmp_path], capture_output=True, text=True)
    assert (run.returncode, "the same command resumes" in run.stderr) == (130, resumes)


def test_a_flag_that_is_given_twice_is_named(tmp_path, svmgen):
    sizes = ("--dim", 1, "--bx", 2, "--bf", 2, "--bw", 3)
    status, _, errors = svmgen("generate", *sizes, "--bx=3", "-o", tmp_path)
    assert (status, errors.count("Warning"), "--bx takes one value" in errors) == (0, 1, True)
