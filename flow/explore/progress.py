"""Tells the user which step a search is at, and about how long it has left."""

import logging
import time

log = logging.getLogger(__name__)

_QUIET_SECONDS = 15
_LEAST_DONE = 0.15  # before this share of the work, any estimate would be a guess


class Progress:
    """Each step has its usual share of the time, and the time so far gives the scale."""

    def __init__(self) -> None:
        self._start = self._told = time.monotonic()
        self._title, self._before, self._share, self._done = "", 0.0, 0.0, 0.0

    def step(self, title: str, share: float) -> None:
        self._title, self._before, self._share, self._done = title, self._before + self._share, share, 0.0
        self._tell()

    def advance(self, part: float) -> None:
        """So much more of this step is done."""
        self._done = min(self._done + part, 1.0)
        if self._done < 0.99 and time.monotonic() - self._told > _QUIET_SECONDS:
            self._tell()

    def _tell(self) -> None:
        self._told, done = time.monotonic(), min(self._before + self._share * self._done, 0.99)
        if done < _LEAST_DONE:
            log.info("%s", self._title)
            return
        seconds = (self._told - self._start) * (1 - done) / done
        left = f"{seconds / 60:.0f} min" if seconds > 100 else f"{5 * max(round(seconds / 5), 1)} s"
        log.info("%s (%.0f%% done, about %s left)", self._title, 100 * done, left)
