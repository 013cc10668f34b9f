"""The register map in `spec`, behind a port that belongs to no bus.

An adapter gives its module the bank's `core_side`, turns each transfer into a `RegisterAccess`, and calls `serve`.
"""

from dataclasses import dataclass
from functools import cached_property

from amaranth.hdl import Cat, Const, Mux, Value
from amaranth.lib.wiring import In, Member, Out, Signature

from svmgen.spec import Design
from svmgen.spec.ports import interrupt_ports, weight_ports
from svmgen.spec.registers import WORD_BITS, Register, registers, score_window

from ..arith.counting import Offset
from ..build.block import bundle
from ..build.logic import any_of, resized
from ..build.scope import LOW, NOTHING, Nets, Scope
from .access import RegisterAccess, RegisterAnswer
from .header import field_ports
from .samples import SAMPLE_WRITES
from .windows import serve_scores, serve_weights


@dataclass(frozen=True)
class RegisterBank:
    design: Design
    bursts: bool = True

    @cached_property
    def _map(self) -> dict[str, Register]:
        return registers(self.design, self.bursts)

    @property
    def core_side(self) -> dict[str, Member]:
        """The core's weight port, an input for each field that it moves, and an output for each that the host sets."""
        design = self.design

        def fields(*kinds: str) -> Signature:
            chosen = [each for name, each in self._map.items() if each.access in kinds and name != "irq_enable"]
            return field_ports(design, *(field.name for each in chosen for field in each.fields))

        members = {"access": In(bundle(weight_ports(design, handshake=True)))} if design.learns else {}
        members |= {"events": In(fields("read", "write-one-to-clear", "counter")), "control": Out(fields("read-write"))}
        if score_window(design):
            members |= {"writes": Out(SAMPLE_WRITES), "score": In(design.classifiers * design.score_bits)}
            members |= {"interrupt": Out(bundle(interrupt_ports())), "sample_queued": In(int(design.words > 1))}
        return members

    def serve(self, scope: Scope, access: RegisterAccess) -> RegisterAnswer:
        """Carry out an access. In a core that learns, the adapter must drive `weight_write` with its `write`."""
        design = self.design
        scope.ignore(access.data)
        allowed = scope.wire("allowed", ~access.write | access.whole)
        writing = scope.wire("writing", access.acting & access.write & access.whole)
        named = {name: scope.equals(f"at_{name}", access.address, each.offset // 4) for name, each in self._map.items()}
        value = self._registers(scope, access, writing, named)
        writable = {name: named[name] for name, each in self._map.items() if each.writable}
        done, exists = access.acting, any_of(list(named.values()))

        if scores := score_window(design):
            offered = self._offer_words(scope, access, named)
            writable["header"] &= scope["enable"]
            writable["features"] &= scope["sample_open"]
            is_score, score = serve_scores(scope, design, scores, access)
            done, exists, value = Mux(offered, ~scope["word_waits"], done), exists | is_score, value | score
        exists = scope.wire("is_register", Mux(access.write, any_of(list(writable.values())), exists))

        if design.learns:
            restoring = NOTHING
            if command := self._map.get("restore"):
                asked = access.data[command["weights"].lowest]
                restoring = scope.wire("restoring", writing & scope.drive("weight_restore", named["restore"]) & asked)
            permitted = access._replace(acting=access.acting & allowed)
            is_weight, asking, weight = serve_weights(scope, design, permitted, restoring)
            written = scope["weight_valid"] & scope["weight_ready"] & access.write
            done, exists = done & ~asking | written | scope["read_valid"], exists | is_weight
            value = Mux(is_weight, weight, value)
        error = scope.wire("error", ~(allowed & exists))
        if scope.style.released:  # a refused read gives zero without it
            value = Mux(error, 0, value)
        return RegisterAnswer(scope.wire("done", done), error, scope.wire("value", value))

    def _registers(self, scope: Scope, access: RegisterAccess, writing: Value, named: Nets) -> Value:
        """Build each register, and return the value of the one that is addressed, or zero."""
        held = {name: _fields(scope, each, access.data, writing & named[name]) for name, each in self._map.items()}
        if enabled := held.get("irq_enable"):
            causes = held["events"] | held["flags"]
            scope.drive("irq", any_of([bit & causes[name] for name, bit in enabled.items()]))
            ready = scope["ready"]
            held["result"] = {
                name: net if net is ready else scope.wire(f"shown_{name}", net & ready.replicate(len(net)))
                for name, net in held["result"].items()
            }
        values = {each.offset: _word(each, held[name]) for name, each in self._map.items()}
        offset = scope.wire("offset", Cat(Const(0, 2), access.address))
        return scope.case("register_value", offset, values, Const(0, WORD_BITS))

    def _offer_words(self, scope: Scope, access: RegisterAccess, named: Nets) -> Value:
        """Hand on the writes to `header` and `features`, and return whether this is one."""
        writing = scope.wire("still_writing", access.lasting & access.write & access.whole)
        scope.drive("offered_word", access.data)
        header = scope.drive("header_offered", writing & named["header"] & scope["enable"])
        return scope.wire("word_offered", header | scope.drive("features_offered", writing & named["features"]))


def _fields(scope: Scope, register: Register, data: Value, written: Value) -> Nets:
    """The net that a read gives for each field that varies."""
    if register.access in ("constant", "command"):
        return {}
    if register.writable:
        written = scope.wire(f"{register.name}_written", written)
    nets = {}
    for field in register.fields:
        name, given = field.name, data[field.lowest : field.lowest + field.width]
        net = scope.signal(f"{name}_enabled") if register.name == "irq_enable" else scope[name]
        if register.access == "counter":
            count = scope.signal(f"{name}_count", field.width)
            more = scope.place(f"{name}_step", Offset(field.width), value=count)["result"]
            net = scope.flip_flop(count, Mux(written, resized(net, field.width), more), net | written)
        elif register.access == "read-write":
            scope.flip_flop(net, given, written, field.value)
        elif register.access == "write-one-to-clear":
            flag = scope.signal(f"{name}_flag")
            net = scope.flip_flop(flag, net | flag & ~(written & given))
        nets[name] = net
    return nets


def _word(register: Register, nets: Nets) -> Value:
    if not nets:
        return Const(register.value, WORD_BITS)
    bits = [LOW] * WORD_BITS
    for field in register.fields:
        bits[field.lowest : field.lowest + field.width] = list(nets[field.name])
    return Cat(bits)
