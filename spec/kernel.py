"""The parameters of a kernel front end, which docs/core/kernel.md specifies."""

import hashlib
from collections.abc import Sequence
from dataclasses import astuple, dataclass, replace

from svmgen.util.errors import InputError, store_whole_numbers, whole_number

from .front_end import FrontEnd, SampleShape
from .timing import Timing, folded_interval

MAX_VECTORS = 4096
MAX_KERNEL_BX = 16  # so that a squared distance is exact in a double
MAX_TABLE = 256
MAX_TABLE_BITS = 12


@dataclass(frozen=True, kw_only=True)
class KernelFrontEnd(FrontEnd):
    """Turns a sample into one kernel value for each centre. Those values are the features that the weights multiply.

    Attributes:
        vectors: J, the number of centres.
        centre_bits: B_C, the bits of a centre's coordinate. They are the top bits of the features' grid.
        centres: The signed coordinates, centre by centre.
        shift: s. A squared distance loses so many low bits on its way to the table.
        table_bits: B_T, the bits of a signed kernel value.
        table: The kernel values, from distance zero on. The last serves for all greater distances.
    """

    vectors: int
    centre_bits: int
    centres: tuple[int, ...]
    shift: int
    table_bits: int
    table: tuple[int, ...]

    noun = "kernel"
    bulky_fields = ("centres",)
    size_advice = "vectors"

    def __post_init__(self) -> None:
        store_whole_numbers(self, vectors=(1, MAX_VECTORS), centre_bits=(1, MAX_KERNEL_BX))
        store_whole_numbers(self, table_bits=(2, MAX_TABLE_BITS), shift=(0, 48))
        for name, bits in (("centres", self.centre_bits), ("table", self.table_bits)):
            given, half = getattr(self, name), 1 << (bits - 1)
            values = given.ravel().tolist() if hasattr(given, "ravel") else given
            if not isinstance(values, Sequence):
                raise InputError(f"A kernel's {name} must be a list of whole numbers.")
            what = f"Each number in a kernel's {name}"
            object.__setattr__(self, name, tuple(whole_number(what, each, -half, half - 1) for each in values))
        if not 2 <= len(self.table) <= MAX_TABLE:
            raise InputError(f"A kernel's table must have 2 to {MAX_TABLE} values, not {len(self.table):,}.")
        # Designs are hashed often, and the centres can be many.
        object.__setattr__(self, "_digest", hashlib.sha256(repr(astuple(self)).encode()).hexdigest()[:16])

    def __hash__(self) -> int:
        return int(vars(self)["_digest"], 16)

    def __repr__(self) -> str:
        sizes = f"{self.vectors} vectors of {self.centre_bits} bits, {len(self.table)} values of {self.table_bits} bits"
        return f"<KernelFrontEnd {vars(self)['_digest']}: {sizes}>"

    @property
    def bits(self) -> int:
        """The size of its centres and its table."""
        return len(self.centres) * self.centre_bits + len(self.table) * self.table_bits

    @property
    def option_text(self) -> str:
        return f"a kernel of {self.vectors:,} vector{'s' * (self.vectors > 1)}"

    def title(self, takes: SampleShape) -> str:
        if takes.lanes:
            return f"Folded, {takes.lanes} features at a time, with the centres and the weights in memories"
        return "Parallel, with the centres built into its adders"

    def check(self, takes: SampleShape) -> None:
        if len(self.centres) != self.vectors * takes.dim:
            count = len(self.centres)
            raise InputError(f"{self.vectors:,} centres of {takes.dim:,} features cannot have {count:,} numbers.")
        if not self.centre_bits <= takes.bits <= MAX_KERNEL_BX:
            raise InputError(
                f"With centres of {self.centre_bits} bits, bx must be from that to {MAX_KERNEL_BX}, not {takes.bits}."
            )

    def gives(self, takes: SampleShape) -> SampleShape:
        return SampleShape(self.vectors, self.table_bits, takes.lanes and min(takes.lanes, self.vectors))

    def timing(self, takes: SampleShape, stages: int, behind: Timing, learns: bool) -> Timing:
        """Folded, it sweeps over the centres first. Ahead of a frozen learner, it shares that one's registers."""
        if not takes.lanes:
            return replace(behind, latency=behind.latency.after(1 + stages)) if learns else behind
        sweep = self.vectors * takes.words
        latency = behind.latency.after(sweep + stages + 3)
        return replace(
            behind,
            latency=latency,
            interval=folded_interval(latency, takes.words, stages),
            startup=max(behind.startup, sweep + 1),
            restore=max(behind.restore, sweep + 2),
            measuring=sweep,
        )


@dataclass(frozen=True)
class CentreMap:
    """Where the weight port finds the centres of a folded core, which keeps them in a memory.

    The top bit of `weight_index` is high. Its lowest bits number the feature, and those between the centre.
    """

    vectors: int
    dim: int
    coordinate_bits: int
    weight_bits: int

    @property
    def feature_bits(self) -> int:
        return (self.dim - 1).bit_length()

    @property
    def number_bits(self) -> int:
        return (self.vectors - 1).bit_length()

    @property
    def index_bits(self) -> int:
        """The width of `weight_index`."""
        return 1 + max(self.vectors.bit_length(), self.number_bits + self.feature_bits)

    @property
    def value_bits(self) -> int:
        """The width of `weight_value` and `read_value`."""
        return max(self.weight_bits, self.coordinate_bits)

    def index(self, centre: int, feature: int) -> int:
        return (1 << (self.index_bits - 1)) + (centre << self.feature_bits) + feature

    def locate(self, index: int) -> tuple[int, int] | None:
        """The centre and the feature of the coordinate at this index, if one is there."""
        centre, feature = divmod(index - self.index(0, 0), 1 << self.feature_bits)
        return (centre, feature) if 0 <= centre < self.vectors and feature < self.dim else None
