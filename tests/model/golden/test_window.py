"""The window's arithmetic, on cases that can be worked by hand, and at full scale."""

import itertools
from dataclasses import replace

import numpy as np
import pytest
from support.windows import EACH_KIND, window_core

from svmgen.hdl.front.window.measures import total_format
from svmgen.model.golden import FixedPointSVM
from svmgen.model.golden.window import logarithm, scaled, totals
from svmgen.model.search.window_features import pool
from svmgen.spec import InputError, WindowFeature, WindowFrontEnd

# With k = 1, the leaky mean before each sample is 4, 4, 7, 2, 3, 3, 3 and -2.
SAMPLES = [4, 10, -2, 3, 3, 3, -7, 0]


@pytest.mark.parametrize(
    ("kind", "scale", "expected"),
    [
        ("sum", 0, 14),
        ("minimum", 0, -7),
        ("maximum", 0, 10),
        ("deviation", 0, 6 + 12 + 5 + 10 + 7),
        ("deviation", 1, 6 + 9 + 1 + 10 + 2),
        ("peak", 0, 12),
        ("band", 0, 3 + 4 + 5),
        ("crossings", 0, 4),
        ("below", 1, 2),
        ("haar", 1, 6 + 5 + 0 + 7),
        ("haar", 3, 16),
    ],
)
def test_each_total(kind, scale, expected):
    windows = np.stack([np.zeros(8, int), SAMPLES], axis=1)[None]
    assert totals(windows, [WindowFeature(kind, 1, scale)]).tolist() == [[expected]]


def test_the_logarithm_keeps_four_bits_below_the_leading_one():
    values = np.array([0, 31, 32, 33, 34, 63, 64, 1000, 2**28 - 1])
    assert logarithm(values).tolist() == [0, 31, 32, 32, 33, 47, 48, 111, 399]


def test_the_scaler_shifts_both_ways_and_saturates():
    features = [WindowFeature("sum", 0, 0, 10, 2), WindowFeature("minimum", 0, 0, -1, -1)]
    window = WindowFrontEnd(samples=4, channels=1, sample_bits=8, features=features, output_bits=4)
    assert scaled(window, np.array([[9, 2], [41, 3], [-23, -5]])).tolist() == [[-1, 6], [7, 7], [-8, -8]]


def test_no_total_leaves_its_register():
    """Every window of eight samples at full scale, and every one of four samples of two bits."""
    for samples, levels, bits in ((8, (-32768, 32767), 16), (4, (-2, -1, 0, 1), 2)):
        features = pool(samples, 1)
        window = WindowFrontEnd(samples=samples, channels=1, sample_bits=bits, features=features, output_bits=4)
        found = totals(np.array([*itertools.product(levels, repeat=samples)])[:, :, None], features)
        for feature, own in zip(features, found.T, strict=True):
            form = total_format(window, feature)
            lowest = -(1 << (form.width - 1)) * form.signed
            assert lowest <= own.min() <= own.max() < lowest + (1 << form.width), feature


def test_a_result_depends_on_its_own_window_alone():
    design = window_core(EACH_KIND, reset_weights=range(-52, 52, 8))
    x = np.random.default_rng(0).integers(-16, 16, (27, 2))
    scores = FixedPointSVM(design).score(x)
    assert len(set(scores)) == 3
    assert scores.tolist() == [FixedPointSVM(design).score(x[at : at + 8])[0] for at in (0, 8, 16)]


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"samples": 100}, "such as 64 or 128"),
        ({"features": [WindowFeature("haar", 0, 4)]}, "scale must be a whole number from 1 to 3"),
        ({"features": [WindowFeature("sum", 2)]}, "channel must be"),
        ({"features": [WindowFeature("median", 0)]}, "kind"),
        ({"features": [WindowFeature("sum", 0)] * 2}, "measure the same"),
        ({"features": [{"kind": "sum"}]}, "must have kind, channel"),
        ({"sample_bits": 6}, "bx its sample_bits"),
    ],
)
def test_a_window_that_cannot_be_is_refused(change, message):
    design = window_core(EACH_KIND)
    with pytest.raises(InputError, match=message):
        replace(design, window=replace(design.window, **change))
