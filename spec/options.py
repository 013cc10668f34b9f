"""The options of a core, each declared once. Its default, its flag and its key in stored files all follow from that."""

from dataclasses import Field, dataclass, field, fields, replace
from typing import Any, TypeVar

from .front_end import FrontEnd
from .techniques import PRESETS

T = TypeVar("T")

MAX_COUNTER_BITS = 32
BUS_NAMES = ("axi", "apb", "axi-lite", "byte")
ROUNDINGS = ("truncate", "nearest", "stochastic")
RESETS = ("sync", "async", "sync-low")
DECAYS = ("always", "step")
# As keywords of `replace`, these take a design or a set of options off its bus.
NO_BUS: dict[str, Any] = {"bus": None, "bus_width": None, "counter_bits": MAX_COUNTER_BITS}
AUTO = "auto"  # in place of an option's value, it leaves the choice to a search


@dataclass(frozen=True)
class Option:
    """What is known of an option beside its name, type and default.

    Attributes:
        help: The text of its flag.
        metavar: What that text calls the value.
        choices: The values that it may have beside its default, if they are few.
        front_end: Its class, if its value is a front end.
    """

    help: str = ""
    metavar: str | None = None
    choices: tuple[str, ...] = ()
    front_end: type[FrontEnd] | None = None


def option(default: T, **facts: Any) -> T:
    """A dataclass field that is an option. The keywords are those of `Option`."""
    return field(default=default, metadata={"option": Option(**facts)})


def declared_options(holder: Any) -> dict[Field[Any], Option]:
    """The fields of a dataclass that are options."""
    return {each: each.metadata["option"] for each in fields(holder) if "option" in each.metadata}


@dataclass(frozen=True, kw_only=True)
class CoreOptions:
    """What a user chooses of a core, whether its widths are given or searched for. The defaults give the paper's core.

    Attributes:
        lanes: P, the multipliers of a folded core, from 1 to the number of features. None is the parallel core.
        serial: A folded core of one lane, whose weights turn in shift registers. It sets `lanes` to 1.
        bus: "axi" for streams and registers, "apb" or "axi-lite" for registers alone, "byte" for few pins, or None
            for plain ports.
        bus_width: The bits of a beat on both streams, a power of two from 8 to 1,024. 32 unless given.
        arith: "ripple" or "carry-save" for adder cells, or "behavioral" for `*` and `+`.
        reset: "sync" for `rst`, which is active high at an edge. "async" and "sync-low" give `rst_n`, which is active
            low, and acts at once or at an edge.
        rounding: How an update comes to a whole unit: "truncate", "nearest" or "stochastic".
        rounding_seed: The seed of stochastic rounding.
        frozen: The core only predicts, and its weights are built into its adders.
        decay: "always" decays the weights on every training sample, and "step" only when they take a step.
        guard: By how many steps a classifier may lean toward one side, from 1 to 64. It needs `decay="step"`. None
            lets a run of one class teach it without end.
        gamma_steps: How many step sizes the host can choose among for a sample: γ, γ/2 and so on. From 1 to 16.
        restore: The host can return the weights to their values after reset, with one command and no reset.
        clock_gate: Registers that hold their values get no clock, through one gate cell that a user can replace.
        counter_bits: The width of a bus's counters, from 0 to 32. 0 leaves them out.
        pipeline: How many more register stages a folded, frozen or kernel core has. They change only its timing.
    """

    lanes: int | None = option(
        None, metavar="P", help="Fold the core onto P multipliers, with its weights in a memory."
    )
    serial: bool = option(False, help="The smallest core that learns: one multiplier, and weights in shift registers.")
    bus: str | None = option(
        None,
        choices=BUS_NAMES,
        help="AXI4-Stream with AXI4-Lite, or registers alone, each with a C driver. Or 21 pins.",
    )
    bus_width: int | None = option(None, metavar="BITS", help="Of both streams: 8 to 1024. Default: 32.")
    arith: str = option(
        "ripple",
        choices=tuple(PRESETS),
        help="The paper's adders, one compressor tree, or * and + for an FPGA's DSP blocks.",
    )
    reset: str = option("sync", choices=RESETS, help="sync gives rst, active high. The others give rst_n, active low.")
    rounding: str = option(
        "truncate", choices=ROUNDINGS, help="How each update is rounded. The last two need fewer bits."
    )
    rounding_seed: int = option(0, metavar="N", help="The seed of stochastic rounding.")
    frozen: bool = option(False, help="Only predict, with the weights built into the adders.")
    decay: str = option(
        "always", choices=DECAYS, help="When the weights decay: on every training sample, or only on a step."
    )
    guard: int | None = option(
        None, metavar="N", help="Bound forgetting: a classifier leans at most N steps toward one side."
    )
    gamma_steps: int = option(
        1, metavar="N", help="Let the host halve the step size up to N - 1 times, through gamma_shift."
    )
    restore: bool = option(False, help="Add a command that brings back the weights after reset.")
    clock_gate: bool = option(False, help="Stop the clock of registers that rest. It adds scan_enable.")
    counter_bits: int = option(MAX_COUNTER_BITS, metavar="N", help="Bits of each counter on a bus. 0 leaves them out.")
    pipeline: int = option(
        0, metavar="N", help="More register stages, for a faster clock: in a folded, frozen or kernel core."
    )


def left_open(name: str, meaning: str) -> Any:
    """An option of `CoreOptions` again, for a holder in which it is `AUTO` by default. `meaning` joins its help."""
    [declared] = [facts for each, facts in declared_options(CoreOptions).items() if each.name == name]
    opened = replace(declared, choices=(AUTO, *declared.choices), help=f"{declared.help} {meaning}")
    return field(default=AUTO, metadata={"option": opened})


def core_options(holder: CoreOptions, **changes: Any) -> dict[str, Any]:
    """The values of the shared options, as keywords for another holder of them. One left open has its default.

    Only the decay follows a guard, which needs it to be on a step.
    """
    values = {each: getattr(holder, each.name) for each in fields(CoreOptions)}
    settled = {each.name: each.default if value == AUTO else value for each, value in values.items()}
    if holder.guard is not None and holder.decay == AUTO:
        settled["decay"] = "step"
    return settled | changes
