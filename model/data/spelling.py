"""When two texts are one label or category, spelled in two ways."""

import math
import unicodedata
from collections.abc import Iterable, Sequence

from .numbers import is_number, number_text, read_number


def unwrapped(text: str) -> str:
    """A name without single quotes or a line's closing mark, which those in a stored model may still have."""
    bare = text.rstrip(";,|").rstrip() or text
    if len(bare) > 2 and bare[0] == bare[-1] == "'":
        bare = bare[1:-1].replace("''", "'").replace("\\'", "'").strip()
    if bare != text and is_number(bare) and math.isfinite(value := read_number(bare).point):
        return number_text(value)
    return bare


def spelling_key(text: str, keep_case: bool) -> str:
    """The same for texts that differ only in Unicode form, spacing, a closing full stop or, unless kept, case.

    Full-width letters and other variants of a letter count as cases of it.
    """
    bare = " ".join(unwrapped(text).split())
    bare = unicodedata.normalize("NFD", bare.removesuffix(".") or bare)
    return bare if keep_case else unicodedata.normalize("NFKD", bare).casefold()


def commonest_spellings(texts: Sequence[str], counts: Sequence[int], keep_case: bool) -> list[str]:
    """One spelling of each value. Of two that are as common, it is the one that sorts first."""
    chosen: dict[str, str] = {}
    for _, text in sorted(zip((-count for count in counts), texts, strict=True)):
        chosen.setdefault(spelling_key(text, keep_case), text)
    return list(chosen.values())


def closest_spellings(texts: Iterable[str], known: Sequence[str], keep_case: bool) -> dict[str, str]:
    """The known spelling of each text that has one. The nearest wins, so known texts that are alike stay apart."""
    exact, texts = set(known), list(texts)
    found = {text: text for text in texts if text in exact}
    for with_case in (True,) if keep_case else (True, False):
        if left := [text for text in texts if text not in found]:
            by_key = {spelling_key(text, with_case): text for text in reversed(known)}
            found |= {text: by_key[key] for text in left if (key := spelling_key(text, with_case)) in by_key}
    return found
