import csv
import json
import os
import shutil
import signal
import socket
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from bs4 import BeautifulSoup
from sklearn.svm import LinearSVC
from support.people import wearers

from svmgen.energy import Technology
from svmgen.flow import ExploredDesign, Search, choose_design, explore_designs, measure_activity
from svmgen.flow.describe.front import missed_limit
from svmgen.flow.explore import pools, tasks, workers
from svmgen.flow.explore.screening import RoughEnergy, Screener
from svmgen.flow.explore.selection import Selection
from svmgen.flow.explore.shortlist import learning_cores
from svmgen.flow.explore.tasks import finished
from svmgen.flow.explore.workers import Store
from svmgen.flow.render.records import exploration_record
from svmgen.flow.wording import si
from svmgen.model.data import load_data
from svmgen.model.golden import FixedPointSVM, quantise_features
from svmgen.model.search.candidate import Candidate
from svmgen.model.search.evaluator import Evaluator
from svmgen.model.search.evolution import promising
from svmgen.model.search.features import LogisticModel
from svmgen.model.trained import TrainedModel
from svmgen.sim import verify
from svmgen.spec import Design, DesignFolder, TargetError, ToolError
from svmgen.util.outputs import RECORD

SMALL = Search(candidates=60, front=2, samples=200, seed=3)
FLAGS = ("--candidates", 60, "--front", 2, "--samples", 200, "--seed", 3, "--sim", "icarus")


def blobs(rows=150):
    rng = np.random.default_rng(0)
    y = np.arange(rows) % 2
    return rng.normal(size=(rows, 2)) + 1.4 * np.column_stack([np.cos(2 * y), np.sin(2 * y)]), y


@pytest.fixture(scope="module")
def data_file(tmp_path_factory):
    path = tmp_path_factory.mktemp("data") / "two blobs.csv"
    np.savetxt(path, np.column_stack(blobs()), "%.6g", ",", header="a,b,class", comments="")
    return path


@pytest.fixture(scope="module")
def found(data_file, tmp_path_factory, icarus):
    return explore_designs(data_file, tmp_path_factory.mktemp("the front"), SMALL, jobs=1, simulator=icarus)


def contents(directory):
    """Every file, but for the folder's own path. The record of digests is left out, since one covers that path."""
    files = (path for path in directory.rglob("*") if path.is_file() and path != directory / RECORD)
    return {path.relative_to(directory): path.read_bytes().replace(bytes(directory), b"") for path in files}


def give_head_start(found, directory):
    """Costing takes the longest, so only two such tasks are left to do."""
    (directory / "state").mkdir(parents=True)
    for path in sorted(found.directory.glob("state/cost-*"))[2:]:
        shutil.copy(path, directory / "state")


def test_the_recommended_core_is_verified_and_nothing_costed_beats_the_front(found):
    assert found.passed
    assert found.recommended in found.front
    run = found.recommended.verify
    assert (run["mismatches"], run["learned_error"]) == (0, found.recommended.test_errors[0])
    for each in found.front:
        cheaper = [other for other in found.costed if other.energy_j < each.energy_j]
        assert all(other.validation_error > each.validation_error for other in cheaper)
    limit = found.baseline.validation_error + found.tolerance
    assert found.recommended == next(
        each for each in found.costed if each.validation_error <= limit and each.is_eligible
    )
    assert {each.design.arith for each in found.costed if each.design.bx < 16} == {"ripple", "carry-save"}


def test_each_other_folder_says_that_it_is_not_verified_and_passes_what_it_says_to_run(found, icarus, tmp_path):
    for each in found.chosen:
        datasheet = " ".join((each.directory / "svm_sgd_datasheet.md").read_text().split())
        assert ("did not verify this core" in datasheet) == (each.verify is None) == (each != found.recommended)
    assert verify(shutil.copytree(found.bound.directory, tmp_path / "core"), samples=50, simulator=icarus).passed


