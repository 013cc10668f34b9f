"""The designs of the regression."""

import itertools
import random
from dataclasses import replace

from svmgen.spec import Design, KernelFrontEnd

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
        options += [
            f"-{name}_{getattr(value, name)}" for name in FIELD_OPTIONS if getattr(value, name) != getattr(plain, name)
        ]
        options += ["-weights_" + "_".join(map(str, value.class_weights))] if value.class_weights else []
        options += [f"-kernel_{value.learner_dim}" + "-frozen" * value.frozen] if value.kernel else []
        options += [f"-{value.bus}"] if value.bus and not value.bus_width else []
        options += [f"-counters_{value.counter_bits}"] * (value.counter_bits != plain.counter_bits)
        options += ["-serial"] * value.serial + [f"-window_{value.inputs_per_result}"] * bool(value.window)
        options += [f"-guard_{value.guard}"] * bool(value.guard)
        options += ["-gated"] * value.clock_gate + [f"-stages_{value.pipeline}"] * bool(value.pipeline)
        options += ["-bits_" + "_".join(map(str, value.feature_bits))] if value.learns and value.feature_bits else []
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


FIELD_OPTIONS = {"decay": ["always", "step"], "gamma_steps": [1, 3, 4], "restore": [False, True]}


def _pairwise(factors):
    """Few choices, in which each value of each factor meets each value of every other."""
    choices = [dict(zip(factors, values, strict=True)) for values in itertools.product(*factors.values())]
    pairs = [set(itertools.combinations(choice.items(), 2)) for choice in choices]
    missing = set().union(*pairs)
    while missing:
        best = max(range(len(choices)), key=lambda index: len(pairs[index] & missing))
        missing -= pairs[best]
        yield choices[best]


def _design(trained, **options):
    bus = "axi" if options["bus_width"] else None
    design = Design(dim=5, bx=3, bf=4, bw=6, gamma=2**-2, lambda_=2**-2, int_bits=1, bus=bus, **options)
    return with_reset_weights(design) if trained else design


PAIRWISE = [_design(**choice) for choice in _pairwise(OPTIONS | {"trained": [False, True]})]


def _in_field(row):
    classes, lanes, bus_width, arith, rounding, reset, trained, decay, gamma_steps, restore, weights = row
    core = {"classes": classes, "lanes": lanes, "bus_width": bus_width, "arith": arith, "rounding": rounding}
    field = {"decay": decay, "gamma_steps": gamma_steps, "restore": restore, "class_weights": weights}
    return _design(trained, reset=reset, **core, **field)


# Each option for the field meets each kind of core, arithmetic, rounding and reset. With a class weight of 16, a
# step is twice the largest weight.
FIELD = [
    _in_field(row)
    for row in [
        (2, None, None, "ripple", "truncate", "sync", True, "step", 3, True, (1, 16)),
        (3, 2, 8, "carry-save", "stochastic", "async", True, "step", 4, True, (4, 1, 2)),
        (3, 2, None, "behavioral", "nearest", "sync", False, "always", 3, True, (2, 2, 16)),
        (2, None, 64, "carry-save", "nearest", "sync", False, "always", 2, True, (4, 2)),
        (3, None, None, "carry-save", "truncate", "sync", True, "always", 1, True, (1, 8, 1)),
        (2, 5, None, "ripple", "stochastic", "sync", False, "step", 1, True, (2, 1)),
        (4, None, None, "behavioral", "stochastic", "async", True, "step", 4, True, None),
        (2, 1, 8, "ripple", "truncate", "sync", False, "always", 1, True, None),
        (2, None, None, "ripple", "nearest", "async", False, "step", 1, False, (4, 4)),
        (2, 2, None, "carry-save", "truncate", "async", False, "always", 5, False, None),
        (2, None, 8, "ripple", "stochastic", "sync", True, "always", 3, False, (1, 2)),
        (2, 2, None, "behavioral", "truncate", "sync", False, "step", 1, False, (1, 64)),
    ]
]


def random_field_options(seed):
    """A small design with any options, and with one or more of those for the field."""
    rng, design = random.Random(f"field {seed}"), random_options(seed)
    weights = [rng.choice([1, 1, 2, 4, 64]) for _ in range(design.classes)]
    field = {"decay": "step", "gamma_steps": rng.choice([2, 3, 4, 7, 16]), "restore": True, "class_weights": weights}
    return replace(design, **dict(rng.sample(list(field.items()), rng.randint(1, 4))))


def _saving(row):
    classes, lanes, bus_width, arith, rounding, reset, trained, decay, restore, clock_gate, feature_bits = row
    core = {"classes": classes, "lanes": lanes, "bus_width": bus_width, "arith": arith, "rounding": rounding}
    power = {"decay": decay, "restore": restore, "clock_gate": clock_gate, "feature_bits": feature_bits}
    return _design(trained, reset=reset, **core, **power)


