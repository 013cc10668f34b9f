"""From a file's bytes to slang's syntax tree, if its comments and words mean the same to every tool."""

import re
import sys
from functools import lru_cache
from pathlib import Path
from typing import Any

from svmgen.spec import InputError, ToolError
from svmgen.spec.names import MAX_NAME_LENGTH, check_name
from svmgen.util import tools
from svmgen.util.garbage import collect_garbage_at_exit

from .results import UnprovableError

Node = Any  # a node or a token of slang's
OUTSIDE = "is outside the Verilog that the proof reads"

# A string is matched too, since what looks like a comment in one is none.
_COMMENT = re.compile(r'(?P<string>"[^"\n]*"?)|' r"//[^\n]*|/\*.*?(?:\*/|(?P<open>\Z))", re.S)
# Tools disagree on whether a lone carriage return ends a line, and some stop at a NUL or a Ctrl-Z.
_CONTROL = re.compile(r"[\x00-\x08\x0b\x0d-\x1f\x7f]")
# A tool takes a comment for a directive by its first letters, and needs no space after them.
_TO_A_TOOL = re.compile(
    r"[/*\s]*+(?:synopsys|synthesis|synplify|pragma|cadence|ambit|altera|xilinx|exemplar|verilator"
    r"|\w*\s*+(?:translate|synthesis)_o(?:ff|n)\W*$)",
    re.I,
)
_LINT_WAIVER = re.compile(r"/[/*]\s*verilator\s+lint_(?:o(?:ff|n)\s+[A-Z0-9]+|save|restore)\s*(?:\*/)?")
# Such as "Synthesis was run at 100 MHz" or "Xilinx, Inc.". Verilator claims every comment that opens with its name.
_PROSE = re.compile(r"[/*\s]*(?!verilator)[a-z]+(?:[,:]|(?! +translate)(?: +[^\s_=*]+){2}) [^_=]+\Z", re.I)
# With no other keyword, directive or `#`, the tree has no include, macro, delay, parameter, strength or qualifier.
_KEYWORDS = """module endmodule input output wire reg signed localparam assign always posedge negedge or begin end if
else case casez default endcase"""
_WORD = re.compile(
    r"""(?P<name>[A-Za-z_]\w{0,1023}(?![\w$']))
    | (?:[1-9]\d{0,6}'[sS]?(?:[bB][01?][01?_]*|[oO][0-7][0-7_]*|[dD]\d[\d_]{0,999}|[hH][\da-fA-F?][\da-fA-F?_]*)
        |\d[\d_]{0,19})(?![\w$?'.])
    | \$(?:un)?signed\b | @\s*\(\s*\*\s*\)
    | \(\*[ ]*X_INTERFACE_(?:INFO|PARAMETER)[ ]*=[ ]*"[\w:., ]*"[ ]*\*\)(?=\s*(?:\(\*|input\b|output\b))
    | (?P<directive>`timescale[ \t]+10{0,2}[ \t]*[munpf]?s[ \t]*/[ \t]*10{0,2}[ \t]*[munpf]?s\b
        |`default_nettype[ \t]+(?:none|wire)\b)
    | (?P<other>(?:\(\s*\*|\*\*|\+\+|--|->|[-+]:|&&&|[=!]=[=?]|[^-+*/%&|^~!<>?:,;=.@()\[\]{}\s])[^\s,;)]{0,40})""",
    re.ASCII | re.VERBOSE,
)
_TRIAL_SECONDS = 30  # and one more for each megabyte
# The small stack leaves a margin, and printing the tree goes as deep as any later call does.
_TRIAL = """import sys, threading, pyslang
threading.stack_size(2 << 20)
threading.Thread(target=lambda: str(pyslang.syntax.SyntaxTree.fromFile(sys.argv[1]).root)).start()"""


