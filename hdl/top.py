"""Which block is a design's top module, and how large it may be."""

from collections import Counter

from svmgen.spec import Design, InputError

from .block import Block, census
from .bus import AxiCore
from .cells import FullAdder, HalfAdder
from .datapath import Datapath
from .dot import MAX_PARTIAL_PRODUCTS
from .folded import Folded
from .frozen.core import Frozen
from .frozen.scores import MAX_TERMS

MAX_PORT_BITS = 65_536  # Amaranth's widest wire
MAX_SIDE_BITS = MAX_PORT_BITS - 3  # it numbers a module's inputs, with the clock and two constants, in the same range
MAX_ADDER_CELLS = 1_000_000


def top_block(design: Design) -> Block:
    return AxiCore(design) if design.bus else _core(design)


def _core(design: Design) -> Block:
    return Frozen(design) if design.frozen else Folded(design) if design.lanes else Datapath(design)


def checked_census(design: Design, behavioral: bool = False) -> Counter[Block]:
    """The blocks of a core, or of its behavioural twin, if it is within the limits."""
    core = _core(design)
    for port, width in (core.inputs | core.outputs).items():
        if width > MAX_PORT_BITS:
            raise _too_large(design, f"its port {port} would have {width:,} bits", MAX_PORT_BITS)
    products = design.word_features * design.bx * design.classifier_bits
    if design.arith == "carry-save" and not design.frozen and products > MAX_PARTIAL_PRODUCTS:
        raise _too_large(design, f"its tree would add {products:,} partial products", MAX_PARTIAL_PRODUCTS)
    if isinstance(core, Frozen) and (terms := core.scores.terms) > MAX_TERMS:
        raise _too_large(design, f"its scores would add {terms:,} shifted bits", MAX_TERMS)
    blocks = census(top_block(design), behavioral or design.arith == "behavioral")
    for block in blocks:
        for side, ports in (("inputs", block.inputs), ("outputs", block.outputs)):
            if (width := sum(ports.values())) > MAX_SIDE_BITS:
                raise _too_large(design, f"in one module the {side} together would have {width:,} bits", MAX_SIDE_BITS)
    if (cells := blocks[FullAdder()] + blocks[HalfAdder()]) > MAX_ADDER_CELLS:
        raise _too_large(design, f"it would have {cells:,} adder cells", MAX_ADDER_CELLS)
    return blocks


def _too_large(design: Design, size: str, limit: int) -> InputError:
    advice = "use fewer --lanes" if design.lanes else "fold it with --lanes"
    advice = "leave out --frozen, and fold it with --lanes" if design.frozen else advice
    return InputError(f"The design is too large ({advice}): {size}, and the limit is {limit:,}.")
