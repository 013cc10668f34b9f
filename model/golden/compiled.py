"""A compiled twin of the golden model, which makes searches quick. Hardware is never verified against it."""

import ctypes
import functools
import logging
import platform
from collections.abc import Sequence
from pathlib import Path
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from svmgen.spec import Design, ToolError
from svmgen.spec.compiler import load_c
from svmgen.spec.noise import generator

from .arrays import class_numbers
from .fixed import Constants, FixedPointSVM, bits_needed
from .front_end import learner_features
from .rounding import fixed_offsets

log = logging.getLogger(__name__)

_VECTOR = 8
_ARRAYS = "rules weights lean offsets masks shifts rows labels order learns predictions stepped"
_SIZES = "runs classes places steps order_step_stride order_run_stride"


class JobStructure(ctypes.Structure):
    _fields_ = (
        *((name, ctypes.c_void_p) for name in _ARRAYS.split()),
        *((name, ctypes.c_int64) for name in _SIZES.split()),
    )


class CompiledSVM:
    """One run for each design. `weights`, `lean`, `fit`, `predict` and `replay` are a `FixedPointSVM`'s, bit for bit.

    Attributes:
        stepped: For each run, how many steps its classifiers have taken.
    """

    def __init__(self, designs: Sequence[Design], word_bits: int) -> None:
        first, self._library, self._word = designs[0], _library(word_bits), np.dtype(f"int{word_bits}")
        self._classes, self._dim, self._bx = first.classes, first.learner_dim, first.learner_bx
        self._design = first
        self._places = -(-(self._dim + 1) // _VECTOR) * _VECTOR
        self._shape = (len(designs), *(first.classifiers,) * (first.classes > 2), self._dim + 1)
        rules, offsets, masks, shifts = zip(*map(_tables, designs), strict=True)
        self._rules, self._shifts = np.array(rules, np.int64), np.array(shifts, np.int64)
        self._offsets, self._masks = self._padded(offsets), self._padded(masks)
        self.stepped = np.zeros(len(designs), np.int64)
        self.lean = np.zeros(self._shape[:-1], np.int64)
        self._weights = np.zeros((*self._shape[:-1], self._places), self._word)
        for run, design in enumerate(designs):
            if design.reset_weights:
                self._weights[run, ..., : self._dim + 1] = np.reshape(design.reset_weights, self._shape[1:])

    @property
    def weights(self) -> NDArray[np.int64]:
        return self._weights[..., : self._dim + 1].astype(np.int64)

    @weights.setter
    def weights(self, values: ArrayLike) -> None:
        self._weights[..., : self._dim + 1] = values
        self._weights *= np.expand_dims(self._masks != 0, tuple(range(1, self._weights.ndim - 1)))

    def fit(self, x: ArrayLike, y: ArrayLike, order: ArrayLike | None = None) -> Self:
        self._advance(x, y, order)
        return self

    def predict(self, x: NDArray[Any]) -> NDArray[np.int8]:
        return self.replay(x, np.zeros(len(x), np.int64), False)

    def replay(self, x: ArrayLike, y: ArrayLike, labelled: ArrayLike) -> NDArray[np.int8]:
        learns = np.ascontiguousarray(np.broadcast_to(labelled, np.shape(y)), np.uint8)
        predictions = np.empty((self._shape[0], len(learns)), np.int8)
        self._advance(x, y, None, learns=learns, predictions=predictions)
        return predictions

    def _padded(self, values: ArrayLike) -> NDArray[Any]:
        given = np.asarray(values)
        padded = np.zeros((len(given), self._places), self._word)
        padded[:, : given.shape[1]] = given
        return padded

    def _advance(self, x: ArrayLike, y: ArrayLike, order: ArrayLike | None, **replayed: NDArray[Any]) -> None:
        rows, labels = self._padded(learner_features(self._design, x)), class_numbers(y, self._classes)
        rows[:, self._dim] = 1 << (self._bx - 1)
        given = np.arange(len(rows)) if order is None else np.asarray(order, np.int64)
        steps = np.broadcast_to(given if given.ndim == 2 else given[:, None], (len(given), self._shape[0]))
        if len(labels) != len(rows) or (given.size and not 0 <= given.min() <= given.max() < len(rows)):
            raise IndexError("The order or the labels do not fit the rows.")  # C would read past them
        arrays = {
            "rows": rows,
            "labels": np.ascontiguousarray(labels),
            "order": steps,
            "stepped": self.stepped,
            "lean": self.lean,
            **replayed,
        }
        arrays |= {name: getattr(self, f"_{name}") for name in ("rules", "weights", "offsets", "masks", "shifts")}
        sizes = (self._shape[0], self._classes, self._places, len(steps), *(each // 8 for each in steps.strides))
        fields = {name: array.ctypes.data for name, array in arrays.items()}
        self._library.advance(ctypes.byref(JobStructure(**fields, **dict(zip(_SIZES.split(), sizes, strict=True)))))


def quick_learner(designs: Sequence[Design]) -> CompiledSVM | FixedPointSVM:
    """A run for each design: compiled, unless there is no C compiler or the numbers pass 64 bits."""
    bits = max(map(_bits, designs))
    if bits <= 64 and _compiles(word_bits := 32 if bits <= 32 else 64):
        return CompiledSVM(designs, word_bits)
    return FixedPointSVM(designs)


@functools.lru_cache(maxsize=10_000)
def _bits(design: Design) -> int:
    window = generator(design).length + 1 if design.rounding == "stochastic" else 0
    return max(bits_needed(design), design.bw + 1, design.rounding_bits + 1, window)


@functools.lru_cache(maxsize=10_000)
def _tables(design: Design) -> tuple[tuple[int, ...], ...]:
    """A design's rule, offsets, masks and shifts, as compiled.c names them."""
    noise = (design.rounding_bits, *generator(design)) if design.rounding == "stochastic" else (0, 0, 0, 0)
    kept = design.feature_bits or (design.learner_bx,) * design.learner_dim
    masks = [-1 << (design.learner_bx - bits) if bits else 0 for bits in kept]
    return (*Constants.of(design), *noise), tuple(fixed_offsets(design)), (*masks, -1), (*design.class_shifts, 0)


def _library(word_bits: int) -> ctypes.CDLL:
    # Each process compiles its own, and integers come out the same whichever instructions add them.
    tuning = ["-march=native"] * (platform.machine() == "x86_64")
    source = Path(__file__).with_suffix(".c")
    return load_c(source, "the golden model's twin", f"-DWORD=int{word_bits}_t", *tuning)


@functools.cache
def _compiles(word_bits: int) -> bool:
    try:
        _library(word_bits)
    except ToolError as error:
        log.debug("Searching in NumPy, which is slower: %s", error)
        return False
    return True
