"""The register map in `spec`, behind a port that belongs to no bus. An adapter turns each transfer into an access."""

from typing import Any

from amaranth.hdl import Cat, Const, Module, Mux, Signal, Value
from amaranth.lib import stream
from amaranth.lib.wiring import In, Member, Out, Signature

from svmgen.spec import Design
from svmgen.spec.registers import (
    WORD_BITS,
    Register,
    WeightWindow,
    address_bits,
    registers,
    score_window,
    weight_window,
)

from ..build.control import Control, set_or_clear, wire
from ..build.logic import LOW, any_of, count_bits, masked, pieces, resized, select
from ..ports import weight_port

Fields = dict[str, Value]


def register_port(design: Design) -> Signature:
    """One read or write of a word. It is `active` in all of its clocks, and `start` marks the first.

    `address`, `write`, `data` and `all_bytes` stand until it is `done`, and in that clock `error` and `value` count.
    """
    request = {"start": Out(1), "active": Out(1), "write": Out(1), "address": Out(address_bits(design) - 2)}
    answer = {"done": In(1), "error": In(1), "value": In(WORD_BITS)}
    return Signature({**request, "data": Out(WORD_BITS), "all_bytes": Out(1), **answer})


def fields(design: Design, *names: str) -> Signature:
    """These fields of the register map. A counter's is the bit that it counts, and one that the map lacks has none."""
    widths = _widths(design, "read", "write-one-to-clear", "counter", "read-write")
    return Signature({name: Out(widths.get(name, 0)) for name in names})


def _widths(design: Design, *kinds: str) -> dict[str, int]:
    chosen = (each for name, each in registers(design).items() if each.access in kinds and name != "irq_enable")
    return {field.name: 1 if each.access == "counter" else field.width for each in chosen for field in each.fields}


