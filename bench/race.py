"""SP-SVM against other kernel solvers, on one thread and on two. The targets are ratios from this one run.

python bench/race.py [PROBLEM ...]

It needs an idle machine. With problems named, or with a data file missing, the tables are only printed. On one
core it races on one thread only.
"""

import math
import os
import sys
import tempfile
from pathlib import Path
from statistics import geometric_mean
from typing import NamedTuple

from manual import publish, table
from race_problems import KEPT_ASIDE, MILLION, MILLION_BUDGET, OTHERS, RELEASED, Problem
from race_track import ALLOWANCE, PEERS, Track, accurate, one_core_busy

THREADS = (1, 2)[: len(os.sched_getaffinity(0))]
LONG_SECONDS, SHORT_SECONDS = 5, 0.2
TARGETS_COLUMNS = ("Measurement", "Figure", "Target", "Result")
MEANS_HEADER = ("Problems", "Threads", "Times LIBSVM's speed", "At worst", "Times the fastest peer's", "At worst")
TIMES_HEADER = (
    "Problem",
    "Threads",
    "SP-SVM",
    "LIBSVM",
    "intelex",
    "SVC",
    "ThunderSVM",
    "Nystroem",
    "Times LIBSVM's speed",
    "Times the fastest peer's",
)
MODELS_HEADER = ("Problem (C, γ)", "Rows × features", "Accuracy (%)", "Vectors", "Prediction (s)", "Memory (MB)")
MACHINE_HEADER = ("Problem", "Of peak")
RELEASE_COLUMNS = ("Problem", "Training (s)", "Accuracy (%)", "Vectors", "Prediction (s)", "Whole process (MB)")


class Race(NamedTuple):
    """One problem's results. `ours` and `peers` are by the number of threads."""

    problem: Problem
    shape: tuple[int, int]
    ours: dict
    peers: dict
    under_load: dict | None
    release: dict

    @property
    def name(self):
        return self.problem.name + "*" * (self.problem in KEPT_ASIDE)

    def fastest_peer(self, threads):
        return min(each["training"] for each in accurate(self.peers[threads]).values())

    def over_libsvm(self, threads):
        return self.peers[threads]["LIBSVM"]["training"] / self.ours[threads]["training"]

    def over_fastest(self, threads):
        return self.fastest_peer(threads) / self.ours[threads]["training"]

    def speed(self, result):
        """As a multiple of SP-SVM's on one thread."""
        return self.ours[1]["training"] / result["training"]


def run(track, problem):
    print(problem.title, file=sys.stderr)
    shape, is_million = track.lay(problem), problem is MILLION
    options = {"size": MILLION_BUDGET, "seeds": 3} if is_million else {}
    ours, release, under_load = (
        {1: track.ours(1, counts=True, **options)},
        track.ours(1, track.release, **options),
        None,
    )
    peers = {} if is_million else {1: track.peers(1)}
    if 2 in THREADS:
        ours[2] = track.ours(2, predicts=False, **options)
        with one_core_busy():
            under_load = track.ours(2, **options | {"seeds": 3, "predicts": False})
        peers |= {2: track.peers(2, peers[1])} if peers else {}
    return Race(problem, shape, ours, peers, under_load, release)


def figure(value):
    return f"{value:,.0f}" if value >= 100 else f"{value:#.3g}"


def both(first, second, key, form=figure):
    return f"{form(first[key])} / {form(second[key])}"


def percent(value):
    return f"{value:.2f}"


def whole(value):
    return f"{value:,.0f}"


def means_row(title, races, threads):
    cells = []
    for ratio in (Race.over_libsvm, Race.over_fastest):
        worst = min(races, key=lambda race, ratio=ratio: ratio(race, threads))
        mean = geometric_mean(ratio(race, threads) for race in races)
        cells += [figure(mean), f"{figure(ratio(worst, threads))} ({worst.problem.name})"]
    return title, threads, *cells


def times_row(race, threads):
    peers, good = race.peers[threads], accurate(race.peers[threads])

    def seconds(name):
        if "over" in peers[name]:
            return f"over {peers[name]['over']}"
        return ("{}" if name in good else "({})").format(figure(peers[name]["training"]))

    ours, ratios = race.ours[threads]["training"], (race.over_libsvm(threads), race.over_fastest(threads))
    return race.name * (threads == 1), threads, figure(ours), *map(seconds, PEERS.values()), *map(figure, ratios)


def models_row(race):
    pair, title = (race.ours[1], race.peers[1]["LIBSVM"]), race.problem._replace(name=race.name).title
    cells = zip(("accuracy", "vectors", "prediction", "added_mb"), (percent, whole, figure, whole), strict=True)
    return title, "{:,} × {:,}".format(*race.shape), *(both(*pair, *each) for each in cells)


