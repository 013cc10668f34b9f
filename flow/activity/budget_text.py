"""A budget in words, for the terminal, the report and the datasheet alike."""

from svmgen.spec import Design

from ..render.document import Answer, TextTable
from ..rival import rival_of
from ..wording import si
from .budget import Budget


def area_text(budget: Budget) -> str:
    """In mm² where the technology is a library, and else in gate equivalents."""
    if budget.area_um2 is None:
        return f"{budget.area_ge:,.0f} gates"
    square_mm = budget.area_um2 / 1e6
    return f"{square_mm:.3g} mm²" if square_mm >= 1e-3 else f"{square_mm:.6f} mm²"


def clock_text(budget: Budget) -> str:
    """One that is only just fast enough is rounded up, so that it can be used as it is written."""
    return si(budget.draw.clock_hz, "Hz", upward=not budget.duty.clock)


def budget_table(budget: Budget, source: str = "") -> TextTable:
    """It has a column for each voltage. `source` ends its title."""
    duty, draws = budget.duty, budget.draws
    pace = f"{duty.rate:,.10g} sample{'s' * (duty.rate != 1)} a second" if duty.rate else "the highest rate"
    tasks = {1.0: f"learning from every {budget.unit}", 0.0: "only predicting"}
    task = tasks.get(duty.labels * budget.learns, f"learning from {100 * duty.labels:.4g}% of the {budget.unit}s")
    header = ["Figure", "As asked" if duty.vdd else "Least energy", "Highest voltage"][: 1 + len(draws)]
    if budget.at_least_energy or budget.threshold_v is None:
        header[1:] = ["Nominal supply", "Least energy"][: len(draws)]
    rows = [
        ["Supply voltage", *(f"{each.vdd:.3f} V" for each in draws)],
        ["Power", *(si(each.power_w, "W") for each in draws)],
        ["Power at rest", *(si(each.rest_w, "W") for each in draws)],
        [f"Energy per {budget.unit}", *(si(each.energy_j, "J") for each in draws)],
        ["Leakage's share", *(f"{each.leakage_j / each.energy_j:.0%}" for each in draws)],
        [
            "Clock" if duty.clock else "Clock, as assumed",
            *(si(each.clock_hz, "Hz", upward=bool(duty.rate) and not duty.clock) for each in draws),
        ],
        ["Highest clock", *(si(each.highest_clock_hz, "Hz") for each in draws)],
        ["Highest sample rate", *(si(each.highest_rate_hz, "Hz") for each in draws)],
        ["Area in gate equivalents", *(f"{budget.area_ge:,.0f}" for _ in draws)],
    ]
    if budget.area_um2 is not None:
        rows.append(["Area of the cells", *(f"{budget.area_um2:,.0f} µm²" for _ in draws)])
    return TextTable(f"Power at {pace}, {task}{source}", header, rows, name="power")


def clock_note(budget: Budget) -> str | None:
    """What the reader of a result for a rate must know, if it is not for a real clock."""
    if budget.duty.clock or not budget.duty.rate:
        return None
    stops = " or more, which" if budget.window else ", or a faster one that"
    return (
        f"The power assumes a clock of {clock_text(budget)}{stops} stops between samples. "
        "If yours runs all the time, give it as --clock, because idle clocks cost power too."
    )


def variation_note(budget: Budget) -> str | None:
    """What the reader of a result below the threshold voltage must know."""
    if budget.threshold_v is None or (lowest := min(each.vdd for each in budget.draws)) >= budget.threshold_v:
        return None
    note = (
        f"{lowest:.3f} V is below the transistors' threshold of about {budget.threshold_v:.2f} V. There, "
        "variation between transistors and with temperature changes delay and leakage severalfold and can stop a "
        "gate from working, and the model has no variation. "
    )
    if (highest := max(each.vdd for each in budget.draws)) > lowest:
        return f"{note}Unless your cells are qualified for that voltage, plan with the figures at {highest:g} V."
    return f"{note}Use these figures only if your cells are qualified for that voltage."


def budget_notes(budget: Budget) -> list[str]:
    return list(filter(None, (clock_note(budget), variation_note(budget))))


def worth_answers(design: Design, budget: Budget | None) -> list[Answer]:
    """The summary's answer on the core against its C version, if both have a figure."""
    if not (budget and (rival := rival_of(design, budget))):
        return []
    result, draw = "window" if design.window else "result", budget.at_highest or budget.draw
    if rival.worth_building:
        verdict = f"the core takes {float(f'{rival.ratio:.3g}'):,.10g} times less energy than the C version"
    elif rival.ratio > 1:
        verdict = f"the hardware is not worth building, since a saving of {rival.ratio:.1f} times is not a clear one"
    else:
        verdict = (
            f"the hardware is not worth building, since it takes {1 / rival.ratio:,.1f} times the C version's energy"
        )
    leakage = (
        "leakage included" if budget.duty.rate else "if it never waits. Give --rate for its leakage between samples"
    )
    features = "" if design.window else ". Computing the features is left to the processor in both cases"
    facts = {
        "Against software": verdict,
        "In hardware": f"{si(draw.energy_j, 'J')} a {result} at {draw.vdd:.2f} V, {leakage}. "
        "Any work of a processor that feeds the core is not counted",
        "In C": f"{si(rival.energy_j, 'J')} a {result}, for about {rival.instructions:,.0f} instructions of a 32-bit "
        f"RISC-V at {si(budget.duty.instruction_energy, 'J')} each, which --instruction-energy sets{features}",
    }
    reply = "Yes" if rival.worth_building else "No: use the C version"
    return [Answer("Is it worth building?", reply, facts, rival.worth_building)]


def rival_notes(design: Design, budget: Budget | None) -> list[str]:
    """The same as a paragraph."""
    return [" ".join(each.sentences) for each in worth_answers(design, budget)]
