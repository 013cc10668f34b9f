"""Users' text, such as a class name, as plain text in C and in Markdown."""

import re

_LONGEST_C99_STRING = 4095


def c_string(text: str) -> str:
    """A constant expression for the text in UTF-8."""
    content = text.encode(errors="backslashreplace")
    if len(content) > _LONGEST_C99_STRING:
        return "(const char[]){" + "".join(f"'\\{byte:o}', " for byte in content) + "0}"
    # Three octal digits cannot run on into the next character, as hexadecimal ones do. "?" would start a trigraph.
    return '"' + re.sub(rb'[^ -~]|["\\?]', lambda found: b"\\%03o" % found[0][0], content).decode() + '"'


def markdown_text(text: str) -> str:
    """Safe in a table's cell: no markup, no HTML and no line break."""
    marks = r"[^\w .,:=+%()-]|(?<![^\W_])_|_(?![^\W_])|(?<=www)\."
    return re.sub(marks, lambda found: f"&#{ord(found[0])};", text)
