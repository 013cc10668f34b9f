"""Raw samples in memory, their windows, and the samples that are held out."""

from dataclasses import dataclass
from typing import Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

from svmgen.model.golden.arrays import Floats, Indices, Labels, Mask
from svmgen.spec import InputError
from svmgen.spec.design import check_seed
from svmgen.spec.window import MAX_WINDOW, check_window

from .counts import Counts
from .layout import Layout
from .splitting import PARTS, TEST_SHARE, nearest_cut, possible_cuts, whole_groups
from .table import listed, shown

HeldOut = Literal["test", "groups", "files", "blocks", "latest"]

IGNORED = -1  # in place of a class number
SHORTEST_AUTO = 8
ENOUGH_WINDOWS = 20  # of each class, to train on
_ENOUGH_FILES = 2  # of each class. A block of a file that also trains would flatter the core far more
_DRAWN_ROWS = 20_000  # that stand for all samples while groups are drawn


class Windows(NamedTuple):
    """Windows in time order.

    Attributes:
        x: The counts, (windows, samples, channels).
        y: The class numbers.
        groups: Indices into the split's `group_names`, or None.
        file, start: An index into `file_names`, and the number of the window's first sample in that file, from 0.
    """

    x: Counts
    y: Labels
    groups: Indices | None
    file: Indices
    start: Indices


class WindowSplit(NamedTuple):
    """Training and test windows, and how many were left out for each reason. `parted` ones lay on both sides."""

    train: Windows
    test: Windows
    held_out: HeldOut
    group_names: tuple[str, ...]
    mixed: int
    gaps: int
    ignored: int
    parted: int = 0

    def sentence(self) -> str:
        """What was held out and what was left out, for the user."""
        whose = {"test": "the test data", "blocks": "a long block of each class", "latest": "the latest samples"}
        names = [] if self.test.groups is None else [self.group_names[each] for each in np.unique(self.test.groups)]
        tested = whose.get(self.held_out) or f"the {self.held_out[: -1 if len(names) == 1 else None]} {listed(names)}"
        reasons = {"mixed labels": self.mixed, "gaps": self.gaps}
        reasons |= {"an ignored label": self.ignored} if self.ignored else {}
        reasons |= {"spanning training and test samples": self.parted} if self.parted else {}
        *first, last = (f"{count:,} for {reason}" for reason, count in reasons.items())
        return (
            f"There are {len(self.train.y):,} training windows of {self.train.x.shape[1]:,} samples, and "
            f"{len(self.test.y):,} test windows from {tested}. Windows left out: {', '.join(first)} and {last}."
        )


class Stretches(NamedTuple):
    """The runs of samples that have one file and one group, in order. Windows start afresh in each."""

    length: Indices
    file: Indices
    group: Indices
    is_test: Mask


class _Cut(NamedTuple):
    """The usable windows, by their first samples and their stretches, and how many others there are."""

    first: Indices
    stretch: Indices
    mixed: int
    gaps: int
    ignored: int


