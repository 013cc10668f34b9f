"""The kinds of block that counts and energy are given for."""

from svmgen.spec import Design

# By the first word of a module's name after `NAME_`. Any other module is datapath, and stands under its own word.
DATAPATH_TITLES = {
    "multiplier": "multipliers",
    "partials": "partial products",
    "tree": "compressor tree",
    "adder": "adder tree",
    "scores": "shifts and adds",
    "margin": "margin comparison",
    "argmax": "arg-max",
    "update": "weight update",
    "random": "random bits",
    "clamp": "clamps",
    "lane": "feature and weight registers",
    "tile": "load decoder",
    "top": "control and result registers",
}
CONTROL_TITLES = {
    "control": "sequencing and counters",
    "bus": "bus interface",
    "rom": "reset ROM",
    "memory": "memory ports",
}
BLOCK_TITLES = DATAPATH_TITLES | CONTROL_TITLES


def block_of(design: Design, module: str) -> str:
    """The core inside a bus counts as the top module does without one."""
    if module == design.name:
        return "bus" if design.bus else "top"
    word = module.removeprefix(f"{design.name}_").split("_")[0]
    if design.lanes and word in ("lane", "tile"):
        return "clamp"  # all that they hold themselves, once the registers are in memories
    return "top" if word == "core" and design.bus else "partials" if word == "dot" else word


def may_compare(design: Design, block: str) -> bool:
    """A folded core compares its label with the class whose turn it is."""
    return block in CONTROL_TITLES or (block == "top" and design.lanes is not None)
