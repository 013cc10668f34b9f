"""The designs of the regression."""

import itertools
import random
from dataclasses import replace

from svmgen.spec import Design

# Small enough for Icarus, with a clamp that both ends can reach and load indices to spare.
SMALL = Design(dim=4, bx=4, bf=5, bw=8, gamma=2**-2, lambda_=2**-2, int_bits=1)

PAPER = [
    Design(dim=30, bx=bx, bf=bf, bw=bw) for bx, bf, bw in [(5, 6, 10), (7, 8, 12), (16, 16, 16), (6, 6, 11), (6, 6, 5)]
]

_BASE = Design(dim=3, bx=5, bf=6, bw=10)
EXTREMES = [
    replace(_BASE, **{field: value})
    for field, values in {
        "dim": [1],
        "bx": [1, 32],
        "bf": [1, 32],
        "bw": [1, 64],
        "gamma": [2**-1, 2**-24],
        "lambda_": [2**-24],
        "int_bits": [5],
    }.items()
    for value in values
]
WIDEST = Design(dim=2, bx=32, bf=32, bw=64, gamma=2**-24, lambda_=2**-24, int_bits=3)
LONGEST = Design(dim=4096, bx=2, bf=2, bw=4, gamma=2**-2)
SATURATING = [
    Design(dim=5, bx=6, bf=6, bw=11, gamma=2**-2, lambda_=2**-6, int_bits=1),
    Design(dim=2, bx=7, bf=8, bw=5, gamma=2**-1, lambda_=2**-3),
]


def random_design(seed):
    """Narrow widths, where the shifts of the update meet in every order."""
    rng = random.Random(seed)
    bx, bf, bw = (rng.choice([1, 2, 3, rng.randint(4, highest), rng.randint(4, highest)]) for highest in (8, 8, 16))
    return Design(
        dim=rng.choice([1, 1, 2, 3, 4, 6, 8]),
        bx=bx,
        bf=bf,
        bw=bw,
        gamma=2.0 ** -rng.randint(1, 7),
        lambda_=2.0 ** -rng.choice([0, 1, 2, rng.randint(0, 9)]),
        int_bits=rng.choice([0, rng.randrange(min(bf, bw))]),
    )


def label(value):
    if isinstance(value, Design):
        shifts = f"g{value.gamma_shift}-l{value.lambda_shift}-i{value.int_bits}"
        plain = Design(dim=1, bx=1, bf=1, bw=1)
        options = [
            f"-{name}_{getattr(value, name)}" for name in OPTIONS if getattr(value, name) != getattr(plain, name)
        ]
        trained = "-trained" * bool(value.reset_weights)
        return f"d{value.dim}-{value.bx}-{value.bf}-{value.bw}-{shifts}{''.join(options)}{trained}"
    return None


def random_options(seed):
    """A small design with any options."""
    rng = random.Random(f"options {seed}")
    design = replace(random_design(seed), dim=rng.choice([1, 2, 3, 5, 7, 9, 12]), classes=rng.choice([2, 2, 3, 4, 5]))
    bus = rng.choice([None, "axi"])
    design = replace(
        design,
        lanes=rng.choice([None, rng.randint(1, design.dim), rng.randint(1, design.dim)]),
        bus=bus,
        bus_width=rng.choice([8, 16, 32, 64, 256]) if bus else None,
        arith=rng.choice(["ripple", "carry-save", "behavioral"]),
        reset=rng.choice(["sync", "async"]),
    )
    design = with_reset_weights(design, seed) if rng.random() < 0.4 else design
    return replace(design, rounding=rng.choice(["truncate", "nearest", "stochastic"]))


def with_reset_weights(design, seed=0):
    rng, half = random.Random(seed), 1 << design.bw - 1
    return replace(design, reset_weights=[rng.randrange(-half, half) for _ in range(design.weight_count)])


OPTIONS = {
    "classes": [2, 3, 4],
    "lanes": [None, 1, 2, 5],
    "bus_width": [None, 8, 64],
    "arith": ["ripple", "carry-save", "behavioral"],
    "rounding": ["truncate", "nearest", "stochastic"],
    "reset": ["sync", "async"],
}


def _pairwise():
    """Few designs, in which each value of each option meets each value of every other."""
    factors = OPTIONS | {"trained": [False, True]}
    choices = [dict(zip(factors, values, strict=True)) for values in itertools.product(*factors.values())]
    pairs = [set(itertools.combinations(choice.items(), 2)) for choice in choices]
    missing = set().union(*pairs)
    while missing:
        best = max(range(len(choices)), key=lambda index: len(pairs[index] & missing))
        missing -= pairs[best]
        *options, (_, trained) = choices[best].items()
        bus = "axi" if choices[best]["bus_width"] else None
        design = Design(dim=5, bx=3, bf=4, bw=6, gamma=2**-2, lambda_=2**-2, int_bits=1, bus=bus, **dict(options))
        yield with_reset_weights(design) if trained else design


PAIRWISE = list(_pairwise())