def test_the_marked_designs_are_the_baseline_and_that_of_design(found, data_file):
    wide = found.baseline.design
    assert (wide.bx, wide.bf, wide.bw, wide.feature_bits) == (16, 16, 16, None)
    assert (wide.arith, wide.decay, wide.clock_gate) == ("carry-save", "step", found.recommended.design.clock_gate)
    # So few samples need steps too large for the field, and the search starts again from trained weights.
    assert found.bound.design == choose_design(data_file, SMALL.for_linear_cores().with_guard()).design


def test_a_slow_sensor_gets_the_smallest_form_in_nanowatts_and_square_millimetres(svmgen, tmp_path, icarus):
    rng, file = np.random.default_rng(0), tmp_path / "rows.csv"
    y = np.arange(200) % 2
    np.savetxt(file, np.column_stack([rng.normal(size=(200, 8)) + y[:, None], y]), "%.6g", ",")
    flags = (*FLAGS, "--front", 1, "--jobs", 1, "--tech", "sky130", "--rate", 1, "--clock", "32.768k")
    status, output, _ = svmgen("explore", file, *flags, "-o", tmp_path / "out")
    record, text = json.loads((tmp_path / "out/explore.json").read_text()), " ".join(output.split())
    best, baseline = record["recommended"], record["baseline"]
    assert (status, best["serial"], baseline["serial"], baseline["clock_gate"]) == (0, True, True, True)
    assert f"{si(best['power_w'], 'W')} at 1.80 V" in text
    assert f"{best['area_um2'] / 1e6:.3g} mm²" in text
    alike = [each for each in record["costed"] if (each["bw"], each["features"]) == (best["bw"], best["features"])]
    assert {(each["lanes"], each["serial"]) for each in alike} >= {(None, False), (1, False), (1, True)}
    assert "set clock_period 30517.5" in (tmp_path / "out/recommended/svm_sgd.sdc").read_text()
    assert (tmp_path / "out/recommended/svm_sgd_synthesis.ys").exists()


def test_a_rate_lets_the_search_fold_unless_it_is_told_not_to():
    searches = (Search(), Search(rate=1), Search(lanes="auto"), Search(rate=1, lanes="none"), Search(rate=1, lanes=2))
    assert [each.tries_folding for each in searches] == [False, True, True, False, False]
    assert searches[3].for_linear_cores().lanes is None


def test_a_folder_gives_the_same_energy_and_error_again(found, data_file):
    best, data = found.recommended, load_data(data_file)
    assert DesignFolder.open(best.directory).design == best.design
    training, least = measure_activity(best.directory).training, best.budget.at_least_energy
    assert (training.sweep[-1].vdd, training.sweep[-1].energy_j) == (1.1, best.energy_j)
    assert (training.meop.vdd, training.meop.energy_j) == (least.vdd, least.energy_j)
    model, split = TrainedModel.load(best.directory), data.split(best.scaling, 3)
    core = FixedPointSVM(best.design)
    core.weights = model.load_values
    assert np.mean(core.predict(quantise_features(best.design, split.x_test)) != split.y_test) == best.test_error


def test_the_files_and_the_command_agree(found, data_file, svmgen):
    status, output, _ = svmgen("explore", data_file, *FLAGS, "--jobs", 1, "-o", found.directory, "--json")
    record = json.loads(output)
    assert (status, record) == (0, json.loads(json.dumps(exploration_record(found))))
    assert (
        json.loads((found.directory / "explore.json").read_text())
        == {"format": "svmgen-explore", "version": 1} | record
    )
    for each in (record["baseline"], *record["front"]):
        assert {"bx", "bf", "bw", "arith", "rounding", "test_error", "energy_j", "dir"} <= each.keys()
        assert each["test_spread"] == pytest.approx(np.std(each["test_errors"], ddof=1))
    assert record["recommended"]["test_error"] == record["test"]["loaded_error"]
    rows = list(csv.DictReader((found.directory / "front.csv").read_text().splitlines()))
    assert [float(row["energy_j"]) for row in rows if "front" in row["role"]] == [each.energy_j for each in found.front]
    assert (found.directory / "front.png").read_bytes().startswith(b"\x89PNG")
    output = svmgen("explore", data_file, *FLAGS, "--jobs", 1, "-o", found.directory)[1]
    assert f"Recommended: {found.recommended.directory}" in output
    assert f"finished {found.computed_tasks} of {found.computed_tasks} tasks" in output