# Clock gates and features with their own bits each meet each kind of core, arithmetic, rounding and reset.
SAVING = [
    _saving(row)
    for row in [
        (2, None, None, "carry-save", "nearest", "sync", False, "step", False, True, (0, 2, 3, 0, 1)),
        (3, 2, 8, "ripple", "stochastic", "async", True, "step", True, True, (2, 0, 1, 0, 2)),
        (2, None, None, "ripple", "truncate", "sync", True, "always", True, True, None),
        (3, None, None, "carry-save", "stochastic", "async", True, "always", True, True, (0, 0, 2, 1, 0)),
        (2, None, 8, "ripple", "stochastic", "sync", False, "always", False, False, (1, 0, 0, 3, 2)),
        (2, 2, None, "carry-save", "nearest", "sync", False, "always", False, True, (3, 1, 0, 2, 1)),
        (3, None, 64, "behavioral", "nearest", "sync", False, "step", True, True, (2, 2, 1, 0, 0)),
        (2, 5, None, "behavioral", "truncate", "sync", True, "step", False, False, (1, 3, 0, 2, 2)),
        (3, None, None, "carry-save", "truncate", "sync", True, "step", True, True, None),
        (2, None, None, "carry-save", "nearest", "sync", False, "always", True, True, (3, 1, 2, 2, 0)),
        (2, 1, 64, "carry-save", "truncate", "sync", False, "step", False, True, None),
    ]
]
GATED_FROZEN = replace(with_reset_weights(SMALL), frozen=True, clock_gate=True)


def with_feature_bits(design, seed):
    rng = random.Random(f"bits {seed}")
    bits = [rng.choice([0, rng.randint(1, design.bx)]) for _ in range(design.dim)]
    bits[rng.randrange(design.dim)] = rng.randint(1, design.bx)
    return replace(design, feature_bits=bits)


def random_saving_options(seed):
    """A small design with any options, and with clock gates, features of their own bits, or both."""
    design = replace(random_field_options(seed) if seed % 2 else random_options(seed), clock_gate=seed % 3 > 0)
    return design if seed % 3 == 1 else with_feature_bits(design, seed)


def with_kernel(design, vectors, centre_bits, shift, table_bits, entries, seed=0, signed=False):
    """Random centres, and a table that falls off like an RBF kernel's, to zero or to the most negative value."""
    rng, half, top = random.Random(f"kernel {seed}"), 1 << centre_bits - 1, (1 << table_bits - 1) - 1
    floor = -top - 1 if signed else 0
    table = [floor + round((top - floor) * (2 * (top - floor)) ** (-i / (entries - 1.5))) for i in range(entries)]
    centres = [rng.randrange(-half, half) for _ in range(vectors * design.dim)]
    sizes = {"vectors": vectors, "centre_bits": centre_bits, "shift": shift, "table_bits": table_bits}
    return replace(design, kernel=KernelFrontEnd(**sizes, centres=centres, table=table), reset_weights=None)


SMALL_KERNEL = with_kernel(replace(SMALL, dim=3), vectors=4, centre_bits=3, shift=4, table_bits=4, entries=7)
FOLDED_KERNEL = replace(SMALL_KERNEL, lanes=2, restore=True)
FROZEN_KERNEL = replace(with_reset_weights(SMALL_KERNEL), frozen=True)


def random_kernel(seed):
    """A small kernel core with any options. Every third has a table of any values, and every fifth is frozen."""
    rng = random.Random(f"front end {seed}")
    design = random_field_options(seed) if seed % 2 else random_options(seed)
    if seed % 5 == 0:
        design = replace(random_design(seed), classes=design.classes, arith=design.arith, reset=design.reset)
    sizes = rng.choice([1, 2, 3, 5, 8]), rng.randint(1, design.bx), rng.randint(0, 2 * design.bx), rng.randint(2, 6)
    design = with_kernel(design, *sizes, rng.choice([2, 3, 8, 13, 40]), seed, signed=rng.random() < 0.3)
    if seed % 3 == 0:
        half = 1 << design.learner_bx - 1
        table = [rng.randrange(-half, half) for _ in design.kernel.table]
        design = replace(design, kernel=replace(design.kernel, table=table))
    design = with_reset_weights(design, seed) if seed % 5 == 0 or rng.random() < 0.5 else design
    return replace(design, frozen=seed % 5 == 0, clock_gate=rng.random() < 0.3)


def _pipelined(design, stages, **options):
    return replace(design, pipeline=stages, **options)


_THREE_FROZEN = replace(with_reset_weights(replace(SMALL, classes=3)), frozen=True)
# Stages meet each kind of core that can have them, each arithmetic, clock gates, both resets and the field's options.
PIPELINED = [
    _pipelined(SMALL, 2, lanes=2),
    _pipelined(_THREE_FROZEN, 3),
    _pipelined(FROZEN_KERNEL, 4, arith="behavioral"),
    _pipelined(SMALL_KERNEL, 2, restore=True, gamma_steps=3),
    _pipelined(FOLDED_KERNEL, 1, arith="carry-save", clock_gate=True),
    _pipelined(FIELD[2], 3),
    _pipelined(SAVING[5], 2),
    _pipelined(FIELD[5], 5, reset="async", clock_gate=True),
    _pipelined(_THREE_FROZEN, 32, arith="behavioral", clock_gate=True, reset="async"),
    _pipelined(FROZEN_KERNEL, 5, reset="sync-low"),
    _pipelined(FOLDED_KERNEL, 3, arith="behavioral", lanes=3),
    _pipelined(FIELD[1], 2),
    _pipelined(SMALL_KERNEL, 3, bus="axi", arith="behavioral"),
]


