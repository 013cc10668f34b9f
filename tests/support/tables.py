"""Table cores."""

import itertools
import random
from dataclasses import replace

from svmgen.spec import Design, TableComparison, TableFrontEnd

from .windows import EACH_KIND, window_core

# Two classes. The first table has two leaves on one counter, and the last is a constant.
PART = TableFrontEnd(
    comparisons=[
        TableComparison(0, 3),
        TableComparison(1, -8),
        TableComparison(0, 2, 2, 1, 1),
        TableComparison(1, -1, 2, -1, 2),
    ],
    trees=[[(0, (1, 0, 1), (2, 2, 0)), (3, 3, 4), 5]],
)


def table_core(**options):
    return Design(**{"dim": 4, "bx": 5, "bf": 3, "bw": 5, "int_bits": 1, "tables": PART} | options)


def random_part(rng, dim, bx, classifiers):
    def comparison():
        sign, shift = rng.choice([0, 0, 1, -1]) * (dim > 1), rng.randrange(bx)
        feature, other = rng.sample(range(dim), 2) if sign else (rng.randrange(dim), 0)
        half = 1 << (bx - 1 - shift)
        values = [a + sign * b for a in (-half, half - 1) for b in (-half, half - 1)]
        return TableComparison(feature, rng.randint(min(values) + 1, max(values)), other, sign, shift)

    def tree(depth, numbers, fresh):
        if depth == 0 or rng.random() < 0.2:
            if not numbers or rng.random() < 0.7:
                numbers.append(next(fresh))
                return numbers[-1]
            return rng.choice(numbers)
        return rng.randrange(len(comparisons)), tree(depth - 1, numbers, fresh), tree(depth - 1, numbers, fresh)

    comparisons = [comparison() for _ in range(rng.randint(1, 12))]
    counts = [itertools.count() for _ in range(classifiers)]
    trees = [[tree(3, [], fresh) for _ in range(rng.randint(1, 4))] for fresh in counts]
    return TableFrontEnd(comparisons=comparisons, trees=trees)


def random_tables(seed):
    """Learning or frozen, behind a window or not, on any interface."""
    rng = random.Random(f"tables {seed}")
    classes, bf, frozen = rng.choice([2, 2, 3, 5]), rng.choice([1, 2, 3, 3, 4]), rng.random() < 0.35
    int_bits = rng.randrange(bf)
    options = {"classes": classes, "bf": bf, "int_bits": int_bits, "bw": max(bf, int_bits + 2) + rng.randrange(4)}
    design = Design(dim=rng.randint(1, 6), bx=rng.choice([1, 3, 7, 8]), bf=1, bw=1)
    if rng.random() < 0.25:
        design = window_core(rng.sample(EACH_KIND, 3))
    part = random_part(rng, *design.shapes[-1][:2], 1 if classes == 2 else classes)
    if frozen or rng.random() < 0.6:
        half = 1 << (options["bw"] - 1)
        options["reset_weights"] = [rng.randrange(-half, half) for _ in range(len(part.trees) * (part.counters + 1))]
    if frozen:
        options |= {"frozen": True, "pipeline": rng.choice([0, 0, 2])}
    else:
        options |= {"restore": rng.random() < 0.5, "guard": rng.choice([None, 1, 3])}
    options |= {"bus": rng.choice([None, None, None, "apb", "axi", "axi-lite", "byte"])}
    options |= {"reset": rng.choice(["sync", "async", "sync-low"]), "clock_gate": rng.random() < 0.5}
    return replace(design, tables=part, arith=rng.choice(["ripple", "carry-save", "behavioral"]), **options)