def test_an_interrupted_search_repeats_nothing_on_any_number_of_cores(found, data_file, tmp_path, monkeypatch):
    save, half = Store.save, found.computed_tasks // 2
    give_head_start(found, tmp_path)

    def save_until_half_way(store, key, result):
        save(store, key, result)
        if len(list((tmp_path / "state").iterdir())) == half:
            raise KeyboardInterrupt

    with monkeypatch.context() as patch:
        patch.setattr(Store, "save", save_until_half_way)
        with pytest.raises(KeyboardInterrupt):
            explore_designs(data_file, tmp_path, SMALL, jobs=1, simulator="icarus")
    resumed = explore_designs(data_file, tmp_path, SMALL, jobs=2, simulator="icarus")
    assert (resumed.reused_tasks, resumed.computed_tasks) == (half, found.computed_tasks - half)
    assert contents(tmp_path) == contents(found.directory)


@pytest.mark.slow
def test_a_cluster_gives_the_same_files_though_a_worker_is_killed(found, data_file, tmp_path, monkeypatch):
    distributed = pytest.importorskip("distributed")
    save, killed, output = Store.save, [], tmp_path / "out"
    give_head_start(found, output)
    options = {"host": "127.0.0.1", "dashboard_address": None, "local_directory": tmp_path / "dask"}
    with (
        distributed.LocalCluster(n_workers=2, threads_per_worker=1, **options) as cluster,
        cluster.get_client() as client,
    ):

        def kill_a_busy_worker_half_way(store, key, result):
            save(store, key, result)
            busy = [worker for worker, tasks in client.processing().items() if tasks]
            if busy and not killed and len(list((output / "state").iterdir())) >= found.computed_tasks // 2:
                killed.append(client.run(os.getpid)[busy[0]])
                os.kill(killed[0], signal.SIGKILL)

        monkeypatch.setattr(Store, "save", kill_a_busy_worker_half_way)
        # The workers have another working folder, and so could find neither of these paths.
        monkeypatch.chdir(tmp_path)
        data = replace(load_data(data_file), files={"source": "gone.csv"})
        explore_designs(data, "out", SMALL, scheduler=cluster.scheduler_address, simulator="icarus")
    assert killed
    ours, local = contents(output), contents(found.directory)
    records = [json.loads(each.pop(output.with_name("explore.json").relative_to(tmp_path))) for each in (ours, local)]
    assert json.dumps(records[0]).replace('"out/', '"/') == json.dumps(records[1])
    assert ours == local


def test_the_recommended_core_has_its_report_with_the_front(found):
    page, folder = BeautifulSoup(found.report.read_text(), "html.parser"), found.recommended.directory
    assert (found.report.parent, len(page.select("#front tr"))) == (folder, len(found.chosen) + 1)
    assert si(found.recommended.energy_j, "J") in page.select_one("#power").text
    named = [found.directory / cell.text for cell in page.select("#front td:first-child")]
    assert named == [each.directory for each in found.chosen]
    assert DesignFolder.open(folder).verilog_sha256 in page.text
    assert ("explore.json" in page.text, "report.json" in page.text) == (True, False)
    assert si(found.recommended.energy_j, "J") in repr(found)
    assert len(repr(found)) < 400
    assert si(found.recommended.energy_j, "J") in (folder / "svm_sgd_datasheet.md").read_text()


