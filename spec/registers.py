"""What a host sees on a bus: the register map, and the packets of samples and results.

The hardware, the driver and the datasheet are all made from these.
"""

import zlib
from dataclasses import astuple, dataclass, replace
from typing import Literal

from .front_end import FrontEnd
from .parameters import FRONT_ENDS, Parameters

Access = Literal["constant", "read", "read-write", "write-one-to-clear", "counter", "command"]

MAGIC = int.from_bytes(b"SVMG")
# The first byte of a sample, and of a result, holds a class below this bit.
TRAIN_BIT = 7
# In a burst, this bit is all that is set in the result of a sample that was dropped.
DROPPED_BIT = 8
WORD_BITS = 32  # of a register
READY_BIT = 8  # in `result`
IRQ_FLAGS_BIT = 8  # `irq_enable` holds the bits of `events` from 0, and those of `flags` from here

_ON_EVERY_BUS = ["magic", "identity", "shape", "widths", "rates", "control", "status", "flags"]
_ON_EVERY_BUS += ["samples", "trained", "mistakes", "dropped", "gamma_shift", "restore"]
_WITHOUT_STREAMS = ["header", "features", "result", "events", "irq_enable", "irq_class", "sensor"]
OFFSETS = {
    **{name: 4 * place for place, name in enumerate([*_ON_EVERY_BUS, "burst"])},
    **{name: 0x40 + 4 * place for place, name in enumerate(_WITHOUT_STREAMS)},
}
_IDENTIFYING: list[tuple[str, ...]] = [
    ("rounding", "rounding_seed"),
    ("decay", "gamma_steps", "class_weights", "restore"),
    *((name,) for name in FRONT_ENDS),
    ("frozen", "counter_bits"),
    ("guard",),
]

_STREAM_MEANINGS = {
    "enable": "0 holds back new packets. One that has begun is finished.",
    "busy": "A packet, a sample or a result is under way.",
    "too_short": "A packet ended early, or lacked a byte, and was dropped.",
    "too_long": "A packet did not end in time, and was dropped.",
    "samples": "Results sent.",
    "dropped": "Packets dropped.",
}
_REGISTER_MEANINGS = {
    "enable": "0 refuses new headers. A sample that has begun is finished.",
    "busy": "A sample is partly written, or the core works on one.",
    "too_short": "A header came in mid-sample, and the unfinished sample was dropped.",
    "too_long": "Features came with no sample open, and were refused.",
    "samples": "Results made.",
    "dropped": "Samples dropped.",
}


@dataclass(frozen=True)
class Field:
    """Some bits of a register, with the value that they have after reset."""

    name: str
    lowest: int
    width: int
    meaning: str
    value: int = 0

    @property
    def mask(self) -> int:
        return ((1 << self.width) - 1) << self.lowest


@dataclass(frozen=True)
class Register:
    """32 bits at a byte offset. Any write clears a counter. A command, and bits outside the fields, read as zero."""

    name: str
    offset: int
    access: Access
    fields: tuple[Field, ...]

    @property
    def value(self) -> int:
        """The register's value after reset."""
        return sum(field.value << field.lowest for field in self.fields)

    @property
    def writable(self) -> bool:
        return self.access not in ("constant", "read")

    def __getitem__(self, name: str) -> Field:
        return {field.name: field for field in self.fields}[name]


Described = dict[str, tuple[Access, list[Field]]]


def registers(design: Parameters) -> dict[str, Register]:
    """The registers of a core on a bus."""
    described = _constants(design) | _settings_and_counts(design)
    if not design.stream_bits:
        described |= _samples_and_interrupt(design, described["flags"][1])
    else:
        meaning = "1 lets each new packet hold any number of samples."
        described["burst"] = ("read-write", _word("burst", meaning, width=1))
    # A register has the same offset in every core, and a field the same bits. Those of no use to a core are missing.
    kept = {name: tuple(field for field in fields if field.width) for name, (_, fields) in described.items()}
    return {name: Register(name, OFFSETS[name], described[name][0], fields) for name, fields in kept.items() if fields}


def _word(name: str, meaning: str, value: int = 0, width: int = WORD_BITS) -> list[Field]:
    return [Field(name, 0, width, meaning, value)]


