"""The AXI4-Lite register map. The hardware, the driver and the datasheet are all made from it."""

import zlib
from dataclasses import astuple, dataclass
from typing import TYPE_CHECKING, Literal

if TYPE_CHECKING:
    from .design import Design

Access = Literal["constant", "read", "read-write", "write-one-to-clear", "counter", "command"]

MAGIC = int.from_bytes(b"SVMG")
_REGISTER_ADDRESS_BITS = 6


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


def registers(design: "Design") -> dict[str, Register]:
    def word(name: str, meaning: str, value: int = 0) -> list[Field]:
        return [Field(name, 0, 32, meaning, value)]

    def packed(width: int, *parts: tuple[str, str, int]) -> list[Field]:
        return [Field(name, width * place, width, text, value) for place, (name, text, value) in enumerate(parts)]

    model = "rounding, kernel" if design.kernel else "rounding"
    restored = "weights and centres" if design.centre_map else "weights"
    described: dict[str, tuple[Access, list[Field]]] = {
        "magic": ("constant", word("magic", "The letters SVMG.", MAGIC)),
        "identity": (
            "constant",
            word("identity", f"A checksum of the sizes, rates, {model} and reset weights.", identity(design)),
        ),
        "shape": ("constant", packed(16, ("dim", "Features.", design.dim), ("classes", "Classes.", design.classes))),
        "widths": (
            "constant",
            packed(
                8,
                ("bx", "Bits of a feature.", design.bx),
                ("bf", "Bits of a weight in the classifier.", design.bf),
                ("bw", "Bits of a stored weight.", design.bw),
                ("int_bits", "Integer bits of a weight.", design.int_bits),
            ),
        ),
        "rates": (
            "constant",
            packed(
                8,
                ("gamma_shift", "The step size is 2 to the minus this.", design.gamma_shift),
                ("lambda_shift", "The regularisation is 2 to the minus this.", design.lambda_shift),
            ),
        ),
        "control": (
            "read-write",
            packed(
                1,
                ("enable", "0 holds back new packets. One that has begun is finished.", 1),
                ("learn", "0 makes new packets predict only, whatever their header says.", 1),
            ),
        ),
        "status": ("read", packed(1, ("busy", "A packet, a sample or a result is under way.", 0))),
        "flags": (
            "write-one-to-clear",
            packed(
                1,
                ("saturated", "An update was clamped.", 0),
                ("too_short", "A packet ended early, or lacked a byte, and was dropped.", 0),
                ("too_long", "A packet did not end in time, and was dropped.", 0),
                ("bad_label", "A training packet named no class, and was dropped.", 0),
            ),
        ),
        "samples": ("counter", word("samples", "Results sent.")),
        "trained": ("counter", word("trained", "Results of samples that were learned from.")),
        "mistakes": ("counter", word("mistakes", "Samples that were learned from and predicted wrongly.")),
        "dropped": ("counter", word("dropped", "Packets dropped.")),
        "gamma_shift": (
            "read-write",
            packed(design.gamma_shift_bits, ("halvings", "How many times the step size is halved for new packets.", 0)),
        ),
        "restore": (
            "command",
            packed(
                int(design.restore), ("weights", f"Writing 1 returns all {restored} to their values after reset.", 0)
            ),
        ),
    }
    # A register of an option has the same offset in every core, and is missing from those without the option.
    return {
        name: Register(name, 4 * place, access, tuple(fields))
        for place, (name, (access, fields)) in enumerate(described.items())
        if fields[0].width
    }


def identity(design: "Design") -> int:
    """Drivers compare it with the core's, so it must not change for a design that has been released."""
    sizes = (design.dim, design.bx, design.bf, design.bw, design.gamma_shift, design.lambda_shift, design.int_bits)
    options = (design.classes, design.lanes or 0, design.stream_bits, *(design.reset_weights or ()))
    rounding = () if design.rounding == "truncate" else (design.rounding, design.rounding_seed)
    field = (design.decay, design.gamma_steps, design.class_weights, design.restore)
    in_field = () if field == ("always", 1, None, False) else field
    kernel = astuple(design.kernel) if design.kernel else ()
    return zlib.crc32(" ".join(map(str, sizes + options + rounding + in_field + kernel)).encode())


@dataclass(frozen=True)
class WeightWindow:
    """Where the weights stand among the byte addresses. All three are powers of two."""

    base: int
    class_stride: int
    stride: int

    def address(self, row: int, index: int) -> int:
        return self.base + row * self.class_stride + index * self.stride


def weight_window(design: "Design") -> WeightWindow:
    stride = 4 if design.bw <= 32 else 8
    class_stride = stride << design.index_bits
    size = class_stride << (design.classifiers - 1).bit_length()
    if centres := design.centre_map:  # theirs is as large
        size = max(size, 4 << (centres.number_bits + centres.feature_bits))
    return WeightWindow(max(size, 1 << _REGISTER_ADDRESS_BITS), class_stride, stride)


def centre_window(design: "Design") -> WeightWindow | None:
    """The same for any centres in a memory, with a centre in place of a class. It lies above the weights."""
    centres = design.centre_map
    return WeightWindow(2 * weight_window(design).base, 4 << centres.feature_bits, 4) if centres else None


def address_bits(design: "Design") -> int:
    return (centre_window(design) or weight_window(design)).base.bit_length()
