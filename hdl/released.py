"""The control logic of Verilog style 1, which kept its states in separate flags. It is never generated any more.

A proof pairs registers by name, so the twin of a stored core of that style must have these flags.
"""

from amaranth.hdl import Value

from .build.scope import Nets, Scope


def sweep_flags(scope: Scope, fetch: Nets, sweeping: Value, taken: Value, training: Value, ending: Value) -> None:
    waiting, at_end = scope.signal("waiting"), scope.register("at_end", ending, sweeping)
    due, scored, cleared = taken | waiting, scope["scoring"] & at_end, scope["clearing"] & at_end
    finishing = scope.register("predicted", scored & ~training) | scope["updating"] & at_end
    scope.flip_flop(waiting, due & scope["accessing"])
    scope.flip_flop(fetch["clear"], fetch["clear"] & ~ending, reset=1)
    scope.flip_flop(fetch["score"], due & ~scope["accessing"] | fetch["score"] & ~ending)
    scope.flip_flop(fetch["update"], scored & training | fetch["update"] & ~ending)
    out_valid, out_ready = scope["out_valid"], scope["out_ready"]
    scope.flip_flop(out_valid, finishing | out_valid & ~out_ready)
    scope.flip_flop(scope["in_ready"], cleared | out_valid & out_ready | scope["in_ready"] & ~taken)
    scope.flip_flop(scope["idle"], cleared | finishing | scope["idle"] & ~taken)


def access_flags(scope: Scope, steps: Nets, requested: Value, write: Value) -> None:
    following = (requested, steps["LOCATE"], steps["FETCH"] & write, steps["FETCH"] & ~write)
    for flag, value in zip(steps.values(), following, strict=True):
        scope.flip_flop(flag, value)


def packet_flags(scope: Scope, phases: Nets, header: Value, ending: Value, closing: Value) -> None:
    (filling, complete, skipping), dropped = phases.values(), scope["dropped"]
    scope.flip_flop(filling, (header | filling & ~ending) & ~dropped)
    scope.flip_flop(complete, ending & ~dropped | complete & ~scope["started"])
    scope.flip_flop(skipping, (dropped | skipping) & ~closing)
