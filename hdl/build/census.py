"""Which blocks a block holds. That follows from what it places."""

from collections import Counter
from functools import lru_cache, singledispatch

from .block import Block, Templated
from .scope import Scope, Style


@singledispatch
def parts(block: Block, style: Style) -> list[Block]:
    """The blocks that this one places, with repeats. A kind of block that knows them sooner registers its own way."""
    return Scope(block, style).parts


@parts.register
def _no_parts(block: Templated, style: Style) -> list[Block]:
    return []


@lru_cache(maxsize=4096)
def _counted_parts(block: Block, style: Style) -> Counter[Block]:
    return Counter(parts(block, style))


def census(top: Block, style: Style) -> Counter[Block]:
    """How often each block occurs in the whole hierarchy, the top first."""
    known: dict[Block, Counter[Block]] = {}

    def count(block: Block) -> Counter[Block]:
        if block not in known:
            known[block] = Counter({block: 1})
            for part, copies in _counted_parts(block.prototype, style).items():
                known[block].update({inner: copies * number for inner, number in count(part).items()})
        return known[block]

    return count(top)
