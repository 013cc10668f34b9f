"""Makes a module that Yosys wrote fit for a design review."""

import re
import textwrap
from collections import Counter
from collections.abc import Sequence
from itertools import groupby

LINE_LENGTH = 120
_ANONYMOUS = r"\\\$\d+(?:\$\d+)? "
_PIECE_DIGITS = 64  # of a constant that is too long for one line


def tidy(module: str, ports: Sequence[str], names: Sequence[str], states: Sequence[str], is_top: bool) -> str:
    """Put ports and statements in order, join the terms of an expression, and drop names that nothing reads.

    Args:
        names: The wires, registers and instances, in the order that their statements should have.
        states: The names of the values of the register `state`, if that is a state machine's.
    """
    module = re.sub(r"(?m)^.*\\\$auto\$.*\n|, posedge [^)]*", "", module)  # the second edge is a synchronous reset
    module = _joined(re.sub(r"\{ ([^{}]*) \}", _with_replication, module))
    ranks = {name: rank for rank, name in reversed(list(enumerate(names)))}
    if is_top:
        # A wire that happens to have the core's own name would hide it.
        name = module.removeprefix("module ").partition("(")[0]
        module = re.sub(rf"(?<!^module )(?<![.\w']){name}\b", f"{name}_net", module)
        ranks[f"{name}_net"] = ranks.get(name, 0)
    for wire, value in re.findall(r"^  assign (\w+) = (\{.*\});$", module, re.M) if "casez" in module else ():
        module = module.replace(f"casez ({value})", f"casez ({wire})")  # Yosys writes a subject's bits, not its name
    mentions = Counter(re.findall(r"(?<![.\w])\w+", module))
    copies = dict(re.findall(r"^  assign (\w+) = ([\w'\[\]:{}, ]+|\{.*\});$", module, re.M))
    # Declared and assigned, and no more. Yosys gives the readers of a concatenation its parts.
    idle = {name for name in copies if mentions[name] == 2 and not name.startswith("unused")}
    for name in idle & ranks.keys():  # of two names for a net, the one that stays may have been given later
        ranks[copies[name]] = min(ranks[name], ranks.get(copies[name], len(names)))
    process = re.compile(r"^  always @\* begin\n.*?^  end\n", re.M | re.S)
    head, *statements, end = re.split(r"(?<=;\n)(?! +else)", process.sub("", module))
    outside = {*ports, *idle}
    kept = [each for each in statements if _subject(each) not in outside or _is_driver(each, idle)]
    kept += map(_case, process.findall(module))
    # Declarations come first, and with them the terms, which have no rank.
    kept.sort(key=lambda each: (not each.startswith(("  wire ", "  reg ")), ranks.get(_target(each), -1)))
    return _header(head.partition("(")[0], ports, statements) + _with_state_names("".join(kept), states) + end


def wrapped(verilog: str) -> str:
    """The Verilog, with each line that is past the limit broken into several."""
    return re.sub(rf"^.{{{LINE_LENGTH + 1},}}$", lambda found: _wrapped_line(found[0]), verilog, flags=re.M)


def _wrapped_line(line: str) -> str:
    if line.startswith("//"):
        return textwrap.fill(line, LINE_LENGTH, subsequent_indent="//     ", break_on_hyphens=False)
    line = re.sub(rf"(\d+)'h([0-9a-f]{{{_PIECE_DIGITS + 1},}})", _in_pieces, line)
    indent = " " * (len(line) - len(line.lstrip()) + 4)
    return textwrap.fill(line, LINE_LENGTH, subsequent_indent=indent, break_long_words=False, break_on_hyphens=False)


def _in_pieces(constant: re.Match[str]) -> str:
    width, value, step = int(constant[1]), int(constant[2], 16), 4 * _PIECE_DIGITS
    pieces = [f"{min(step, width - low)}'h{(value >> low) % (1 << step):x}" for low in range(0, width, step)]
    return f"{{ {', '.join(reversed(pieces))} }}" if value else f"{width}'h0"


def _with_replication(concatenation: re.Match[str]) -> str:
    runs = [(item, len(list(copies))) for item, copies in groupby(concatenation[1].split(", "))]
    items = [item if count == 1 else f"{{{count}{{{item}}}}}" for item, count in runs]
    return items[0] if len(items) == 1 else f"{{ {', '.join(items)} }}"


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
    whole = rf"(?<=[< ]= )({_ANONYMOUS})(?=;)|(?<=\()({_ANONYMOUS})(?=\))"
    return written(re.sub(whole, lambda found: found[0] if found[0] in names else terms[found[0]], module))


def _header(opening: str, ports: Sequence[str], statements: Sequence[str]) -> str:
    """An ANSI port list, in which each port is declared once."""
    declared = [found.groups("") for each in statements if (found := re.fullmatch(r"  (\w+) (\[.*\] )?(\w+);\n", each))]
    directions = {name: word for word, _, name in declared if word in ("input", "output")}
    kinds = {name: f"{word:<4} {bits}" for word, bits, name in declared if word in ("wire", "reg")}
    lines = [f"  {directions[port]:<6} {kinds[port]}{port}" for port in ports]
    return f"{opening}(\n" + ",\n".join(lines) + "\n);\n"


def _case(process: str) -> str:
    """Each arm of a `Scope.case` is one assignment, and it has a default, so it needs no `begin` and no first value."""
    subject = re.findall(r"casez \((.*)\)", process)[0]
    arms = "".join(f"      {label}: {action}\n" for label, action in re.findall(r"^ +(\S+):\n +(.*)$", process, re.M))
    return f"  always @*\n    case ({subject})\n{arms}    endcase\n"


def _with_state_names(body: str, states: Sequence[str]) -> str:
    width = (len(states) - 1).bit_length()

    def named(text: re.Match[str]) -> str:
        return re.sub(rf"\b{width}'h(\w+)", lambda code: states[int(code[1], 16)], text[0])

    names = "".join(f"  localparam [{width - 1}:0] {name} = {width}'h{code:x};\n" for code, name in enumerate(states))
    return names + re.sub(r"\bstate [=<]= \w+'h\w+|^.*: next_state = .*$", named, body, flags=re.M) if states else body


def _subject(statement: str) -> str | None:
    found = re.match(r"  (?:assign |(?:input|output|wire|reg) (?:\[\d+:0\] )?)(\w+)", statement)
    return found[1] if found else None


def _is_driver(statement: str, idle: set[str]) -> bool:
    return statement.startswith("  assign ") and _subject(statement) not in idle


def _target(statement: str) -> str:
    """The name that a statement declares, drives or gives to an instance."""
    patterns = (r"(\w+)(?:\[.*\])? <= ", r": (\w+) = ") if statement.startswith("  always") else (r"(\w+) \(\n",)
    found = (match[1] for pattern in patterns if (match := re.search(pattern, statement)))
    return _subject(statement) or next(found, "")
