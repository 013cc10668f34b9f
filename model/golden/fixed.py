"""The bit-exact model. The numbered rules are those of docs/core/datapath.md.

Many classes follow that page too. Beside it, rounding.md, field.md, features.md, frozen.md and kernel.md give the
options that change a result.
"""

from collections.abc import Sequence
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from svmgen.spec import Design, InputError
from svmgen.spec.design import MAX_GAMMA_STEPS, whole_number

from .arrays import Integers, class_numbers, decide, row_scores, signed_integers, signs, visits, with_bias
from .front_end import learner_features, trained_centres
from .rounding import Offsets

_EXACT_IN_DOUBLES = 53  # bits of a score, within which every partial sum lies too
_HALF = 1 << 16


class Step(NamedTuple):
    """What one training sample did, for each run and, of three or more, each class."""

    score: Integers
    """S, from the weights before the update."""
    inside_margin: NDArray[np.bool_]
    """u: whether the margin was at most 1."""
    overflow: NDArray[np.int8]
    """For each weight: +1 or -1 where it saturated upward or downward, else 0."""


class Constants(NamedTuple):
    """A design's rules as shifts and limits."""

    dropped: Any  # rule 2: low bits of W that the classifier does not see
    padding: Any  # rule 2: zeros below F
    unit_margin: Any  # rule 5
    fraction: Any  # rule 6: fraction bits that make its inside an integer
    step_shift: Any  # at the largest γ, and a class weight of 1
    decay_shift: Any
    last_gamma_step: Any
    always_decays: Any
    guard: Any  # 0 for none
    lean_shift: Any  # the fraction bits of its count
    lowest: Any
    highest: Any

    @classmethod
    def of(cls, design: Design) -> "Constants":
        decay = design.gamma_shift + design.lambda_shift
        step = design.bw - design.learner_bx - design.int_bits - design.gamma_shift
        fraction = max(decay, -step) + design.gamma_steps - 1
        return cls(
            dropped=design.bw - design.classifier_bits,
            padding=design.bf - design.classifier_bits,
            unit_margin=1 << design.score_fraction_bits,
            fraction=fraction,
            step_shift=fraction + step,
            decay_shift=fraction - decay,
            last_gamma_step=design.gamma_steps - 1,
            always_decays=int(design.decay == "always"),
            guard=design.guard or 0,
            lean_shift=max(design.class_shifts),
            lowest=-(1 << (design.bw - 1)),
            highest=(1 << (design.bw - 1)) - 1,
        )


def bits_needed(design: Design) -> int:
    """A signed width that holds every intermediate value."""
    constants = Constants.of(design)
    step = design.learner_bx + 1 + constants.step_shift + max(design.class_shifts)
    update = max(step, design.bw + constants.decay_shift) + 1
    if design.rounding != "truncate":
        update = max(update, constants.fraction + 1) + 1
    return int(max(design.score_bits + 1, update))


