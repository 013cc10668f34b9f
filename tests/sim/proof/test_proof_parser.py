"""No file makes the proof's parser crash, stall or open another file."""

import pytest

from svmgen.sim.proof import syntax
from svmgen.sim.proof.results import UnprovableError
from svmgen.sim.proof.source import plain_verilog


@pytest.mark.parametrize("phrase", ["module m; ", "begin ", "if (a) ", "wire w = a" + " ^ a" * 200_000 + ";"], ids=len)
def test_nesting_that_overflows_slangs_stack_is_refused(phrase):
    with pytest.raises(UnprovableError, match="nested too deeply"):
        plain_verilog(f"module m(input a); {phrase * (10**6 // len(phrase))} endmodule".encode())


def test_a_text_on_which_slang_stalls_is_refused(monkeypatch):
    monkeypatch.setattr(syntax, "_TRIAL_SECONDS", 0)
    with pytest.raises(UnprovableError, match="stopped after"):
        plain_verilog(b"module m; " + b"reg a[ " * 40_000)


def test_an_include_is_refused_before_slang_sees_it(monkeypatch):
    monkeypatch.setattr(syntax, "_parse_on_trial", lambda text, packages: pytest.fail("It was parsed."))
    with pytest.raises(UnprovableError, match="On line 2, '`include' is outside"):
        plain_verilog(b'`timescale 1ns/1ps\n`include "other.v"\nmodule m; endmodule')


def test_a_hierarchy_is_not_elaborated():
    modules = "".join(f"module m{level + 1}; m{level} a(), b(); endmodule\n" for level in range(100))
    assert len(plain_verilog(f"module m0; endmodule {modules}".encode())[1]) == 101
