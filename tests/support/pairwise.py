"""A few designs in which each value of each option meets each value of every other, wherever the two are legal."""

import itertools
import random
from dataclasses import replace

from svmgen.spec import Design, InputError

from .cores import with_kernel, with_reset_weights

FACTORS = {
    "kind": ["parallel", "folded", "serial", "frozen"],
    "kernel": [False, True],
    "classes": [2, 3],
    "bus": [None, "axi", "axi-lite", "apb", "byte"],
    "arith": ["ripple", "carry-save", "behavioral"],
    "rounding": ["truncate", "nearest", "stochastic"],
    "reset": ["sync", "async", "sync-low"],
    "clock_gate": [False, True],
    "pipeline": [0, 2],
    "decay": ["always", "step"],
    "guard": [None, 2],
    "gamma_steps": [1, 3],
    "restore": [False, True],
    "class_weights": [False, True],
    "reset_weights": [False, True],
    "feature_bits": [None, (2, 0, 3)],
    "counter_bits": [32, 2],
}
# What a frozen core must have. Left to chance, hardly any draw would be a legal one.
_FROZEN = {"rounding": "truncate", "decay": "always", "guard": None, "gamma_steps": 1, "restore": False}
_FROZEN |= {"class_weights": False, "reset_weights": True}


def design_of(kind, kernel, classes, class_weights, reset_weights, **options):
    design = Design(dim=3, bx=3, bf=4, bw=6, gamma=2**-2, lambda_=2**-2, int_bits=1, classes=classes)
    design = with_kernel(design, vectors=3, centre_bits=3, shift=3, table_bits=3, entries=5) if kernel else design
    design = with_reset_weights(design) if reset_weights else design
    weights = (1, 4, 2)[:classes] if class_weights else None
    form = {"lanes": 2 if kind == "folded" else None, "serial": kind == "serial", "frozen": kind == "frozen"}
    return replace(design, class_weights=weights, **form, **options)


def pairs_of(choice):
    return set(itertools.combinations(choice.items(), 2))


def _legal_draws(rng, count):
    for _ in range(count):
        choice = {name: rng.choice(values) for name, values in FACTORS.items()}
        choice |= _FROZEN if choice["kind"] == "frozen" else {}
        try:
            design_of(**choice)
        except InputError:
            continue
        yield choice


def _cover():
    draws = [(pairs_of(choice), choice) for choice in _legal_draws(random.Random(0), 3000)]
    missing = set().union(*(pairs for pairs, _ in draws))
    while missing:
        pairs, choice = max(draws, key=lambda draw: len(draw[0] & missing))
        missing -= pairs
        yield choice


COVER = list(_cover())
