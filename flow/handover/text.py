"""Users' text, such as a class name, as plain text in C and in Markdown, and the wrapping of generated code."""

import re

_LONGEST_C99_STRING = 4095
_COLUMNS = 120
# Code up to a comma or an or-operator that is not in a string or a line comment.
_PHRASE = re.compile(r'(?:"[^"]*"|//.*|.)+?(?:, |\| |$)')
_LONG_DEFINITION = re.compile(rf"^(?=.{{{_COLUMNS + 1}}})(#define .*?) (/\*.*\*/)$", re.M)


def c_string(text: str) -> str:
    """A constant expression for the text in UTF-8."""
    content = text.encode(errors="backslashreplace")
    if len(content) > _LONGEST_C99_STRING:
        return "(const char[]){" + "".join(f"'\\{byte:o}', " for byte in content) + "0}"
    # Three octal digits cannot run on into the next character, as hexadecimal ones do. "?" would start a trigraph.
    return '"' + re.sub(rb'[^ -~]|["\\?]', lambda found: b"\\%03o" % found[0][0], content).decode() + '"'


def markdown_text(text: str) -> str:
    """Safe in a table's cell: no markup, no HTML and no line break."""
    marks = r"[^\w .,:;'=+%°()/-]|(?<=:)/|(?<![^\W_])_|_(?![^\W_])|(?<=www)\."
    return re.sub(marks, lambda found: f"&#{ord(found[0])};", text)


def wrapped(code: str) -> str:
    """C or Verilog with its long lines broken between phrases. A long `#define` gets its comment above it."""
    lines = []
    for line in _LONG_DEFINITION.sub(r"\2\n\1", code).splitlines():
        first, *rest = _PHRASE.findall(line) if len(line) > _COLUMNS and not line.startswith("#") else [line]
        lines.append(first)
        for phrase in rest:
            if len(lines[-1] + phrase.rstrip()) > _COLUMNS:
                lines.append(" " * (len(line) - len(line.lstrip()) + 4))
            lines[-1] += phrase
    return "".join(line.rstrip() + "\n" for line in lines)
