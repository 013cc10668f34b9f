"""Fills the manual's tables of ports and registers from the specification: make docs"""

from manual import fill, table

from svmgen.spec import Design
from svmgen.spec.architectures import interface_of
from svmgen.spec.registers import address_bits, registers

# The manual gives widths as formulas. Each port's is the one that holds at all of these sizes.
SIZES = (
    {"dim": 77, "bx": 7, "bf": 11, "bw": 19, "classes": 5},
    {"dim": 300, "bx": 3, "bf": 6, "bw": 37, "classes": 20, "gamma": 2**-3, "lambda_": 2**-2, "int_bits": 1},
)
FORMULAS = {
    "B_W": lambda design: design.bw,
    "D·B_X": lambda design: design.dim * design.bx,
    "P·B_X": lambda design: design.word_features * design.bx,
    "ceil(log2 K)": lambda design: design.class_bits,
    "ceil(log2(D+1))": lambda design: design.index_bits,
    "C·B_S": lambda design: design.classifiers * design.score_bits,
    "C·(D+1)·B_W": lambda design: design.weight_count * design.bw,
    "B_B": lambda design: design.stream_bits,
    "B_B/8": lambda design: design.stream_bits // 8,
    "B_A": address_bits,
}
KINDS = {
    "parallel-ports": lambda size: Design(**size),
    "folded-ports": lambda size: Design(**size, lanes=size["dim"] // 10),
    "frozen-ports": lambda size: Design(**size, frozen=True, reset_weights=(0,) * Design(**size).weight_count),
}
ON_AXI = [Design(**size, bus="axi", bus_width=width) for size, width in zip(SIZES, (64, 256), strict=True)]


def width_formula(port, designs):
    widths = [(design.inputs | design.outputs)[port] for design in designs]
    if len(set(widths)) == 1:
        return str(widths[0])
    for text, formula in FORMULAS.items():
        if list(map(formula, designs)) == widths:
            return text
    raise LookupError(f"No formula gives the width of {port}: add one to FORMULAS.")


def port_table(make):
    """All ports but the clock and the reset, with the meanings that they have in a core of two classes."""
    designs, binary = [make(size) for size in SIZES], make(SIZES[0] | {"classes": 2})
    rows = [
        (
            f"`{port.name}`",
            "in" if port.is_input else "out",
            width_formula(port.name, designs),
            port.meaning.replace(str(binary.dim), "D") + " Only with many classes." * (not port.width),
        )
        for bundle in interface_of(binary).bundles.values()
        for port in bundle
    ]
    return table(["Port", "Direction", "Bits", "Meaning"], rows, 4)


def bus_port_table(designs):
    """A standard bus needs no meanings, so each bundle gets one row."""

    def listed(prefix, ports):
        widths = {port.name.removeprefix(f"{prefix}_"): width_formula(port.name, designs) for port in ports}
        return ", ".join(f"`{name}`" + f" ({width})" * (width != "1") for name, width in widths.items())

    rows = [
        (f"`{prefix}_`", *(listed(prefix, [port for port in ports if port.is_input is side]) for side in (True, False)))
        for prefix, ports in interface_of(designs[0]).bundles.items()
    ]
    return table(["Prefix", "Inputs", "Outputs"], rows, 3)


def register_table(designs):
    one, other = map(registers, designs)

    def described(register, field):
        bits = f"{field.lowest + field.width - 1}:" * (field.width > 1) + str(field.lowest)
        named = f"`{field.name}`[{bits}]: " * (field.name != register.name)
        fixed = field.value and field.value == other[register.name][field.name].value
        return named + field.meaning + f" Resets to {field.value:{'#x' if field.width > 1 else 'd'}}." * bool(fixed)

    rows = [
        (f"0x{each.offset:02X}", f"`{name}`", each.access, "<br>".join(described(each, field) for field in each.fields))
        for name, each in one.items()
    ]
    return table(["Offset", "Register", "Access", "Fields"], rows, 4)


def tables():
    """The text for each place."""
    plain = {place: port_table(make) for place, make in KINDS.items()}
    return plain | {"axi-ports": bus_port_table(ON_AXI), "axi-registers": register_table(ON_AXI)}


if __name__ == "__main__":
    for place, text in tables().items():
        print(f"Wrote {place} to {fill(place, text)}")
