"""The schedule, against every other way of giving stages to a few operations."""

import itertools

from hypothesis import given, settings
from hypothesis import strategies as st

from svmgen.hdl.pipeline.schedule import Logic, TimedOperation, schedule

INPUTS = [0, 1]


@st.composite
def graphs(draw):
    """Operation i makes net i + 2, and what nothing reads is an output."""
    operations = []
    for net in range(2, 2 + draw(st.integers(1, 6))):
        reads = draw(st.sets(st.integers(0, net - 1), min_size=1, max_size=3))
        operations.append(TimedOperation(reads, [net], draw(st.sampled_from([0.125, 0.5, 1.0, 2.5]))))
    outputs = {each.outputs[0] for each in operations}.difference(*(each.inputs for each in operations))
    return Logic(INPUTS, operations, outputs, *draw(st.tuples(*[st.sampled_from([0.0, 1.5])] * 2)))


def period(logic, stages, last):
    """The slowest stage, or None if an operation comes before one that it reads."""
    arrivals = dict.fromkeys(INPUTS, (0, logic.head))
    for (reads, [net], delay), stage in zip(logic.operations, stages, strict=True):
        if stage < max(arrivals[each][0] for each in reads):
            return None
        arrivals[net] = stage, delay + max(arrivals[each][1] * (arrivals[each][0] == stage) for each in reads)
    ends = [logic.tail + arrivals[net][1] * (arrivals[net][0] == last) for net in logic.outputs]
    return max(*ends, *(time for _, time in arrivals.values()))


@settings(max_examples=150)
@given(graphs(), st.integers(1, 2))
def test_no_other_stages_give_a_faster_clock(logic, registers):
    stages = schedule(logic, registers)
    others = [period(logic, each, registers) for each in itertools.product(range(registers + 1), repeat=len(stages))]
    assert len(others) == (registers + 1) ** len(stages)
    assert 0 <= min(stages) <= max(stages) <= registers
    assert period(logic, stages, registers) == min(filter(None, others))


def test_gates_that_share_their_inputs_wait_for_their_reader():
    """Two nets cross the cut in place of four."""
    slow = [TimedOperation([0], [2], 2.0), TimedOperation([2], [3], 2.0)]
    gates = [TimedOperation([0, 1], [net], 0.5) for net in range(4, 8)]
    logic = Logic(INPUTS, [*slow, *gates, TimedOperation(range(3, 8), [8], 3.0)], [8])
    assert schedule(logic, 1) == [0, 0, 1, 1, 1, 1, 1]
