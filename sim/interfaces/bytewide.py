"""The byte-wide interface: messages as bytes, and a host that also stops half-way and gives commands out of turn."""

from collections.abc import Iterable, Sequence
from typing import Any, ClassVar

import numpy as np

from svmgen.spec import Design
from svmgen.spec.bytewide import (
    ADDRESS_BITS,
    LEARNED_BIT,
    SATURATED_BIT,
    STANDS_BIT,
    ByteAddress,
    ByteCommand,
    Messages,
    bytes_for,
)
from svmgen.spec.registers import TRAIN_BIT, identity

from ..reference import Result
from ..stimulus import Dice
from ..transactions import Place, Read, Reset, Restore, Sample, Script, WeightAccess, Write, in_order, places
from .base import WAITING_POINTS, Codec, Host, Transfer, Transfers, weight_name
from .plain import PLAIN_POINTS, PlainHost, places_beyond

_MISTAKES = {
    "sample_abandoned": "START comes in mid-sample.",
    "word_out_of_turn": "WORD comes while a result stands.",
    "offer_withdrawn": "A command is offered while the core is busy, and then withdrawn.",
}
_LEARNING = {
    "start_bad_label": "A training sample's label names no class, so it only predicts.",
    "request_in_sample": "A weight is read or written between START and the last WORD.",
}
_CLOCKS_IN_A_ROUND = 60


def _transfer(command: int, byte: Any, answer: Any = None, what: str = "") -> Transfer:
    outputs = {} if answer is None else {"data_out": answer}
    return Transfer({"valid": 1, "command": command, "data_in": byte}, "ready", outputs, what)


class ByteCodec(Codec):
    """With `dice`, noise fills the bits that the core must ignore."""

    offers: ClassVar = {}
    answered_by: ClassVar = dict.fromkeys([Sample, Write, Read], "ready")
    combinational = ("data_out",)

    def __init__(self, design: Design) -> None:
        super().__init__(design)
        self.messages, self._word = Messages(design), Messages(design).word
        self.dice: Dice | None = None

    def message(self, command: ByteCommand, values: Sequence[Any], widths: Sequence[int]) -> list[Transfer]:
        """The fields as one number, with its highest byte first. The command comes with the last."""
        number, at = 0, 0
        for value, width in zip(values, widths, strict=True):
            wide = value.astype(object) if isinstance(value, np.ndarray) else value
            number, at = number + ((wide % (1 << width)) << at), at + width
        number += (self.dice.getrandbits(8) << at) if self.dice else 0
        shifts = range(8 * bytes_for(at) - 8, -1, -8)
        return [_transfer(ByteCommand.SHIFT if shift else command, (number >> shift) % 256) for shift in shifts]

    def read(self, start: ByteAddress, number: Any, bits: int, what: str = "") -> list[Transfer]:
        """The bits above the number's own are zero."""
        wide = (number.astype(object) if isinstance(number, np.ndarray) else number) % (1 << bits)
        start_with_noise = start + ((self.dice.getrandbits(8 - ADDRESS_BITS) << ADDRESS_BITS) if self.dice else 0)
        places = range(bytes_for(bits))
        return [_transfer(ByteCommand.READ, start_with_noise + at, (wide >> (8 * at)) % 256, what) for at in places]

    def identify(self) -> list[Transfer]:
        return self.read(ByteAddress.IDENTITY, identity(self.design), 32, "the identity")

    def start(self, sample: Sample) -> list[Transfer]:
        header = sample.y | (sample.train << TRAIN_BIT), sample.gamma_shift
        return self.message(ByteCommand.START, header, self.messages.header)

    def words(self, sample: Sample) -> list[list[Transfer]]:
        size, bx = len(self._word), self.design.bx
        x = [*sample.x, *[0] * (-len(sample.x) % size)]
        words = (zip(x[at : at + size], self._word, strict=True) for at in range(0, len(x), size))
        return [self.message(ByteCommand.WORD, [x >> (bx - bits) for x, bits in word], self._word) for word in words]

    def result(self, result: Result | None) -> list[Transfer]:
        return self.read(ByteAddress.RESULT, result.y_hat | (1 << STANDS_BIT) if result else 0, 8, "the result")

    def scores(self, result: Result) -> list[Transfer]:
        """With many classes, FETCH says whose is shown."""
        design, found = self.design, []
        for row, score in enumerate(result.scores):
            found += self.message(ByteCommand.FETCH, (row, 0), self.messages.place) * (design.classifiers > 1)
            found += self.read(ByteAddress.SCORE, score, design.score_bits, f"the score of classifier {row}")
        return found

    def sample(self, sample: Sample, result: Result) -> list[Transfer]:
        return [*self.start(sample), *(each for word in self.words(sample) for each in word), *self.result(result)]

    def access(self, access: WeightAccess, exists: bool = True, what: str = "") -> list[Transfer]:
        if isinstance(access, Write):
            return self.message(ByteCommand.STORE, (*access.place, access.value), self.messages.write)
        fetch = self.message(ByteCommand.FETCH, access.place, self.messages.place)
        return fetch + self.read(ByteAddress.WEIGHT, access.value, self.messages.value_bits, what)

    def restore(self) -> list[Transfer]:
        return self.message(ByteCommand.RESTORE, (), ())


