"""The clock of the constraints file."""

from decimal import ROUND_FLOOR, Context, Decimal
from typing import NamedTuple

from svmgen.spec import Design

from ..activity.budget import Duty

_NANOSECONDS = Decimal(10**9)


class RateClock(NamedTuple):
    """The slowest clock at which a core takes `rate` samples a second, of `clocks` each."""

    rate: float
    clocks: int
    period_ns: str


def clock_for(design: Design, duty: Duty | None) -> RateClock | None:
    if not (duty and duty.rate):
        return None
    clocks = duty.clocks_between_samples(design)
    # Rounding down keeps the clock fast enough.
    period = Context(prec=6, rounding=ROUND_FLOOR).divide(_NANOSECONDS, Decimal(str(duty.rate)) * clocks)
    return RateClock(duty.rate, clocks, f"{period:f}")
