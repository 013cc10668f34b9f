"""Sections as one page, which needs no other file and runs no script."""

import base64
import re
from collections.abc import Sequence

from svmgen.util.display import templates_of

from .document import Section

_CODE = re.compile("`(svmgen [^`]*|[0-9a-f]{64})`")  # any other backtick may be part of a user's text


def page(name: str, heading: str, sections: Sequence[Section | None]) -> str:
    """Jinja escapes all text. The first section opens the page, and links to the others follow it."""
    templates = templates_of(__package__, autoescape=True, lstrip_blocks=True)
    templates.filters |= {
        "split_at_code": _CODE.split,
        "kind": lambda block: type(block).__name__,
        "base64": lambda png: base64.b64encode(png).decode(),
    }
    shown = [each for each in sections if each and each.blocks]
    return templates.get_template("page.html.jinja").render(name=name, heading=heading, sections=shown)
