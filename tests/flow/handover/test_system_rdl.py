"""NAME.rdl, as systemrdl-compiler elaborates it, against the register map in `spec`."""

from dataclasses import replace

import pytest
from support.cores import FROZEN_KERNEL, WIDEST, label, with_kernel, with_reset_weights
from support.driver import write_handover
from support.models import NARROW
from systemrdl import RDLCompiler, RegNode, warnings
from systemrdl.messages import MessagePrinter

from svmgen.spec import Design
from svmgen.spec.registers import address_bits, centre_window, registers, score_window, weight_window

APB = replace(NARROW, bus="apb", bus_width=None)
DESIGNS = [
    replace(NARROW, restore=True, gamma_steps=4, name="field"),
    Design(dim=1, bx=1, bf=1, bw=1, bus="apb", counter_bits=0),
    replace(with_kernel(APB, 6, 4, 9, 5, 12), counter_bits=5),
    replace(with_kernel(APB, 2, 4, 9, 5, 12), bw=33, classes=40),
    replace(WIDEST, bus="axi-lite"),
    with_reset_weights(replace(APB, bw=32)),
    with_reset_weights(replace(APB, bw=41)),
    with_reset_weights(with_kernel(replace(APB, classes=2), 6, 4, 9, 5, 12)),
    replace(FROZEN_KERNEL, bus="axi-lite"),
    replace(FROZEN_KERNEL, bus="axi"),
]
# What software may do, what a write does besides, whether hardware changes it, and whether it counts.
BEHAVIOUR = {
    "constant": ("r", None, False, False),
    "read": ("r", None, True, False),
    "read-write": ("rw", None, False, False),
    "write-one-to-clear": ("rw", "woclr", True, False),
    "counter": ("rw", "wclr", True, True),
    "command": ("w", None, False, False),
}


class Complaints(MessagePrinter):
    def emit_message(self, lines):
        pytest.fail("\n".join(lines))


def described(field):
    sw, on_write, counts = (field.get_property(name) for name in ("sw", "onwrite", "counter"))
    place = field.inst_name, field.lsb, field.width, field.get_property("reset"), field.get_property("desc")
    return (
        *place,
        sw.name,
        on_write and on_write.name,
        field.is_volatile and not field.get_property("singlepulse"),
        counts,
    )


def window_words(design):
    """The address of each word in a window, and how many of its bits can be written."""
    words = {}
    if scores := score_window(design):
        rows, parts = range(design.classifiers), range(scores.class_stride // 4)
        words |= {scores.address(row, part): 0 for row in rows for part in parts}
    for weight in range(design.weight_count * design.learns):
        address = weight_window(design).address(*divmod(weight, design.learner_dim + 1))
        words |= {address + low // 8: min(design.bw - low, 32) for low in range(0, design.bw, 32)}
    if centres := centre_window(design):
        places = range(len(design.kernel.centres))
        words |= {centres.address(*divmod(place, design.dim)): design.kernel.centre_bits for place in places}
    return words


def words_after_reset(design):
    words = {}
    for place, value in enumerate((design.reset_weights or [0] * design.weight_count) * design.learns):
        address = weight_window(design).address(*divmod(place, design.learner_dim + 1))
        words |= {address + low // 8: value >> low & 0xFFFFFFFF for low in range(0, design.bw, 32)}
    if centres := centre_window(design):
        places = enumerate(design.kernel.centres)
        words |= {centres.address(*divmod(place, design.dim)): value & 0xFFFFFFFF for place, value in places}
    return words


@pytest.mark.parametrize("design", DESIGNS, ids=label)
def test_the_elaborated_map_is_the_specs(design, tmp_path):
    write_handover(tmp_path, design)
    compiler = RDLCompiler(
        message_printer=Complaints(), warning_flags=warnings.IMPLICIT_FIELD_POS | warnings.IMPLICIT_ADDR
    )
    compiler.compile_file(str(tmp_path / f"{design.name}.rdl"))
    top = compiler.elaborate().top
    found = {each.inst_name: (each.absolute_address, list(map(described, each.fields()))) for each in top.registers()}
    assert found == {
        name: (
            each.offset,
            [(f.name, f.lowest, f.width, f.value, f.meaning, *BEHAVIOUR[each.access]) for f in each.fields],
        )
        for name, each in registers(design).items()
    }
    for each in top.registers():
        access = registers(design)[each.inst_name].access
        for field in each.fields():
            # An event that comes as the host clears it must not be lost, and a restore must act only once.
            assert (field.get_property("precedence").name == "hw") == (access == "write-one-to-clear")
            assert field.get_property("singlepulse") == (each.inst_name == "restore")
    windows = [each for each in top.descendants(unroll=True) if isinstance(each, RegNode) and each.parent != top]
    writable = {each.absolute_address: sum(f.width for f in each.fields() if f.is_sw_writable) for each in windows}
    assert writable == window_words(design)
    resets = {
        each.absolute_address: sum(field.get_property("reset") << field.lsb for field in each.fields())
        for each in windows
        if writable[each.absolute_address]
    }
    assert resets == words_after_reset(design)
    assert top.size <= 1 << address_bits(design)
