import pytest
from support.cores import SMALL

from svmgen.sim.interfaces import host_of
from svmgen.sim.transactions import IDLE, Cycle, Sample
from svmgen.spec.learners import Learner
from svmgen.spec.timing import Clocks, Timing


@pytest.mark.parametrize("latency", [1, 3])
def test_a_result_is_due_when_the_timing_says(latency, monkeypatch):
    monkeypatch.setattr(Learner, "timing", Timing(Clocks(latency, latency)))
    board, valid = host_of(SMALL, 0), []
    for cycle in [Cycle(Sample([1, 2, 3, 4])), *[IDLE] * 5]:
        board.edge(cycle)
        valid.append(board.expected()["out_valid"])
    assert valid == [edge == latency for edge in range(6)]
