"""The bit-exact model of a core: it checks what callers give, and has `rule.py` do the arithmetic."""

import copy
from collections.abc import Sequence
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from svmgen.spec import Design, InputError
from svmgen.spec.design import MAX_GAMMA_STEPS
from svmgen.util.errors import whole_number

from .arrays import Integers, Labels, checked_labels, core_labels, row_labels, signed_integers, visits, with_bias
from .constants import tables_of
from .front_end import KernelMap, feature_maps, mapped


class Step(NamedTuple):
    """What one training sample did, for each run and, of three or more, each class."""

    score: Integers
    """S, from the weights before the update."""
    inside_margin: NDArray[np.bool_]
    """u: whether the margin was at most 1."""
    overflow: NDArray[np.int8]
    """For each weight: +1 or -1 where it saturated upward or downward, else 0."""


class Lesson(NamedTuple):
    """Rows and labels that `FixedPointSVM.lesson` has checked, so that many calls need not check them again."""

    rows: NDArray[np.int64]
    labels: NDArray[np.int64]


class FixedPointSVM:
    """SVM-SGD on the core's integers, for one run or for many independent runs at once.

    Args:
        design: One design, or one for each run. Several share samples, so they must agree in `dim`, `bx`, `classes`
            and their front ends.
        runs: With one design, how many runs to advance. Without it, arrays have no axis for runs.

    Features are the integers of `quantise_features`. Labels are class numbers from 0, and of two classes -1 may stand
    for 0. Of K ≥ 3, weights and scores have an axis for the class, and a label of K or more is -1 to every class.
    Where the front ends make one result of many samples, the label and the marks of the last of those count.
    The weights start at the design's `reset_weights`, or at zero. Stochastic rounding counts the training samples
    from when the model is made, as a core does from reset: loading weights does not restart it.
    """

    def __init__(self, design: Design | Sequence[Design], runs: int | None = None) -> None:
        from .banks import State, banks_of  # which loads Numba

        designs = [design] * (runs or 1) if isinstance(design, Design) else list(design)
        if len({(each.dim, each.bx, each.classes, each.front_ends) for each in designs}) != 1:
            raise InputError("Designs that run together must agree in dim and bx, in their classes and any kernel.")
        if runs not in (None, len(designs)):
            raise InputError(f"There are {len(designs)} designs for {runs} runs.")
        first = self._design = designs[0]
        self._maps, self._learns = feature_maps(first), all(each.learns for each in designs)
        self._bw, self._tables = np.array([each.bw for each in designs]), list(map(tables_of, designs))
        self._has_weight = np.array([each.masks for each in self._tables])[:, None] != 0
        if first.tables:
            self._has_weight = np.array(first.weight_places)
        self._score_type = np.int64 if max(each.score_bits for each in designs) <= 64 else object
        self._runs = () if isinstance(design, Design) and runs is None else (len(designs),)
        self._classes = (first.classes,) * (first.classes > 2)

        weights = np.zeros((len(designs), first.classifiers, first.learner_dim + 1), np.int64)
        for own, each in zip(weights, designs, strict=True):
            own.flat[:] = each.reset_weights or 0
        generators = np.array([each.generator for each in self._tables], object)
        state = State(weights, np.zeros(weights.shape[:2], np.int64), np.zeros(len(designs), np.int64), generators)
        self._shape, self._banks = weights.shape, banks_of(self._tables, state, in_lanes=True)

    def __copy__(self) -> Self:
        """A model that goes on by itself from the same state."""
        twin = object.__new__(type(self))
        vars(twin).update(vars(self), _banks=list(map(copy.copy, self._banks)))
        return twin

    @property
    def weights(self) -> NDArray[np.int64]:
        """A read-only copy of the stored weights W, bias last: (D + 1,) or (K, D + 1), runs first. Assign to load.

        What is loaded may have a row for each classifier, also where there is only one.
        """
        weights = self._state("weights").reshape(*self._runs, *self._classes, -1)
        weights.flags.writeable = False
        return weights

    @weights.setter
    def weights(self, values: ArrayLike) -> None:
        weights, one_run = signed_integers("Weights", values, int(self._bw.max())), (*self._classes, self._shape[-1])
        if weights.shape not in (shape := (*self._runs, *one_run), one_run, self._shape, self._shape[1:]):
            raise InputError(f"Weights must have the shape {shape}, bias last, not {weights.shape}.")
        weights = weights.reshape(-1, *self._shape[1:])
        if (np.maximum(weights, ~weights) >> (self._bw[:, None, None] - 1)).any():
            raise InputError("Weights must fit in each design's bw bits.")
        self._load("weights", weights * self._has_weight)

    @property
    def lean(self) -> NDArray[np.int64]:
        """The guard's count for each run and classifier, in steps with a class weight of 1. It can be assigned to.

        It starts at zero, and loading weights leaves it alone.
        """
        return self._state("lean").reshape((*self._runs, *self._classes))

    @lean.setter
    def lean(self, values: ArrayLike) -> None:
        self._load("lean", np.broadcast_to(values, (*self._runs, *self._classes)).reshape(self._shape[:2]))

    @property
    def steps_taken(self) -> NDArray[np.int64]:
        """For each run, how many steps its classifiers have taken together."""
        return self._state("steps_taken").reshape(self._runs)

    @property
    def centres(self) -> NDArray[np.int64]:
        """A copy of a kernel core's centres, as (J, D). Assign to write them, as a folded core's host can."""
        held = (each.centres.copy() for each in self._maps if isinstance(each, KernelMap))
        return next(held, np.zeros((0, self._design.dim), np.int64))

    @centres.setter
    def centres(self, values: ArrayLike) -> None:
        kernel, shape = self._design.kernel, self.centres.shape
        if not kernel or np.shape(values) != shape:
            raise InputError(f"This core's centres have the shape {shape}, not {np.shape(values)}.")
        self._maps = feature_maps(self._design, signed_integers("Centres", values, kernel.centre_bits).copy())

    def score(self, x: ArrayLike) -> Integers:
        """S (rule 4) for one sample (D,) or for rows (n, D). In the result, runs come first and classes last."""
        return self._answers(x, self._classes, scores=self._score_type)

    def classify(self, x: ArrayLike) -> Labels:
        """The class number of each sample, as `y_hat` shows it: the lowest of those with the largest score."""
        return self._answers(x, (), predictions=np.int64)

    def predict(self, x: ArrayLike) -> Labels:
        """The same, but +1 and -1 of two classes. Their one score gives +1 on a tie."""
        return np.asarray(core_labels(self.classify(x), self._design.classes))

    def step(self, x: ArrayLike, y: ArrayLike, gamma_shift: int = 0) -> Step:
        """Train on one sample, shared by all runs or given for each as (runs, D) and (runs,).

        `gamma_shift` is the core's input of that name: γ is halved so many times, but `gamma_steps` - 1 at most.
        """
        rows, labels = self.lesson(x).rows, checked_labels(y, self._design.classes).ravel()
        if len(rows) != len(labels) or len(rows) > 1:
            rows, labels = (
                np.array(np.broadcast_to(each, (len(self._bw), *each.shape[1:]))) for each in (rows, labels)
            )
        wanted: dict[str, Any] = {"scores": self._score_type, "inside_margins": bool, "clamps": np.int8}
        seen = self._advance(Lesson(rows, labels), np.arange(len(rows))[None], True, True, gamma_shift, **wanted)
        shape = (*self._runs, *self._classes)
        return Step(seen[0].reshape(shape), seen[1].reshape(shape), seen[2].reshape(*shape, -1))

    def fit(self, x: ArrayLike, y: ArrayLike, order: ArrayLike | None = None, gamma_shift: int = 0) -> Self:
        """Go on training on rows (n, D), once through or by `order`: row numbers as (steps,) or (steps, runs)."""
        self._advance(self.lesson(x, y), order, True, False, gamma_shift)
        return self

    def replay(self, x: ArrayLike, y: ArrayLike, labelled: ArrayLike) -> NDArray[np.int8]:
        """Predict each of the rows (n, D) in turn, and then learn from it if it is `labelled`.

        Returns the class numbers, with the runs first.
        """
        marks = self._of_results(labelled) if np.ndim(labelled) else labelled
        return self.take(self.lesson(x, y), None, marks, True)

    def lesson(self, x: ArrayLike, y: ArrayLike | None = None) -> Lesson:
        """Check rows and any labels once, for `take`. It serves every model whose designs could run with these."""
        design, features = self._design, mapped(self._design, self._maps, x)
        if design.tables:  # which have no bias, and a row of features for each classifier
            by_classifier = features.reshape(*features.shape[:-1], design.classifiers, design.learner_dim)
            rows = with_bias(by_classifier, 0, np.int64).reshape(*features.shape[:-1], design.weight_count)
        else:
            rows = with_bias(features, 1 << (design.learner_bx - 1), np.int64)
        if y is None:
            return Lesson(rows := rows.reshape(-1, rows.shape[-1]), np.zeros(len(rows), np.int64))
        return Lesson(rows, row_labels(rows, self._of_results(y) if np.ndim(y) else y, design.classes))

    def take(
        self, lesson: Lesson, order: ArrayLike | None, learns: ArrayLike, shown: ArrayLike, gamma_shift: int = 0
    ) -> NDArray[np.int8]:
        """Go through rows by `order`, learn from the samples that `learns` marks, and predict those that are `shown`.

        Each mark is one truth value for all samples, or one for each. Returns the class numbers, with the runs first.
        """
        [predictions] = self._advance(lesson, order, learns, shown, gamma_shift, predictions=np.int8)
        return predictions.reshape(*self._runs, predictions.shape[1])

    def _of_results(self, values: ArrayLike) -> NDArray[Any]:
        """Of one value for each sample, those of the samples that complete a result."""
        every = self._design.inputs_per_result
        return np.asarray(values)[every - 1 :: every]

    def _answers(self, x: ArrayLike, last_axes: tuple[int, ...], **wanted: Any) -> Integers:
        [seen], shape = self._advance(self.lesson(x), None, False, True, **wanted), np.shape(x)[:-1]
        results = shape if self._design.inputs_per_result == 1 else seen.shape[1:2]
        return seen.reshape((*self._runs, *results, *last_axes))

    def _advance(
        self, lesson: Lesson, order: Any, learns: Any, shown: Any, gamma_shift: int = 0, **wanted: Any
    ) -> list[Integers]:
        """Run the rule, and return the `wanted` fields of `Seen` in the types that are given for them."""
        from .banks import State, Stream, banks_of

        shape = len(lesson.labels), self._shape[1] if self._design.tables else 1, self._shape[2]
        if lesson.rows.shape != (shape[0], shape[1] * shape[2]):  # compiled code does not check
            raise InputError("These rows were made ready for a core with other features.")
        orders = visits(order, len(lesson.rows), len(self._bw))
        learns, shown = (np.full(orders.shape[1], each, bool) for each in (learns, shown))
        if not self._learns and learns.any():
            raise InputError("A frozen core only predicts, so it cannot be trained.")
        if len(orders) > 1 and any(bank.in_lanes for bank in self._banks):
            state = State(*(self._state(name, object) for name in State._fields))
            self._banks = banks_of(self._tables, state, in_lanes=False)

        halvings = whole_number("gamma_shift", gamma_shift, 0, MAX_GAMMA_STEPS - 1)
        samples = Stream(lesson.rows.reshape(shape), lesson.labels, orders, learns, shown, halvings)
        answers = int(np.count_nonzero(shown))
        _, classifiers, places = self._shape
        scores, clamps = answers * ("scores" in wanted), places * ("clamps" in wanted)
        shapes = (answers,), (scores, classifiers), (classifiers,), (classifiers, clamps)
        seen = [bank.advance(samples, shapes) for bank in self._banks]
        return [self._gathered([getattr(each, name) for each in seen], dtype) for name, dtype in wanted.items()]

    def _state(self, name: str, dtype: Any = np.int64) -> Integers:
        return self._gathered([getattr(bank.state, name) for bank in self._banks], dtype)

    def _load(self, name: str, values: Integers) -> None:
        for bank in self._banks:
            bank.state = bank.state._replace(**{name: bank.packed(values[bank.runs])})

    def _gathered(self, by_bank: list[Integers], dtype: Any) -> Integers:
        parts = [bank.unpacked(each, dtype) for bank, each in zip(self._banks, by_bank, strict=True)]
        if len(parts) == 1:
            return parts[0]
        return np.concatenate(parts)[np.argsort(np.concatenate([bank.runs for bank in self._banks]))]