class RefusalError(Exception):
    """Its arguments are what is not admitted, as a node, a token or a span of the text, and the reason."""

    def in_words(self, text: str) -> UnprovableError:
        place, reason = self.args
        if not isinstance(place, tuple):
            span = place.sourceRange if hasattr(place, "sourceRange") else place.range
            place = span.start.offset, span.end.offset
        line, shown = text.count("\n", 0, place[0]) + 1, re.sub(r"[ \t\n]+", " ", text[slice(*place)][:400])
        return UnprovableError(f"On line {line}, {shown if len(shown) <= 60 else shown[:57] + '...'!a} {reason}.")


def without_comments(content: bytes) -> str:
    """The file's text on the same lines, if no tool would take any of its comments for more than a comment."""
    # Latin-1 takes any bytes, and those above 127 are admitted only in comments.
    text = content.removeprefix(b"\xef\xbb\xbf").decode("latin-1").replace("\r\n", "\n")
    if control := _CONTROL.search(text):
        reason = "is a control character: save the file as plain UTF-8 text, with LF or CRLF at the ends of lines"
        raise RefusalError(control.span(), reason).in_words(text)

    def blank(comment: re.Match[str]) -> str:
        if comment["string"]:
            return comment[0]
        if comment["open"] is not None:
            raise RefusalError(comment.span(), "opens a comment that never ends").in_words(text)
        if _TO_A_TOOL.match(comment[0]) and not (_LINT_WAIVER.fullmatch(comment[0]) or _PROSE.match(comment[0])):
            raise RefusalError(comment.span(), "may be a directive to some tools").in_words(text)
        return " " + "\n" * comment[0].count("\n")

    return _COMMENT.sub(blank, text)


def parse(text: str) -> Any:
    """The tree of a text without comments. It is not elaborated, which a short file could make take for ever."""
    import pyslang

    collect_garbage_at_exit()  # or pyslang reports its own objects as leaks
    in_module = False
    for word in _WORD.finditer(text):
        if word["other"] or (word["name"] and not _is_admitted(word[0])) or (word["directive"] and in_module):
            raise RefusalError(word.span(), OUTSIDE)
        in_module = word[0] != "endmodule" and not word["directive"]
    _parse_on_trial(text, Path(pyslang.__file__).parents[1])
    tree = pyslang.syntax.SyntaxTree.fromFileInMemory(text, sources := pyslang.SourceManager())
    for error in (each for each in tree.diagnostics if each.isError()):
        at = min(error.location.offset, len(text.rstrip()))
        line = text.rfind("\n", 0, at) + 1, f"{text}\n".find("\n", at)
        raise RefusalError(line, f"{OUTSIDE}: {pyslang.DiagnosticEngine(sources).formatMessage(error)}")
    return tree


def require(condition: object, node: Node) -> None:
    if not condition:
        raise RefusalError(node, OUTSIDE)


def only(node: Node, *kinds: str) -> Node:
    """The node, if it is of one of these kinds."""
    require(node.kind.name in kinds, node)
    return node


def absent(*parts: Node) -> None:
    """Refuse these optional parts of a node."""
    for part in filter(None, parts):
        raise RefusalError(part, OUTSIDE)


def listed(items: list[Node]) -> list[Node]:
    """A list without its commas. slang only warns of one at its end."""
    absent(*items[-1:] if len(items) % 2 == 0 else ())
    return items[::2]


@lru_cache(maxsize=1 << 16)
def _is_admitted(word: str) -> bool:
    try:
        check_name(word[:MAX_NAME_LENGTH], set())
    except InputError:
        return word in _KEYWORDS.split()
    return True


def _parse_on_trial(text: str, packages: Path) -> None:
    """Deep nesting can overflow slang's stack or stall it, so another process parses the text first."""
    with tools.scratch_folder() as scratch:
        (scratch / "file.v").write_text(text, encoding="ascii")
        command, seconds = [sys.executable, "-P", "-S", "-c", _TRIAL, "file.v"], _TRIAL_SECONDS + len(text) / 1e6
        try:
            status, _ = tools.run(command, scratch, {"PYTHONPATH": str(packages)}, seconds)
        except ToolError as error:
            raise UnprovableError(f"The file could not be parsed: {error}") from None
    if status:
        raise UnprovableError("The file is nested too deeply to be parsed.")
