"""The parameters of a kernel front end, which docs/core/kernel.md specifies."""

import hashlib
from collections.abc import Mapping, Sequence
from dataclasses import astuple, dataclass, fields

from .checks import whole_number
from .errors import InputError

MAX_VECTORS = 4096
MAX_KERNEL_BX = 16  # so that a squared distance is exact in a double
MAX_TABLE = 256
MAX_TABLE_BITS = 12


@dataclass(frozen=True, kw_only=True)
class KernelFrontEnd:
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

    def __post_init__(self) -> None:
        limits = {"vectors": (1, MAX_VECTORS), "centre_bits": (1, MAX_KERNEL_BX), "table_bits": (2, MAX_TABLE_BITS)}
        for name, (lowest, highest) in (limits | {"shift": (0, 48)}).items():
            object.__setattr__(self, name, whole_number(name, getattr(self, name), lowest, highest))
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


def checked_front_end(given: object, dim: int, bx: int) -> KernelFrontEnd:
    """A front end, or its fields as a file holds them, if it suits features of this number and width."""
    names = [each.name for each in fields(KernelFrontEnd)]
    if isinstance(given, Mapping) and sorted(given) == sorted(names):
        given = KernelFrontEnd(**given)
    if not isinstance(given, KernelFrontEnd):
        raise InputError(f"A kernel must have {', '.join(names)}, and nothing else.")
    if len(given.centres) != given.vectors * dim:
        raise InputError(f"{given.vectors:,} centres of {dim:,} features cannot have {len(given.centres):,} numbers.")
    if not given.centre_bits <= bx <= MAX_KERNEL_BX:
        raise InputError(
            f"With centres of {given.centre_bits} bits, bx must be from that to {MAX_KERNEL_BX}, not {bx}."
        )
    return given
