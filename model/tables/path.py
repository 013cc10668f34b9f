"""Tables of growing size, from a falling price for each gate."""

import copy
import math
from collections.abc import Iterator, Sequence

from .ensemble import Ensemble

_FALL, _STEPS, _FEWEST_STEPS = 0.5, 12, 5
_FULL_PRICE_ROWS = 10  # the price falls as far as the rows outnumber these, since past that tables fit single rows
_SWEEPS_DOWN, _SWEEPS_UP = 3, 2


def prices(first: Ensemble) -> list[float]:
    steps = min(max(round(math.log(_FULL_PRICE_ROWS / first.rows, _FALL)) + 1, _FEWEST_STEPS), _STEPS)
    return [first.recipe.highest_price * _FALL**step for step in range(steps)]


def growing(ensembles: Sequence[Ensemble]) -> Iterator[list[Ensemble]]:
    """Copies of the ensembles at each price in turn, for as long as the caller asks for more."""
    for price in prices(ensembles[0]):
        for each in ensembles:
            for _ in range(_SWEEPS_DOWN):
                each.sweep(price)
        yield list(map(copy.copy, ensembles))


def pruned(grown: Sequence[Ensemble]) -> list[Ensemble]:
    """One ensemble at each price again, or what pruning leaves of the next larger one, if that is better."""
    found = list(grown)
    for step in reversed(range(len(grown) - 1)):
        smaller, price = copy.copy(found[step + 1]), grown[0].recipe.highest_price * _FALL**step
        for _ in range(_SWEEPS_UP):
            smaller.sweep(price)
        found[step] = min(found[step], smaller, key=lambda each: each.loss + price * each.gates)
    return found


def promise(ensemble: Ensemble) -> float:
    """The loss with the price of the gates after a short run, by which scalings can be compared."""
    for price in prices(ensemble)[:_FEWEST_STEPS]:
        ensemble.sweep(price)
        ensemble.sweep(price)
    return ensemble.loss + price * ensemble.gates
