"""How far a rate that was counted on a sample may be from the true one."""

from svmgen.spec import InputError


def confidence_interval(events: int, trials: int, level: float = 0.95) -> tuple[float, float]:
    """The Clopper-Pearson interval, which holds for few or no events too."""
    from scipy.special import betaincinv

    if not 0 <= events <= trials or trials < 1:
        raise InputError(f"There cannot be {events} events in {trials} trials.")
    tail = (1 - level) / 2
    low = betaincinv(events, trials - events + 1, tail) if events else 0.0
    high = betaincinv(events + 1, trials - events, 1 - tail) if events < trials else 1.0
    return float(low), float(high)
