"""Liberty text for the tools. OpenSTA takes many files with their own units, and ABC only one."""

import re
from collections.abc import Sequence
from dataclasses import replace

from .liberty import INDICES, TIME_TABLES, LibraryCell, Source, is_load_axis
from .syntax import NUMBER, Group

_NANOSECOND, _PICOFARAD = 1e-9, 1e-12
_NOT_FOR_SYNTHESIS = ("leakage_power", "pg_pin")


def separate_libraries(cells: Sequence[LibraryCell]) -> list[str]:
    """A library's text for each source of these cells, with its own units, thresholds and operating conditions."""
    texts = []
    for index, source in enumerate(dict.fromkeys(cell.source for cell in cells)):
        groups = [*source.header.groups, *(cell.group for cell in cells if cell.source is source)]
        texts.append("".join(replace(source.header, arguments=f"part{index}", groups=groups).lines()))
    return texts


def merged_library(cells: Sequence[LibraryCell]) -> str:
    """All these cells in one library, in nanoseconds and picofarads."""
    sources = {source: f"part{index}_" for index, source in enumerate(dict.fromkeys(cell.source for cell in cells))}
    groups = [
        _converted(group, source, prefix)
        for source, prefix in sources.items()
        for group in source.header.of_kind("lu_table_template", "type")
    ]
    groups += [_converted(cell.group, cell.source, sources[cell.source]) for cell in cells]
    attributes = {"delay_model": "table_lookup", "time_unit": '"1ns"'}
    return "".join(Group("library", "merged", attributes, {"capacitive_load_unit": "1,pf"}, groups).lines())


def _converted(group: Group, source: Source, prefix: str) -> Group:
    """A group in nanoseconds and picofarads. Templates get a prefix, as two files may use one name."""
    time, load = source.seconds / _NANOSECOND, source.farads / _PICOFARAD
    if group.kind in ("lu_table_template", *TIME_TABLES):
        template = source.template_of(group)
        factors = {f"index_{each}": load if is_load_axis(template, each) else time for each in INDICES}
        lists = {key: _times(factors.get(key, time), text) for key, text in group.lists.items()}
        return replace(group, arguments=f'"{prefix}{group.name}"' if template.name else group.arguments, lists=lists)
    attributes = {
        key: _times(load if key.endswith("capacitance") else time if key.endswith("_transition") else 1, text)
        for key, text in group.attributes.items()
    }
    groups = [_converted(each, source, prefix) for each in group.groups if each.kind not in _NOT_FOR_SYNTHESIS]
    return replace(group, attributes=attributes, lists={}, groups=groups)


def _times(factor: float, text: str) -> str:
    return text if factor == 1 else re.sub(NUMBER, lambda found: f"{float(found[0]) * factor:.9g}", text)
