"""Makes a module that Yosys wrote fit to read."""

import re
from collections import Counter
from collections.abc import Sequence

_ANONYMOUS = r"\\\$\d+(?:\$\d+)? "


def tidy(module: str, ports: Sequence[str], is_top: bool) -> str:
    """Put ports and statements in order, join the terms of an expression, and drop names that nothing reads."""
    module = re.sub(r"\([^)]*\)", f"({', '.join(ports)})", _joined(module), count=1)
    if is_top:
        # A wire that happens to have the core's own name would hide it.
        name = module.removeprefix("module ").partition("(")[0]
        module = re.sub(rf"(?<!^module )(?<![.\w']){name}\b", f"{name}_net", module)
    head, *statements, end = module.split(";\n")
    mentions = Counter(re.findall(r"(?<![.\w])\w+", module))
    copies = re.findall(r"^  assign (\w+) = [\w'\[\]:{}, ]+;$", module, re.M)
    # Declared and assigned, and no more.
    idle = {name for name in copies if mentions[name] == 2 and not name.startswith("unused")}
    kept = [statement for statement in statements if _subject(statement) not in idle]
    return ";\n".join([head, *sorted(kept, key=_reading_order), end])


def _joined(module: str) -> str:
    """Write each wire without a name where it is read. Its operands are as wide as it is, so the value stays."""
    definition = rf"^  assign ({_ANONYMOUS}) = (.*);\n"
    terms = dict(re.findall(definition, module, re.M))
    sliced = set(re.findall(rf"({_ANONYMOUS})\[", module))
    names = {wire: f"term_{index}" for index, wire in enumerate(wire for wire in terms if wire in sliced)}
    module = re.sub(definition, lambda found: found[0] * (found[1] in names), module, flags=re.M)
    module = re.sub(rf"^  wire .*?({_ANONYMOUS});\n", lambda found: found[0] * (found[1] in names), module, flags=re.M)

    def written(text: str) -> str:
        return re.sub(_ANONYMOUS, lambda found: names.get(found[0]) or f"({written(terms[found[0]])})", text)

    # A term that is all of a value or of a condition needs no brackets of its own.
    whole = rf"(?<=<= )({_ANONYMOUS})(?=;)|(?<=\()({_ANONYMOUS})(?=\))"
    return written(re.sub(whole, lambda found: found[0] if found[0] in names else terms[found[0]], module))


def _subject(statement: str) -> str | None:
    found = re.match(r"  (?:assign |wire (?:\[\d+:0\] )?)(\w+)", statement)
    return found[1] if found else None


def _reading_order(statement: str) -> tuple[int, list[str]]:
    """Declarations as they stand, then gates, registers and instances, each by name with bit9 before bit10."""
    keyword, name = re.findall(r"\w+", statement)[:2]
    if keyword in ("input", "output", "wire", "reg"):
        return 0, []
    # A register's `else` is a statement here. It has the same key as its `always`, and the sort is stable.
    if register := re.search(r"(\w+)(?:\[.*\])? <= ", statement) if keyword in ("always", "else") else None:
        keyword, name = "always", register[1]
    return {"assign": 1, "always": 2}.get(keyword, 3), [part.zfill(6) for part in re.split(r"(\d+)", name)]
