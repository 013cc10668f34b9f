"""What a release stored still verifies, proves, costs and predicts, with the figures that the release gave."""

import contextlib
import json
import zipfile

import pytest
from support.interface import STORED
from support.pins import unpack

from svmgen.energy import Technology, estimate_energy
from svmgen.flow import generate_core, measure_activity
from svmgen.model.trained import TrainedModel
from svmgen.sim import prove, verify
from svmgen.spec import DesignFolder, InputError

ARCHIVES = {path.stem: zipfile.Path(path) for path in sorted(STORED.glob("releases/*.zip"))}
FOLDERS = [(release, each.name) for release, root in ARCHIVES.items() for each in root.iterdir() if each.is_dir()]
BEFORE_CLOCK_TREES = ("d88df0d", "5c550f6")  # their activity model left out the clock tree and the memories' gates


@pytest.fixture(params=FOLDERS, ids="-".join)
def stored(request, tmp_path):
    """The folder, its data file, and what the release made of them."""
    release, name = request.param
    expected = json.loads((ARCHIVES[release] / f"{name}.json").read_text()) | {"release": release}
    return DesignFolder.open(unpack(release, name, tmp_path)), tmp_path / expected["data"], expected


def test_every_kind_is_stored():
    assert len(FOLDERS) >= 9


@contextlib.contextmanager
def unless_outdated(excused):
    """Only an excused check may refuse the folder, and then it names the remedy."""
    try:
        yield
    except InputError as error:
        if not (excused and "svmgen upgrade" in str(error)):
            raise


def test_it_verifies(stored, icarus):
    folder, data, expected = stored
    with unless_outdated(expected["release"] == "5c550f6" and folder.design.bus):  # which has no bursts
        run = verify(folder, data, samples=200, random_cycles=300, simulator=icarus)
        assert run.passed
        assert {"learned_error": run.learned_error, "loaded_error": run.loaded_error} == expected["verify"]


def test_it_proves_or_names_the_remedy(stored, program):
    program("yosys")
    with unless_outdated(True):
        assert prove(stored[0]).proved


def test_it_costs(stored):
    folder, _, expected = stored
    if "counts" not in expected:
        with pytest.raises(InputError, match="behavioural"):
            estimate_energy(folder)
        return
    estimate, activity = estimate_energy(folder), measure_activity(folder, samples=20, vdd=0.3)
    assert {key: getattr(estimate.netlist, key) for key in expected["counts"]} == expected["counts"]
    by_equation, by_activity = expected["energy_j"]
    assert estimate.meop.energy_j == pytest.approx(by_equation, rel=1e-6, abs=0)
    ratio = activity.prediction.meop.energy_j / by_activity
    assert 1 < ratio < 1.2 if expected["release"] in BEFORE_CLOCK_TREES else ratio == pytest.approx(1, rel=1e-6)


def test_it_predicts(stored):
    folder, data, expected = stored
    assert TrainedModel.load(folder).predict(data) == expected["predictions"]


def test_its_design_files_are_known_as_ours(stored):
    folder = stored[0]
    generate_core(folder.design, folder)
    assert {path.name for path in folder.path.glob("*.bak")} <= {"design.json.1.bak"}


@pytest.mark.parametrize("release", ARCHIVES)
def test_a_technology_file_costs_a_core(release, tmp_path):
    folder = unpack(release, "parallel", tmp_path)
    technology = Technology.load(tmp_path / "technology.toml")
    assert technology.vdd_v == (0.3, 0.5)
    assert 0.3 <= measure_activity(folder, technology=technology, samples=5).training.meop.vdd <= 0.5
