"""Sections as one page, which needs no other file and runs no script."""

import base64
from collections.abc import Sequence

from svmgen.util.display import templates_of

from .document import Section


def page(name: str, heading: str, sections: Sequence[Section]) -> str:
    """Jinja escapes all text. The first section opens the page, and links to the others follow it."""
    templates = templates_of(__package__, autoescape=True, lstrip_blocks=True)
    templates.filters |= {
        "kind": lambda block: type(block).__name__,
        "base64": lambda png: base64.b64encode(png).decode(),
    }
    shown = [each for each in sections if each.blocks]
    return templates.get_template("page.html.jinja").render(name=name, heading=heading, sections=shown)
