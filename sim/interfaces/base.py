"""What every interface has: a codec, which turns transactions into transfers, and a host, which plans a test."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import ClassVar, NamedTuple

from svmgen.spec import Design

from ..parts import chain_of
from ..parts.counting import CountingReference
from ..reference import Result
from ..stimulus import Dice, Points
from ..transactions import Place, Sample, Script, WeightAccess

# By port: its number, or the numbers that share its bits equally, with the first lowest.
PortValues = Mapping[str, int | Sequence[int]]
_NONE: PortValues = {}

# The coverage points that several interfaces with handshakes have.
STALL_POINTS = {
    "input_stalled": "Features are offered while the core is not ready.",
    "result_stalled": "A result is not taken at once.",
}
WAITING_POINTS: Points = [
    (lambda design: True, {"reset_while_working": "Reset meets a sample that is under way."}),
    (lambda design: design.learns, {"request_while_result_waits": "A weight is read or written while a result waits."}),
    (lambda design: design.restore, {"restore_while_result_waits": "The weights are restored while a result waits."}),
]


class Transfer(NamedTuple):
    """Inputs that are held until an edge at which the output `until` is high, or without one for so many clocks.

    Inputs that no transfer names are low, and reset is released. The bench, the hand-over testbench and the activity
    model all play transfers, and know nothing else of an interface.

    Attributes:
        outputs: What must stand on these outputs before the edge at which it passes.
        what: What a message calls them.
        clocks: With 0 and no `until`, only the hand-over testbench can compare `outputs`.
        blocks: False lets later transfers begin meanwhile. Those with the same `until` still pass in their order.
        with_next: The core may wait for the next transfer too, so that one must not wait for this.
    """

    inputs: PortValues = _NONE
    until: str = ""
    outputs: PortValues = _NONE
    what: str = ""
    clocks: int = 1
    blocks: bool = True
    with_next: bool = False


Transfers = Iterator[Transfer]
DRAIN = Transfer(clocks=0)  # it waits until all earlier transfers have passed


def one_at_a_time(transfers: Iterable[Transfer]) -> Transfers:
    """For a player that holds one transfer at a time. Our cores take those that belong together at the same edge."""
    first = None
    for each in transfers:
        if first:
            yield Transfer({**first.inputs, **each.inputs}, first.until, {each.until: 1}, blocks=False)
        elif not each.with_next:
            yield each
        first = each if each.with_next else None


class WrongValueError(Exception):
    """Each of its arguments is a signal, its expected value and its actual one."""


def expect(signal: str, expected: int | str, actual: int | str) -> None:
    if expected != actual:
        raise WrongValueError((signal, expected, actual))


def weight_name(design: Design, place: Place) -> str:
    if design.centre_map and (coordinate := design.centre_map.locate(place[1])):
        return f"coordinate {coordinate[1]} of centre {coordinate[0]}"
    return f"weight {place[1]}" + f" of class {place[0]}" * (design.classifiers > 1)


class Codec(ABC):
    """The protocol of one interface. It holds no state, and may name inputs that a design lacks.

    Attributes:
        offers: By each output that offers an answer: any input that takes it, and what must stand still until then.
        answered_by: By the kind of transaction, the output that is high with each of its answers.
        combinational: The outputs that may follow an input within a clock.
        low_in_reset: The inputs that a host must lower during reset.
        part_bits: By each port that holds several numbers, the width of one.
    """

    offers: ClassVar[Mapping[str, tuple[str, ...]]]
    answered_by: ClassVar[Mapping[type[Sample | WeightAccess], str]]
    combinational: ClassVar[tuple[str, ...]] = ()
    low_in_reset: ClassVar[tuple[str, ...]] = ()

    def __init__(self, design: Design) -> None:
        self.design = design
        self.part_bits = {"x": design.bx, "score": design.score_bits, "weights": design.bw}

    def reset(self, active: bool) -> dict[str, int]:
        """The level of the reset port."""
        return {self.design.reset_port: active == self.design.reset_level}

    def setup(self) -> list[Transfer]:
        """Any write that must come before the first call of `sample`."""
        return []

    @abstractmethod
    def sample(self, sample: Sample, result: Result) -> list[Transfer]:
        """Hand over a sample, and take its result."""

    @abstractmethod
    def access(self, access: WeightAccess, exists: bool = True) -> list[Transfer]:
        """Write a weight, or read one that must have the access's value. Arrays in it give arrays in the transfers."""

    @abstractmethod
    def restore(self) -> list[Transfer]:
        """Return the weights to their values after reset."""


class Host(ABC):
    """The far side of an interface. It takes each transaction in the reference, and yields transfers that check it.

    Attributes:
        predictions: `y_hat` of each result. The core's are the same unless the bench finds a mismatch.
        stalls: By `until`, the chance that the bench holds a transfer back for one more clock.
        watched: The outputs that wake the bench while it sleeps through a long wait.
        now, seen: The bench keeps these up to date: the clocks so far, and the outputs before the last edge.
    """

    codec_type: ClassVar[type[Codec]]
    points: ClassVar[Points]

    def __init__(self, design: Design, seed: int) -> None:
        self.design, self.timing, self.codec = design, design.interface.timing, self.codec_type(design)
        self.dice, self.chain = Dice(design, seed), chain_of(design)
        self.reference = CountingReference(design, self.chain)
        self.hits, self.now = self.reference.hits, 0
        self.predictions: list[int] = []
        self.stalls: dict[str, float] = {}
        self.watched: Iterable[str] = [name for name in design.outputs if name.endswith(("valid", "ready", "irq"))]
        self.seen: Mapping[str, str] = {}

    @staticmethod
    @abstractmethod
    def impossible(design: Design) -> dict[str, bool]:
        """For some of its points, whether no stimulus can hit them."""

    def clear(self) -> None:
        """Note a reset."""
        self.reference.reset()
        self.saturated = False

    def random_sample(self, train: bool = True) -> Sample:
        return Sample(self.chain.features(self.dice), self.dice.label(), train, self.dice.gamma_shift())

    def account(self, sample: Sample) -> Result:
        """Run a sample in the reference, as one that nothing will override."""
        result = self.reference.run(sample)
        self.saturated |= self.reference.count_clamps(result)
        self.predictions.append(result.y_hat)
        return result

    def watch(self, inputs: PortValues, outputs: Mapping[str, str]) -> None:  # noqa: B027
        """Check and count what holds in every clock, whatever the transfers."""

    @abstractmethod
    def play(self, script: Script) -> Transfers:
        """The script as fast as the core allows, and then a check of all that the core holds."""

    @abstractmethod
    def corners(self) -> Transfers:
        """The directed cases of the interface and of the chain behind it."""

    @abstractmethod
    def random(self, cycles: int) -> Transfers:
        """About so many clocks of random traffic."""

    @abstractmethod
    def stream(self, samples: Sequence[Sample]) -> Transfers:
        """For the hand-over: samples in each way that the interface has, in transfers that need no `seen`."""

    def check_state(self) -> Transfers:
        """For the hand-over: all that an idle core shows besides its weights."""
        if self.design.learns:
            yield Transfer(outputs={"saturated": self.saturated})

    def drop_sample(self) -> Transfers:
        """For the hand-over: a training sample that is cut off, where the interface can tell."""
        yield from ()
