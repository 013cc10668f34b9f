"""The register map in `spec` and the window onto the weights, behind a port that belongs to no bus.

An adapter gives the module these bundles, turns its bus's transfers into a `RegisterAccess`, and calls `serve`.
"""

from typing import NamedTuple

from amaranth.hdl import Cat, Const, Mux, Value
from amaranth.lib.wiring import In, Member, Out, Signature

from svmgen.spec import Design
from svmgen.spec.ports import weight_ports
from svmgen.spec.registers import Field, Register, registers, weight_window

from ..arith.counting import Offset
from ..build.block import bundle
from ..build.logic import any_of, below, pieces, resized, select
from ..build.scope import LOW, NOTHING, Scope

_WORD = 32


class RegisterAccess(NamedTuple):
    """One read or write. `acting` is high for its first clock, and the rest stands until it is done."""

    acting: Value
    write: Value
    address: Value  # of a word
    data: Value
    whole: Value  # a write has all of its bytes


class RegisterAnswer(NamedTuple):
    """`error` and `value` count in the clock in which `done` is high."""

    done: Value
    error: Value
    value: Value


def core_side(design: Design) -> dict[str, Member]:
    """The core's weight port, an input for each field that it moves, and an output for each that the host sets."""

    def fields(*kinds: str) -> list[Field]:
        return [
            field for each in registers(design, bursts=False).values() if each.access in kinds for field in each.fields
        ]

    return {
        "access": In(bundle(weight_ports(design, handshake=True))),
        "events": In(Signature({field.name: Out(1) for field in fields("read", "write-one-to-clear", "counter")})),
        "control": Out(Signature({field.name: Out(field.width) for field in fields("read-write")})),
    }


def serve(scope: Scope, design: Design, access: RegisterAccess) -> RegisterAnswer:
    """Carry out an access. Its `write` must be the port `weight_write`."""
    allowed = scope.wire("allowed", ~access.write | access.whole)
    is_register, register_value, restoring = _registers(scope, design, access)
    permitted = access._replace(acting=access.acting & allowed)
    is_weight, asking, weight_value = _weights(scope, design, permitted, restoring)
    error = scope.wire("error", ~(allowed & (is_register | is_weight)))
    written = scope["weight_valid"] & scope["weight_ready"] & access.write
    done = scope.wire("done", access.acting & ~asking | written | scope["read_valid"])
    return RegisterAnswer(done, error, scope.wire("value", Mux(error, 0, Mux(is_weight, weight_value, register_value))))


def _registers(scope: Scope, design: Design, access: RegisterAccess) -> tuple[Value, Value, Value]:
    """Whether the access is to a register that allows it, that register's value, and whether it starts a restore."""
    described, address = list(registers(design, bursts=False).values()), access.address
    writing = scope.wire("writing", access.acting & access.write & access.whole)
    named = {each: scope.equals(f"at_{each.name}", address, each.offset // 4) for each in described if each.writable}
    values = {each.offset: _register(scope, each, access.data, writing & named.get(each, LOW)) for each in described}
    after_gap = [named[each] for place, each in enumerate(described) if each.offset != 4 * place]
    readable = any_of([below(address, len(described) - len(after_gap)), *after_gap])
    exists = Mux(access.write, any_of(list(named.values())), readable)
    restoring = NOTHING
    if command := registers(design, bursts=False).get("restore"):
        asked = access.data[command["weights"].lowest]
        restoring = scope.wire("restoring", writing & scope.drive("weight_restore", named[command]) & asked)
    offset = scope.wire("offset", Cat(Const(0, 2), address))
    return scope.wire("is_register", exists), scope.case("register_value", offset, values, Const(0, _WORD)), restoring


def _register(scope: Scope, register: Register, data: Value, written: Value) -> Value:
    if register.access in ("constant", "command"):
        return Const(register.value, _WORD)
    if register.writable:
        written = scope.wire(f"{register.name}_written", written)
    if register.access == "counter":
        event, count = scope[register.name], scope.signal(f"{register.name}_count", _WORD)
        more = scope.place(f"{register.name}_step", Offset(_WORD), value=count)["result"]
        return scope.flip_flop(count, Mux(written, resized(event, _WORD), more), event | written)
    bits = [LOW] * _WORD
    for field in register.fields:
        net, given = scope[field.name], data[field.lowest : field.lowest + field.width]
        if register.access == "read-write":
            scope.flip_flop(net, given, written, field.value)
        elif register.access == "write-one-to-clear":
            flag = scope.signal(f"{field.name}_flag")
            net = scope.flip_flop(flag, net | flag & ~(written & given))
        bits[field.lowest : field.lowest + field.width] = list(net)
    return Cat(bits)


def _weights(scope: Scope, design: Design, access: RegisterAccess, restoring: Value) -> tuple[Value, Value, Value]:
    """Whether the address names a weight, whether the core gets a request now, and the word that it gives."""
    address, data, wide = access.address, access.data, int(weight_window(design).stride > 4)
    window = address[:-1] if design.centre_map else address
    half, index, row = window[:wide], window[wide : wide + design.index_bits], window[wide + design.index_bits : -1]
    exists, completes = window[-1] & below(index, design.learner_dim + 1) & below(row, design.classifiers), half
    if centres := design.centre_map:  # a coordinate passes as a weight does, and always in one word
        upper, feature, number = address[-1], window[: centres.feature_bits], window[centres.feature_bits :]
        exists = Mux(upper, below(number, design.learner_dim) & below(feature, design.dim), exists)
        index = Cat(Mux(upper, *(resized(each, centres.index_bits - 1) for each in (window, index))), upper)
        half, completes = (half & ~upper, half | upper) if wide else (half, half)
    is_weight = scope.wire("is_weight", exists)
    scope.drive("weight_index", index)
    scope.drive("weight_class", row[: len(scope["weight_class"])])

    acting = scope.wire("at_weight", access.acting & is_weight)
    asking, value = acting, data
    if wide:
        asking = scope.wire("asking", acting & (completes | ~access.write))
        low_word = scope.register("low_word", data, acting & ~asking)
        value = Cat(scope.wire("first_word", Mux(address[-1], data, low_word)) if centres else low_word, data)
    if len(restoring):
        asking = scope.wire("requesting", asking | restoring)
    scope.drive("weight_value", value[: len(scope["weight_value"])])
    scope.ignore(data)
    scope.flip_flop(scope["weight_valid"], asking | scope["weight_valid"] & ~scope["weight_ready"])
    words = pieces(resized(scope["read_value"], _WORD << wide, signed=True), _WORD)
    return is_weight, asking, select(scope, "weight_word", half, words)
