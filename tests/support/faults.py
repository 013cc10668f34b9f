"""Faults to plant in generated Verilog, and what a core must show with one and without.

A fault names a module by its role, and in it a port, a register, a state or a part, but no wire between those. Its
expression is Verilog over the same names. There `@` is the sound value, and `part.pin` the net on a part's pin.
"""

import re

from svmgen.sim import prove, verify
from svmgen.util import tools

_REGISTER = (
    r"always @\((?P<clock>[^)]*)\)\s+(?:if \((?P<reset>[^;]*?)\) {0} <= (?P<start>[^;]*);\s+else )?"
    r"(?:if \((?P<enable>[^;]*?)\)\s+)?{0} <=\s(?P<value>[^;]*);"
)
WITHOUT_DATA = {"corners", "random"}  # the scenarios that need no luck with a user's rows


def brief_run(folder, simulator, samples=10, random_cycles=200):
    return verify(folder, simulator=simulator, samples=samples, random_cycles=random_cycles)


def assert_verifies(folder, simulator, **effort):
    """A brief verification finds no mismatch and misses no coverage point. It is returned."""
    result = brief_run(folder, simulator, **effort)
    mismatches = [str(mismatch) for each in result.checks for mismatch in each.mismatches]
    assert not mismatches, mismatches
    assert not result.missed, result.missed
    return result


def assert_proves(folder):
    proof = prove(folder)
    assert proof.proved, [block for block in proof.blocks if block.status != "proved"]


def assert_lints(folder):
    status, printed = tools.run(["verilator", "--lint-only", "-Wall", "--quiet", folder.verilog.name], folder.path)
    assert (status, printed) == (0, ""), printed


def assert_caught(folder, simulator, by=None, **effort):
    """One of the checks in `by`, or else any, finds a mismatch. The names of all that do are returned."""
    result = brief_run(folder, simulator, **effort)
    failed = {each.name for each in result.checks if each.mismatches}
    assert failed & (by or failed), f"the checks that fail are {sorted(failed)}"
    assert not result.passed
    return failed


def assert_caught_and_refuted(folder, simulator, **options):
    assert_caught(folder, simulator, **options)
    proof = prove(folder)
    assert proof.status == "differs", proof.blocks


def _find(pattern, text):
    found = re.search(pattern, text, re.S)
    assert found, f"nothing matches {pattern}"
    return found


def _pin(body, part, pin):
    return _find(rf" {part} \([^;]*?\.{pin}\(([^;]*?)\)(?:,\n +\.|\n *\);)", body)


def _written(body, expression, sound):
    with_nets = re.sub(r"\b([a-z]\w*)\.([a-z]\w*)", lambda found: _pin(body, *found.groups())[1], expression)
    return with_nets.replace("@", sound)


def _spliced(found, group, text):
    return found.string[: found.start(group)] + text + found.string[found.end(group) :]


def _with_twin(body, name, twin, uses, assignment):
    """Declare a twin of a signal, give it the uses that match, and add the assignment that joins the two."""
    kind, bits = _find(rf"\b(wire|reg) +(\[\d+:0\] )?{name}\b", body).groups("")
    ports, _, statements = body.partition(");\n")
    statements = re.sub(rf"(?<![.\w']){uses}", twin, statements)
    return kind, ports, f");\n  wire {bits}{twin};\n{statements}  assign {assignment};\n"


def drives(port, expression):
    """The module gives this on an output. Its own logic goes on with the sound value."""

    def plant(body):
        sound = f"sound_{port}"
        kind, ports, rest = _with_twin(body, port, sound, rf"{port}\b", f"{port} = {_written(body, expression, sound)}")
        return re.sub(rf"reg( .*\b{port}\b)", r"wire\1", ports) + rest.replace("wire", kind, 1)

    return plant


def reads(name, expression):
    """The module's logic sees this in place of an input, of a register or of an output that it computes."""

    def plant(body):
        faulty, uses = f"faulty_{name}", rf"(?<!reg )(?<!wire )(?<!:0\] ){name}\b(?! <?= )"
        _, ports, rest = _with_twin(body, name, faulty, uses, f"{faulty} = {_written(body, expression, name)}")
        assert rest.count(faulty) > 2, f"nothing reads {name}"
        return ports + rest

    return plant


def feeds(part, **pins):
    """A part of the module gets these on its pins."""

    def plant(sound):
        body = sound
        for pin, expression in pins.items():
            body = _spliced(_pin(body, part, pin), 1, _written(sound, expression, _pin(sound, part, pin)[1]))
        return body

    return plant


def register(name, **changes):
    """A register has another `clock` event, `reset` condition, `start` value, `enable` or `value`. None is no reset."""

    def plant(body):
        found = _find(_REGISTER.format(name), body)
        parts = found.groupdict()
        for key, expression in changes.items():
            sound = parts[key] if key == "clock" else f"({parts[key] or 1})"
            parts[key] = expression and _written(body, expression, sound)
        reset = "if ({reset}) {0} <= {start}; else " * bool(parts["reset"])
        text = "always @({clock}) " + reset + "if ({enable}) " * bool(parts["enable"]) + "{0} <= {value};"
        return _spliced(found, 0, text.format(name, **parts))

    return plant