def random_pipeline(seed):
    """A small core of any kind that can have stages, with any options."""
    rng = random.Random(f"stages {seed}")
    if seed % 3 == 0:
        design = random_kernel(seed // 3)
    elif seed % 3 == 1:
        design = random_saving_options(seed // 3)
        design = replace(design, lanes=design.lanes or rng.randint(1, design.dim))
    else:
        others = random_options(seed)
        design = replace(random_design(seed), classes=others.classes, arith=others.arith, reset=others.reset)
        design = replace(with_reset_weights(design, seed), frozen=True, clock_gate=rng.random() < 0.3)
        design = with_feature_bits(design, seed) if rng.random() < 0.5 else design
    return replace(design, pipeline=rng.choice([1, 1, 2, 3, 5, 9]))


def _on_bus(design, bus, counter_bits=32, **options):
    return replace(design, bus=bus, bus_width=None, counter_bits=counter_bits, **options)


_QUICK = replace(SMALL, dim=5, arith="behavioral")
# Each bus without streams meets each kind of core and each option. AXI meets those that came with them.
ON_BUSES = [
    _on_bus(_QUICK, "apb", 0, clock_gate=True),
    _on_bus(_QUICK, "axi-lite", 2, lanes=2, reset="sync-low"),
    _on_bus(_THREE_FROZEN, "apb", 1, reset="async"),
    _on_bus(_THREE_FROZEN, "axi", 2, arith="behavioral", pipeline=2, clock_gate=True),
    _on_bus(FIELD[1], "apb", 3, lanes=1),
    _on_bus(FIELD[0], "axi-lite", 0, reset="async"),
    _on_bus(FOLDED_KERNEL, "apb", arith="behavioral", pipeline=1),
    _on_bus(SMALL_KERNEL, "axi-lite", 5, pipeline=2, restore=True, gamma_steps=2),
    _on_bus(FROZEN_KERNEL, "axi-lite", 0, pipeline=3),
    _on_bus(SAVING[0], "apb", 2),
    _on_bus(SAVING[5], "axi-lite", pipeline=2),
    _on_bus(_QUICK, "axi", 0, lanes=1, pipeline=2, restore=True),
    _on_bus(replace(WIDEST, arith="behavioral", classes=3), "apb"),
    _on_bus(replace(_QUICK, dim=7, bx=9, bf=2, bw=3, int_bits=0), "apb", 0, lanes=5),
]


def random_on_bus(seed):
    """A small core of any kind, with any options, on each bus in turn."""
    rng = random.Random(f"bus {seed}")
    design = rng.choice([random_field_options, random_saving_options, random_kernel, random_pipeline])(seed)
    bus = ("apb", "axi-lite", "axi")[seed % 3]
    width = rng.choice([8, 16, 32, 128]) if bus == "axi" else None
    return replace(design, bus=bus, bus_width=width, counter_bits=rng.choice([0, 1, 2, 7, 32]))


def _guarded(design, limit, **options):
    return replace(design, decay="step", guard=limit, **options)


# A guard meets each kind of core that learns, each arithmetic, rounding and reset, gates, stages and a bus.
GUARDED = [
    _guarded(SAVING[0], 2),
    _guarded(FIELD[2], 3, arith="ripple"),
    _guarded(SMALL_KERNEL, 1, restore=True),
    _guarded(SAVING[3], 1),
    _guarded(FIELD[0], 64, arith="behavioral"),
    _guarded(SMALL, 4, lanes=2, pipeline=2, clock_gate=True),
    _guarded(FIELD[1], 2, pipeline=3, clock_gate=True),
    _guarded(FOLDED_KERNEL, 2, bus="apb", arith="behavioral"),
    _guarded(_QUICK, 5, bus="axi-lite", classes=4, reset="sync-low"),
]


def random_guarded(seed):
    """A small core of any kind that learns, with any options and a guard."""
    rng = random.Random(f"guard {seed}")
    makers = [random_field_options, random_saving_options, random_kernel, random_pipeline, random_on_bus]
    design = next(each for each in map(makers[seed % 5], itertools.count(seed)) if each.learns)
    return _guarded(design, rng.choice([1, 1, 2, 3, 4, 7, 16]))


def random_serial(seed):
    """A serial core with any options. Every fourth has about as many features as one ring or two can hold."""
    rng = random.Random(f"serial {seed}")
    maker = rng.choice([random_options, random_field_options, random_saving_options, random_guarded, random_on_bus])
    design = next(each for each in map(maker, itertools.count(seed)) if each.learns and not each.kernel)
    design = replace(design, lanes=None, pipeline=0, serial=True)
    if seed % 4 == 3:
        design = replace(design, dim=rng.choice([16, 23, 24, 31, 32, 33, 40]), reset_weights=None, feature_bits=None)
    return with_feature_bits(with_reset_weights(design, seed), seed) if seed % 8 == 3 else design
