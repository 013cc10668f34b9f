"""Ends a simulation whose time no longer advances, which is what a logic loop that oscillates does to it."""

import signal
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from svmgen.spec import Design

# All in the simulator's own processor time, so a busy machine cannot set the watchdog off.
LEAST_SECONDS = 10
_LOOK_SECONDS = 0.5
_SECONDS_PER_CELL = 2e-4  # for one sample, and many times what Icarus needs


@contextmanager
def end_if_time_stands_still(design: Design, simulated_time: Callable[[], float]) -> Iterator[None]:
    """For the simulator's process. In a loop Python may never run again, so the end is a signal that has no handler."""
    cells = design.weight_count * (design.learner_bx * design.bf + 4 * design.bw + 100)
    cells += len(design.kernel.centres) * design.bx * design.kernel.centre_bits if design.kernel else 0
    last_time = None

    def postpone_the_end(*_signal: object) -> None:
        nonlocal last_time
        if (now := simulated_time()) != last_time:
            last_time = now
            signal.setitimer(signal.ITIMER_PROF, LEAST_SECONDS + cells * _SECONDS_PER_CELL)

    postpone_the_end()
    signal.signal(signal.SIGVTALRM, postpone_the_end)
    signal.setitimer(signal.ITIMER_VIRTUAL, _LOOK_SECONDS, _LOOK_SECONDS)
    try:
        yield
    finally:
        signal.setitimer(signal.ITIMER_VIRTUAL, 0)
        signal.setitimer(signal.ITIMER_PROF, 0)


def never_settled(status: int, printed: str) -> bool:
    """Whether the watchdog ended a simulator, or it gave up on a logic loop by itself, as Verilator does."""
    return status == -signal.SIGPROF or "did not converge" in printed
