"""The roles that a block of a core can have. Counts and energy are reported by role."""

from collections.abc import Collection
from typing import NamedTuple

from .design import Design


class Role(NamedTuple):
    """What a block is for.

    Attributes:
        title: Its name in reports. Blocks of one title are summed.
        is_control: It is counted apart from the datapath, and equation (6) does not charge it.
        may_compare: It may have `==` between two signals, which elsewhere is arithmetic outside the adder cells.
    """

    title: str
    is_control: bool = False
    may_compare: bool = False


# By the word that follows `NAME_` in a module's name, and in the order of the reports.
ROLES = {
    "window": Role("window filters and sums"),
    "scaler": Role("window logarithm and scaler"),
    "distances": Role("squared distances"),
    "table": Role("kernel table"),
    "comparators": Role("comparators"),
    "lookup": Role("trees of the tables"),
    "counters": Role("counters of the tables"),
    "multiplier": Role("multipliers"),
    "partials": Role("partial products"),
    "dot": Role("partial products"),
    "tree": Role("compressor tree"),
    "adder": Role("adder tree"),
    "scores": Role("shifts and adds"),
    "margin": Role("margin comparison"),
    "guard": Role("guard"),
    "argmax": Role("arg-max"),
    "update": Role("weight update"),
    "random": Role("random bits"),
    "clamp": Role("clamps"),
    "pipeline": Role("pipeline registers between blocks"),
    "lane": Role("feature and weight registers"),
    "lanes": Role("feature and weight registers"),
    "ring": Role("shift registers"),
    "tile": Role("load decoder"),
    "core": Role("control and result registers"),
    "control": Role("sequencing and counters", is_control=True, may_compare=True),
    "bus": Role("bus interface", is_control=True, may_compare=True),
    "rom": Role("reset ROM", is_control=True, may_compare=True),
    "memory": Role("memory ports", is_control=True, may_compare=True),
}
# With the weights in memories, lanes and tiles hold only clamps, and the core compares the label with each class.
_WITH_MEMORIES = ROLES | dict.fromkeys(["lane", "tile"], ROLES["clamp"])
_WITH_MEMORIES["core"] = ROLES["core"]._replace(may_compare=True)


def role_of(design: Design, module: str) -> Role:
    """The role of a module of this design's Verilog. One that the table lacks is datapath, under its own word."""
    top = "bus" if design.interface.is_bus else "core"
    word = top if module == design.name else module.removeprefix(f"{design.name}_").split("_")[0]
    return (_WITH_MEMORIES if design.learner.has_memories else ROLES).get(word, Role(word))


def in_report_order(titles: Collection[str]) -> list[str]:
    """These titles of blocks in the order of the table, with any others after them."""
    return [title for title in dict.fromkeys([*(role.title for role in ROLES.values()), *titles]) if title in titles]
