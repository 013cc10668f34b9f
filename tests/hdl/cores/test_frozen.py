"""Frozen cores: their adders against plain arithmetic, and every job that takes one."""

import json
import random
import re
from dataclasses import replace

import numpy as np
import pytest

from svmgen.flow import Settings, design_core
from svmgen.hdl import generate
from svmgen.hdl.arith.circuit import Circuit
from svmgen.hdl.arith.columns import size
from svmgen.hdl.cores.frozen.scores import Scores
from svmgen.hdl.top import checked_census
from svmgen.model.golden import FixedPointSVM
from svmgen.sim import verify
from svmgen.sim.proof import prove
from svmgen.spec import Design, InputError
from svmgen.spec.digits import digit_count, digits
from svmgen.util import tools


def frozen(seed, dim, bx, bf, classes=2, **options):
    rng, bw = random.Random(seed), options.pop("bw", bf)
    count = (dim + 1) * (1 if classes == 2 else classes)
    options.setdefault("reset_weights", [rng.randrange(-(1 << bw - 1), 1 << bw - 1) for _ in range(count)])
    options.setdefault("feature_bits", [rng.randint(0, bx) for _ in range(dim)])
    return Design(dim=dim, bx=bx, bf=bf, bw=bw, classes=classes, frozen=True, **options)


# Class 1 is constant, class 2 equals class 0, and no class reads feature 2.
ODD = frozen(
    0,
    3,
    4,
    4,
    5,
    reset_weights=[3, -8, 0, 1, 0, 0, 0, -1, 3, -8, 0, 1, 4, 0, 0, 7, 1, 1, 0, -8],
    feature_bits=[4, 1, 4],
)
CORES = {
    "two classes": frozen(1, 12, 5, 6),
    "many classes": frozen(2, 7, 4, 5, 4, bw=8, reset="async"),
    "odd classes": ODD,
    "behavioral": replace(ODD, arith="behavioral"),
    "constant": frozen(3, 2, 3, 3, feature_bits=[0, 0]),
}


def circuit_of(scores):
    circuit = Circuit(scores.inputs)
    circuit.outputs = scores.describe(circuit)
    return circuit


def simulate(circuit, word):
    values = {(bit.node, bit.output): word >> bit.output & 1 for bit in circuit.inputs["features"]} | {(None, 0): 0}

    def value(bit):
        return values[bit.node, bit.output] ^ bit.inverted

    for node in circuit.live():
        assert all(bit.node for bit in node.operands)
        values[node, 1], values[node, 0] = divmod(sum(map(value, node.operands)), 2)
    return [sum(value(bit) << place for place, bit in enumerate(bits)) for bits in circuit.outputs.values()]


def test_digits_are_fewest():
    powers = [sign << place for place in range(9) for sign in (1, -1)]
    fewest, reached = {0: 0}, {0}
    for count in range(1, 6):
        reached = {value + power for value in reached for power in powers}
        fewest = dict.fromkeys(reached, count) | fewest
    for value in range(-200, 201):
        assert (sum(digits(value)), len(digits(value)), digit_count(value)) == (value, fewest[value], fewest[value])


@pytest.mark.parametrize("seed", range(40))
def test_adders_give_the_golden_scores(seed):
    rng = random.Random(seed)
    bx, bf = rng.choice([1, 2, 3, 5, 9]), rng.choice([1, 2, 4, 7, 12])
    design = frozen(seed, rng.randint(1, 6), bx, bf, rng.choice([2, 3, 4]), bw=rng.choice([bf, 3, 14]))
    scores, golden = Scores.of(design), FixedPointSVM(design)
    circuit, ends = circuit_of(scores), [-(1 << bx - 1), (1 << bx - 1) - 1]
    for case in range(40):
        x = [rng.choice(ends) if case % 2 else rng.randint(*ends) for _ in range(design.dim)]
        word = 0
        for index, width in zip(scores.kept[::-1], scores.widths[::-1], strict=True):
            word = word << width | (x[index] >> bx - width) % (1 << width)
        wanted = np.ravel(golden.score(x)).tolist()
        for total, score, held in zip(simulate(circuit, word), wanted, scores.ranges, strict=True):
            assert held.lowest <= score <= held.highest
            assert (score - held.lowest) % (1 << held.shift) == 0
            assert total == (score >> held.shift) % (1 << held.width)