class FixedPointSVM:
    """SVM-SGD on the core's integers, for one run or for many independent runs at once.

    Args:
        design: One design, or one for each run. Several share samples, so they must agree in `dim`, `bx`, `classes`
            and `feature_bits`.
        runs: With one design, how many runs to advance. Without it, arrays have no axis for runs.

    Features are the integers of `quantise_features`. Of two classes, the labels are +1 and -1. Of K ≥ 3, they are
    class numbers from 0, weights and scores have an axis for the class, and a label of K or more is -1 to every class.
    The weights start at the design's `reset_weights`, or at zero. Stochastic rounding counts the training samples
    from when the model is made, as a core does from reset: loading weights does not restart it.

    Attributes:
        lean: The guard's count for each run and classifier, in steps with a class weight of 1. It starts at zero, and
            loading weights leaves it alone.
    """

    def __init__(self, design: Design | Sequence[Design], runs: int | None = None) -> None:
        designs = [design] if isinstance(design, Design) else list(design)
        if len({(each.dim, each.bx, each.classes) for each in designs}) != 1:
            raise InputError("Designs that run together must agree in dim and bx, and in their classes.")
        if len({(each.feature_bits, each.kernel) for each in designs}) != 1:
            raise InputError("Designs that run together must agree in their feature_bits and their kernel.")
        if not isinstance(design, Design):
            if runs not in (None, len(designs)):
                raise InputError(f"There are {len(designs)} designs for {runs} runs.")
            runs = len(designs)
        self._designs, self._centres = designs, trained_centres(designs[0])
        self._dim, self._bx, self._classes = designs[0].learner_dim, designs[0].learner_bx, designs[0].classes
        self._run_shape = (self._dim + 1,) if self._classes == 2 else (self._classes, self._dim + 1)
        bits = max(map(bits_needed, designs))
        self._dtype: Any = np.int32 if bits <= 32 else np.int64 if bits <= 64 else object
        self._constants = Constants(
            *map(self._for_runs, Constants._fields, zip(*map(Constants.of, designs), strict=True))
        )
        self._weights: Integers = np.zeros(self._run_shape if runs is None else (runs, *self._run_shape), self._dtype)
        if any(each.reset_weights for each in designs):
            starts = np.array([each.reset_weights or (0,) * each.weight_count for each in designs], self._dtype)
            self._weights[...] = starts.reshape(self._run_shape if len(designs) == 1 else self._weights.shape)
        self.lean = np.zeros(self._weights.shape[:-1], np.int64)
        self._has_guard = any(each.guard for each in designs)
        self._learns = all(each.learns for each in designs)
        self._always_decay = all(each.decay == "always" for each in designs)
        self._class_shifts = None
        if any(each.class_weights for each in designs):
            # The last column is for the labels that name no class.
            self._class_shifts = np.array([(*each.class_shifts, 0) for each in designs], self._dtype)
        self._offsets = None
        if any(each.rounding != "truncate" for each in designs):
            shape = (len(designs),) * (len(designs) > 1) + (1,) * (self._classes > 2) + (self._dim + 1,)
            self._offsets = Offsets(designs, shape, self._dtype)

    def _for_runs(self, name: str, values: tuple[int, ...]) -> Any:
        """One value for each run. NumPy is fastest with a scalar, and slow to repeat a value along a short axis."""
        if len(set(values)) == 1:
            return values[0]
        column = np.array(values, self._dtype).reshape(-1, *(1,) * len(self._run_shape))
        return (
            column
            if name in ("unit_margin", "step_shift", "last_gamma_step", "always_decays", "guard", "lean_shift")
            else np.tile(column, self._run_shape)
        )

    @property
    def weights(self) -> NDArray[np.int64]:
        """A read-only copy of the stored weights W, bias last: (D + 1,) or (K, D + 1), runs first. Assign to load."""
        weights = self._weights.astype(np.int64)
        weights.flags.writeable = False
        return weights

    @weights.setter
    def weights(self, values: ArrayLike) -> None:
        weights = signed_integers("Weights", values, max(design.bw for design in self._designs)).astype(self._dtype)
        if weights.shape not in (self._weights.shape, self._run_shape):
            raise InputError(f"Weights must have the shape {self._weights.shape}, bias last, not {weights.shape}.")
        if ((weights < self._constants.lowest) | (weights > self._constants.highest)).any():
            raise InputError("Weights must fit in each design's bw bits.")
        self._weights[...] = weights
        if self._designs[0].feature_bits is not None:
            self._weights[..., ~np.array(self._designs[0].has_weight)] = 0

    @property
    def centres(self) -> NDArray[np.int64]:
        """A copy of a kernel core's centres, as (J, D). Assign to write them, as a folded core's host can."""
        return self._centres.copy()

    @centres.setter
    def centres(self, values: ArrayLike) -> None:
        kernel = self._designs[0].kernel
        if not kernel or np.shape(values) != self._centres.shape:
            raise InputError(f"This core's centres have the shape {self._centres.shape}, not {np.shape(values)}.")
        self._centres = signed_integers("Centres", values, kernel.centre_bits).copy()

    def score(self, x: ArrayLike) -> Integers:
        """S (rule 4) for one sample (D,) or for rows (n, D). In the result, runs come first and classes last."""
        weights, samples = self._classifier_weights().astype(np.int64), self._samples(x, np.int64)

        def product(left: Integers, right: Integers) -> Integers:
            # NumPy multiplies matrices of doubles far faster than those of integers.
            scores = row_scores(left.astype(np.float64), right.astype(np.float64), self._classes)
            return scores.astype(np.int64).astype(self._dtype, copy=False)

        if max(design.score_bits for design in self._designs) <= _EXACT_IN_DOUBLES:
            return product(weights, samples)
        # Both have 32 bits at most, so the products of their halves are exact.
        high, low = np.divmod(weights, _HALF)
        x_high, x_low = np.divmod(samples, _HALF)
        upper = product(high, x_high) * _HALF + product(high, x_low) + product(low, x_high)
        return np.asarray(upper * _HALF + product(low, x_low), self._dtype)

    def predict(self, x: ArrayLike) -> NDArray[np.int64]:
        """The label of each sample: +1 or -1, or the lowest class of those with the largest score."""
        return decide(self.score(x), self._classes)

    def step(self, x: ArrayLike, y: ArrayLike, gamma_shift: int = 0) -> Step:
        """Train on one sample, shared by all runs or given for each as (runs, D) and (runs,).

        `gamma_shift` is the core's input of that name: γ is halved so many times, but `gamma_steps` - 1 at most.
        """
        halvings = self._halvings(gamma_shift)
        labels = signs(y, self._classes), class_numbers(y, self._classes)
        score, inside_margin, unclamped = self._advance(self._samples(x), *labels, halvings)
        overflow = np.sign(unclamped - self._weights).astype(np.int8)
        return Step(score[..., 0], inside_margin[..., 0], overflow)

    def fit(self, x: ArrayLike, y: ArrayLike, order: ArrayLike | None = None, gamma_shift: int = 0) -> Self:
        """Go on training on rows (n, D), once through or by `order`: row numbers as (steps,) or (steps, runs)."""
        halvings, rows = self._halvings(gamma_shift), self._samples(x)
        row_signs, numbers = signs(y, self._classes), class_numbers(y, self._classes)
        for visit in visits(order, rows, y):
            self._advance(rows.take(visit, axis=0), row_signs.take(visit, axis=0), numbers[visit], halvings)
        return self

    def replay(self, x: ArrayLike, y: ArrayLike, labelled: ArrayLike) -> NDArray[np.int8]:
        """Predict each of the rows (n, D) in turn, and then learn from it if it is `labelled`.

        Returns the predictions, with the runs first.
        """
        halvings, rows = self._halvings(0), self._samples(x)
        predictions = np.empty((*self._weights.shape[: -len(self._run_shape)], len(rows)), np.int8)
        steps = zip(rows, signs(y, self._classes), class_numbers(y, self._classes), np.asarray(labelled), strict=True)
        for place, (row, sign, number, learns) in enumerate(steps):
            score = self._advance(row, sign, number, halvings)[0] if learns else self._score(row)
            predictions[..., place] = decide(score[..., 0], self._classes)
        return predictions

    def _halvings(self, gamma_shift: int) -> Any:
        """How often each run halves γ. All training starts here."""
        if not self._learns:
            raise InputError("A frozen core only predicts, so it cannot be trained.")
        asked, last = whole_number("gamma_shift", gamma_shift, 0, MAX_GAMMA_STEPS - 1), self._constants.last_gamma_step
        return asked and (min(asked, last) if isinstance(last, int) else np.minimum(asked, last))

    def _samples(self, x: ArrayLike, dtype: Any = None) -> Integers:
        """Rule 3, and zeros for the bits that the core does not read."""
        features = learner_features(self._designs[0], x, self._centres)
        samples = with_bias(features, self._dim, 1 << (self._bx - 1), dtype or self._dtype)
        if (kept := self._designs[0].feature_bits) is not None:
            samples[..., :-1] &= np.array([-1 << (self._bx - bits) if bits else 0 for bits in kept], samples.dtype)
        return samples

    def _classifier_weights(self) -> Integers:
        """The weights F that the classifier sees: the top bits of W, padded with zeros (rule 2)."""
        classifier: Integers = self._weights >> self._constants.dropped
        classifier <<= self._constants.padding
        return classifier

    def _score(self, x: Integers) -> Integers:
        """Rule 4 for one sample of each run. The last axis has the length 1, to stand for that of the weights."""
        x = x[..., None, :] if self._classes > 2 else x
        return np.asarray(np.einsum("...i,...i->...", self._classifier_weights()[..., None, :], x[..., None, :]))

    def _class_shift(self, number: Any) -> Any:
        """e of each run's label, shaped as its step is."""
        if self._class_shifts is None:
            return 0
        shifts = self._class_shifts[np.arange(len(self._class_shifts)), number]
        return shifts[0] if len(shifts) == 1 else shifts.reshape(-1, *(1,) * len(self._run_shape))

    def _guard(self, sign: Integers, inside_margin: NDArray[np.bool_], class_shift: Any) -> NDArray[np.bool_]:
        """Which classifiers step. The lean follows each step, and each label that opposes it."""
        limit, toward_label = self._constants.guard, sign * (self.lean[..., None] >> self._constants.lean_shift)
        stepping = inside_margin & ((toward_label < limit) | (limit == 0))
        self.lean += ((sign * (stepping | (toward_label < 0)) * (limit > 0)) << class_shift)[..., 0].astype(np.int64)
        return np.asarray(stepping)

    def _advance(
        self, x: Integers, y: NDArray[np.int8], number: Any, halvings: Any
    ) -> tuple[Integers, NDArray[np.bool_], Integers]:
        constants, score = self._constants, self._score(x)
        if self._classes > 2:
            x = x[..., None, :]
        sign = np.asarray(y)[..., None].astype(self._dtype)
        inside_margin = sign * score <= constants.unit_margin  # rule 5
        class_shift = self._class_shift(number)
        stepping = self._guard(sign, inside_margin, class_shift) if self._has_guard else inside_margin

        # Rule 6. W is whole, so it can stand outside the floor.
        change = x * ((sign * stepping) << (constants.step_shift + class_shift - halvings))
        change -= self._weights << (constants.decay_shift - halvings)
        if self._offsets:
            change += self._offsets.draw()
        change >>= constants.fraction
        if not self._always_decay:
            change *= stepping | (constants.always_decays == 1)
        change += self._weights
        np.maximum(change, constants.lowest, out=self._weights)
        np.minimum(self._weights, constants.highest, out=self._weights)
        return score, inside_margin, change