@dataclass(frozen=True, eq=False, kw_only=True)
class Recordings(Layout):
    """The samples of all files end to end, with those of the test data last. `load_recordings` makes one.

    Attributes:
        source, files, warnings, ordered: As in a `Dataset`.
        label, group: The name of each one's column, or "{label}" and "{group}" if they come from the paths.
        window: The samples of a window, or "auto".
        steps: What one count of each channel is worth.
        sample_bits: The signed bits that hold every count.
        file_names: The path of each file below DATA, or below the test folder.
        group_names: The groups as text, in the order of their first samples.
        counts: The samples, (samples, channels).
        y: Each sample's class number, or `IGNORED`.
        missing, after_gap: Mark the samples that lack a value, and those that do not follow on from the one before.
    """

    source: str
    label: str
    files: dict[str, str] | None
    warnings: tuple[str, ...] = ()
    group: str | None
    ordered: bool
    window: int | str
    steps: Floats
    sample_bits: int
    file_names: tuple[str, ...]
    group_names: tuple[str, ...]
    counts: Counts
    y: NDArray[np.int16]
    missing: Mask
    after_gap: Mask
    stretches: Stretches

    def lengths(self) -> list[int]:
        """The window, or for "auto" each length that leaves every class enough windows to train on."""
        if isinstance(self.window, int):
            return [self.window]
        found, samples = [], SHORTEST_AUTO
        needed = ENOUGH_WINDOWS / (1 if self.stretches.is_test.any() else 1 - TEST_SHARE)
        while samples <= MAX_WINDOW:
            sizes = np.bincount(self.y[self._own(samples)[0]], minlength=len(self.classes))
            if sizes.min() < needed:
                break
            found.append(samples)
            samples *= 2
        if not found:
            raise InputError(
                f"{self.source} has {sizes.min()} windows of {samples} samples with the class "
                f"{shown(self.classes[sizes.argmin()])}, and --window auto needs {needed:.0f}: record more of it, "
                "leave it out with --ignore, or give --window a length."
            )
        return found

    def windows(self, samples: int) -> Windows:
        """All usable windows of DATA."""
        first, stretch = self._own(samples)
        if not len(first):
            raise InputError(f"{self.source} has no window of {samples:,} samples with one class and no gap.")
        return self._gathered(samples, first, stretch, self.stretches.group if self.group else None)

    def split(self, samples: int, seed: int) -> WindowSplit:
        """Hold out the test data, or else about a fifth of the samples, which are the same for every length."""
        kind, held_out = self._held_out(check_seed(seed))
        first, stretch, mixed, gaps, ignored = self._cut(samples)
        testing, training = ~_any(~held_out, first, samples), ~_any(held_out, first, samples)
        own = self.y[~np.repeat(self.stretches.is_test, self.stretches.length)]
        if len(absent := np.setdiff1d(np.unique(own[own != IGNORED]), self.y[first[training]])):
            how = "leave out --ordered" if kind == "latest" else "record more of it"
            raise InputError(
                f"{self.source}: no training window of {samples:,} samples has only the class "
                f"{shown(self.classes[absent[0]])}: give a shorter --window, {how}, or leave it out with --ignore."
            )
        if not testing.any():
            raise InputError(
                f"{self.source}: the held-out samples have no window of {samples:,} with one class and no gap: "
                "give a shorter --window, or longer recordings."
            )
        groups, names = (self.stretches.group if self.group else None), self.group_names
        if kind == "files":
            groups, names = self.stretches.file, self.file_names
        train, test = (self._gathered(samples, first[side], stretch[side], groups) for side in (training, testing))
        return WindowSplit(train, test, kind, names, mixed, gaps, ignored, int((~training & ~testing).sum()))

    def shares(self, owners: Indices) -> Indices:
        """How many of DATA's samples each file or group has of each class, given the owner of each stretch."""
        table, ends = np.zeros((owners.max() + 1, len(self.classes)), np.int64), np.cumsum(self.stretches.length)
        for owner, y, is_test in zip(owners, np.split(self.y, ends[:-1]), self.stretches.is_test, strict=True):
            if not is_test:
                table[owner] += np.bincount(y[y != IGNORED], minlength=len(self.classes))
        return table

    def _cut(self, samples: int) -> _Cut:
        length, samples = self.stretches.length, check_window(samples)
        each = length // samples
        stretch = np.repeat(np.arange(len(length)), each)
        first = (np.cumsum(length) - length)[stretch]
        first += samples * (np.arange(len(stretch)) - (np.cumsum(each) - each)[stretch])
        ignored = ~_any((self.y != IGNORED) | self.missing, first, samples)
        gaps = ~ignored & (_any(self.missing, first, samples) | _any(self.after_gap, first + 1, samples - 1))
        mixed = ~gaps & _any(self.y[1:] != self.y[:-1], first, samples - 1)
        usable = ~(ignored | gaps | mixed)
        return _Cut(first[usable], stretch[usable], int(mixed.sum()), int(gaps.sum()), int(ignored.sum()))

    def _own(self, samples: int) -> tuple[Indices, Indices]:
        first, stretch, *_ = self._cut(samples)
        own = ~self.stretches.is_test[stretch]
        return first[own], stretch[own]

    def _gathered(self, samples: int, first: Indices, stretch: Indices, groups: Indices | None) -> Windows:
        length, files = self.stretches.length, self.stretches.file
        file_starts = (np.cumsum(length) - length)[np.searchsorted(files, files[stretch])]
        x = np.lib.stride_tricks.sliding_window_view(self.counts, (samples, len(self.columns)))[first, 0]
        y = self.y[first].astype(np.int64)
        return Windows(x, y, None if groups is None else groups[stretch], files[stretch], first - file_starts)

    def _held_out(self, seed: int) -> tuple[HeldOut, Mask]:
        length, file, group, is_test = self.stretches
        if is_test.any():
            return "test", np.repeat(is_test, length)
        if self.group:
            chosen = self._latest_groups() if self.ordered else self._drawn(self.shares(group), seed)[group]
            return "latest" if self.ordered else "groups", np.repeat(chosen, length)
        having = (shares := self.shares(file)) > 0
        if self.ordered and having.sum(axis=1).max() > 1:
            labelled = np.flatnonzero(self.y != IGNORED)
            return "latest", np.arange(len(self.y)) >= labelled[int((1 - TEST_SHARE) * len(labelled))]
        if not self.ordered and (having.sum(axis=0)[having.any(axis=0)] >= _ENOUGH_FILES).all():
            return "files", np.repeat(self._drawn(shares, seed)[file], length)
        # Files of one class each have no order among them, so the latest are those of each class.
        held_out, part = np.zeros(len(self.y), bool), PARTS - 1 - (0 if self.ordered else seed % PARTS)
        for label in range(len(self.classes)):
            held_out[np.array_split(np.flatnonzero(self.y == label), PARTS)[part]] = True
        return "latest" if self.ordered else "blocks", held_out

    def _drawn(self, shares: Indices, seed: int) -> Mask:
        """Mark the files or groups to test on. One that is alone in having a class must train."""
        having = shares > 0
        if len(shares) == 1:
            raise InputError(
                f"{self.source} has only the group {shown(self.group_names[0])}, so none can be held out: give "
                "recordings of at least three groups, or give no groups to have blocks of samples held out."
            )
        free = np.where(having[:, having.sum(axis=0) == 1].any(axis=1, keepdims=True), 0, shares)
        if not free.any():
            owner, label = np.argwhere(having & (having.sum(axis=0) == 1))[0]
            raise InputError(
                f"{self.source}: only the group {shown(self.group_names[owner])} has the class "
                f"{shown(self.classes[label])}, and no group can be held out: give recordings of each class from at "
                "least three groups, leave the class out with --ignore, or give no groups."
            )
        rows = np.repeat(np.arange(free.size), -(-free.ravel() // (free.sum() // _DRAWN_ROWS + 1)))
        owners, y = np.divmod(rows, len(self.classes))
        chosen = whole_groups(y, np.unique(owners, return_inverse=True)[1], np.random.default_rng(seed))
        return np.isin(np.arange(len(shares)), owners[chosen])

    def _latest_groups(self) -> Mask:
        length, _, group, _ = self.stretches
        if not len(cuts := possible_cuts(len(group), group)):
            raise InputError(
                f"{self.source}: no whole group is later than the rest: leave out --ordered to test on new groups, "
                "or give no groups to test on later samples."
            )
        starts = np.cumsum(length) - length
        return np.asarray(starts >= nearest_cut(starts[cuts], (1 - TEST_SHARE) * length.sum()))


def _any(marks: Mask, first: Indices, samples: int) -> Mask:
    """Whether any of so many samples from each first one is marked."""
    marked = np.flatnonzero(marks)
    return np.asarray(np.searchsorted(marked, first + samples) > np.searchsorted(marked, first))
