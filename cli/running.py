"""Runs a command, and turns its outcome into messages and an exit status."""

import logging
import signal
import sys
from collections.abc import Sequence

import typer

from svmgen.spec import SvmgenError, TargetError


def new_app() -> typer.Typer:
    return typer.Typer(add_completion=False, pretty_exceptions_enable=False, rich_markup_mode=None)


class _Progress(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        _tell(("Warning: " if record.levelno >= logging.WARNING else "") + record.getMessage())


def _tell(message: str) -> None:
    print(" ".join(message.splitlines()), file=sys.stderr)


def _clean_up_on_signals() -> None:
    """Treat a kill or a closed terminal as Ctrl-C, which stops the tools and removes unfinished files."""

    def try_again(unraisable: "sys.UnraisableHookArgs") -> None:
        # Python drops an interrupt that lands in a finaliser, of which Amaranth has many.
        if unraisable.exc_type is KeyboardInterrupt:
            signal.setitimer(signal.ITIMER_REAL, 0.001)
        else:
            sys.__unraisablehook__(unraisable)

    sys.unraisablehook = try_again
    for number in (signal.SIGTERM, signal.SIGHUP, signal.SIGALRM):
        if signal.getsignal(number) is not signal.SIG_IGN:  # as under nohup
            signal.signal(number, signal.default_int_handler)


def run(app: typer.Typer, name: str, arguments: Sequence[str], own_process: bool) -> int:
    logger, handler = logging.getLogger("svmgen"), _Progress()
    level = logger.level
    logger.setLevel(logging.INFO)
    logger.addHandler(handler)
    if own_process:
        _clean_up_on_signals()
    try:
        return int(app(arguments, prog_name=name, standalone_mode=False) or 0)
    except SvmgenError as error:
        _tell(f"Error: {error}")
        return 1 if isinstance(error, TargetError) else 2
    except typer.TyperException as error:
        _tell(f"Error: {error.format_message()}")
        return 2
    finally:
        logger.removeHandler(handler)
        logger.setLevel(level)
