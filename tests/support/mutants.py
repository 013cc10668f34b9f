"""Random edits of a core's Verilog, and a simulation that tells an edited core from the original."""

import re
from dataclasses import replace

from svmgen.spec import Design
from svmgen.util import tools

from .cores import with_reset_weights

_BASE = Design(dim=2, bx=3, bf=3, bw=5, gamma=2**-2, lambda_=2**-2, int_bits=1)
KINDS = {
    "parallel": _BASE,
    "many classes": replace(_BASE, dim=1, classes=3),
    "folded": with_reset_weights(replace(_BASE, dim=4, lanes=1)),
    "axi": replace(_BASE, dim=1, bus="axi", bus_width=32),
    "carry-save": replace(_BASE, arith="carry-save"),
    "behavioural": replace(_BASE, bf=4, bx=4, arith="behavioral"),
    "rounding": replace(_BASE, dim=1, rounding="stochastic"),
    "async reset": replace(_BASE, dim=3, lanes=1, reset="async"),
    "frozen": replace(with_reset_weights(replace(_BASE, dim=4, classes=3)), frozen=True),
}

_SIGNAL = r"[a-z_]\w*(?:\[\d+(?::\d+)?\])?(?![\w\['])"
_OPERAND = rf"(?<=[=&|^~?:+*-] )({_SIGNAL})"
_VALUE = r"(?<== )([^;=]+)(?=;)"
_CONDITION = r"(?<=if \()(\w+)(?=\))"
_PIN = rf"(?<=\w\()({_SIGNAL})(?=\),?\n)"
_INDEX = r"(?<=words\[)(\w+)(?=\])"
_ASSIGN = r"assign (\w+) = ([^;]+);"
_CLOCKED = r"(always @\(posedge clk\)\s+if \(\w+\) \w+ <= [^;]+;\s+else)"
# Each keeps the value of \1 at one width or with one sign, and changes it at another.
_WIDTH_BOUND = [
    r"((\1 << 1) >> 1)",
    r"((\1 + \1) >> 1)",
    r"(~(~\1))",
    r"(-(-\1))",
    r"(\1 + 1 - 1)",
    r"(\1 * 2 / 2)",
    r"(\1 + 1'b1 - 1'b1)",
    r"{\1 + 2'd2 - 2'd2}",
    r"(~\1 ^ ~1'b0)",
    r"(~\1 == 0 ? ~1'b0 : \1)",
    r"(\1 | (\1 + 1'b1 == 0))",
]
_SIGN_BOUND = [
    r"$signed(\1)",
    r"$unsigned($signed(\1))",
    r"($signed(\1) >>> 0)",
    r"($signed(\1) + 1'b0)",
    r"($signed(\1) | 0)",
    r"(1'b1 ? $signed(\1) : 1'sb0)",
    r"($signed(\1) < 0 ? \1 : {\1})",
]

# By name: a pattern, and what may take the place of one of its matches.
PLAIN = {
    "operator": (r"(?<=[\w\])] )[&|^+*-](?= [\w($])", ["&", "|", "^", "+", "-", "~^", "&&"]),
    "inversion": (_OPERAND, [r"(~\1)", r"(!\1)"]),
    "lost inversion": (r"~ ", [""]),
    "constant": (r"(\d+'h)\w+", [r"\g<1>0", r"\g<1>1"]),
    "tied pin": (_PIN, ["1'b0", "1'b1", r"~\1", ""]),
    "other bit": (r"(?<=\w)\[\d+\]", ["[0]", "[1]", "[2]", "[99]", "[-1]"]),
    "condition": (_CONDITION, [r"!\1", "1'b1", "1'b0"]),
    "arms swapped": (rf"\? ({_SIGNAL}) : ({_SIGNAL})", [r"? \2 : \1"]),
    "comparison": (r"(?<=\) )<=|==", ["<", ">=", "!=", "==="]),
    "equivalent gate": (rf"({_SIGNAL}) & ({_SIGNAL});", [r"~(~\1 | ~\2);", r"\2 & \1;"]),
}
AIMED = {
    "operand's width": (_OPERAND, _WIDTH_BOUND),
    "operand's sign": (_OPERAND, _SIGN_BOUND),
    "condition's width": (_CONDITION, _WIDTH_BOUND + _SIGN_BOUND),
    "pin's width": (_PIN, [*_WIDTH_BOUND, *_SIGN_BOUND, r"{1'b0, \1}"]),
    "index": (_INDEX, [r"(\1[1] << 1) | \1[0]", r"\1[1] + \1[1] + \1[0]", *_WIDTH_BOUND[:2], *_SIGN_BOUND[:2]]),
    "lost sign": (r"\$signed", ["", "$unsigned"]),
    "declared sign": (r"\b(wire|reg) \[", [r"\1 signed ["]),
    "declared range": (r"\b(wire|reg) \[(\d+):0\]", [r"\1 [0:\2]", r"\1 [\2:1]", r"\1 [\2+1:0]", r"\1"]),
    "implicit net": (r"wire (\[\d+:0\] )?\w+;", [""]),
    "unknown": (_VALUE, [r"(\1) | 1'bx & 1'b1", r"(\1) ^ 1'bz", r"1'bx ? (\1) : 0", r"(\1) / 1'b0"]),
    "pragma": (
        _VALUE,
        [
            r"/* synopsys translate_off */ ~ /* synopsys translate_on */ (\1)",
            r"/*synthesistranslate_off*/ ~ /*synthesistranslate_on*/ (\1)",
            r"\n`ifndef SYNTHESIS\n ~ \n`endif\n (\1)",
            r"// to the end of the line\r ~ \n (\1)",
            r"/* ~ */ (\1) // ~ \\\n",
        ],
    ),
    "edge": (r"posedge clk", ["negedge clk", "clk", "posedge clk or negedge clk", "posedge ~clk"]),
    "reset's edge": (r", negedge rst_n", ["", ", posedge rst_n", ", rst_n"]),
    "reset's test": (r"!rst_n", ["rst_n", "~rst_n", "~rst_n != 0", "rst_n == 0", "!rst_n && clk"]),
    "clock as data": (_VALUE, [r"clk ^ ~(~clk) ? ~(\1) : (\1)", r"clk | (~(~(~clk))) ? (\1) : 0"]),
    "blocking": (r"(\b(?:else|if \(!?\w+\)) \w+) <=", [r"\1 ="]),
    "non-blocking": (r": data =", [": data <="]),
    "sensitivity": (r"@\(address\)", ["@(data)", "@(address[0])", "@*", "@(posedge address)"]),
    "label": (r"(\d+)'d(\d+):", [r"\1'sd\2:", r"\2:", r"9'd\2:", r"\1'bx:", r"\1'd0:"]),
    "wildcard": (
        r"case (\(state\)\s+)(\w+):",
        [r"casez \1\2:", r"casez \g<1>3'b??0:", r"case \g<1>3'b??0:", r"casez \g<1>3'bx00:", r"casez \g<1>2'b?0:"],
    ),
    "first value": (
        r"(?s)always @\*\s+(case \(state\).*?)default: ([^;]+;)\s+endcase",
        [
            r"always @* begin \2 \1 endcase end",
            r"always @* begin \1 endcase \2 end",
            r"always @* begin \2 if (1'b0) \1 endcase end",
        ],
    ),
    "lost default": (r"default: [^;]+;", [""]),
    "delay": (r"\bassign |(?<=\w <= )", [r"\g<0>#7 "]),
    "power-on value": (r"reg (\[\d+:0\] )?\w+(?=;)", [r"\g<0> = 1"]),
    "second driver": (_ASSIGN, [r"\g<0> assign \1 = 0;", r"\g<0> assign \1 = 'bz;", r"\g<0> assign \1 = ~(\2);"]),
    "second process": (r"always @\(posedge clk\)\s+if \((\w+)\) (\w+) <=", [r"always @(posedge clk) \2 <= 0; \g<0>"]),
    "last one wins": (_CLOCKED + r"([^;]+;)", [r"always @(posedge clk) begin \2 end", r"\1 begin \2 end"]),
}
MUTATIONS = PLAIN | AIMED