def _packed(width: int, *parts: tuple[str, str, int]) -> list[Field]:
    return [Field(name, width * place, width, text, value) for place, (name, text, value) in enumerate(parts)]


def _constants(design: Parameters) -> Described:
    model = "rounding, kernel" if design.kernel else "rounding"
    unit = "channel" if design.window else "feature"
    constants = {
        "magic": _word("magic", "The letters SVMG.", MAGIC),
        "identity": _word("identity", f"A checksum of the sizes, rates, {model} and reset weights.", identity(design)),
        "shape": _packed(16, ("dim", f"{unit.title()}s.", design.dim), ("classes", "Classes.", design.classes)),
        "widths": _packed(
            8,
            ("bx", f"Bits of a {unit}.", design.bx),
            ("bf", "Bits of a weight in the classifier.", design.bf),
            ("bw", "Bits of a stored weight.", design.bw),
            ("int_bits", "Integer bits of a weight.", design.int_bits),
        ),
        "rates": _packed(
            8,
            ("gamma_shift", "The step size is 2 to the minus this.", design.gamma_shift),
            ("lambda_shift", "The regularisation is 2 to the minus this.", design.lambda_shift),
        ),
    }
    return {name: ("constant", fields) for name, fields in constants.items()}


def _settings_and_counts(design: Parameters) -> Described:
    learns, counter_bits = int(design.learns), design.counter_bits
    restored = "weights and centres" if design.centre_map else "weights"
    unit = "packet" if design.stream_bits else "sample"
    text = _STREAM_MEANINGS if design.stream_bits else _REGISTER_MEANINGS

    def counter(name: str, meaning: str, exists: int = 1) -> Described:
        return {name: ("counter", _word(name, meaning, width=counter_bits * exists))}

    halvings = f"How many times the step size is halved for new {unit}s."
    restoring = f"Writing 1 returns all {restored} to their values after reset."
    return {
        "control": (
            "read-write",
            [
                Field("enable", 0, 1, text["enable"], 1),
                Field("learn", 1, learns, f"0 makes new {unit}s predict only, whatever their header says.", 1),
            ],
        ),
        "status": ("read", _word("busy", text["busy"], width=1)),
        "flags": (
            "write-one-to-clear",
            [
                Field("saturated", 0, learns, "An update was clamped."),
                Field("too_short", 1, 1, text["too_short"]),
                Field("too_long", 2, 1, text["too_long"]),
                Field("bad_label", 3, learns, f"A training {unit} named no class, and was dropped."),
            ],
        ),
        **counter("samples", text["samples"]),
        **counter("trained", "Results of samples that were learned from.", learns),
        **counter("mistakes", "Samples that were learned from and predicted wrongly.", learns),
        **counter("dropped", text["dropped"]),
        "gamma_shift": ("read-write", _word("halvings", halvings, width=design.gamma_shift_bits)),
        "restore": ("command", _word("weights", restoring, width=int(design.restore))),
    }


def _samples_and_interrupt(design: Parameters, flags: list[Field]) -> Described:
    """What a bus without streams has in their place."""
    header = [
        Field("label", 0, TRAIN_BIT, "The label of a training sample."),
        Field("train", TRAIN_BIT, 1, "1 learns from the sample."),
    ]
    events = _packed(1, ("result", "A result became ready.", 0), ("chosen_class", "Its class was `irq_class`.", 0))
    causes = [*events, *(replace(flag, lowest=IRQ_FLAGS_BIT + flag.lowest) for flag in flags)]
    taught = int(design.learns and design.window is not None)
    sensor = [
        Field("sensor_label", 0, design.class_bits * taught, "The label of each window that ends on the port `x`."),
        Field("sensor_train", TRAIN_BIT, taught, "1 learns from those windows."),
    ]
    return {
        "header": ("command", header if design.learns else _word("header", "Any value opens a sample.")),
        "features": ("command", _word("features", "The next word of features. The last one starts the sample.")),
        "result": (
            "read",
            [
                Field("y_hat", 0, design.class_bits, "The predicted class."),
                Field("learned", TRAIN_BIT, int(design.learns), "The core learned from the sample."),
                Field("ready", READY_BIT, 1, "The last sample's result stands here. While it is 0, so are all bits."),
            ],
        ),
        "events": ("write-one-to-clear", events),
        "irq_enable": ("read-write", [replace(each, meaning=f"`{each.name}` raises `irq`.") for each in causes]),
        "irq_class": ("read-write", _word("irq_class", "The class that sets `chosen_class`.", width=design.class_bits)),
        "sensor": ("read-write", sensor),
    }


