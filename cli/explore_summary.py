"""The results of `explore` as text for the terminal."""

from svmgen.flow import Exploration
from svmgen.flow.explore.files import PLOT, RECORD, TABLE
from svmgen.flow.explore.presenting import front_table, headlines

from .energy_summaries import show_budget
from .study_summaries import show_held_out
from .summaries import show_caveats
from .terminal import print_table, say, say_item


def show_exploration(result: Exploration) -> None:
    widths = "Widths are the bits of a feature, of a weight in the score, and of a stored weight."
    say(f"Of {result.tried:,} designs, {len(result.costed)} were costed. {widths}")
    if reused := result.reused_tasks:
        say(f"An earlier run had finished {reused} of {reused + result.computed_tasks} tasks.")
    print_table(*front_table(result)[1:])
    if result.choice:
        show_held_out(result.choice)
    show_budget(result.recommended.budget)
    if (run := result.recommended.verify) and not run["passed"]:
        found = f"{run['mismatches']} mismatches and {len(run['missed'])} coverage points not hit"
        say(f"FAILED: {result.recommended.directory} has {found}. Run `svmgen verify` on it for the details.")
    say(f"Recommended: {result.recommended.directory}")
    for name, text in headlines(result).items():
        say_item(f"{name}: {text}.")
    say(f"Open {result.report}. The Verilog and its datasheet are beside it.")
    say(f"The front is in {result.directory}, as {PLOT}, {TABLE} and {RECORD}.")
    if len(result.chosen) > 1:
        say("The other designs have folders there too, but are not verified.")
        say("Before you use one, run `svmgen verify FOLDER --data FILE` with your data file.")
    show_caveats(result.caveats)
