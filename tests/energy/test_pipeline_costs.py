"""Both energy models on pipelined cores, whose paths and registers are counted in the netlist."""

from dataclasses import replace

import pytest
from support.cases import mostly_slow
from support.cores import PIPELINED, label

from svmgen.energy import count_netlist, estimate_energy
from svmgen.flow import measure_activity
from svmgen.flow.describe.energy import energy_view
from svmgen.flow.render.terminal import print_sections
from svmgen.hdl import generate
from svmgen.spec import Design

COSTED = [design for design in PIPELINED if design.arith != "behavioral"]


@pytest.mark.parametrize("design", mostly_slow([PIPELINED[1], PIPELINED[9]], 2), ids=label)
def test_stages_divide_the_longest_path_and_add_only_registers(design, tmp_path):
    plain, staged = (
        count_netlist(generate(replace(design, pipeline=n), tmp_path / str(n))) for n in (0, design.pipeline)
    )
    assert (staged.n_fa, staged.n_ha) == (plain.n_fa, plain.n_ha)
    assert staged.n_ff > plain.n_ff + design.pipeline
    even = plain.l_fa / (design.pipeline + 1)
    assert even <= staged.l_fa <= even + 3  # gates have their share of a stage too


@pytest.mark.parametrize("design", mostly_slow(COSTED, 100), ids=label)
def test_both_models_cost_it(design, tmp_path):
    folder = generate(design, tmp_path)
    estimate = estimate_energy(folder)
    assert estimate.clocks_per_sample == design.interface.timing.interval.training
    assert estimate.meop.energy_j > 0
    # The activity model refuses a netlist whose results differ from the golden model's.
    tasks = measure_activity(folder, samples=12).tasks
    assert len(tasks) == 1 + design.learns
    assert all(task.meop.energy_j > 0 for task in tasks.values())


@pytest.mark.parametrize(("design", "sample"), [(PIPELINED[0], "training sample"), (PIPELINED[1], "prediction")])
def test_the_summary_names_the_sample_that_it_costs(design, sample, tmp_path, capsys):
    print_sections(energy_view([estimate_energy(generate(replace(design, bus="apb"), tmp_path))]))
    assert f": a {sample} takes" in capsys.readouterr().out


def test_a_carry_save_accumulator_does_not_hold_back_the_clock(tmp_path):
    design = Design(dim=6, lanes=2, bx=8, bf=12, bw=12, arith="carry-save")
    plain, staged = (
        measure_activity(generate(replace(design, pipeline=n), tmp_path / str(n)), samples=1, vdd=1.1) for n in (0, 4)
    )
    assert staged.budget.draw.highest_clock_hz > 1.8 * plain.budget.draw.highest_clock_hz


def test_a_sample_fills_one_bank_of_two(tmp_path):
    plain, staged = (count_netlist(generate(replace(PIPELINED[0], pipeline=n), tmp_path / str(n))) for n in (0, 2))
    words = [{memory.instance: memory.words for memory in each.memories} for each in (plain, staged)]
    assert words[1] == words[0] | {"features_memory": 2 * PIPELINED[0].words}
