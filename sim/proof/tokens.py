"""The words of the admitted Verilog: its comments, directives, names, numbers and operators."""

import re
from collections.abc import Callable, Iterator
from functools import lru_cache
from typing import NamedTuple, TypeVar

from svmgen.spec import InputError
from svmgen.spec.names import MAX_NAME_LENGTH, check_name

from .results import UnprovableError

_Item = TypeVar("_Item")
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

_TOKEN = re.compile(
    r"""[ \t\n\f]*(?:
      (?P<word>[A-Za-z_]\w{0,1023}(?![\w$']))
    | (?P<number>(?:[1-9]\d{0,6}'[sS]?(?:[bB][01][01_]*|[oO][0-7][0-7_]*|[dD]\d[\d_]{0,999}|[hH][\da-fA-F][\da-fA-F_]*)
        |\d[\d_]{0,19})(?![\w$?'.]))
    | (?P<directive>`timescale[ \t]+10{0,2}[ \t]*[munpf]?s[ \t]*/[ \t]*10{0,2}[ \t]*[munpf]?s\b
        |`default_nettype[ \t]+(?:none|wire)\b)
    | (?P<attribute>\(\*[ ]*X_INTERFACE_(?:INFO|PARAMETER)[ ]*=[ ]*"[\w:., ]*"[ ]*\*\))
    | (?P<mark>@\s*(?:\*|\(\s*\*\s*\))|\$(?:un)?signed\b
        |(?!\(\s*\*|\*\*|\+\+|--|->|[-+]:|&&&|[=!]=[=?])
         (?:<<<|>>>|<<|>>|[<>=!]=|&&|\|\||~[&|^]|\^~|[-+*/%&|^~!<>?:,;=.@()\[\]{}]))
    | (?P<other>[^ \t\n\f][^ \t\n\f,;)]{0,40})
    | (?P<end>\Z))""",
    re.ASCII | re.VERBOSE,
)


class Token(NamedTuple):
    kind: str  # "name", "keyword", "number", "directive", "attribute", "mark", "other" or "end"
    text: str
    start: int


def without_comments(content: bytes) -> str:
    """The file's text on the same lines, if no tool would take any of its comments for more than a comment."""
    # Latin-1 takes any bytes, and those above 127 are admitted only in comments.
    text = content.removeprefix(b"\xef\xbb\xbf").decode("latin-1").replace("\r\n", "\n")
    if control := _CONTROL.search(text):
        reason = "is a control character: save the file as plain UTF-8 text, with LF or CRLF at the ends of lines"
        raise _refusal(text, control.start(), control[0], reason)

    def blank(comment: re.Match[str]) -> str:
        if comment["string"]:
            return comment[0]
        if comment["open"] is not None:
            raise _refusal(text, comment.start(), "/*", "opens a comment that never ends")
        if _TO_A_TOOL.match(comment[0]) and not (_LINT_WAIVER.fullmatch(comment[0]) or _PROSE.match(comment[0])):
            raise _refusal(text, comment.start(), comment[0], "may be a directive to some tools")
        return " " + "\n" * comment[0].count("\n")

    return _COMMENT.sub(blank, text)


class Tokens:
    """A cursor over a text without comments. `next` is the token that has not been taken yet."""

    def __init__(self, text: str) -> None:
        self._text = text
        self._rest = _scan(text)
        self._last = self.next = next(self._rest)

    def take(self) -> Token:
        self._last, self.next = self.next, next(self._rest, self.next)
        return self._last

    def accept(self, *texts: str) -> bool:
        """Take the next token if it is one of these."""
        if found := self.next.text in texts:
            self.take()
        return found

    def expect(self, *texts: str) -> Token:
        if self.next.text not in texts:
            raise self.unexpected(" or ".join(map(repr, texts)))
        return self.take()

    def separated(self, read: Callable[[], _Item], *marks: str) -> list[_Item]:
        """Read one item, and another after each comma or each of these marks."""
        items = [read()]
        while self.accept(",", *marks):
            items.append(read())
        return items

    def name(self) -> Token:
        if self.next.kind != "name":
            raise self.unexpected("a name")
        return self.take()

    def unexpected(self, wanted: str) -> UnprovableError:
        if self.next.kind == "end":
            return self.refusal(self._last, f"ends the file, where {wanted} should follow")
        return self.refusal(self.next, f"is outside the Verilog that the proof reads: it expects {wanted}")

    def refusal(self, token: Token, reason: str) -> UnprovableError:
        return _refusal(self._text, token.start, token.text, reason)

    def since(self, first: Token) -> Token:
        """All that was taken from this token on, as one token for a message."""
        return Token("other", self._text[first.start : self._last.start + len(self._last.text)], first.start)


def _scan(text: str) -> Iterator[Token]:
    for found in _TOKEN.finditer(text):
        group = str(found.lastgroup)
        kind = group if group != "word" else "keyword" if _is_reserved(found[group]) else "name"
        yield Token(kind, found[group], found.start(group))


@lru_cache(maxsize=1 << 16)
def _is_reserved(word: str) -> bool:
    try:
        check_name(word[:MAX_NAME_LENGTH], set())
    except InputError:
        return True
    return False


def _refusal(text: str, start: int, construct: str, reason: str) -> UnprovableError:
    line, shown = text.count("\n", 0, start) + 1, re.sub(r"[ \t\n]+", " ", construct[:400])
    return UnprovableError(f"On line {line}, {shown if len(shown) <= 60 else shown[:57] + '...'!a} {reason}.")
