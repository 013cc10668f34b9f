"""What a search is asked, and the points that it chooses among."""

import hashlib
from dataclasses import dataclass, fields
from functools import cached_property
from typing import NamedTuple

import numpy as np

from svmgen.model.data import Dataset, Scaling
from svmgen.spec import Design
from svmgen.spec.design import whole_number

from ..choosing.settings import Settings, scalings

MAX_CANDIDATES = 100_000
MAX_FRONT = 6


@dataclass(frozen=True, kw_only=True)
class Search:
    """How far to search, and the choices that the user has made already.

    Attributes:
        candidates: How many designs the golden model tries, 20 to 100,000.
        front: The most designs on the front, 1 to 6.
        scaling, samples, seed, name: As for `Settings`.
    """

    candidates: int = 5000
    front: int = 4
    scaling: Scaling | str | None = None
    samples: int | None = None
    seed: int = 0
    name: str = "svm_sgd"

    def __post_init__(self) -> None:
        object.__setattr__(self, "candidates", whole_number("candidates", self.candidates, 20, MAX_CANDIDATES))
        object.__setattr__(self, "front", whole_number("front", self.front, 1, MAX_FRONT))
        _settings(self)


def _settings(search: Search) -> Settings:
    return Settings(scaling=search.scaling, samples=search.samples, seed=search.seed, name=search.name)


class Point(NamedTuple):
    """A design and its scaling, which is an index into the problem's. Both arithmetics give the same bits."""

    scaling: int
    bx: int
    bf: int
    bw: int
    gamma_shift: int
    lambda_shift: int
    int_bits: int
    rounding: str = "truncate"
    arith: str = "carry-save"


@dataclass(frozen=True, eq=False)
class Problem:
    """All that a task needs beside its own arguments. It travels to the workers whole."""

    data: Dataset
    settings: Settings

    @classmethod
    def of(cls, data: Dataset, search: Search) -> "Problem":
        return cls(data, _settings(search))

    @property
    def scalings(self) -> list[Scaling]:
        return scalings(self.settings)

    def design(self, point: Point) -> Design:
        return Design(
            dim=self.data.dim,
            classes=len(self.data.classes),
            name=self.settings.name,
            gamma=2.0**-point.gamma_shift,
            lambda_=2.0**-point.lambda_shift,
            **{field: getattr(point, field) for field in ("bx", "bf", "bw", "int_bits", "rounding", "arith")},
        )

    def point(self, design: Design, scaling: Scaling) -> Point:
        return Point(self.scalings.index(scaling), *(getattr(design, field) for field in Point._fields[1:]))

    @cached_property
    def digest(self) -> str:
        digest = hashlib.sha256(repr(self.settings).encode())
        for value in (getattr(self.data, field.name) for field in fields(self.data) if field.name != "files"):
            is_array = isinstance(value, np.ndarray)
            digest.update(repr(value.shape).encode() + value.tobytes() if is_array else repr(value).encode())
        return digest.hexdigest()
