"""What every bus does with the header of a sample, and with the counts of its result."""

from amaranth.hdl import Value
from amaranth.lib.wiring import Out, Signature

from svmgen.spec import Design
from svmgen.spec.registers import TRAIN_BIT, registers

from ..build.logic import below
from ..build.scope import LOW, Scope


def field_ports(design: Design, *names: str) -> Signature:
    """An output for each of these fields, or counters, which has no bits if the core's register map lacks it."""
    widths = {
        field.name: 1 if register.access == "counter" else field.width
        for register in registers(design).values()
        if register.access not in ("constant", "command") and register.name != "irq_enable"
        for field in register.fields
    }
    return Signature({name: Out(widths.get(name, 0)) for name in names})


def take_header(scope: Scope, design: Design, data: Value, taking: Value) -> Value:
    """Hold a header for the ports `y`, `train` and `gamma_shift`. Returns whether it would train on no class."""
    if not design.learns:
        return LOW
    train = scope.wire("will_train", data[TRAIN_BIT] & scope["learn"])
    scope.flip_flop(scope["y"], data[: design.class_bits], taking)
    scope.flip_flop(scope["train"], train, taking)
    scope.flip_flop(scope["gamma_shift"], scope["halvings"], taking)
    return train & ~below(data[:TRAIN_BIT], design.classes)


def count_result(scope: Scope, finished: Value, label: Value, training: Value) -> None:
    """Drive the events of those counters that the core has."""
    scope.drive("samples", finished)
    if len(scope["trained"]):
        trained = scope.drive("trained", finished & training)
        scope.drive("mistakes", trained & ~scope.equals("correct", scope["y_hat"], label))
