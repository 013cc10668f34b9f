"""A recording through the Verilog."""

from dataclasses import replace

import numpy as np
import pytest
from support.cores import SMALL, SMALL_KERNEL, label, with_reset_weights
from support.pins import unpack

from svmgen.flow.upgrade import upgrade_folder
from svmgen.hdl import generate
from svmgen.model.golden import FixedPointSVM
from svmgen.model.golden.schedule import Recording
from svmgen.sim import verify
from svmgen.sim.regression import simulate_recording
from svmgen.spec import DesignFolder, InputError


def made_up(design, lengths=(25, 1, 14)):
    rng, half = np.random.default_rng(0), 1 << design.bx - 1
    x = rng.integers(-half, half, (sum(lengths), design.dim))
    y = rng.choice(design.classes, len(x))
    return Recording.of(x, y, lengths, 0.5), design.reset_weights or with_reset_weights(design).reset_weights


def check_replay(folder, output, simulator):
    recording, weights = made_up(folder.design)
    result, predictions = simulate_recording(folder, recording, weights, output, simulator=simulator)
    expected = []
    for part in recording.parts:
        model = FixedPointSVM(folder.design)
        model.weights = np.reshape(weights, model.weights.shape)
        for x, y, labelled in zip(recording.x[part], recording.y[part], recording.labelled[part], strict=True):
            expected.append(int(model.classify(x)))
            if labelled:
                model.step(x, y)
    assert result.passed
    assert predictions.tolist() == expected
    return result


@pytest.mark.parametrize(
    "design",
    [
        with_reset_weights(replace(SMALL, classes=3, lanes=3, rounding="stochastic")),
        replace(SMALL, bus="axi", reset="async"),
        pytest.param(SMALL_KERNEL, marks=pytest.mark.slow),
    ],
    ids=label,
)
def test_each_row_is_predicted_before_it_is_learned_from(design, tmp_path, icarus):
    check_replay(generate(design, tmp_path / "core"), tmp_path / "replay", icarus)
    assert not (tmp_path / "core/verify").exists()


def test_the_build_of_verify_is_reused_and_its_results_stay(core, tmp_path, icarus):
    junit = verify(core, simulator=icarus, samples=1, random_cycles=0).junit
    before = junit.read_bytes()
    result = check_replay(core, tmp_path / "replay", icarus)
    assert (result.compiled, result.junit.parent, junit.read_bytes()) == (False, tmp_path / "replay", before)


def test_a_wrong_core_gives_no_predictions(core, edit, tmp_path, icarus):
    edit("", "in_valid & train", "in_valid")
    result, predictions = simulate_recording(core, *made_up(core.design), tmp_path / "replay", simulator=icarus)
    assert result.mismatches
    assert predictions is None


@pytest.mark.slow
@pytest.mark.parametrize("name", ["parallel", "folded"])
def test_a_released_folder_replays(name, tmp_path, icarus):
    check_replay(DesignFolder.open(unpack("5c550f6", name, tmp_path)), tmp_path / "replay", icarus)


@pytest.mark.slow
def test_a_released_axi_core_without_bursts_replays_once_it_is_upgraded(tmp_path, icarus):
    path = unpack("5c550f6", "axi-folded", tmp_path)
    with pytest.raises(InputError, match="svmgen upgrade"):
        check_replay(DesignFolder.open(path), tmp_path / "replay", icarus)
    upgrade_folder(path, simulator=icarus)
    check_replay(DesignFolder.open(path), tmp_path / "replay", icarus)
