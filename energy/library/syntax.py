"""Liberty's syntax, read into nested groups and written out again."""

import re
from collections.abc import Container, Iterator
from dataclasses import dataclass, field
from pathlib import Path

from svmgen.spec import InputError

NUMBER = r"[-+]?(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?"
_DEEPEST = 20
_QUOTED = r'"[^"]*+"'
_QUOTED_OR_COMMENT = re.compile(rf"{_QUOTED}|/\*.*?(?:\*/|(?P<open>\Z))|//[^\n]*", re.S)
_CONTINUATION = re.compile(r"\\[ \t]*\n")
# Real files leave out semicolons, so the end of a line or of a group ends an attribute too.
_STATEMENT = re.compile(
    rf"""[\s;\\]*+(?:
        (?P<close>\}})
      | (?P<key>[\w.\[\]]++)[\s\\]*+(?:
            :[\s\\]*+(?P<value>(?:{_QUOTED}|\\[ \t]*\n|[^;\n"{{}}])++)
          | \((?P<arguments>(?:{_QUOTED}|[^"(){{}}]++)*+)\)(?P<open>[\s\\]*+\{{)?
        )
      | (?P<stray>.)
      | \Z
    )""",
    re.X,
)


@dataclass
class Group:
    """A statement `kind (arguments) { ... }`. Its contents are kept as the file spells them, quotes and all.

    Attributes:
        attributes: The statements `key : value`.
        lists: The statements `key (a, b, ...)`, such as the rows of a table.
    """

    kind: str
    arguments: str = ""
    attributes: dict[str, str] = field(default_factory=dict)
    lists: dict[str, str] = field(default_factory=dict)
    groups: list["Group"] = field(default_factory=list)

    @property
    def name(self) -> str:
        return _unquoted(self.arguments)

    def get(self, key: str, default: str = "") -> str:
        return _unquoted(self.attributes.get(key, default))

    def is_true(self, key: str) -> bool:
        return self.get(key).lower() == "true"

    def of_kind(self, *kinds: str) -> list["Group"]:
        return [group for group in self.groups if group.kind in kinds]

    def numbers(self, key: str) -> list[float]:
        return [float(each) for each in re.findall(NUMBER, self.lists.get(key, ""))]

    def lines(self) -> Iterator[str]:
        """OpenSTA acts on statements as it meets them, so the unit of load and a group come before their uses."""
        attributes = {key: f"{key} : {value};\n" for key, value in self.attributes.items()}
        naming_a_group = attributes.pop("default_operating_conditions", "")
        yield f"{self.kind} ({self.arguments}) {{\n"
        yield from (f"{key} ({arguments});\n" for key, arguments in self.lists.items())
        yield from attributes.values()
        for group in self.groups:
            yield from group.lines()
        yield naming_a_group
        yield "}\n"


def _unquoted(text: str) -> str:
    return text.strip().strip('"').strip()


def parse(file: Path, text: str, wanted: Container[str], numeric: Container[tuple[str, str]]) -> list[Group]:
    """The outermost groups. Only groups of the wanted kinds are kept, which is a small part of most files.

    `numeric` holds the kinds of group and the keys of the attributes that must be numbers.
    """
    cut_short = f"{file} is cut short or damaged: a bracket, a quotation or a comment is not closed"

    def blanked(found: re.Match[str]) -> str:
        if found["open"] is not None:
            raise InputError(f"{cut_short}.")
        return found[0] if found[0][0] == '"' else "\n" * found[0].count("\n") or " "

    def line_of(found: re.Match[str], part: str) -> int:
        return text.count("\n", 0, found.start(part)) + 1

    if not re.search(r"\blibrary\s*\(", text):
        raise InputError(f"{file} is not a Liberty library: it has no library group.")
    text = _QUOTED_OR_COMMENT.sub(blanked, text)
    top = Group("")
    nest: list[Group | None] = [top]  # None stands for a group that is passed over
    for found in _STATEMENT.finditer(text):
        key, holder = found["key"], nest[-1]
        if found["close"] and holder is not top:
            nest.pop()
        elif found["close"] or found["stray"] or len(nest) > _DEEPEST:
            part = found.lastgroup or ""
            rest = text[found.start(part) :][:40].partition("\n")[0]
            raise InputError(f"{file} is cut short or damaged: line {line_of(found, part)} cannot be read at {rest!r}.")
        elif found["open"]:
            nest.append(None)
            if holder and key in wanted:
                nest[-1] = group = Group(key, _joined(found["arguments"]))
                holder.groups.append(group)
        elif holder and found["value"]:
            holder.attributes[key] = _joined(found["value"])
            if (holder.kind, key) in numeric and not re.fullmatch(NUMBER, value := holder.get(key)):
                raise InputError(f"{file}, line {line_of(found, 'key')}: {key} must be a number, not {value[:40]!r}.")
        elif holder and key:
            holder.lists[key] = _joined(found["arguments"])
    if len(nest) > 1:
        raise InputError(f"{cut_short}.")
    return top.groups


def _joined(text: str) -> str:
    return " ".join(_CONTINUATION.sub("", text).split())
