"""Options that several commands share."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

if TYPE_CHECKING:
    from svmgen.model.data import Scaling

DataArgument = Annotated[
    Path | None,
    typer.Argument(
        metavar="[DATA]", help="CSV, TSV, LIBSVM, ARFF, NPZ or xlsx. Default: the built-in breast cancer set."
    ),
]
Test = Annotated[Path | None, typer.Option(metavar="FILE", help="Test rows. Default: a seeded fifth of DATA.")]
Label = Annotated[str | None, typer.Option(metavar="COLUMN", help="The label's name, or its position from 1.")]
Drop = Annotated[list[str] | None, typer.Option(metavar="COLUMN", help="A column to leave out. May be repeated.")]
Positive = Annotated[
    str | None, typer.Option(metavar="LABEL", help="The label that is +1. Default: the last in order.")
]
Header = Annotated[bool | None, typer.Option("--header/--no-header", help="Whether the first row holds names.")]
Decimal = Annotated[str | None, typer.Option(metavar=".|,", help="The decimal mark, if numbers can be read both ways.")]
Scale = Annotated[
    Literal["minmax", "standard", "none"] | None,
    typer.Option(help="How features are brought into [-1, 1]. standard is z-scores over a constant, clipped."),
]

Output = Annotated[Path, typer.Option("--output", "-o", metavar="DIR", help="The folder to write.")]
Name = Annotated[str, typer.Option("--name", metavar="NAME", help="The name of the top module.")]
Seed = Annotated[int, typer.Option(metavar="N", help="The seed of everything random.")]
Sim = Annotated[
    Literal["verilator", "icarus"] | None, typer.Option(help="The simulator. Default: Verilator if it is usable.")
]
Tech = Annotated[Path | None, typer.Option(metavar="FILE", help="A technology file. Default: the shipped 45 nm one.")]
Json = Annotated[bool, typer.Option("--json", help="Print one JSON object.")]


def scaling_of(method: Literal["minmax", "standard", "none"] | None) -> "Scaling | None":
    from svmgen.model.data import Scaling

    return None if method is None else Scaling(method)
