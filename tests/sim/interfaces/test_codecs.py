"""Each codec against port values and packets that are worked out by hand."""

import subprocess
import sys
from dataclasses import replace

import pytest
from support.cores import PAIRWISE, label

from svmgen.sim.interfaces import codec_of
from svmgen.sim.interfaces.base import one_at_a_time
from svmgen.sim.reference import Reference, Result
from svmgen.sim.transactions import Cycle, Read, Sample, Write, bits, number
from svmgen.spec import Design

BASE = Design(dim=3, bx=4, bf=5, bw=8)
SAMPLE = Sample([1, -1, -8], 0)
RESULT = Result([-2], 1, True, None, None)


def codec_for(**options):
    return codec_of(replace(BASE, **options))


def test_the_first_value_is_lowest_and_unknown_bits_stay_text():
    assert bits(SAMPLE.x, 4) == "100011110001"
    assert [number("1000", True), number("1000", False), number("10X0", True)] == [-8, 8, "10X0"]


def test_noise_stands_on_the_ports_but_is_not_offered():
    inputs = codec_for(reset="async").inputs(Cycle(noise=(SAMPLE, Write((0, 2), -3))))
    wanted = {"rst_n": 1, "in_valid": 0, "x": SAMPLE.x, "y": 0, "load": 0, "load_index": 2, "load_value": -3}
    assert {port: inputs[port] for port in wanted} == wanted


def test_a_folded_core_takes_a_sample_in_padded_words_and_answers_only_reads():
    codec = codec_for(lanes=2)
    assert [word.inputs["x"] for word in codec.sample(SAMPLE, RESULT)[:-1]] == [[1, -1], [-8, 0]]
    [write], [read, answer] = (codec.access(kind((0, 3), -7)) for kind in (Write, Read))
    assert (write.inputs["weight_write"], read.inputs["weight_write"]) == (1, 0)
    assert (answer.until, answer.outputs) == ("read_valid", {"read_value": [-7]})


def test_axi_packets():
    codec = codec_for(bus="axi", bus_width=16)
    transfers = codec.sample(SAMPLE, RESULT)
    beats = [(beat.inputs["s_axis_tdata"], beat.inputs["s_axis_tlast"]) for beat in transfers[:3]]
    assert beats == [([0x0080], False), ([0xFF01], False), ([0x00F8], True)]
    beats = [(*beat.outputs["m_axis_tdata"], beat.outputs["m_axis_tlast"]) for beat in transfers[3:]]
    assert beats == [(0x81, False), (0, False), (0xFFFE, False), (0xFFFF, True)]
    assert codec.packet(replace(SAMPLE, y=5), noise=b"\x33" * 6).hex() == "8533312f2833"
    assert [beat.inputs["s_axis_tkeep"] for [beat] in codec.beats(bytes(5), missing=2)] == [0b11, 0b10, 0b01]


def test_a_wide_weight_is_two_axi_words_with_the_low_one_first():
    codec = codec_for(bus="axi", bw=40)
    writes = list(one_at_a_time(codec.access(Write((0, 1), -(2**32) + 5))))[::2]
    assert [(each.inputs["s_axil_awaddr"], each.inputs["s_axil_wdata"]) for each in writes] == [
        (0x48, 5),
        (0x4C, 0xFFFF_FFFF),
    ]
    assert [each.outputs["s_axil_rdata"] for each in codec.access(Read((0, 1), 2**32 + 7))[1::2]] == [[7], [1]]


@pytest.mark.parametrize("design", [each for each in PAIRWISE if each.classes > 2], ids=label)
def test_a_codec_names_only_ports_of_its_core(design):
    design = replace(design, gamma_steps=2, restore=True)
    codec, sample = codec_of(design), Sample([0] * design.dim)
    transfers = [*codec.sample(sample, Reference(design).run(sample)), *codec.restore()]
    for each in (*transfers, *codec.access(Write((0, 0))), *codec.access(Read((0, 0)))):
        assert set(each.inputs) <= set(design.inputs)
        assert {each.until, *each.outputs, *codec.offers, *codec.answered_by.values()} - {""} <= set(design.outputs)


def test_codecs_and_reference_know_nothing_of_the_hardware():
    # The package's own __init__ imports `verify`, which builds hardware, so it is replaced by an empty one.
    code = (
        "import importlib.util as u, sys; sys.modules['svmgen.sim'] = u.module_from_spec(u.find_spec('svmgen.sim'));"
        "import svmgen.sim.interfaces; print('svmgen.hdl' in sys.modules, 'cocotb' in sys.modules)"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True).split() == ["False", "False"]


def test_a_sample_on_apb_is_two_clocks_for_each_word_then_a_sleep_and_the_result():
    codec = codec_for(bus="apb")
    transfers = codec.sample(SAMPLE, RESULT)
    accesses = [(each.inputs["paddr"], each.inputs.get("pwdata")) for each in transfers if "penable" in each.inputs]
    assert accesses == [(0x40, 0x80), (0x44, 0x00F8_FF01), (0x48, None), (0x4C, 1)]
    assert [each.until for each in transfers] == ["", "pready", "", "pready", "irq", "", "pready", "", "pready"]
    assert transfers[6].outputs == {"pslverr": 0, "prdata": [0x181]}


def test_a_dropped_sample_has_a_whole_result_with_one_bit_set():
    assert [beat.outputs["m_axis_tdata"] for beat in codec_for(bus="axi").result(None)] == [[0x100], [0]]
