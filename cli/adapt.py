"""The `adapt` command. It imports its tools when it runs, which keeps the others quick."""

from pathlib import Path
from typing import Annotated, Literal

from typer import Argument, Option

from . import options
from .terminal import print_json, say, say_item

_SHOWN_GROUPS = 20


def adapt(
    directory: Annotated[Path, Argument(metavar="DIR", help="A folder that design or explore wrote.")],
    data: Annotated[
        Path, Argument(metavar="DATA", help="A recording in time order, with the training file's columns.")
    ],
    group: Annotated[
        str | None, Option(metavar="COLUMN", help="Start afresh for each value of this column, such as each subject.")
    ] = None,
    ordered: Annotated[bool, Option("--ordered", help="Has no effect, since a recording is always in order.")] = False,
    labels: options.Labels = "1",
    output: Annotated[
        Path | None, Option("--output", "-o", metavar="OUT", help="The folder for the results. Default: DIR/adapt.")
    ] = None,
    label: Annotated[str | None, Option("--label", metavar="COLUMN", help="Default: as designed.")] = None,
    header: Annotated[bool | None, Option("--header/--no-header", help="Whether the first row holds names.")] = None,
    decimal: Annotated[str | None, Option(metavar=".|,", help="The decimal mark, where it is in doubt.")] = None,
    case: Annotated[Literal["fold", "keep"] | None, Option(help="Default: as designed.")] = None,
    sim: options.Sim = None,
    json: options.Json = False,
) -> int:
    """Replay a recording from the trained weights, and show what learning in the field gains and forgets."""
    from svmgen.flow import adapt_core
    from svmgen.flow.adapt.presenting import tables, verdict
    from svmgen.flow.records import adapt_record
    from svmgen.flow.trial_text import trial_table

    from .summaries import show_caveats, show_tables, show_verdict

    reading = {"label": label, "header": header, "decimal": decimal, "case": case}
    result = adapt_core(directory, data, output, group=group, labels=options.share(labels), simulator=sim, **reading)  # type: ignore[arg-type]
    if json:
        print_json(adapt_record(result))
    else:
        show_tables(tables(result.adaptation, _SHOWN_GROUPS))
        show_tables([trial_table(result.adaptation.field_trial, result.adaptation.classes, "this recording")])
        say_item(verdict(result.adaptation))
        say()
        show_verdict(result.verification)
        say(f"Wrote {result.plot} and {result.plot.with_suffix('.json')}")
        show_caveats(result.caveats)
    return 0 if result.verification.passed else 1
