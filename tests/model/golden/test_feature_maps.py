"""A front end needs only its entry in the registry, even if it makes one output of many inputs."""

from dataclasses import dataclass, replace
from types import SimpleNamespace

import numpy as np
import pytest

from svmgen.model import feeding
from svmgen.model.data import Scaling
from svmgen.model.golden import FixedPointSVM, front_end, quantise_features
from svmgen.spec import Design
from svmgen.spec.kernel import KernelFrontEnd

KERNEL = KernelFrontEnd(vectors=2, centre_bits=2, centres=(1, 1, 0, -1), shift=4, table_bits=4, table=(7, 3, -2))
SIZES = {"dim": 2, "bx": 4, "bf": 6, "bw": 10}
REAL = np.random.default_rng(0).uniform(-1, 1, (62, 2))
LABELS = np.random.default_rng(1).integers(2, size=62)


@dataclass(frozen=True)
class Peaks:
    """The largest of each three samples."""

    inputs_per_output = 3

    def check(self, takes):
        pass

    def gives(self, takes):
        return takes


class PeakDesign(Design):
    @property
    def front_ends(self):
        return (Peaks(), self.kernel) if self.kernel else (Peaks(),)


def peaks(x):
    return x[: len(x) // 3 * 3].reshape(-1, 3, x.shape[-1]).max(axis=1)


@pytest.fixture(params=[None, KERNEL])
def designs(request, monkeypatch):
    """A core behind `Peaks`, and the same core without."""
    monkeypatch.setitem(front_end.FEATURE_MAPS, Peaks, lambda part, takes: SimpleNamespace(transform=peaks))
    return PeakDesign(**SIZES, kernel=request.param), Design(**SIZES, kernel=request.param)


def test_the_last_sample_of_an_output_brings_its_label(designs):
    (whole, behind), x = map(FixedPointSVM, designs), quantise_features(designs[1], REAL)
    whole.fit(x, LABELS)
    behind.fit(peaks(x), LABELS[2::3])
    assert whole.weights.tolist() == behind.weights.tolist() != [0, 0, 0]
    assert whole.score(x).tolist() == behind.score(peaks(x)).tolist()
    assert whole.classify(x[:2]).tolist() == []
    labelled = np.arange(62) % 2 == 0
    assert whole.replay(x, LABELS, labelled).tolist() == behind.replay(peaks(x), LABELS[2::3], labelled[2::3]).tolist()
    assert whole.weights.tolist() == behind.weights.tolist()


def test_feeding_in_parts_divides_no_output(designs, monkeypatch):
    monkeypatch.setattr(feeding, "_VALUES_AT_ONCE", 14)
    core, scaler = FixedPointSVM(designs[0]), replace(Scaling().fit(REAL), gain=np.array([0.9, 3.0]))
    parts = list(feeding.lessons(core, designs[0], scaler, REAL, LABELS))
    rows, labels = core.lesson(quantise_features(designs[0], scaler.transform(REAL)), LABELS)
    assert len(parts) > 5
    assert np.concatenate([part.rows for part in parts]).tolist() == rows.tolist()
    assert np.concatenate([part.labels for part in parts]).tolist() == labels.tolist()
