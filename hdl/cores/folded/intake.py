"""How a folded core takes the words of a sample, and where it keeps them.

A core that overlaps has two banks. It works on one while the other takes the next sample, up to its last word. That
word still waits for the result before it, so a sample starts, and meets the weights, just as without overlap.
"""

from amaranth.hdl import Cat, Value

from ...build.scope import Nets, Scope


def overlapping_ready(scope: Scope, free: Value, in_last: Value, taken: Value) -> Value:
    """Drive a sequencer's `bank`, and return its `in_ready`. `free` is high while it could start on a sample."""
    started = scope.signal("started")
    scope.flip_flop(started, started | free)
    scope.flip_flop(scope["bank"], scope["bank"] ^ taken)
    return free | started & ~in_last


def sample_ports(scope: Scope, sweep: Nets, word: Value) -> Nets:
    """The inputs of the sample's memory. Any `bank` is the lowest bit of an address."""
    written, read = sweep["in_word"], sweep["word"]
    if len(bank := sweep["bank"]):
        written, read = Cat(bank, written), Cat(scope.wire("working_bank", ~bank), read)
    writing = {"write": sweep["taking"], "write_address": written, "write_data": word}
    return writing | {"read": sweep["fetching"], "read_address": read}
