"""The Jinja templates that lie beside a package's code."""

from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from jinja2 import Environment


def templates_of(package: str, **options: Any) -> "Environment":
    """A package's templates, in which an undefined name is an error. `options` are those of Jinja's `Environment`."""
    from jinja2 import Environment, PackageLoader, StrictUndefined  # here, so that `svmgen --help` stays quick

    return Environment(loader=PackageLoader(package, "."), undefined=StrictUndefined, trim_blocks=True, **options)
