"""Fills the manual's tables of ports and registers from the specification: python bench/spec_tables.py"""

from manual import fill, table

from svmgen.spec import Design
from svmgen.spec.registers import OFFSETS, address_bits, registers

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
    "ceil(log2 steps)": lambda design: design.gamma_shift_bits,
}
# Learning cores are described with the options that add ports and registers.
LEARNING = [size | {"gamma_steps": steps, "restore": True} for size, steps in zip(SIZES, (2, 4), strict=True)]
ONLY_WITH = {
    "load_class": "many classes",
    "weight_class": "many classes",
    "gamma_shift": "[`--gamma-steps`](field.md#choosing-the-step-size)",
    **dict.fromkeys(["restore", "weight_restore"], "[`--restore`](field.md#restoring-the-weights)"),
}
KINDS = {
    "parallel-ports": (LEARNING, lambda size: Design(**size)),
    "folded-ports": (LEARNING, lambda size: Design(**size, lanes=size["dim"] // 10)),
}
ON_AXI = [Design(**size, bus="axi", bus_width=width) for size, width in zip(LEARNING, (64, 256), strict=True)]
ON_APB = [Design(**size, bus="apb") for size in LEARNING]


def width_formula(port, designs):
    widths = [(design.inputs | design.outputs)[port] for design in designs]
    if len(set(widths)) == 1:
        return str(widths[0])
    for text, formula in FORMULAS.items():
        if list(map(formula, designs)) == widths:
            return text
    raise LookupError(f"No formula gives the width of {port}: add one to FORMULAS.")


def only_with(name):
    return f" Only with {ONLY_WITH[name]}." if name in ONLY_WITH else ""


def port_table(sizes, make):
    """All ports but the clock and the reset, with the meanings that they have in a core of two classes."""
    designs, binary = [make(size) for size in sizes], make(sizes[0] | {"classes": 2})
    rows = [
        (
            f"`{port.name}`",
            "in" if port.is_input else "out",
            width_formula(port.name, designs),
            port.meaning.replace(str(binary.dim), "D") + only_with(port.name),
        )
        for bundle in binary.interface.bundles.values()
        for port in bundle
    ]
    return table(["Port", "Direction", "Bits", "Meaning"], rows, 4)


def bus_port_table(*buses):
    """A standard bus needs no meanings, so each bundle gets one row. Each argument holds designs on one bus."""
    rows = []
    for designs in buses:
        for name, ports in designs[0].interface.bundles.items():
            sides = [[port for port in ports if port.is_input is side] for side in (True, False)]
            title = f"`{name}_`" if ports[0].name.startswith(name) else "none, on APB"
            rows += [(title, *(listed(name, side, designs) for side in sides))] * (name != "interrupt")
    return table(["Prefix", "Inputs", "Outputs"], rows, 3)


def listed(prefix, ports, designs):
    widths = {port.name.removeprefix(f"{prefix}_"): width_formula(port.name, designs) for port in ports}
    return ", ".join(f"`{name}`" + f" ({width})" * (width != "1") for name, width in widths.items())


def register_table(designs, first_offset=0):
    one, other = map(registers, designs)

    def described(register, field):
        bits = f"{field.lowest + field.width - 1}:" * (field.width > 1) + str(field.lowest)
        if field.width != other[register.name][field.name].width:
            bits = f"{'ceil(log2 steps)' if register.name == 'gamma_shift' else 'ceil(log2 K)'} - 1:0"
        named = f"`{field.name}`[{bits}]: " * (field.name != register.name)
        fixed = field.value and field.value == other[register.name][field.name].value
        first = f" Resets to {field.value:{'#x' if field.width > 1 else 'd'}}." * bool(fixed)
        return named + field.meaning + first + only_with(register.name)

    rows = [
        (f"0x{each.offset:02X}", f"`{name}`", each.access, "<br>".join(described(each, field) for field in each.fields))
        for name, each in one.items()
        if each.offset >= first_offset
    ]
    return table(["Offset", "Register", "Access", "Fields"], rows, 4)


def tables():
    """The text for each place."""
    plain = {place: port_table(*kind) for place, kind in KINDS.items()}
    return plain | {
        "axi-registers": register_table(ON_AXI),
        "bus-ports": bus_port_table(ON_APB, ON_AXI),
        "sample-registers": register_table(ON_APB, OFFSETS["header"]),
    }


if __name__ == "__main__":
    for place, text in tables().items():
        print(f"Wrote {place} to {fill(place, text)}")
