"""Where a column of times or a counter shows that samples were lost."""

import warnings

import numpy as np
import pandas as pd

from svmgen.model.golden.arrays import Floats, Mask

from .cells import Cells

_LATE = 1.5  # periods between two samples of a steady clock, past which one is missing
_JITTER = 0.15  # in periods
_VERY_LATE = 50  # the same for a clock that stamps samples as they arrive
_OFTEN, _SEVERAL = 0.005, 20  # the share and number of late samples that show such a clock


def gaps_before(stamps: Floats, is_counter: bool) -> Mask:
    """Mark each row that does not follow straight on from the one above."""
    times = pd.Series(stamps).ffill().bfill().to_numpy()
    gaps = np.zeros(len(times), bool)
    moves = np.flatnonzero(np.nan_to_num(np.diff(times))) + 1
    # A stamp that is printed coarsely, as 1.0001e+05 is, stands for several rows and then moves by as many periods.
    repeats = np.diff(np.r_[0, moves, len(times)])
    paces = (times[moves] - times[moves - 1]) / np.maximum(repeats[:-1], repeats[1:])
    if not (paces > 0).any():
        return gaps
    period = np.median(paces[paces > 0])
    late = (paces > _LATE * period) | (paces < 0)
    if not is_counter and late.sum() >= max(_SEVERAL, _OFTEN * len(paces)):
        # A steady clock that loses samples moves by whole periods. So does any clock whose period is one tick.
        periods = paces[late] / period
        is_whole = np.mean(np.abs(periods - np.rint(periods)) < _JITTER) > 0.9
        if not is_whole or np.isclose(period, (1, 0.001), rtol=1e-3).any():
            late = np.abs(paces) > _VERY_LATE * period
    top = times[moves - 1] + 1  # a counter of a few bits wraps round
    wraps = (times[moves] == 0) & (top > times.max()) & (np.frexp(top)[0] == 0.5)
    gaps[moves[late & ~wraps]] = True
    return gaps


def read_times(cells: Cells, index: int) -> Floats:
    """Numbers as they are, and dates or times of day in seconds. NaN where they cannot be read."""
    if cells.is_numeric(index):
        return cells.numbers(index)
    texts = pd.Series(cells.table.columns[index]).str.replace(r"(:\d\d),", r"\1.", regex=True)
    if texts[:1].str.fullmatch(r"\d+:\d\d(:\d\d)?(\.\d+)?").all():
        spans = pd.to_timedelta(texts.str.replace(r"^(\d+:[\d.]+)$", r"0:\1", regex=True), errors="coerce")
    else:
        form = "ISO8601" if texts[:1].str.match(r"\d{4}-").all() else None
        with warnings.catch_warnings(action="ignore"):  # of the order of day and month, which matters only at midnight
            dates = pd.to_datetime(texts, errors="coerce", format=form, utc=True)
        spans = dates - dates.min()
    return np.asarray(spans.dt.total_seconds(), np.float64)