def test_features_that_say_nothing_are_dropped_unless_all_are_kept(tmp_path):
    x, y = blobs(3000)
    columns = np.column_stack([np.random.default_rng(1).normal(size=(3000, 3)), x])
    data = load_data(pd.DataFrame(columns, columns=["n1", "n2", "n3", "a", "b"]).assign(label=y))

    def chosen(**options):
        search = replace(SMALL, candidates=300, front=1, arith="carry-save", clock_gate=True, samples=1000, **options)
        evaluator = Evaluator(data, search.for_linear_cores())
        runner = workers.Workers(evaluator, Store(tmp_path), lambda calls: [call(evaluator) for call in calls])
        logistic = LogisticModel(evaluator)
        screener = Screener(runner, logistic.chances(), RoughEnergy())
        _, errors, reference, _ = learning_cores(screener, evaluator, search, None, logistic)
        return finished(evaluator, *promising(errors, screener.energy, reference, 1, 1.0))

    unused = set(chosen().unused_columns)
    assert len(unused) >= 2
    assert unused <= {"n1", "n2", "n3"}
    assert chosen(keep_features=True).design.feature_bits is None


def explored(data, folder, icarus, **options):
    return explore_designs(data, folder, replace(SMALL, candidates=20, front=1, **options), jobs=1, simulator=icarus)


def test_a_frozen_core_is_searched_at_the_users_rate_and_voltage(data_file, tmp_path, icarus):
    result = explored(data_file, tmp_path, icarus, frozen=True, rate=10, vdd=0.6, min_sensitivity=0.8)
    best, record = result.recommended, exploration_record(result)
    assert (result.passed, best.design.frozen, best.vdd) == (True, True, 0.6)
    assert "set clock_period 100000000\n" in (best.directory / "svm_sgd.sdc").read_text()
    again = measure_activity(best.directory, vdd=0.6, sample_rate=10).prediction.at_rate
    assert record["recommended"]["power_w"] == pytest.approx(10 * again.energy_j)
    assert record["recommended"]["power_w"] < record["baseline"]["power_w"] / 3
    assert best.test_errors == (record["test"]["loaded_error"],)
    with pytest.raises(TargetError, match=r"the fastest takes \d"):
        explored(data_file, tmp_path, icarus, frozen=True, rate=1e9, vdd=0.3, min_sensitivity=0.8)


@pytest.mark.slow
def test_a_core_that_adapts_on_a_bus_may_fold(tmp_path, icarus):
    options = {
        "adapt": True,
        "bus": "axi",
        "bus_width": 8,
        "lanes": "auto",
        "rate": 10,
        "labels": 0.5,
        "scaling": "minmax",
    }
    result = explored(load_data(wearers(10, spread=1.5), group="who"), tmp_path, icarus, **options)
    design = result.recommended.design
    assert (result.passed, design.bus_width, design.feature_bits) == (True, 8, None)
    assert list(design.reset_weights) == TrainedModel.load(result.recommended.directory).load_values.tolist()
    assert {each.design.lanes for each in result.costed} == {None, 1, 2}
    assert result.recommended.test_error == exploration_record(result)["adapt"]["adapting"]["error"]
    assert "Adapting in the field" in result.report.read_text()


@pytest.mark.slow
def test_an_imported_model_keeps_its_predictions(tmp_path, icarus):
    x, y = blobs()
    model = LinearSVC().fit(x, y)
    result = explore_designs(
        (x, y), tmp_path, replace(SMALL, candidates=20, front=1), jobs=1, simulator=icarus, model=model
    )
    predicted = TrainedModel.load(result.recommended.directory).predict(x)
    assert np.mean(np.array(predicted, int) != model.predict(x)) <= 0.02


def test_test_rows_change_no_choice(tmp_path, icarus):
    x, y = blobs(300)
    results = [
        explored(load_data((x[:240], y[:240]), test=(x[240:] + shift, y[240:])), tmp_path / str(shift), icarus)
        for shift in (0, 0.4)
    ]
    true, moved = ([(each.design, each.validation_error, each.energy_j) for each in one.costed] for one in results)
    assert true == moved
    assert results[0].recommended.test_error != results[1].recommended.test_error


