"""Runs a command, and turns its outcome into messages and an exit status."""

import io
import logging
import sys
from collections import Counter
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any

import typer
from typer.core import TyperCommand

from svmgen.spec import SvmgenError, TargetError
from svmgen.util.files import json_text

from .options import HEADINGS

if TYPE_CHECKING:
    from svmgen.flow.render.document import Section

    View = Callable[..., Sequence[Section | None]]

log = logging.getLogger(__name__)

_FEW_OPTIONS = 15


def new_app() -> typer.Typer:
    return typer.Typer(add_completion=False, pretty_exceptions_enable=False, rich_markup_mode=None)


class Command(TyperCommand):
    """A flag that takes one value keeps the last that it is given, as scripts expect, but never silently."""

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        _, _, given = self.make_parser(ctx).parse_args(list(args))
        for flag, count in Counter(given).items():
            if count > 1 and not flag.multiple and not getattr(flag, "is_flag", False):
                log.warning("%s takes one value and is given %d, so only the last counts.", flag.opts[0], count)
        return super().parse_args(ctx, args)

    def format_options(self, ctx: Any, formatter: Any) -> None:
        """The arguments and the main options, and then the others under their headings, if they are many."""
        listed = [(each, record) for each in self.get_params(ctx) if (record := each.get_help_record(ctx))]
        parts: dict[str, list[tuple[str, str]]] = {title: [] for title in ("Arguments", "Options", *HEADINGS)}
        for each, record in listed:
            heading = getattr(each, "rich_help_panel", None) if len(listed) > _FEW_OPTIONS else None
            parts["Arguments" if each.param_type_name == "argument" else heading or "Options"].append(record)
        for title, records in parts.items():
            if records:
                with formatter.section(title):
                    formatter.write_dl(records)


def show(as_json: bool, record: Callable[..., object], view: "View", *results: object) -> None:
    """Print a job's results as their JSON record, or else as their view."""
    if as_json:
        sys.stdout.write(json_text(record(*results)))
    else:
        from svmgen.flow.render.terminal import print_sections

        print_sections(view(*results))


class _Progress(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        _tell(("Warning: " if record.levelno >= logging.WARNING else "") + record.getMessage())


def _tell(message: str) -> None:
    print(" ".join(message.splitlines()), file=sys.stderr)


def run(app: typer.Typer, name: str, arguments: Sequence[str]) -> int:
    logger, handler = logging.getLogger("svmgen"), _Progress()
    level = logger.level
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # for a terminal that lacks a letter of a class's name
    logger.setLevel(logging.INFO)
    logger.addHandler(handler)
    try:
        return int(app(arguments, prog_name=name, standalone_mode=False) or 0)
    except SvmgenError as error:
        _tell(f"Error: {error}")
        return 1 if isinstance(error, TargetError) else 2
    except typer.TyperException as error:
        _tell(f"Error: {error.format_message().replace('Value error, ', '')}")
        return 2
    except OSError as error:
        _tell(f"Error: {error.strerror or error}{f': {error.filename}' if error.filename else ''}.")
        return 2
    except MemoryError:
        _tell("Error: There is not enough memory for this job.")
        return 2
    finally:
        logger.removeHandler(handler)
        logger.setLevel(level)
