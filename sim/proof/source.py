"""Admits only Verilog that simulators and synthesis tools read alike, since the proof sees Yosys's reading alone."""

import re
from collections.abc import Iterator
from functools import cache

from svmgen.spec import InputError
from svmgen.spec.names import MAX_NAME_LENGTH, check_name

from .results import UnprovableError

_ALLOWED = {
    *("module", "endmodule", "input", "output", "wire", "reg", "signed", "assign"),
    *("always", "posedge", "negedge", "or", "begin", "end", "if", "else", "case", "default", "endcase"),
}
_NAME = r"[A-Za-z_]\w*"
_NUMBER = r"(?:\d*'[sS]?[bodhBODH][0-9a-fA-F_]+|\d[\d_]*)(?![\w?'.])"
_COMMENT = r"//[^\r\n]*|/\*.*?\*/"
_HARMLESS_DIRECTIVE = r"`timescale[ \t]+\d+ ?[munpf]?s ?/ ?\d+ ?[munpf]?s|`default_nettype[ \t]+(?:none|wire)\b"
_PRAGMA = r"/[/*][\s*]*(?:synopsys|synthesis|pragma|cadence|ambit|altera|xilinx|exemplar|verilator(?!\s+lint_))\b"
_EDGE = rf"(?:pos|neg)edge\s+{_NAME}"
_CLOCKED = rf"always\s*@\s*\(\s*{_EDGE}(?:(?:\s*,|\s+or\s)\s*{_EDGE})*\s*\)"
# The one unclocked process, a ROM. It reads only the signal that wakes it.
_TABLE = (
    rf"always\s*@\s*\(\s*(?P<address>{_NAME})\s*\)\s*case\s*\(\s*(?P=address)\s*\)"
    rf"(?:\s*(?:{_NUMBER}|default)\s*:\s*{_NAME}\s*=\s*{_NUMBER}\s*;)+\s*endcase\b"
)
_ARRAY = re.compile(r"\b(?:reg|wire)\b[^;=]*\]\s*[;,]")
_SIGNED = re.compile(r"\bsigned\b|'[sS]")
_TOKEN = re.compile(
    rf"[ \t\n]+|(?P<table>{_TABLE})|(?P<clocked>{_CLOCKED})|(?P<word>{_NAME})|{_NUMBER}|\$(?:un)?signed\b"
    rf"|[(,]\s*\.{_NAME}(?=\s*\()|[<>=!]=|\((?!\s*\*)|(?P<mark>[=;])|[-+*/%&|^~!<>?:,)\[\]{{}}]|(?P<other>\S+|.)",
    re.ASCII,
)


def plain_verilog(content: bytes) -> str:
    """The file without its comments, on the same lines."""
    text = content.removeprefix(b"\xef\xbb\xbf").decode("latin-1").replace("\r\n", "\n")

    def blank(found: re.Match[str]) -> str:
        if re.match(_PRAGMA, found[0], re.I):
            raise _refusal(text, found, "is a directive to some tools")
        return " " + "\n" * found[0].count("\n")

    plain = re.sub(f"{_COMMENT}|{_HARMLESS_DIRECTIVE}", blank, text, flags=re.S)
    for token, reason in _faults(plain):
        raise _refusal(plain, token, reason)
    return plain


def _faults(text: str) -> Iterator[tuple[re.Match[str], str]]:
    continuous = False
    for token in _TOKEN.finditer(text):
        if token["word"] == "always":
            yield token, "has no clock, and is not a table of constants"
        elif token["other"] or (token["word"] and token["word"] not in _ALLOWED and _is_reserved(token["word"])):
            yield token, "is outside the Verilog that the proof reads"
        elif token["word"] in ("assign", "wire"):
            continuous = True
        elif token["mark"] == ";" or token["word"] == "reg" or token["clocked"]:
            continuous = False
        elif token["mark"] == "=" and not continuous:
            yield token, "gives a power-on value or is a blocking assignment"
    # A negative address names no word, but Yosys reads it as unsigned.
    for module in re.finditer(r"\bmodule\b.*?(?:\bendmodule\b|\Z)", text, re.S):
        if _ARRAY.search(module[0]):
            for token in _SIGNED.finditer(text, *module.span()):
                yield token, "stands in a module with a memory"


@cache
def _is_reserved(word: str) -> bool:
    try:
        check_name(word[:MAX_NAME_LENGTH], set())
    except InputError:
        return True
    return False


def _refusal(text: str, token: re.Match[str], reason: str) -> UnprovableError:
    line = text.count("\n", 0, token.start()) + 1
    return UnprovableError(f"On line {line}, {token[0][:40]!a} {reason}.")
