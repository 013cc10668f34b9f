"""Where the three programs start. Nothing slow is imported until an interrupt can be answered with a sentence."""

import signal
import sys
from collections.abc import Callable, Sequence

INTERRUPTED = 130


def main(arguments: Sequence[str] | None = None) -> int:
    """Run `svmgen`, and return 0 for success, 1 for a failed check or target, or 2 for bad input or a missing tool.

    Without arguments it is the process's own program: it reads `sys.argv`, and handles signals. An interrupt gives 130.
    """

    def program(words: Sequence[str]) -> int:
        from .app import app
        from .running import run

        return run(app, "svmgen", words)

    return _as_process(program) if arguments is None else program(arguments)


def train_main() -> int:
    """`spsvm-train`."""

    def program(words: Sequence[str]) -> int:
        from . import spsvm

        return spsvm.train_main(words)

    return _as_process(program)


def predict_main() -> int:
    """`spsvm-predict`."""

    def program(words: Sequence[str]) -> int:
        from . import spsvm

        return spsvm.predict_main(words)

    return _as_process(program)


def _as_process(program: Callable[[Sequence[str]], int]) -> int:
    """Treat a kill or a closed terminal as Ctrl-C, which stops the tools and removes unfinished files."""
    received = []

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
            status = program(sys.argv[1:])
        finally:
            for number in handled:  # Python's own shutdown would print a traceback
                signal.signal(number, signal.SIG_DFL)
    except BaseException:  # a library that is interrupted while it is imported raises some other error
        if not received:
            raise
        status = INTERRUPTED
    if status == INTERRUPTED:
        print("Interrupted before the work was finished.", file=sys.stderr)
    return status