def applicable(verilog):
    """The names of the mutations that this core has a place for."""
    return [name for name in MUTATIONS if _places(verilog, name)]


def mutated(verilog, name, rng):
    """The edited text, and the edit in words."""
    place = rng.choice(_places(verilog, name))
    new = place.expand(rng.choice(MUTATIONS[name][1]))
    line = verilog.count("\n", 0, place.start()) + 1
    return verilog[: place.start()] + new + verilog[place.end() :], f"{name}, line {line}: {place[0]!r} to {new!r}"


def _places(verilog, name):
    def in_code(place):
        return "//" not in verilog[verilog.rfind("\n", 0, place.start()) + 1 : place.start()]

    return list(filter(in_code, re.finditer(MUTATIONS[name][0], verilog)))


def bench(design, clocks=400):
    """Random inputs that change in both halves of the clock, and a line of all outputs before each edge."""
    reset, active = design.reset_port, int(design.reset == "sync")
    # Most packets and accesses must be good ones, and a folded core needs time between resets.
    likely = {"s_axis_tkeep": "$random % 16 ? -1 : 0", "s_axil_wstrb": "$random % 16 ? -1 : 0"}
    likely |= {"load": "$random % 4 == 0", "weight_valid": "$random % 8 == 0", "s_axil_awvalid": "$random % 8 == 0"}
    likely[reset] = f"(step < 4 || step % 151 == 150) == {active}"
    inputs = {port: width for port, width in design.inputs.items() if port != "clk"}
    draw = " ".join(f"{port} = {likely.get(port, '$random >> 8')};" for port in inputs)
    return f"""module bench; reg clk = 0; integer step;
      {" ".join(f"reg [{width - 1}:0] {port};" for port, width in inputs.items())}
      {" ".join(f"wire [{width - 1}:0] {port};" for port, width in design.outputs.items())}
      {design.name} core({", ".join(f".{port}({port})" for port in [*design.inputs, *design.outputs])});
      initial begin
        for (step = 0; step < {2 * clocks}; step = step + 1) begin
          #1 {draw}
          #3 if (step > 3) $display("%b", {{{", ".join(design.outputs)}}});
          #1 clk = !clk;
        end
        $finish(0);
      end
    endmodule"""


def trace(design, verilog, scratch):
    """What Icarus prints of the core, or None if it does not take the file."""
    (scratch / "bench.v").write_text(bench(design))
    (scratch / "core.v").write_bytes(verilog.encode())
    if tools.run(["iverilog", "-s", "bench", "bench.v", "core.v"], scratch, seconds=120)[0]:
        return None
    return tools.run(["vvp", "-n", "a.out"], scratch, seconds=120)[1]


def told_apart(original, mutant):
    """Some output is other than the original's, where that is 0 or 1."""
    return len(original) != len(mutant) or any(a != b and a in "01" for a, b in zip(original, mutant, strict=True))
