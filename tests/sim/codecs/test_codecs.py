"""Each codec against port values and packets that are worked out by hand."""

import subprocess
import sys
from dataclasses import replace

import pytest
from support.cores import PAIRWISE, label

from svmgen.sim.codecs.base import bits, number
from svmgen.sim.kinds import kind_of
from svmgen.sim.reference import Result
from svmgen.sim.transactions import Cycle, Read, Sample, Write
from svmgen.spec import Design

BASE = Design(dim=3, bx=4, bf=5, bw=8)
SAMPLE = Sample([1, -1, -8], -1)


def codec_for(**options):
    design = replace(BASE, **options)
    return kind_of(design).codec(design)


def test_the_first_value_is_lowest_and_unknown_bits_stay_text():
    assert bits(SAMPLE.x, 4) == "100011110001"
    assert [number("1000", True), number("1000", False), number("10X0", True)] == [-8, 8, "10X0"]


def test_noise_stands_on_the_ports_but_is_not_offered():
    inputs = codec_for(reset="async").inputs(Cycle(noise=(SAMPLE, Write((0, 2), -3))))
    wanted = {"rst_n": 1, "in_valid": 0, "x": SAMPLE.x, "y": 0, "load": 0, "load_index": 2, "load_value": -3}
    assert {port: inputs[port] for port in wanted} == wanted


def test_a_folded_core_takes_a_sample_in_padded_words_and_answers_only_reads():
    codec = codec_for(lanes=2)
    assert [word["x"] for word in codec.requests(SAMPLE)] == [[1, -1], [-8, 0]]
    assert [codec.requests(kind((0, 3), 5))[0]["weight_write"] for kind in (Write, Read)] == [1, 0]
    assert codec.answers(Write((0, 3), 5), 5) == []
    assert codec.answers(Read((0, 3), 5), -7) == [{"read_valid": 1, "read_value": [-7]}]


def test_axi_packets():
    codec = codec_for(bus="axi", bus_width=16)
    beats = [(beat["s_axis_tdata"], beat["s_axis_tlast"]) for beat in codec.requests(SAMPLE)]
    assert beats == [([0x80, 0], False), ([0x01, 0xFF], False), ([0xF8, 0], True)]
    assert codec.packet(SAMPLE, label=5, noise=b"\x33" * 6).hex() == "8533312f2833"
    packet = codec.result_packet(Result([-2], 1, True, None))
    assert (packet.hex(), codec.slots(packet)) == ("81000000feffffff", [0x81, -2])


def test_a_wide_weight_is_two_axi_words_with_the_low_one_first():
    codec = codec_for(bus="axi", bw=40)
    words = [(each["s_axil_awaddr"], each["s_axil_wdata"]) for each in codec.requests(Write((0, 1), -(2**32) + 5))]
    assert words == [(0x48, 5), (0x4C, 0xFFFF_FFFF)]
    assert codec.answers(Read((0, 1)), 2**32 + 7) == [{"s_axil_rdata": 7}, {"s_axil_rdata": 1}]


@pytest.mark.parametrize("design", [each for each in PAIRWISE if each.classes > 2], ids=label)
def test_a_codec_names_only_ports_of_its_core(design):
    codec = kind_of(design).codec(design)
    for kind, (request_ready, answer_valid, answer_ready) in codec.channels.items():
        requests = codec.requests(Sample([0] * design.dim) if kind is Sample else kind((0, 0)))
        assert {answer_ready, *(port for each in requests for port in each)} - {""} <= set(design.inputs)
        assert {request_ready, answer_valid} - {""} <= set(design.outputs)


def test_codecs_and_reference_know_nothing_of_the_hardware():
    # The package's own __init__ imports `verify`, which builds hardware, so it is replaced by an empty one.
    code = (
        "import importlib.util as u, sys; sys.modules['svmgen.sim'] = u.module_from_spec(u.find_spec('svmgen.sim'));"
        "import svmgen.sim.kinds; print('svmgen.hdl' in sys.modules, 'cocotb' in sys.modules)"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True).split() == ["False", "False"]


def test_a_sample_on_apb_is_two_clocks_for_each_word_then_a_sleep_and_the_result():
    codec = codec_for(bus="apb")
    requests = codec.requests(SAMPLE)
    transfers = [(each["paddr"], each.get("pwdata")) for each in requests if "penable" in each]
    assert transfers == [(0x40, 0x80), (0x44, 0x00F8_FF01), (0x48, None), (0x4C, 1)]
    awaited = [codec.awaited(codec.channels[Sample], each) for each in requests]
    assert awaited == ["", "pready", "", "pready", "irq", "", "pready", "", "pready"]
    assert codec.result_word(Result([-2], 1, True, None)) == 0x181


def test_a_dropped_sample_has_a_whole_result_with_one_bit_set():
    assert codec_for(bus="axi").result_packet(None).hex() == "0001000000000000"
