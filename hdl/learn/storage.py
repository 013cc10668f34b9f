"""How a lane's new weight is clamped, and where it is kept."""

from amaranth.hdl import Cat, Mux, Value

from ..build.logic import any_of
from ..build.scope import Scope


def clamped(scope: Scope, wide: Value, width: int) -> tuple[Value, Value]:
    """A value with too many bits, brought to the nearest that fits the width, and whether that changed it."""
    limit = sign = wide[-1]
    out_of_range = scope.wire("out_of_range", any_of([sign ^ bit for bit in wide[width - 1 : -1]]))
    if width > 1:
        limit = Cat(scope.wire("non_negative", ~sign).replicate(width - 1), sign)
    return scope.wire("clamped", Mux(out_of_range, limit, wide[:width])), out_of_range


def loading(scope: Scope, reset: int | None) -> Value:
    """Whether the lane takes `load_value`. Without a `reset` value of its own, it does so to reset and to restore."""
    load, restore = scope["load"], scope["restore"]
    if reset is not None:
        return load
    return scope.wire("loading", load | scope["rst"] | restore if len(restore) else load | scope["rst"])


def keep_in_register(scope: Scope, stepped: Value, unstepped: Value | None, reset: int | None) -> None:
    """Hold the lane's `weights` in a register. A restore wins over a load, and that over an update.

    Args:
        stepped: The updated weight. If the update is speculative, it is the one for a sample inside the margin.
        unstepped: Of a speculative update, the weight for a sample outside the margin. It has no bits if that is the
            old weight. The margin chooses last, so that its glitches reach little.
        reset: The weight after reset, or None if reset is a load, and so is a restore.
    """
    load, learning, load_value, restore = (
        loading(scope, reset),
        scope["learning"],
        scope["load_value"],
        scope["restore"],
    )
    written = Mux(load, load_value, stepped)
    if unstepped is not None and len(unstepped):
        otherwise = scope.wire("unstepped", Mux(load, load_value, unstepped))
        written = Mux(scope.wire("taking_step", scope["stepping"] & ~load), stepped, otherwise)
    elif unstepped is not None:
        scope.ignore(learning)
        learning = scope["stepping"]
    written, writing = scope.wire("written", written), scope.wire("writing", load | learning)
    scope.flip_flop(scope["weights"], written, writing, reset, clear=restore)


def return_to_memory(scope: Scope, stepped: Value, unstepped: Value | None) -> None:
    """Give the new weight as `updated`, for a memory outside the lane. The arguments are `keep_in_register`'s.

    A lane has no `stepping` if its memory is written only on a step.
    """
    if unstepped is not None and len(scope["stepping"]):
        stepped = Mux(scope["stepping"], stepped, unstepped if len(unstepped) else scope["weights"])
    scope.drive("updated", stepped)