def identity(design: Parameters) -> int:
    """A checksum of what a driver and its core must agree on. A group of options at its defaults adds nothing."""
    words: list[object] = [design.dim, design.bx, design.bf, design.bw, design.gamma_shift, design.lambda_shift]
    words += [design.int_bits, design.classes, design.lanes or 0, design.stream_bits, *(design.reset_weights or ())]
    for group in _IDENTIFYING:
        values = [getattr(design, name) for name in group]
        if values != [getattr(Parameters, name) for name in group]:
            words += [word for each in values for word in (astuple(each) if isinstance(each, FrontEnd) else [each])]
    return zlib.crc32(" ".join(map(str, words)).encode())


@dataclass(frozen=True)
class WeightWindow:
    """Where the weights stand among the byte addresses. All three are powers of two."""

    base: int
    class_stride: int
    stride: int

    def address(self, row: int, index: int) -> int:
        return self.base + row * self.class_stride + index * self.stride


def score_window(design: Parameters) -> WeightWindow | None:
    """Where a bus without streams shows the last result's scores, with a word of a score in place of a weight.

    A score is sign-extended as in a packet, and its low word comes first. It lies just above the registers.
    """
    if design.stream_bits:
        return None
    score_bytes = Packets(design).score_bytes
    return WeightWindow(max(score_bytes << (design.classifiers - 1).bit_length(), 0x80), score_bytes, 4)


def _lower_bytes(design: Parameters) -> int:
    """The address space of the registers and the scores."""
    scores = score_window(design)
    return 2 * scores.base if scores else 0x40


def weight_window(design: Parameters) -> WeightWindow:
    """Only a core that learns has it."""
    stride = 4 if design.bw <= 32 else 8
    class_stride = stride << design.index_bits
    size = class_stride << (design.classifiers - 1).bit_length()
    if centres := design.centre_map:  # theirs is as large
        size = max(size, 4 << (centres.number_bits + centres.feature_bits))
    return WeightWindow(max(size, _lower_bytes(design)), class_stride, stride)


def centre_window(design: Parameters) -> WeightWindow | None:
    """The same for any centres in a memory, with a centre in place of a class. It lies above the weights."""
    centres = design.centre_map
    return WeightWindow(2 * weight_window(design).base, 4 << centres.feature_bits, 4) if centres else None


def address_bits(design: Parameters) -> int:
    if not design.learns:
        return (_lower_bytes(design) - 1).bit_length()
    return (centre_window(design) or weight_window(design)).base.bit_length()


@dataclass(frozen=True)
class Packets:
    """A sample is one beat of header, then the features. A result is a header as long as a score, then the scores.

    Numbers are little-endian, and a packet is a whole number of beats. A bus without streams takes the beats of a
    sample as 32-bit writes to its registers.
    """

    design: Parameters

    @property
    def beat_bytes(self) -> int:
        return (self.design.stream_bits or WORD_BITS) // 8

    @property
    def feature_bytes(self) -> int:
        return next(size for size in (1, 2, 4) if 8 * size >= self.design.bx)

    @property
    def score_bytes(self) -> int:
        return next(size for size in (4, 8, 16) if 8 * size >= self.design.score_bits)

    @property
    def beat_features(self) -> int:
        return self.beat_bytes // self.feature_bytes

    @property
    def sample_beats(self) -> int:
        return 1 + -(-self.design.values_per_result // self.beat_features)

    @property
    def result_beats(self) -> int:
        return -(-(1 + self.design.classifiers) * self.score_bytes // self.beat_bytes)

    @property
    def sample_bytes(self) -> int:
        return self.sample_beats * self.beat_bytes

    @property
    def result_bytes(self) -> int:
        return self.result_beats * self.beat_bytes
