"""Reading the files of a design folder, whichever release wrote them. No other module knows an earlier version.

A new option of a core raises the versions of design.json and model.json, so that an earlier release refuses the files
and does not mistake the core for another. That needs no migration, because an option that a file lacks has its default.
A release that changes the Verilog raises them too, so that a check that fails on an earlier core can say so.
"""

from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any, NamedTuple

from svmgen.util.files import check_format, read_json

Document = dict[str, Any]


class StoredFormat(NamedTuple):
    """A kind of JSON file.

    Attributes:
        name: Its key `format`.
        version: The one that is written today.
        migrations: By version, what turns a document of that version into one of the next, if they differ.
    """

    name: str
    version: int
    migrations: dict[int, Callable[[Document], Document]]

    @property
    def header(self) -> Document:
        """The first keys of a new file."""
        return {"format": self.name, "version": self.version}

    def read(self, path: Path, keys: Iterable[str] = ()) -> Document:
        """The file's document in today's layout. It must have these keys."""
        document = check_format(path, read_json(path), self.name, self.version, ())
        for version, migrate in self.migrations.items():
            if document["version"] <= version:
                document = migrate(document)
        return check_format(path, document, self.name, self.version, keys)


def _nest_design(model: Document) -> Document:
    sizes = ("name", "dim", "bx", "bf", "bw", "gamma", "lambda", "int_bits")
    return model | {"design": {key: model[key] for key in sizes if key in model}}


def _list_labels(samples: Document) -> Document:
    """There were always two classes, and the labels were the digits of one text. The reader refuses other signs."""
    digits = samples.get("y")
    labels = {"y": ["01".find(digit) for digit in digits]} if isinstance(digits, str) else {}
    return samples | {"classes": 2} | labels


DESIGN_FORMAT = StoredFormat("svmgen-design", 4, {})
MODEL_FORMAT = StoredFormat("svmgen-model", 4, {1: _nest_design})
SAMPLES_FORMAT = StoredFormat("svmgen-samples", 2, {1: _list_labels})