def machine_row(race, peak):
    share = sum(race.ours[1]["flops"][key] / peak[key] for key in peak) / race.ours[1]["training"]
    return race.name, f"{share:.0%}"


def release_row(race):
    keys, forms = (
        ("training", "accuracy", "vectors", "prediction", "process_mb"),
        (figure, percent, whole, figure, whole),
    )
    return race.name, *(both(race.ours[1], race.release, *each) for each in zip(keys, forms, strict=True))


def target(what, values, pick, least=-math.inf, most=math.inf):
    """The row for what `pick` makes of the values, if there are any."""
    if not (values := list(values)):
        return None
    value, wanted = pick(values), f"at least {least:g}" if least > -math.inf else f"at most {most:g}"
    return what, f"{value:.3g}", wanted, "met" if least <= value <= most else "MISSED"


def targets(races, raced):
    rows = []
    for threads, on in zip(THREADS, ("One thread", "Two threads"), strict=False):
        over_libsvm, over_fastest = (
            [ratio(race, threads) for race in raced] for ratio in (Race.over_libsvm, Race.over_fastest)
        )
        slow = [race.over_fastest(threads) for race in raced if race.fastest_peer(threads) > SHORT_SECONDS]
        rows += [
            target(f"{on}: times LIBSVM's speed, mean", over_libsvm, geometric_mean, 35 if threads == 1 else 15),
            target(f"{on}: times the fastest peer's, mean", over_fastest, geometric_mean, 4),
            target(f"{on}: the same at worst, where the peer takes over {SHORT_SECONDS} s", slow, min, 1),
        ]
    behind = (race.peers[1]["LIBSVM"]["accuracy"] - race.ours[1]["accuracy"] for race in raced)
    threaded = [race for race in races if race.under_load]
    gains = (race.speed(race.ours[2]) for race in threaded if race.ours[1]["training"] > LONG_SECONDS)
    loaded = (race.speed(race.under_load) for race in threaded)
    against_release = (race.speed(race.release) for race in races)
    memory = (race.ours[1]["process_mb"] / race.release["process_mb"] for race in races if race.problem is MILLION)
    rows += [
        target("One thread: times LIBSVM's speed, at worst", (race.over_libsvm(1) for race in raced), min, 6),
        target("Points of accuracy below LIBSVM's, at worst", behind, max, most=ALLOWANCE),
        target(f"Two threads over one, at worst, where one takes over {LONG_SECONDS} s", gains, min, 1.5),
        target("Two threads with one core busy over one thread, at worst", loaded, min, 0.5),
        target("Times the release's time, at worst", against_release, max, most=1.1),
        target("A million rows: times the release's memory", memory, max, most=1),
    ]
    return [row for row in rows if row]


def main():
    problems, races = [*RELEASED, *OTHERS, *KEPT_ASIDE, MILLION], []
    with tempfile.TemporaryDirectory(prefix="svmgen-") as name:
        track = Track(Path(name))
        peak = track.peak_flops(1)
        for problem in (each for each in problems if each.name in (sys.argv[1:] or [each.name])):
            try:
                races.append(run(track, problem))
            except FileNotFoundError as error:
                print(f"Left out, because {error.filename} is missing. See SVMGEN_DATA and FASHION.", file=sys.stderr)
        peak = {key: max(rate, peak[key]) for key, rate in track.peak_flops(1).items()}

    raced, complete = [race for race in races if race.peers], len(races) == len(problems)
    groups = {"All": raced, "Kept aside": [race for race in raced if race.problem in KEPT_ASIDE]}
    means = [means_row(title, some, threads) for title, some in groups.items() if some for threads in THREADS]
    results = targets(races, raced)
    publish("race", "make bench NAME=race", table(MEANS_HEADER, means), complete=complete)
    times = table(TIMES_HEADER, [times_row(race, threads) for race in raced for threads in THREADS])
    publish("race-times", "make bench NAME=race", times, complete=complete)
    publish(
        "race-models", "make bench NAME=race", table(MODELS_HEADER, list(map(models_row, raced))), complete=complete
    )
    rates = "One thread peaks at {:.0f} GFLOP/s in single precision and {:.0f} in double."
    machine = table(MACHINE_HEADER, [machine_row(race, peak) for race in races])
    publish(
        "race-machine",
        "make bench NAME=race",
        machine,
        rates.format(peak["4"] / 1e9, peak["8"] / 1e9),
        complete=complete,
    )
    print(
        "Each cell is today's figure / the release's.",
        table(RELEASE_COLUMNS, list(map(release_row, races))),
        sep="\n\n",
    )
    print("\n" + table(TARGETS_COLUMNS, results))
    return int(any(each[-1] == "MISSED" for each in results))


if __name__ == "__main__":
    sys.exit(main())