class ByteHost(Host):
    """`result` is the one that stands, and `learned` is whether the last START asked for training with a class."""

    codec_type = ByteCodec
    codec: ByteCodec
    points = (
        PLAIN_POINTS[0],
        *WAITING_POINTS,
        (lambda design: True, _MISTAKES),
        (lambda design: design.learns, _LEARNING),
    )

    def __init__(self, design: Design, seed: int) -> None:
        super().__init__(design, seed)
        self.codec.dice = self.dice
        self.clear()

    @staticmethod
    def impossible(design: Design) -> dict[str, bool]:
        no_room = {"load_out_of_range": PlainHost.impossible(design)["load_out_of_range"]}
        return no_room | {"start_bad_label": design.classes == 1 << TRAIN_BIT}

    def clear(self) -> None:
        super().clear()
        self.result: Result | None = None
        self.learned = False

    def play(self, script: Script, read_back: bool = False) -> Transfers:
        for step in in_order(script):
            if isinstance(step, Reset):
                yield from self._reset()
            elif isinstance(step, Restore):
                yield from self._restore()
                yield from self._check_weights(places(self.design) if read_back else ())
            elif isinstance(step, WeightAccess):
                yield from self._write(step) if isinstance(step, Write) else self._check_weights([step.place])
            elif step.y < self.design.classes:
                yield from self._run(step)
                if read_back:
                    yield from self._check_flags()
                    yield from self._check_weights(self.chain.touched_places(step))
        yield from self.check_state()
        yield from self._check_weights(places(self.design))

    def corners(self) -> Transfers:
        design, work = self.design, self.timing.latency.training
        for delay in sorted({0, 1, work // 2, work - 1, work + 2}):
            yield from self._reset()
            yield from self.check_state()
            yield from self.play(self.dice.fresh_start())
            yield from self._mistakes()
            yield from self.codec.sample(sample := self.random_sample(), self.reference.run(sample))[:-1]
            yield from [Transfer(clocks=delay)] * bool(delay)
            self.hits["reset_while_working"] += delay < work
        yield from self._reset()
        for place in places_beyond(design) * design.learns:
            yield from self._write(Write(place, -1))
        yield from self.play(self.chain.corners(), read_back=True)

    def random(self, cycles: int) -> Transfers:
        """Rounds with gaps between the bytes, and noise on the pins while nothing is offered."""
        dice = self.dice
        yield from self.play(dice.fresh_start())
        for _ in range(cycles // _CLOCKS_IN_A_ROUND // (1 + self.design.words // 8)):
            self.stalls = {"ready": dice.choice((0, 0.3, 0.8))}
            for place in dice.some_places()[: dice.choice((0, 3))]:
                yield from self._write(Write(place, dice.weight(small=dice.random() < 0.5)))
            yield Transfer({"command": dice.getrandbits(3), "data_in": dice.getrandbits(8)})
            yield from self._mistakes() if dice.random() < 0.2 else self._run(self.random_sample(dice.random() < 0.8))
            yield from self._check_weights(dice.some_places()[:3])
            yield from self._restore() if dice.restoring(0.2) else self._reset() if dice.random() < 0.1 else ()
        yield from self.play(())
        self.stalls = {}

    def stream(self, samples: Sequence[Sample], rest: int = 0) -> Transfers:
        """The core must be busy for exactly its latency. The cocotb bench sees its end only in a clock of `rest`."""
        for sample in samples:
            yield from self._send(sample)
            yield Transfer(clocks=self.timing.latency[sample.train] - 1)
            yield from (Transfer(outputs={"ready": 0}), Transfer(outputs={"ready": 1}, clocks=rest))
            yield from self._check_result()

    def check_state(self) -> Transfers:
        yield from (*self.codec.identify(), *self.codec.result(self.result))
        yield from self._check_flags()

    def drop_sample(self) -> Transfers:
        """Its last byte never comes, and a prediction follows."""
        start, words = self.codec.start(sample := self.random_sample()), self.codec.words(sample)
        yield from [*start, *(each for word in words for each in word)][:-1]
        self.hits["sample_abandoned"] += 1
        yield from self._run(self.random_sample(train=False))

    def _reset(self) -> Transfers:
        yield Transfer(self.codec.reset(True))
        self.clear()

    def _restore(self) -> Transfers:
        self.hits["restore_while_result_waits"] += bool(self.result)
        self.reference.restore()
        return iter(self.codec.restore())

    def _write(self, write: Write) -> Transfers:
        if self.design.learns:
            self.hits["request_while_result_waits"] += bool(self.result)
            self.reference.write(write)
            yield from self.codec.access(write)

    def _check_weights(self, wanted: Iterable[Place]) -> Transfers:
        for place in wanted if self.design.learns else ():
            if place[1] <= self.design.learner_dim or self.reference.coordinate(place):
                read = Read(place, self.reference.read(place))
                *early, last = self.codec.access(read, what=weight_name(self.design, place))
                yield from (*early, *[Transfer(clocks=self.timing.weight_access + 2)] * (place[1] % 2), last)

    def _check_flags(self) -> Transfers:
        flags = (self.saturated << SATURATED_BIT) | (self.learned << LEARNED_BIT)
        return iter(self.codec.read(ByteAddress.FLAGS, flags, 8, "the flags") * self.design.learns)

    def _check_result(self) -> Transfers:
        yield from self.codec.result(self.result)
        yield from self.codec.scores(self.result) if self.result else ()

    def _send(self, sample: Sample, meanwhile: Iterable[Transfer] = ()) -> Transfers:
        """`meanwhile` comes before the last word."""
        *early, last = self.codec.words(sample)
        self.result, self.learned = None, sample.train and sample.y < self.design.classes
        yield from (*self.codec.start(sample), *(each for word in early for each in word))
        yield from meanwhile
        self.result = self.account(Sample(sample.x, sample.y * self.learned, self.learned, sample.gamma_shift))
        yield from last

    def _run(self, sample: Sample) -> Transfers:
        yield from self._send(sample)
        yield from self._check_result()

    def _mistakes(self) -> Transfers:
        """None of them may change a weight, or the result that stands."""
        design, dice, hits = self.design, self.dice, self.hits
        yield from self.stream([self.random_sample(), self.random_sample(train=False)], rest=1)
        yield from self.drop_sample()
        yield from self._send(self.random_sample())
        yield Transfer({"valid": 1, "command": ByteCommand.START, "data_in": 0}, outputs={"ready": 0})
        yield from self.codec.words(self.random_sample())[-1]
        hits.update(offer_withdrawn=1, word_out_of_turn=1)
        # The core lacks these commands, so they only shift.
        lacking = [7, *[ByteCommand.RESTORE] * (not design.restore), *[ByteCommand.STORE] * (not design.learns)]
        yield from (_transfer(command, dice.getrandbits(8)) for command in lacking)
        yield from self._check_result()
        yield from self._check_flags()
        if not design.learns:
            return
        for label in {design.classes, dice.randrange(1 << TRAIN_BIT)} - {1 << TRAIN_BIT}:
            hits["start_bad_label"] += label >= design.classes
            yield from self._run(Sample(self.random_sample().x, label))
            yield from self._check_flags()
        yield from self._send(self.random_sample(), self._requests(dice.some_places()[0]))
        hits["request_in_sample"] += 1
        yield from self._check_weights(dice.some_places())
        yield from self._check_result()

    def _requests(self, place: Place) -> Transfers:
        yield from self.codec.result(None)
        yield from self._write(Write(place, self.dice.weight()))
        yield from self._check_weights([place])
