"""The `svmgen` command and its subcommands."""

from collections.abc import Sequence
from importlib.metadata import version
from typing import Annotated

import typer

from . import cores, energy, studies
from .running import Command, new_app, run

app = new_app()
for command in (
    *(studies.explore, studies.design, studies.bounds, studies.compare, studies.adapt),
    *(cores.generate, cores.verify, cores.prove, cores.export, energy.energy, energy.characterize),
    *(studies.paper, cores.upgrade),
):
    app.command(cls=Command)(command)


@app.callback(invoke_without_command=True)
def _root(
    context: typer.Context, show_version: Annotated[bool, typer.Option("--version", help="Print the version.")] = False
) -> None:
    """From a data set to a verified SVM core that learns on chip, with its energy against supply voltage."""
    if show_version or context.invoked_subcommand is None:
        print(f"svmgen {version('svmgen')}" if show_version else context.get_help())
        raise typer.Exit


def run_svmgen(arguments: Sequence[str]) -> int:
    return run(app, "svmgen", arguments)
