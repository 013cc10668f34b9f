"""Random designs and inputs for the C version, which its tests and the count of its instructions share."""

from dataclasses import replace

import numpy as np

from svmgen.flow.handover.software import software_texts
from svmgen.flow.handover.text import wrapped
from svmgen.model.golden.window import measured
from svmgen.spec import Design
from svmgen.spec.kernel import KernelFrontEnd
from svmgen.spec.window import KINDS, WindowFeature, WindowFrontEnd, scales_of


def signed(rng, bits, *shape):
    return rng.integers(-(1 << (bits - 1)), 1 << (bits - 1), shape)


def random_rows(rng, bits, count, dim, window=1):
    """Each result's values are noise of some size, or all at full scale: at random, constant or in square waves."""
    half, time = 1 << (bits - 1), np.arange(window)[:, None]
    kinds = (
        lambda: signed(rng, bits, window, dim),
        lambda: signed(rng, bits, window, dim) >> rng.integers(bits),
        lambda: rng.choice([-half, half - 1], (window, dim)),
        lambda: np.full((window, dim), rng.choice([-half, half - 1])),
        lambda: np.where((time >> rng.integers(window.bit_length(), size=dim)) & 1, -half, half - 1),
    )
    return np.concatenate([kinds[place % len(kinds)]() for place in range(count)])


def random_window(rng, samples, channels, bits, count, output_bits):
    """Its scalers are centred on some window's values, so that the features are not all saturated."""
    every = [(kind, channel, k) for kind in KINDS for channel in range(channels) for k in scales_of(kind, samples)]
    features = [WindowFeature(*every[place]) for place in rng.permutation(len(every))[:count]]
    values = measured(random_rows(rng, bits, 10, channels, samples).reshape(10, samples, channels), features)
    for place, column in enumerate(values.T):
        shift = int(np.ptp(column)).bit_length() - output_bits - int(rng.integers(3))
        features[place] = replace(features[place], offset=int(rng.choice(column)), shift=max(shift, -31))
    return WindowFrontEnd(
        samples=samples, channels=channels, sample_bits=bits, features=tuple(features), output_bits=output_bits
    )


def random_kernel(rng, vectors, dim, bits):
    centre_bits, table_bits, entries = rng.integers(1, bits + 1), rng.integers(2, 13), rng.integers(2, 65)
    return KernelFrontEnd(
        vectors=vectors,
        centre_bits=centre_bits,
        centres=signed(rng, centre_bits, vectors, dim),
        shift=max(int((dim << (2 * bits)) // (3 * entries)).bit_length() - 1, 0),
        table_bits=table_bits,
        table=signed(rng, table_bits, entries),
    )


def random_design(seed, wide=False):
    """The seed's low bits say whether it has a window and a kernel. `wide` reaches the limits of every width."""
    rng, has_window, has_kernel = np.random.default_rng(seed), seed & 1, seed & 2

    def number(lowest, usual, highest):
        return int(rng.integers(lowest, (highest if wide else usual) + 1))

    def one_of(*values):
        return values[rng.integers(len(values))]

    dim, bx = number(1, 40, 40), number(1, 8, 16 if has_kernel else 32)
    given = {"dim": dim, "bx": bx, "bf": number(1, 10, 32), "bw": number(1, 18, 64), "classes": one_of(2, 2, 3, 6, 23)}
    if has_window:
        given |= {"dim": number(1, 3, 3), "bx": number(2, 16, 16)}
        given["window"] = random_window(rng, 4 << number(0, 5, 10), given["dim"], given["bx"], dim, bx)
        dim = len(given["window"].features)
    if has_kernel:
        given["kernel"] = random_kernel(rng, number(1, 35, 35), dim, bx)
    elif one_of(False, True):
        given["feature_bits"] = tuple(rng.permutation([bx, *rng.integers(bx + 1, size=dim - 1)]).tolist())
    design = Design(**given, int_bits=number(0, *[min(given["bf"], given["bw"], 5) - 1] * 2))
    design = replace(design, reset_weights=signed(rng, design.bw, design.weight_count))
    if one_of(False, False, False, True):
        return replace(design, frozen=True)
    decay = one_of({}, {"decay": "step"}, {"decay": "step", "guard": number(1, 4, 4)})
    return replace(
        design,
        gamma=2.0 ** -number(1, 6, 24),
        lambda_=2.0 ** -number(0, 10, 24),
        rounding=one_of("truncate", "nearest", "stochastic"),
        gamma_steps=one_of(1, number(2, 4, 16)),
        class_weights=one_of(None, tuple((1 << rng.integers(7, size=design.classes)).tolist())),
        **decay,
    )


def write_software(folder, design):
    texts = software_texts(design, design.reset_weights, ["class"] * design.classes, ["input"] * design.dim)
    (folder / f"{design.name}_model.h").write_text(wrapped(texts["model_header"]))
    (folder / f"{design.name}_model.c").write_text(wrapped(texts["model"]))


def calls(design):
    """A header with one way to call the C of any design. It uses `model`, `label`, `gamma_shift` and `scores`."""
    name, has_state = f"{design.name}_model", design.learns or design.window
    given = "&model, " * bool(has_state) + "x, " * (not design.window)
    macros = {
        **{key: f"{name.upper()}_{key}" for key in ("DIM", "CLASSIFIERS")},
        "SAMPLES": design.inputs_per_result,
        "LEARNS": int(design.learns),
        "NAMED(ending)": f"{name}_##ending",
        "RESET()": f"{name}_reset(&model)" if has_state else "(void)0",
        "FEED(x)": f"{name}_feed(&model, x)" if design.window else "1",
        "PREDICT(x)": f"{name}_predict({given}scores)",
        "TRAIN(x)": f"{name}_train({given}label, {'gamma_shift, ' * (design.gamma_steps > 1)}scores)",
    }
    state = f"static {name} model;\n" * bool(has_state) + f"static {name}_score scores[CLASSIFIERS];\n"
    return f'#include "{name}.h"\n' + "".join(f"#define {key} {value}\n" for key, value in macros.items()) + state