def moves(state, expression):
    """The module's state machine goes here from a state."""

    def plant(body):
        found = _find(rf"\b{state}: next_state = ([^;]*);", body)
        return _spliced(found, 1, _written(body, expression, f"({found[1]})"))

    return plant


def planted(verilog, module, fault):
    """The Verilog with a fault in each module whose name, without its prefix, matches this pattern."""
    faulty = re.sub(rf"(?ms)(^module svm_sgd_?{module}\()(.*?)(?=endmodule)", lambda m: m[1] + fault(m[2]), verilog)
    assert faulty != verilog, f"nothing changes in {module}"
    return faulty


def edit_module(folder, module, fault, new=None):
    """Plant a fault in a folder's Verilog. Where the text itself is under test, give an old text and a new one."""
    change = fault if new is None else lambda body: body.replace(fault, new, 1)
    folder.verilog.write_text(planted(folder.verilog.read_text(), module, change))


# Those of the small core, by name: the module, and the fault.
FAULTS = {
    "full adder's carry ignores cin": ("fa", drives("cout", "a & b")),
    "full adder's sum is an or": ("fa", drives("sum", "(a ^ b) | cin")),
    "half adder's carry is an or": ("ha", drives("cout", "a | b")),
    "swapped carry and sum": ("adder_s9_s9_s10", feeds("add_bit3", cout="add_bit3.sum", sum="add_bit3.cout")),
    "carry from the wrong column": ("adder_s10_s10_s11", feeds("add_bit7", cin="add_bit5.cout")),
    "sum's sign not inverted": ("adder_s10_s10_s11", drives("result", "@ ^ 11'h400")),
    "bias not sign-extended": ("adder_s11_s5shl3_s11", feeds("add_bit10", b="1'h0")),
    "dropped Baugh-Wooley inversion": ("multiplier_4x5", feeds("row1_bit4", b="~@")),
    "partial product from the wrong bit": ("multiplier_4x5", feeds("row2_bit1", b="b[1] & a[1]")),
    "only -8 times -16 is wrong": ("multiplier_4x5", drives("result", "a == 4'h8 && b == 5'h10 ? 9'h000 : @")),
    "< for <=": ("margin", drives("at_most_one", "@ & total != (negative ? 11'h7c0 : 11'h040)")),
    "one unit too wide a margin": ("margin", drives("at_most_one", "@ | (!negative & total == 65)")),
    "one's complement in the margin": ("margin", drives("at_most_one", "@ | (negative & total == 11'h7bf)")),
    "one's complement in the step": ("update_feature", reads("subtracting", "1'h0")),
    "step ignores the margin": ("update_feature", reads("stepping", "1'h1")),
    "decay rounded the wrong way": ("update_feature", feeds("change_bit1", b="1'h1")),
    "bias steps the wrong way": ("update_bias", reads("subtracting", "stepping & ~@")),
    "no saturation": ("lane_feature", register("weights", value="load ? @ : update.result[7:0]")),
    "no upward saturation of the bias": (
        "lane_bias",
        register("weights", value="load | update.result[8] ? @ : update.result[7:0]"),
    ),
    "wrong clamp value": ("lane_feature", register("weights", value="overflow ? @ ^ 8'h7f : @")),
    "overridden update sets the flag": ("lane_feature", drives("overflow", "update.result[8] ^ update.result[7]")),
    "one lane's overflow is lost": ("tile_2", drives("overflow", "low.overflow")),
    "flag is not sticky": ("", reads("saturated", "1'h0")),
    "prediction sets the flag": ("", register("saturated", value="@ | lanes.overflow")),
    "update wins over load": ("lane_feature", reads("load", "@ & ~learning")),
    "load wins over reset": ("lane_bias", register("weights", reset="@ & ~load")),
    "index past the bias loads it": ("tile_4_bias", feeds("high", load="load & load_index[2]")),
    "load writes two lanes": ("tile_4", feeds("low", load="load")),
    "classifier sees the wrong bits": ("lane_feature", feeds("multiplier", b="weights[6:2]")),
    "feature is not latched": ("lane_feature", feeds("multiplier", a="x")),
    "train is ignored": ("", reads("train", "1'h1")),
    "learns without a sample": ("", register("learning", value="train")),
    "tie predicts -1": ("", register("y_hat", value="@ & |lanes.total")),
    "result a clock early": ("", register("out_valid", value="in_valid")),
    "reset keeps the offered sample": ("", register("sample_valid", start="in_valid")),
    "falling clock edge": ("", register("y_hat", clock="negedge clk")),
    "asynchronous reset": ("", register("out_valid", clock="@, posedge rst")),
}
