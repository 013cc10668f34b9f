"""Where the three programs start. Nothing slow is imported until an interrupt can be answered with a sentence."""

import os
import signal
import sys
from collections.abc import Sequence
from importlib import import_module

INTERRUPTED = 130


def main(arguments: Sequence[str] | None = None) -> int:
    """Run `svmgen`, and return 0 for success, 1 for a failed check or target, or 2 for bad input or a missing tool.

    Without arguments it is the process's own program: it reads `sys.argv`, and handles signals. An interrupt gives 130.
    """
    return _as_process("app:run_svmgen") if arguments is None else _run("app:run_svmgen", arguments)


def train_main() -> int:
    return _as_process("spsvm:train_main")


def predict_main() -> int:
    return _as_process("spsvm:predict_main")


def _run(program: str, arguments: Sequence[str]) -> int:
    module, function = program.split(":")
    return int(getattr(import_module(f".{module}", __package__), function)(arguments))


def _as_process(program: str) -> int:
    """Treat a kill or a closed terminal as Ctrl-C, which stops the tools and removes unfinished files."""
    received = []
    os.environ.setdefault("OPENBLAS_THREAD_TIMEOUT", "16")  # its idle threads would spin for longer than most jobs take

    def interrupt(number: int, _frame: object) -> None:
        received.append(number)
        raise KeyboardInterrupt

    def try_again(unraisable: "sys.UnraisableHookArgs") -> None:
        # Python drops an interrupt that lands in a finaliser, of which Amaranth has many.
        if unraisable.exc_type is KeyboardInterrupt:
            signal.setitimer(signal.ITIMER_REAL, 0.001)
        else:
            sys.__unraisablehook__(unraisable)

    sys.unraisablehook = try_again
    numbers = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP, signal.SIGALRM)
    handled = [number for number in numbers if signal.getsignal(number) is not signal.SIG_IGN]  # as under nohup
    try:
        try:
            for number in handled:
                signal.signal(number, interrupt)
            import_module("svmgen.util.garbage").collect_garbage_seldom()
            status = _run(program, sys.argv[1:])
        finally:
            for number in handled:  # Python's own shutdown would print a traceback
                signal.signal(number, signal.SIG_DFL)
    except BaseException:  # a library that is interrupted while it is imported raises some other error
        if not received:
            raise
        status = INTERRUPTED
    if status == INTERRUPTED:
        resumes = " What was done is kept, so the same command resumes." * (sys.argv[1:2] == ["explore"])
        print(f"Interrupted before the work was finished.{resumes}", file=sys.stderr)
    return status