class RegisterBank(Control):
    """`settings` are the fields that the host sets, and `events` those that the core moves.

    Without streams, it hands on the writes to `header`, and those to `features`, which need `sample_open`.
    """

    suffix = "bus_registers"
    summary = "The registers, the interrupt, and the windows onto the scores and the weights."

    def members(self) -> dict[str, Member]:
        design = self.design
        members = {
            "host": In(register_port(design)),
            "settings": Out(fields(design, *_widths(design, "read-write"))),
            "events": In(fields(design, *_widths(design, "read", "write-one-to-clear", "counter"))),
            "sample_queued": In(int(design.interface.has_irq and design.words > 1)),
        }
        if design.learns:
            members["access"] = Out(weight_port(design))
        if design.interface.has_irq:
            members |= dict.fromkeys(["header", "features"], Out(stream.Signature(WORD_BITS)))
            members |= {"sample_open": In(1), "score": In(design.classifiers * design.score_bits), "irq": Out(1)}
        return members

    def elaborate(self, platform: object) -> Module:
        m, host, described = Module(), self.host, registers(self.design)
        at = {name: wire(m, host.address == each.offset // 4, f"at_{name}") for name, each in described.items()}
        writing = wire(m, host.start & host.write & host.all_bytes)
        allowed = wire(m, ~host.write | host.all_bytes)
        held = {name: self._register(m, each, writing & at[name]) for name, each in described.items()}
        writable = {name: at[name] for name, each in described.items() if each.writable}
        readable = list(at.values())
        register_value = Signal(WORD_BITS)
        m.d.comb += [host.done.eq(host.start), host.value.eq(register_value)]

        if scores := score_window(self.design):
            causes = held["events"] | held["flags"]
            m.d.comb += self.irq.eq(any_of([bit & causes[name] for name, bit in held["irq_enable"].items()]))
            ready = held["result"].pop("ready")
            held["result"] = {name: masked(net, ready) for name, net in held["result"].items()} | {"ready": ready}
            writable["header"] &= self.settings.enable
            writable["features"] &= self.sample_open
            self._offer_words(m, at)
            readable.append(self._show_scores(m, scores, register_value))
        with m.Switch(wire(m, Cat(Const(0, 2), host.address), "offset")):
            for name, register in described.items():
                with m.Case(register.offset):
                    m.d.comb += register_value.eq(_word(register, held[name]))

        exists = Mux(host.write, any_of(list(writable.values())), any_of(readable))
        if self.design.learns:
            restoring = LOW
            if command := described.get("restore"):
                m.d.comb += self.access.restore.eq(at["restore"])
                restoring = writing & at["restore"] & host.data[command["weights"].lowest]
            exists |= self._serve_weights(m, allowed, restoring)
        m.d.comb += host.error.eq(~(allowed & exists))
        return m

    def _register(self, m: Module, register: Register, writing: Value) -> Fields:
        """Build it, and return what a read gives for each field that varies."""
        if register.access in ("constant", "command"):
            return {}
        written, shown = wire(m, writing, f"{register.name}_written"), {}
        for field in register.fields:
            name, given = field.name, self.host.data[field.lowest : field.lowest + field.width]
            if register.access == "read":
                shown[name] = getattr(self.events, name)
            elif register.access == "counter":
                shown[name], event = Signal(field.width, name=f"{name}_count"), getattr(self.events, name)
                with m.If(event | written):
                    m.d.sync += shown[name].eq(Mux(written, event, shown[name] + 1))
            elif register.access == "write-one-to-clear":
                shown[name] = Signal(name=f"{name}_flag")
                set_or_clear(m, shown[name], setting=getattr(self.events, name), clearing=written & given)
            else:
                masks = register.name == "irq_enable"
                shown[name] = Signal(field.width, init=field.value, name=name + "_enabled" * masks)
                with m.If(written):
                    m.d.sync += shown[name].eq(given)
                if not masks:
                    m.d.comb += getattr(self.settings, name).eq(shown[name])
        return shown

    def _offer_words(self, m: Module, at: Fields) -> None:
        host = self.host
        still_writing = wire(m, host.active & host.write & host.all_bytes)
        for name, wanted in (("header", self.settings.enable), ("features", 1)):
            words = getattr(self, name)
            m.d.comb += [words.valid.eq(still_writing & at[name] & wanted), words.payload.eq(host.data)]
            with m.If(words.valid):
                m.d.comb += host.done.eq(words.ready)

    def _show_scores(self, m: Module, window: WeightWindow, register_value: Value) -> Value:
        """Returns whether the access reads a score of a result that is ready."""
        host, design, top = self.host, self.design, count_bits(window.base // 4)
        row = host.address[count_bits(window.class_stride // 4) : top]
        is_score = wire(m, (host.address[top:] == 1) & (row < design.classifiers) & self.events.ready & ~host.write)
        shown_score = wire(m, masked(select(row, pieces(self.score, design.score_bits)), is_score))
        words = pieces(resized(shown_score, 8 * window.class_stride, signed=True), WORD_BITS)
        m.d.comb += host.value.eq(register_value | select(host.address, words))
        return is_score

    def _serve_weights(self, m: Module, allowed: Value, restoring: Value) -> Value:
        """Make requests of the accesses to weights and centres. Returns whether the address names one."""
        host, design, access = self.host, self.design, self.access
        wide, centres = int(weight_window(design).stride > 4), design.centre_map
        window, is_centre = (host.address[:-1], host.address[-1]) if centres else (host.address, LOW)
        half, index, row = window[:wide], window[wide : wide + design.index_bits], window[wide + design.index_bits : -1]
        exists = window[-1] & (index < design.learner_dim + 1) & (row < design.classifiers)
        m.d.comb += [
            access.write.eq(host.write),
            access.row.eq(row),
            access.index.eq(index),
            access.value.eq(host.data),
        ]
        if centres:  # a coordinate passes as a weight does, and always in one word
            feature, number = window[: centres.feature_bits], window[centres.feature_bits :]
            exists = Mux(is_centre, (number < centres.vectors) & (feature < centres.dim), exists)
            places = (resized(each, centres.index_bits - 1) for each in (window, index))
            m.d.comb += access.index.eq(Cat(Mux(is_centre, *places), is_centre))
        is_weight = wire(m, exists)

        asking = at_weight = wire(m, host.start & allowed & is_weight, "at_weight")
        if wide:  # the low word of a write waits here for the high one
            asking = wire(m, at_weight & (half | is_centre | ~host.write), "asking")
            low_word = Signal(WORD_BITS)
            with m.If(at_weight & ~asking):
                m.d.sync += low_word.eq(host.data)
            m.d.comb += access.value.eq(Cat(Mux(is_centre, host.data, low_word), host.data))
        requesting = wire(m, asking | restoring)
        pending = Signal()
        # A request may not overtake a sample that was written before it.
        m.d.comb += access.valid.eq(pending & ~self.sample_queued.any())
        taken = wire(m, access.valid & access.ready)
        with m.If(requesting):
            m.d.sync += pending.eq(1)
            m.d.comb += host.done.eq(0)
        with m.Elif(taken):
            m.d.sync += pending.eq(0)
        with m.If(taken & host.write | access.read_valid):
            m.d.comb += host.done.eq(1)
        with m.If(is_weight):
            words = pieces(resized(access.read_value, WORD_BITS << wide, signed=True), WORD_BITS)
            m.d.comb += host.value.eq(select(half & ~is_centre, words))
        return is_weight


def _word(register: Register, shown: Fields) -> Value:
    if not shown:
        return Const(register.value, WORD_BITS)
    parts: list[Value] = []
    for field in sorted(register.fields, key=lambda field: field.lowest):
        parts += [Const(0, field.lowest - len(Cat(parts))), shown[field.name]]
    return Cat(parts)


def connect_fields(m: Module, source: Any, sink: Any) -> None:
    """Join those fields that both have."""
    shared = (name for name in source.signature.members if name in sink.signature.members)
    m.d.comb += [getattr(sink, name).eq(getattr(source, name)) for name in shared]
