"""What a core's own ports share, with handshakes or without. Their hosts know each output in each clock."""

from abc import abstractmethod
from collections.abc import Iterable, Iterator

from svmgen.spec import Design

from ..reference import Result
from ..stimulus import Points
from ..transactions import IDLE, Cycle, Place, Read, Sample, WeightAccess, Write
from .base import Codec, Host, PortValues, Transfer, Transfers

_WINDOW_CYCLES = 4  # times the usual random traffic

PLAIN_POINTS: Points = [
    (lambda design: design.learns, {"load_out_of_range": "A load names an index above D."}),
    (
        lambda design: design.learns and design.classifiers > 1,
        {
            "label_out_of_range": "A training sample's label is K or more.",
            "load_class_out_of_range": "A load names a class of K or more.",
        },
    ),
    (
        lambda design: design.restore,
        {"restore_with_sample": "A restore and a sample, or its last word, pass at the same edge."},
    ),
]


def places_beyond(design: Design) -> list[Place]:
    """Some that the ports can name, and where no weight stands."""
    rows, bias = range(design.classifiers, 1 << (design.classifiers - 1).bit_length()), design.learner_dim
    indices = range(bias + 1, 1 << design.index_bits)
    return [*((row, index) for row in rows for index in (0, bias)), *((0, index) for index in indices)]


class PlainCodec(Codec):
    def word(self, word: Sample, offered: bool = True) -> PortValues:
        return {"in_valid": offered, "x": word.x, "y": word.y, "train": word.train, "gamma_shift": word.gamma_shift}

    def result(self, result: Result | None) -> PortValues:
        return {"out_valid": 1, "score": result.scores, "y_hat": result.y_hat} if result else {"out_valid": 0}

    @abstractmethod
    def request(self, access: WeightAccess, offered: bool = True, restore: bool = False) -> PortValues:
        """The inputs that reach the weights."""

    def inputs(self, cycle: Cycle) -> PortValues:
        """All inputs before one rising edge."""
        word = self.word(cycle.sample or cycle.noise[0], cycle.sample is not None)
        request = self.request(cycle.access or cycle.noise[1], cycle.access is not None, cycle.restore)
        return {**self.reset(cycle.reset), **word, **request, "out_ready": cycle.take_result}


class PlainHost(Host):
    """`result` is the one that stands on the ports, if there is one."""

    codec: PlainCodec

    def __init__(self, design: Design, seed: int) -> None:
        super().__init__(design, seed)
        self.clear()
        self._in_reset = self.expected() if design.reset == "async" else None

    @staticmethod
    def impossible(design: Design) -> dict[str, bool]:
        all_named = design.classes == 1 << design.class_bits
        return {
            "load_out_of_range": design.learner_dim + 1 == 1 << design.index_bits,
            **dict.fromkeys(["label_out_of_range", "load_class_out_of_range"], all_named),
            "request_between_words": design.words == 1,
        }

    def clear(self) -> None:
        super().clear()
        self.result: Result | None = None

    @abstractmethod
    def expected(self) -> PortValues:
        """The outputs that count in this clock."""

    @abstractmethod
    def edge(self, cycle: Cycle) -> None:
        """Advance past a rising edge with these inputs."""

    def _clocked(self, *parts: Iterable[Cycle]) -> Transfers:
        for cycles in (*parts, [IDLE]):
            for cycle in cycles:
                outputs = (cycle.reset and self._in_reset) or self.expected()
                yield Transfer(self.codec.inputs(cycle), "", outputs, "", cycle.clocks)
                self.edge(cycle)

    def _traffic(self, cycles: int) -> Iterator[Cycle]:
        """Spells with their own rates of offers, rare resets, and noise on the inputs that do not count."""
        design, dice, can_stall = self.design, self.dice, self.design.interface.can_stall
        for cycle in range(cycles * (_WINDOW_CYCLES if design.window else max(1, design.words // 4))):
            if cycle % 50 == 0:
                offers, requests, takes = map(dice.choice, ((0.3, 0.8, 1.0), (0.0, 0.1, 0.6), (0.2, 1.0)))
                small_x, small_weights = dice.random() < 0.3, dice.random() < 0.5
            x = self.chain.features(dice, small_x) if design.words == 1 else dice.features(design.word_features)
            word = Sample(x, dice.getrandbits(design.class_bits), dice.random() < 0.8, dice.gamma_shift())
            access = (Read if can_stall and dice.random() < 0.5 else Write)(dice.place(), dice.weight(small_weights))
            yield Cycle(
                word if dice.random() < offers else None,
                access if dice.random() < requests else None,
                reset=cycle > cycles // 4 and dice.random() < 0.005 / design.words,
                take_result=dice.random() < takes,
                noise=(word, access),
                restore=dice.restoring(0.1 if can_stall else 0.03),
            )
