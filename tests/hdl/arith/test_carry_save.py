"""The carry-save core, and the hardware of both roundings."""

import re
from dataclasses import replace

import numpy as np
import pytest
from support.cores import PAPER, SMALL, WIDEST, label, random_design
from support.faults import edit_module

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
    ("module", "old", "new"),
    [
        ("fa", "generated | propagated", "generated"),
        ("ha", "a & b", "a | b"),
        ("partials_4x5", "a[2] & b[1]", "a[1] & b[1]"),
        ("partials_4x5", "~ partial4_0", "partial4_0"),
        ("tree", "(bits[20])", "(bits[21])"),
        (
            "tree",
            "(column3_cell0_cout),\n    .sum(column3_cell0_sum)",
            "(column3_cell0_sum),\n    .sum(column3_cell0_cout)",
        ),
        ("adder_final", ".cin(add_bit5_cout)", ".cin(add_bit4_cout)"),
        ("dot", "~ start[4]", "start[4]"),
    ],
)
def test_a_fault_in_the_score_gives_a_true_counter_example(module, old, new, tmp_path, yosys):
    folder = generate(CARRY_SAVE, tmp_path)
    edit_module(folder, module, old, new)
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
    edit_module(folder, "dot", "~ start[4]", f"~ start[4] ^ ({everything})")
    [block] = [block for block in prove(folder).blocks if block.module == "svm_sgd_dot"]
    assert (block.status, block.counter_example.inputs["x"]) == ("differs", "1" * 16)


@pytest.mark.parametrize(
    ("design", "module", "old", "new"),
    [
        (STOCHASTIC, "", ".advance(learning)", ".advance(sample_valid)"),
        (STOCHASTIC, "tile_2", "~ noise[3]", "noise[3]"),
        (replace(STOCHASTIC, lanes=2), "random_lanes", "last ?", "1'h1 ?"),
        (CARRY_SAVE, "", "lanes_overflow & stepping", "lanes_overflow"),
        (CARRY_SAVE, "lane_feature", "load | rst", "load"),
        (CARRY_SAVE, "margin", "negative | total[0]", "negative"),
    ],
    ids=range(6),
)
def test_a_planted_fault_fails_verify_and_prove(design, module, old, new, tmp_path, icarus, yosys):
    folder = generate(design, tmp_path)
    edit_module(folder, module, old, new)
    assert not verify(folder, simulator=icarus, samples=20, random_cycles=400).passed
    assert prove(folder).status == "differs"
