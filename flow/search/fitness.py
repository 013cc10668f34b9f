"""Whether a core is of any use, and whether the test rows are like the training rows."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike

from svmgen.model.bounds import confidence_interval
from svmgen.model.data import Split

from ..tally import Tally
from ..wording import percent
from .metric import Metric

_LEAST_ROWS = 5  # of a class, for missing all of them to be more than bad luck
_ENOUGH_ROWS = 20
# Leads over chance, in standard deviations. A search has had its pick on the validation rows.
_TEST_LEAD, _VALIDATION_LEAD = 2.0, 3.0
_COMPARED_ROWS = 2000
_SIGNIFICANCE = 0.001


def missed_class(tally: Tally, classes: Sequence[str], which: str) -> str | None:
    """A sentence, if the core finds no row of some class among its training or test rows."""
    for name, rows, recall in zip(classes, tally.rows, tally.recall, strict=True):
        if recall == 0 and (rows >= _LEAST_ROWS or which == "training"):
            return f"It finds none of the {rows:,} {which} rows of {name!r}."
    return None


def loses_to_guessing(metric: Metric, tally: Tally) -> bool:
    """Whether ignoring the features does as well on these rows."""
    return bool(metric.overall.figure(tally.wrong, tally.rows) >= metric.overall.guess(tally.rows)[0] > 0)


def like_chance(metric: Metric, tested: Tally, validated: Sequence[float], validation_rows: ArrayLike) -> str | None:
    """A sentence, unless the core is shown to beat chance. `validated` has each class's error on validation rows."""
    if sum(tested.rows) >= _ENOUGH_ROWS and loses_to_guessing(metric, tested):
        figure, (guess, how) = metric.overall.figure(tested.wrong, tested.rows), metric.overall.guess(tested.rows)
        return f"Its test {metric.overall} of {percent(figure)} is no better than the {percent(guess)} of {how}."
    on_test = [np.nan if each is None else 1 - each for each in tested.recall]
    if _lead(on_test, tested.rows) >= _TEST_LEAD or _lead(validated, validation_rows) >= _VALIDATION_LEAD:
        return None
    return (
        f"Its balanced error is {percent(float(np.nanmean(validated)))} on validation rows and "
        f"{percent(tested.balanced_error)} on test rows, which with so few rows of a class cannot be told from the "
        f"{percent(1 - 1 / len(on_test))} of guessing."
    )


def _lead(errors: ArrayLike, rows: ArrayLike) -> float:
    """By how many standard deviations the mean recall is above that of drawing a class at random."""
    known, chance = ~np.isnan(errors) & (np.asarray(rows) > 0), 1 / np.size(rows)
    deviation = np.sqrt((chance * (1 - chance) / np.asarray(rows)[known]).sum())
    return float((1 - np.asarray(errors)[known] - chance).sum() / deviation) if known.any() else 0.0


def does_far_worse(tested: Tally, validated: ArrayLike) -> bool:
    """Whether the test rows' error or balanced error is far above that of validation rows, beyond chance."""
    known = np.flatnonzero((np.array(tested.rows) > 0) & ~np.isnan(validated))
    if not len(known):
        return False
    wrong, rows, errors = np.take(tested.wrong, known), np.take(tested.rows, known), np.take(validated, known)
    least = [confidence_interval(*each)[0] for each in zip(wrong.tolist(), rows.tolist(), strict=True)]
    pairs = [
        (confidence_interval(int(wrong.sum()), int(rows.sum()))[0], float(errors @ rows / rows.sum())),
        (float(np.mean(least)), float(errors.mean())),
    ]
    return any(found > expected + np.clip(expected / 2, 0.03, 0.08) for found, expected in pairs)


def features_differ(split: Split) -> bool:
    """Whether some feature of some class has another distribution in the test rows, beyond chance."""
    from scipy.stats import ks_2samp

    p_values = []
    for label in np.intersect1d(split.y_train, split.y_test):
        sides = split.x_train[split.y_train == label], split.x_test[split.y_test == label]
        some = [rows[:: len(rows) // _COMPARED_ROWS + 1] for rows in sides]
        if min(map(len, some)) >= _LEAST_ROWS:
            p_values += ks_2samp(*some, method="asymp").pvalue.tolist()
    return bool(p_values) and min(p_values) * len(p_values) < _SIGNIFICANCE
