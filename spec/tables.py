"""The parameters of a table core's front end, which docs/core/tables.md specifies."""

import hashlib
from collections.abc import Iterator, Sequence
from dataclasses import astuple, dataclass, fields
from functools import cached_property
from typing import Any, Protocol, TypeAlias, cast

from svmgen.util.errors import InputError, instance_of, refuse_any, whole_number

from .front_end import FrontEnd, SampleShape
from .options import CoreOptions
from .timing import Timing

MAX_COUNTERS = 1024  # of one classifier
MAX_DEPTH = 32
MAX_TABLE_BX = 16
MAX_TABLE_BW = 12

# A counter's index, or a comparison's number with the branches for when it fails and when it passes.
Node: TypeAlias = "int | tuple[int, Node, Node]"


@dataclass(frozen=True)
class TableComparison:
    """It passes if (X[feature] >> shift) + sign·(X[other] >> shift) ≥ threshold. With a sign of 0, it reads one."""

    feature: int
    threshold: int
    other: int = 0
    sign: int = 0
    shift: int = 0

    def bits_read(self, bx: int) -> int:
        """The top bits of its features that decide it."""
        unread = 0 if self.sign else (self.threshold & -self.threshold or 1 << bx).bit_length() - 1
        return max(bx - self.shift - unread, 1)


def leaves(node: Node) -> Iterator[int]:
    """The counter of each leaf."""
    if isinstance(node, int):
        yield node
    else:
        yield from (*leaves(node[1]), *leaves(node[2]))


@dataclass(frozen=True, kw_only=True)
class TableFrontEnd(FrontEnd):
    """Trees of comparisons, each of which addresses one counter in a table of its own.

    Attributes:
        comparisons: All trees share them.
        trees: For each classifier, one for each of its tables. Its counters are numbered from 0, table by table.
    """

    comparisons: tuple[TableComparison, ...]
    trees: tuple[tuple[Node, ...], ...]

    noun = "table"
    bulky_fields = ("comparisons", "trees")
    size_advice = "tables"

    def __post_init__(self) -> None:
        lists = (self.comparisons, self.trees, *(self.trees if isinstance(self.trees, Sequence) else ()))
        if not all(isinstance(each, list | tuple) for each in lists) or not all(lists):
            raise InputError("Tables need some comparisons, and a list of some trees for each classifier.")
        object.__setattr__(self, "comparisons", tuple(map(_checked_comparison, self.comparisons)))
        object.__setattr__(self, "trees", tuple(tuple(self._checked(each, 0) for each in own) for own in self.trees))
        for own in self.tables:
            if [counter for table in own for counter in table] != list(range(sum(map(len, own)))):
                raise InputError("A classifier's counters must be numbered from 0, table by table, with no gap.")
        # Designs are hashed often, and the trees can be many.
        object.__setattr__(self, "_digest", hashlib.sha256(repr(astuple(self)).encode()).hexdigest()[:16])

    def _checked(self, node: Any, depth: int) -> Node:
        if not isinstance(node, list | tuple):
            return whole_number("A counter's index", node, 0, MAX_COUNTERS - 1)
        if len(node) != 3 or depth == MAX_DEPTH:
            raise InputError(f"A tree has up to {MAX_DEPTH} levels, and each fork has a comparison and two branches.")
        number = whole_number("A comparison's number", node[0], 0, len(self.comparisons) - 1)
        return number, self._checked(node[1], depth + 1), self._checked(node[2], depth + 1)

    def __hash__(self) -> int:
        return int(vars(self)["_digest"], 16)

    def __repr__(self) -> str:
        return f"<TableFrontEnd {vars(self)['_digest']}: {self.option_text}>"

    @cached_property
    def tables(self) -> tuple[tuple[tuple[int, ...], ...], ...]:
        """For each classifier and each of its tables, the indices of the counters."""
        return tuple(tuple(tuple(sorted(set(leaves(tree)))) for tree in own) for own in self.trees)

    @property
    def sizes(self) -> tuple[int, ...]:
        """How many counters each classifier has."""
        return tuple(sum(map(len, own)) for own in self.tables)

    @property
    def counters(self) -> int:
        """The most that a classifier has."""
        return max(self.sizes)

    @property
    def record(self) -> dict[str, Any]:
        counts = {"tables": sum(map(len, self.trees)), "counters": sum(self.sizes)}
        return counts | {"comparisons": len(self.comparisons)}

    def used_bits(self, takes: SampleShape) -> tuple[int, ...]:
        """For each feature, the top bits that some comparison reads."""
        bits = [0] * takes.dim
        for each in self.comparisons:
            for feature in (each.feature, *[each.other] * abs(each.sign)):
                bits[feature] = max(bits[feature], each.bits_read(takes.bits))
        return tuple(bits)

    @property
    def bits(self) -> int:
        """The size of its thresholds."""
        return sum(each.threshold.bit_length() + 1 for each in self.comparisons)

    @property
    def option_text(self) -> str:
        count = sum(map(len, self.trees))
        return f"{count:,} table{'s' * (count > 1)} with {sum(self.sizes):,} entries{' in all' * (count > 1)}"

    def title(self, takes: SampleShape) -> str:
        return f"Parallel: {self.option_text}"

    def check(self, takes: SampleShape) -> None:
        whole_number("With tables, bx", takes.bits, 1, MAX_TABLE_BX)
        for each in self.comparisons:
            for feature in (each.feature, each.other):
                whole_number("A comparison's feature", feature, 0, takes.dim - 1)
            whole_number("A comparison's shift", each.shift, 0, takes.bits - 1)
            half = 1 << (takes.bits - 1 - each.shift)
            ends = each.sign * -half, each.sign * (half - 1)
            lowest, highest = min(ends) - half, max(ends) + half - 1
            whole_number("A comparison's threshold", each.threshold, lowest + 1, highest, ", to pass and to fail")

    def gives(self, takes: SampleShape) -> SampleShape:
        return SampleShape(self.counters, 1, None)

    def timing(self, takes: SampleShape, stages: int, behind: Timing, learns: bool) -> Timing:
        return behind


class _HasTables(Protocol):
    @property
    def tables(self) -> TableFrontEnd | None: ...


def tables_in(design: _HasTables) -> TableFrontEnd:
    """Those of a design that is known to be a table core's."""
    return cast(TableFrontEnd, design.tables)


def check_table_options(options: CoreOptions) -> None:
    refusals = {
        "has no multipliers to fold: leave out --lanes and --serial": options.lanes is not None or options.serial,
        "steps by one, and has nothing to round: leave out --rounding": options.rounding == "stochastic",
        "steps by one, which cannot be halved: leave out --gamma-steps": options.gamma_steps != 1,
        "that learns cannot be pipelined: add --frozen, or leave out --pipeline": (
            options.pipeline and not options.frozen
        ),
    }
    refuse_any("A table core", refusals)


def _checked_comparison(value: object) -> TableComparison:
    given = instance_of("A comparison", value, TableComparison)
    limits = {each.name: 1 << MAX_TABLE_BX for each in fields(given)} | {"sign": 1}
    numbers = (whole_number(f"A comparison's {key}", getattr(given, key), -most, most) for key, most in limits.items())
    plain = TableComparison(*numbers)
    if plain.sign and plain.other == plain.feature:
        raise InputError("A comparison of a sum or a difference needs two features.")
    return plain
