"""How a result shows itself in Python: as a few facts, and not as all that it holds."""

from html import escape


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
