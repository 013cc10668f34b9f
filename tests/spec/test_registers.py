"""The register map of each bus, and what options add to it."""

from dataclasses import replace

import pytest
from support.cores import SMALL, with_reset_weights

from svmgen.spec import InputError
from svmgen.spec.registers import address_bits, identity, registers, score_window, weight_window

ON_BUS = replace(SMALL, bus="axi")


def test_an_option_adds_its_own_register_at_a_fixed_offset():
    def added(**options):
        described = registers(replace(ON_BUS, **options))
        return {name: register.offset for name, register in described.items() if name not in registers(ON_BUS)}

    assert (added(gamma_steps=2), added(restore=True)) == ({"gamma_shift": 0x30}, {"restore": 0x34})
    assert added(decay="step", class_weights=(1, 2)) == {}


def test_each_option_changes_the_identity():
    options = [{}, {"decay": "step"}, {"gamma_steps": 2}, {"restore": True}, {"counter_bits": 8}]
    options += [{"class_weights": weights} for weights in ((1, 2), (2, 1))]
    assert len({identity(replace(ON_BUS, **each)) for each in options}) == len(options)


def test_every_bus_has_the_same_first_registers_and_then_its_own():
    def layout(bus):
        described = registers(replace(SMALL, bus=bus, gamma_steps=2, restore=True)).values()
        return {each.offset: (each.name, each.access, [field.mask for field in each.fields]) for each in described}

    axi, apb = layout("axi"), layout("apb")
    assert apb == layout("axi-lite")
    assert [axi[offset] for offset in range(0, 0x38, 4)] == [apb[offset] for offset in range(0, 0x38, 4)]
    assert {offset: axi[offset][0] for offset in axi.keys() - apb.keys()} == {0x38: "burst"}
    own = ["header", "features", "result", "events", "irq_enable", "irq_class"]
    assert [apb[offset][0] for offset in range(0x40, 0x58, 4)] == own


def test_counters_shrink_or_go():
    def widths(bits):
        described = registers(replace(ON_BUS, counter_bits=bits)).values()
        return [each.fields[0].width for each in described if each.access == "counter"]

    assert (widths(32), widths(5), widths(0)) == ([32] * 4, [5] * 4, [])


def test_a_frozen_core_has_nothing_that_is_about_learning():
    learning = with_reset_weights(replace(SMALL, bus="apb"))
    frozen = replace(learning, frozen=True)
    names = [{field.name for each in registers(one).values() for field in each.fields} for one in (learning, frozen)]
    assert names[0] - names[1] == {
        "learn",
        "saturated",
        "bad_label",
        "trained",
        "mistakes",
        "label",
        "train",
        "learned",
    }
    assert (address_bits(learning), address_bits(frozen)) == (9, 8)
    assert identity(learning) != identity(frozen)


@pytest.mark.parametrize(
    ("options", "scores", "stride", "weights"),
    [
        ({}, 0x80, 4, 0x100),
        ({"classes": 128}, 0x200, 4, 0x1000),
        ({"classes": 9, "bx": 32, "bf": 32}, 0x100, 16, 0x200),
    ],
)
def test_the_scores_lie_between_the_registers_and_the_weights(options, scores, stride, weights):
    design = replace(SMALL, bus="apb", **options)
    window = score_window(design)
    assert (window.base, window.class_stride, weight_window(design).base) == (scores, stride, weights)
    assert window.address(design.classifiers, 0) <= weights


def test_a_bus_without_streams_has_no_width():
    with pytest.raises(InputError, match="leave out --bus-width"):
        replace(SMALL, bus="apb", bus_width=32)
