"""No mutant of any kind of core is proved, if a simulator tells it from the original."""

import functools
import random
from collections import Counter

import pytest
from support.mutants import KINDS, MUTATIONS, applicable, mutated, told_apart, trace

from svmgen.hdl import generate
from svmgen.sim import prove
from svmgen.sim.proof import prover


@pytest.fixture(autouse=True)
def programs(program, icarus):
    program("yosys")


@pytest.fixture(autouse=True)
def one_twin_for_each_design(monkeypatch):
    """Writing the behavioural core takes longer than the rest of a small proof."""
    write = functools.cache(prover.module_texts)
    monkeypatch.setattr(prover, "module_texts", lambda prefix, blocks, style: write(prefix, tuple(blocks), style))


class Trial:
    """Mutants of one core. `counts` has how many got each pair of verdicts, from Icarus and from the proof."""

    def __init__(self, kind, scratch):
        self.folder, self.scratch, self.rng = generate(KINDS[kind], scratch / kind), scratch, random.Random(kind)
        self.verilog = self.folder.verilog.read_text()
        self.original = trace(self.folder.design, self.verilog, scratch)
        assert len(set(self.original.splitlines())) > 20, "the stimulus must move the core"
        self.counts, self.false_proofs = Counter(), []

    def run(self, name):
        self.judge(*mutated(self.verilog, name, self.rng))

    def judge(self, verilog, edit):
        self.folder.verilog.write_bytes(verilog.encode())
        proof = prove(self.folder)
        if any("loop" in block.reason for block in proof.blocks):
            simulated = "left out"  # it might never end
        elif (outputs := trace(self.folder.design, verilog, self.scratch)) is None:
            simulated = "refused"
        else:
            simulated = "apart" if told_apart(self.original, outputs) else "alike"
        assert not any("did not finish" in block.reason for block in proof.blocks), edit
        self.counts[simulated, proof.status] += 1
        if proof.proved and simulated != "alike":
            self.false_proofs.append(edit)


def test_each_mutation_once_across_all_kinds_of_core(tmp_path):
    trials = [Trial(kind, tmp_path) for kind in KINDS]
    suited = {trial: applicable(trial.verilog) for trial in trials}
    for name in MUTATIONS:
        min((trial for trial in trials if name in suited[trial]), key=lambda trial: trial.counts.total()).run(name)
    counts = sum((trial.counts for trial in trials), Counter())
    assert [edit for trial in trials for edit in trial.false_proofs] == []
    assert counts.total() == len(MUTATIONS) == 37
    assert min(trial.counts.total() for trial in trials) >= 2
    assert counts["apart", "differs"] >= 5, counts
    assert counts["apart", "not proved"] >= 5, counts
    assert counts["alike", "proved"] >= 1, counts


@pytest.mark.slow
@pytest.mark.parametrize("kind", KINDS)
def test_every_mutation_on_each_kind_of_core(kind, tmp_path):
    trial = Trial(kind, tmp_path)
    names = 2 * applicable(trial.verilog)
    for name in names:
        trial.run(name)
    assert trial.false_proofs == []
    assert trial.counts.total() == len(names) >= 50
    assert trial.counts["apart", "differs"] >= 5, trial.counts
    assert trial.counts["apart", "not proved"] >= 5, trial.counts
    assert trial.counts["alike", "proved"] >= 1, trial.counts


def test_a_trial_finds_the_false_proof_of_a_reader_that_admits_everything(tmp_path, monkeypatch):
    trial = Trial("folded", tmp_path)
    monkeypatch.setattr(prover, "plain_verilog", lambda content, gate: (content.decode(), {}))
    trial.judge(trial.verilog.replace("[write_address]", "[(write_address[1] << 1) | write_address[0]]"), "index")
    assert trial.false_proofs == ["index"]
