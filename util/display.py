"""Turning things into text: a result as a few facts in Python, and the templates that lie beside a package's code."""

from html import escape
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from jinja2 import Environment


class Displayed:
    """Gives a dataclass that is made with `repr=False` a line at the prompt, and a table in a notebook."""

    def _facts(self) -> dict[str, object]:
        raise NotImplementedError

    def __repr__(self) -> str:
        return f"<{type(self).__name__} {'; '.join(f'{name}: {fact}' for name, fact in self._facts().items())}>"

    def _repr_html_(self) -> str:
        cell = '<{0} style="text-align: left">{1}</{0}>'.format
        rows = (cell("th", escape(name)) + cell("td", escape(str(fact))) for name, fact in self._facts().items())
        return f"<table><caption>{type(self).__name__}</caption>{''.join(f'<tr>{row}</tr>' for row in rows)}</table>"


def templates_of(package: str, **options: Any) -> "Environment":
    """A package's templates, in which an undefined name is an error. `options` are those of Jinja's `Environment`."""
    from jinja2 import Environment, PackageLoader, StrictUndefined  # here, so that `svmgen --help` stays quick

    return Environment(loader=PackageLoader(package, "."), undefined=StrictUndefined, trim_blocks=True, **options)