def test_the_rule_that_recommends():
    errors = {16: 0.05, 2: 0.058, 3: 0.052, 5: 0.04, 4: 0.053}
    wide, cheap, near, exact, _ = candidates = [Candidate(Design(dim=1, bx=bx, bf=4, bw=4), None) for bx in errors]
    costed = {
        each: ExploredDesign(design=each.design, scaling=None, validation_error=error, energy_j=bx, vdd=0.3)
        for each, (bx, error) in zip(candidates, errors.items(), strict=True)
    }
    selection = Selection(tried=5, tolerance=0.0025, allowance=1, costed=costed, baseline=wide, bound=None)
    assert (selection.cheapest(), selection.front(1), selection.front(6)) == (near, [near], [cheap, near, exact])


def test_stored_work_serves_only_what_it_was_done_for(found, data_file, tmp_path, monkeypatch, caplog):
    state, data = shutil.copytree(found.directory / "state", tmp_path / "state"), load_data(data_file)

    def is_reused(data=data, search=SMALL, technology="nominal"):
        def pool(calls):
            return [(call.args[0], 0) for call in calls]

        runner = workers.Workers(Evaluator(data, search.for_linear_cores()), Store(state), pool)
        runner.map(tasks.bound_choice, [(Technology.load(technology),)])
        return bool(runner.reused)

    before = set(state.iterdir())
    assert [is_reused(), is_reused(), is_reused(search=replace(SMALL, front=1))] == [False, True, True]
    [path] = set(state.iterdir()) - before
    for old, new in (('"result": 0', '"result": 1'), ('"version": 1', '"version": 2'), ("}", "")):
        path.write_text(path.read_text().replace(old, new))
        assert [is_reused(), is_reused()] == [False, True]
    assert caplog.text.count("Its work is done again") == 3
    assert not is_reused(data=replace(data, x=data.x + 1e-9))
    assert not is_reused(search=replace(SMALL, seed=4))
    assert not is_reused(technology="slow")
    monkeypatch.setattr(workers, "source_digest", lambda *_: "another release")
    assert not is_reused()


@pytest.mark.parametrize(("before", "forks"), [("", True), ("write(None)", False)])
def test_workers_write_verilog_whether_or_not_their_parent_has(before, forks):
    program = f"""
import sys
from svmgen.flow.explore.pools import local_pool
from svmgen.hdl import to_verilog
from svmgen.spec import Design
from svmgen.util.garbage import collect_garbage_seldom

def write(dim):
    return "endmodule" in to_verilog(Design(dim=dim or 1, bx=2, bf=2, bw=8)), hasattr(sys, "is_parent")

collect_garbage_seldom()
sys.is_parent = True
{before}
with local_pool(3, 2) as pool:
    print(*pool([write]))
"""
    done = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True, timeout=120, check=True)
    assert done.stdout.strip() == str((True, forks and sys.platform == "linux"))


def test_a_worker_with_other_source_is_refused():
    with pytest.raises(ToolError, match="differs from this one"):
        workers._run("key", tasks.bound_choice, (), ["spec"], "another release", None)


def test_files_of_the_users_are_kept_and_earlier_results_are_not(found, data_file, tmp_path, caplog):
    shutil.copytree(found.directory / "state", tmp_path / "state")
    shutil.copytree(found.baseline.directory, tmp_path / "of another search")
    own = {"front.csv": data_file.read_bytes(), "front.png": b"a drawing", "explore.json": b'{\n  "mine": 1\n}\n'}
    for name, content in own.items():
        (tmp_path / name).write_bytes(content)
    for _ in range(2):
        explore_designs(data_file, tmp_path, SMALL, jobs=1, simulator="icarus")
    assert {path.name: path.read_bytes() for path in tmp_path.glob("*.bak")} == {f"{k}.1.bak": own[k] for k in own}
    assert "not of this search: of another search." in caplog.text


