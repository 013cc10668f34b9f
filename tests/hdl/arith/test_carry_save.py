"""The carry-save core, and the hardware of both roundings."""

import re
from dataclasses import replace

import numpy as np
import pytest
from support.cores import PAPER, SMALL, WIDEST, label, random_design
from support.faults import drives, edit_module, feeds, reads, register

from svmgen.energy import count_netlist
from svmgen.flow import measure_activity
from svmgen.hdl import generate, to_verilog
from svmgen.model.golden import FixedPointSVM
from svmgen.sim import prove, verify
from svmgen.spec import Design, InputError
from svmgen.spec.options import ROUNDINGS

CARRY_SAVE = replace(SMALL, arith="carry-save")
STOCHASTIC = replace(SMALL, rounding="stochastic", rounding_seed=7)


@pytest.fixture(scope="module")
def yosys(program):
    return program("yosys")


def faults_of(folder, simulator):
    result = verify(folder, simulator=simulator, samples=20, random_cycles=200)
    return [str(mismatch) for check in result.checks for mismatch in check.mismatches] + list(result.missed)


def varied(seed):
    """The shifts of the update in every order, against each rounding and both structures."""
    arith, rounding = [("carry-save", each) for each in ROUNDINGS][seed % 3] if seed % 5 else ("ripple", "nearest")
    return replace(random_design(seed), arith=arith, rounding=rounding)


@pytest.mark.parametrize(
    "design",
    [
        *map(varied, range(3)),
        *(pytest.param(varied(seed), marks=pytest.mark.slow) for seed in range(3, 150)),
        replace(CARRY_SAVE, bw=4, gamma=2**-2, lambda_=2**-3, rounding="nearest"),
        replace(CARRY_SAVE, gamma=0.5, lambda_=1, int_bits=0, rounding="nearest"),
        replace(WIDEST, bx=4, bf=4, rounding="stochastic", arith="behavioral"),
        replace(STOCHASTIC, dim=11, lanes=3, classes=3, arith="behavioral"),
    ],
    ids=label,
)
def test_cores_follow_the_golden_model(design, tmp_path, icarus):
    assert faults_of(generate(design, tmp_path), icarus) == []


@pytest.mark.slow
def test_the_papers_core_in_carry_save(tmp_path, verilator, yosys):
    ripple = generate(PAPER[0], tmp_path / "ripple")
    tree = generate(replace(PAPER[0], arith="carry-save"), tmp_path / "tree")
    assert faults_of(tree, verilator) == []
    assert prove(tree).proved
    assert count_netlist(tree).l_fa < count_netlist(ripple).l_fa
    old, new = (measure_activity(each, samples=100) for each in (ripple, tree))
    assert new.training.meop.glitch_j / new.training.meop.vdd**2 < old.training.meop.glitch_j / old.training.meop.vdd**2
    update = next(block for block in new.prediction.blocks if block.name == "weight update")
    assert (update.switching_j, update.glitch_j) == (0, 0)


def test_there_is_one_tree_and_one_carry_chain():
    text = to_verilog(CARRY_SAVE)
    instances = re.findall(r"^  svm_sgd_(multiplier\w*|adder\w*|tree) ", text, re.M)
    assert sorted(instances) == ["adder_final", "tree"]
    assert not re.search(r"\.(a|b|cin)\(1'h", text)


def test_too_large_a_tree_is_refused():
    with pytest.raises(InputError, match=r"fold it with --lanes.*50,176 partial products"):
        to_verilog(Design(dim=784, bx=8, bf=8, bw=8, arith="carry-save"))


@pytest.mark.parametrize(
    ("module", "fault"),
    [
        ("fa", drives("cout", "a & b")),
        ("ha", drives("cout", "a | b")),
        ("partials_4x5", drives("bits", "{@[19:7], a[1] & b[1], @[5:0]}")),
        ("partials_4x5", drives("bits", "@ ^ 20'h10000")),
        ("tree", reads("bits", "{@[84:21], @[21], @[19:0]}")),
        ("tree", feeds("column3_cell0", cout="column3_cell0.sum", sum="column3_cell0.cout")),
        ("adder_final", feeds("add_bit6", cin="add_bit4.cout")),
        ("dot", reads("start", "@ ^ 5'h10")),
    ],
)
def test_a_fault_in_the_score_gives_a_true_counter_example(module, fault, tmp_path, yosys):
    folder = generate(CARRY_SAVE, tmp_path)
    edit_module(folder, module, fault)
    [block] = [block for block in prove(folder).blocks if block.module == "svm_sgd_dot"]
    assert block.status == "differs"

    def numbers(text, bits):
        values = [int(text[start : start + bits], 2) for start in range(0, len(text), bits)][::-1]
        return [value - (value >> bits - 1 << bits) for value in values]

    given, model = block.counter_example.inputs, FixedPointSVM(CARRY_SAVE)
    model.weights = np.array(numbers(given["start"] + given["f"], 5)) << 3
    assert numbers(block.counter_example.expected["total"], 11) == [model.score(numbers(given["x"], 4))]
    assert block.counter_example.actual != block.counter_example.expected


def test_a_fault_too_rare_to_meet_by_chance_is_still_found(tmp_path, yosys):
    folder = generate(CARRY_SAVE, tmp_path)
    everything = " & ".join(f"x[{bit}] & f[{bit}]" for bit in range(16))
    edit_module(folder, "dot", reads("start", f"{{@[4] ^ ({everything}), @[3:0]}}"))
    [block] = [block for block in prove(folder).blocks if block.module == "svm_sgd_dot"]
    assert (block.status, block.counter_example.inputs["x"]) == ("differs", "1" * 16)


@pytest.mark.parametrize(
    ("design", "module", "fault"),
    [
        (STOCHASTIC, "", feeds("random", advance="sample_valid")),
        (STOCHASTIC, "tile_2", feeds("high", noise="noise")),
        (replace(STOCHASTIC, lanes=2), "random_lanes", reads("last", "1'h1")),
        (CARRY_SAVE, "", register("saturated", value="@ | lanes.overflow & learning")),
        (CARRY_SAVE, "lane_feature", reads("rst", "1'h0")),
        (CARRY_SAVE, "margin", reads("total", "@ & 11'h7fe")),
    ],
    ids=range(6),
)
def test_a_planted_fault_fails_verify_and_prove(design, module, fault, tmp_path, icarus, yosys):
    folder = generate(design, tmp_path)
    edit_module(folder, module, fault)
    assert not verify(folder, simulator=icarus, samples=20, random_cycles=400).passed
    assert prove(folder).status == "differs"