def test_weights_and_classes_share_their_sums():
    def cells(rows):
        return size(circuit_of(Scores(tuple(range(8)), (6,) * 8, rows, (0,) * len(rows))))

    row = (21, -43, 7, 11, 85, -19, 3, 1)
    assert cells((row, row, row)) < 1.5 * cells((row,))
    # 85 has four digits, and the features are added up before it multiplies them.
    assert cells(((85,) * 8,)) < 2 * cells(((1,) * 8,))


def test_a_core_past_the_limit_is_refused_before_the_search():
    with pytest.raises(InputError, match="shifted bits"):
        checked_census(frozen(0, 1000, 32, 32))


@pytest.mark.parametrize("kind", CORES)
def test_core_is_clean_verified_and_proved(kind, tmp_path):
    folder = generate(CORES[kind], tmp_path)
    assert tools.run(["verilator", "--lint-only", "-Wall", str(folder.verilog)])[1].count("%") == 0
    assert ("svm_sgd_fa" in folder.verilog.read_text()) == (kind not in ("behavioral", "constant"))
    run = verify(folder, samples=50, random_cycles=200, simulator="icarus")
    assert (run.passed, run.learned_error) == (True, None)
    assert prove(folder).proved


def test_a_planted_fault_fails(tmp_path):
    folder = generate(CORES["many classes"], tmp_path)
    text, count = re.subn(r"\.cin\((shared\w+)\)", r".cin(~\1)", folder.verilog.read_text(), count=1)
    assert count == 1
    folder.verilog.write_text(text)
    assert verify(folder, samples=50, random_cycles=50, simulator="icarus").mismatches
    assert prove(folder).status == "differs"


@pytest.mark.parametrize("classes", [2, 3])
def test_design_spends_bits_where_they_count(classes, tmp_path):
    x = np.random.default_rng(0).uniform(-1, 1, (400, 4))
    lead = x[:, 0] + 0.25 * x[:, 1]
    y = np.digitize(lead, [0] if classes == 2 else [-0.4, 0.4])
    x[:, 0] += 0.3 * y
    x[:, 3] = 1
    settings = Settings(frozen=True, scaling="minmax", gamma=2**-5, lambda_=2**-8, samples=3000, mismatch=0.02)
    result = design_core((x, y), tmp_path, settings, simulator="icarus")
    choice, bits = result.choice, result.choice.design.feature_bits
    assert bits[0] > bits[2]
    assert choice.freezing.measured <= 0.02
    assert choice.freezing.terms < choice.freezing.uniform_terms
    assert result.verification.passed
    assert result.verification.loaded_error == choice.test.loaded_error
    report = json.loads((tmp_path / "report.json").read_text())
    assert report["test"]["learned_error"] is None
    activity = report["energy"]["designs"][0]["activity"]
    assert activity["training"] is None
    assert activity["prediction"]["meop"]["energy_j"] > 0
    assert "learn" not in (tmp_path / "svm_sgd_datasheet.md").read_text()
    assert tools.run(["iverilog", "-g2005", "-o", "tb", "svm_sgd.v", "svm_sgd_tb.v"], tmp_path) == (0, "")
    assert "PASSED" in tools.run(["vvp", "-n", "tb"], tmp_path)[1]


def test_a_core_that_needs_no_adder_is_still_reported(tmp_path, svmgen, icarus):
    y = np.arange(100) % 2
    np.savez(tmp_path / "flag.npz", x=y[:, None], y=y)
    status, output, _ = svmgen(
        "design", tmp_path / "flag.npz", "--frozen", "--mismatch", 0.1, "--sim", icarus, "-o", tmp_path
    )
    [costed] = json.loads((tmp_path / "report.json").read_text())["energy"]["designs"]
    assert (status, costed["n_fa"]) == (0, None)
    assert "PASSED" in output
    [again] = json.loads(svmgen("energy", tmp_path, "--activity", "--json")[1])["designs"]
    assert again["activity"]["budget"]["draw"]["energy_j"] == costed["activity"]["budget"]["draw"]["energy_j"] > 0
    assert "by the activity model" in svmgen("energy", tmp_path, "--activity")[1]
    assert "only --activity or --liberty can cost it" in svmgen("energy", tmp_path)[2]
    assert "loaded" not in (tmp_path / "report.html").read_text().partition("Software against")[0]


def test_options_that_need_learning_are_refused_before_the_search():
    for option in ({"lanes": 2}, {"decay": "step"}, {"rounding": "nearest"}):
        with pytest.raises(InputError, match="A frozen core"):
            Settings(frozen=True, **option)