def test_for_noise_no_core_is_recommended(svmgen, tmp_path, icarus):
    np.savez(tmp_path / "noise.npz", X=np.random.default_rng(1).normal(size=(300, 1)), y=np.arange(300) % 2)
    flags = ["--candidates", 20, "--front", 1, "--samples", 200, "--scale", "minmax", "--jobs", 1, "--sim", icarus]
    status, output, errors = svmgen("explore", tmp_path / "noise.npz", *flags, "-o", tmp_path / "out")
    assert (status, output, (tmp_path / "out/recommended").exists()) == (1, "", False)
    assert "No core is recommended" in errors


def test_the_recommended_core_works_from_reset_and_passes_the_field_trial(found):
    best, record = found.recommended, exploration_record(found)
    assert list(best.design.reset_weights) == TrainedModel.load(best.directory).load_values.tolist()
    assert all(each.design.guard and each.passes_trial for each in found.front)
    assert (record["field_trial"]["passed"], found.baseline.design.learns) == (True, True)
    assert record["test"]["from_zero"]["error"] == {
        "median": np.median(best.test_errors),
        "worst": max(best.test_errors),
    }


def test_a_caveat_reaches_the_closing_lines_the_report_the_datasheet_and_the_json(found, data_file, svmgen):
    [caveat] = exploration_record(found)["caveats"]
    output = svmgen("explore", data_file, *FLAGS, "--jobs", 1, "-o", found.directory)[1]
    page = BeautifulSoup(found.report.read_text(), "html.parser").text
    datasheet = (found.recommended.directory / "svm_sgd_datasheet.md").read_text()
    assert "too few to tell the recall" in caveat
    assert [caveat in " ".join(each.split()) for each in (output[-500:], page[:6000], datasheet[:3000])] == [True] * 3


def test_a_failed_verification_is_exit_status_1(found, data_file, tmp_path, svmgen):
    state = shutil.copytree(found.directory / "state", tmp_path / "state")
    for path in state.glob("build-*"):
        built = Store(state).load(path.stem)
        if built["verify"]:
            built["verify"] |= {"passed": False, "mismatches": 2}
            Store(state).save(path.stem, built)
    status, output, _ = svmgen("explore", data_file, *FLAGS, "--jobs", 1, "-o", tmp_path)
    assert status == 1
    assert "has 2 mismatches" in output


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["--candidates", 5], "candidates must be"),
        (["--front", 7], "front must be"),
        (["--vdd", 3], "1.1"),
        (["--lanes", "many"], "lanes must be"),
        (["--arith", "behavioral"], "svmgen generate"),
        (["--jobs", 0], "jobs must be"),
        (["--samples", 1], "samples must be"),
        (["--name", "module"], "module"),
        (["--jobs", 2, "--scheduler", "unused"], "cannot go with --scheduler"),
    ],
)
def test_bad_options_are_refused_before_anything_is_written(refused, tmp_path, flags, message):
    assert message in refused("explore", *flags, "-o", tmp_path / "out")
    assert not (tmp_path / "out").exists()


def test_too_many_features_are_refused(refused, tmp_path):
    np.savez(tmp_path / "wide.npz", x=np.random.default_rng(0).normal(size=(40, 4096)), y=np.arange(40) % 2)
    assert "--lanes" in refused("explore", tmp_path / "wide.npz", "-o", tmp_path / "out")


def test_a_missing_cluster_is_one_sentence(refused, tmp_path, monkeypatch):
    pytest.importorskip("distributed")
    monkeypatch.setattr(pools, "_CONNECT_SECONDS", 1)
    with socket.socket() as ours:
        ours.bind(("127.0.0.1", 0))  # held, so that nothing can listen there
        arguments = ("explore", "--scheduler", f"127.0.0.1:{ours.getsockname()[1]}", "-o", tmp_path / "out")
        assert "No Dask scheduler answers" in refused(*arguments)
        monkeypatch.setitem(sys.modules, "distributed", None)
        assert "svmgen[cluster]" in refused(*arguments)


def test_a_core_that_only_comes_closest_says_so(found):
    gap = found.recommended.validation_error - found.baseline.validation_error
    assert missed_limit(replace(found, tolerance=gap)) is None
    assert "This one comes closest, with" in missed_limit(replace(found, tolerance=gap - 0.004))
