"""The AXI4-Lite port, made from the register map in `spec`."""

from dataclasses import dataclass

from amaranth.hdl import Cat, Const, Mux, Value

from svmgen.spec import Design
from svmgen.spec.registers import Register, registers, weight_window

from .block import Block
from .counting import Offset
from .logic import any_of, below, count_bits, pieces, resized, select
from .scope import LOW, Scope

_WORD = 32


@dataclass(frozen=True)
class RegisterFile(Block):
    """A field that the host sets is an output of its name. Every other one that varies is an input: an event."""

    design: Design

    suffix = "bus_registers"
    summary = "AXI4-Lite: the registers and the window onto the weights, one access at a time."

    def _fields(self, *kinds: str) -> dict[str, int]:
        chosen = [register for register in registers(self.design).values() if register.access in kinds]
        return {field.name: 1 for register in chosen for field in register.fields}

    @property
    def inputs(self) -> dict[str, int]:
        bus = {name: width for name, width in self.design.inputs.items() if name.startswith("s_axil_")}
        core = {"weight_ready": 1, "read_valid": 1, "read_value": self.design.bw}
        return {"rst": 1, **bus, **core, **self._fields("read", "write-one-to-clear", "counter")}

    @property
    def outputs(self) -> dict[str, int]:
        design = self.design
        bus = {name: width for name, width in design.outputs.items() if name.startswith("s_axil_")}
        place = {"weight_class": count_bits(design.classifiers), "weight_index": design.index_bits}
        core = {"weight_valid": 1, "weight_write": 1, **place, "weight_value": design.bw}
        return {**bus, **core, **self._fields("read-write")}

    @property
    def parts(self) -> list[Block]:
        return [Offset(_WORD)] * len(self._fields("counter"))

    def build(self, scope: Scope) -> None:
        bus = {name.removeprefix("s_axil_"): net for name, net in scope.ports.items() if name.startswith("s_axil_")}
        scope.ignore(bus["awprot"], bus["arprot"], bus["awaddr"][:2], bus["araddr"][:2])
        occupied, write = scope.signal("occupied"), scope["weight_write"]
        may_write = scope.wire("may_write", bus["awvalid"] & bus["wvalid"] & ~bus["bvalid"] & ~occupied)
        may_read = scope.wire("may_read", bus["arvalid"] & ~bus["rvalid"] & ~occupied)
        # When both wait, they take turns.
        will_write = scope.wire("will_write", may_write & ~(may_read & write))
        scope.assign(bus["wready"], scope.latch(bus["awready"], will_write))
        scope.latch(bus["arready"], may_read & ~will_write)

        accepting = scope.wire("accepting", bus["awready"] | bus["arready"])
        scope.latch(write, bus["awready"], accepting)
        address = scope.register("word_address", Mux(bus["awready"], bus["awaddr"][2:], bus["araddr"][2:]), accepting)
        data = scope.register("data", bus["wdata"], bus["awready"])
        whole = scope.register("whole", bus["wstrb"].all(), bus["awready"])
        acting = scope.register("acting", accepting)
        allowed = scope.wire("allowed", ~write | whole)

        is_register, register_value = self._registers(scope, address, data, acting & write & whole)
        is_weight, asking, weight_value = self._weights(scope, address, data, acting & allowed)
        error = scope.wire("error", ~(allowed & (is_register | is_weight)))
        written = scope["weight_valid"] & scope["weight_ready"] & write
        done = scope.wire("done", acting & ~asking | written | scope["read_valid"])
        scope.latch(occupied, may_write | may_read | occupied & ~done)
        for channel, turn in (("b", write), ("r", ~write)):
            answering, valid = scope.wire(f"{channel}_answering", done & turn), bus[f"{channel}valid"]
            scope.latch(valid, answering | valid & ~bus[f"{channel}ready"])
            scope.assign(bus[f"{channel}resp"], Cat(LOW, scope.register(f"{channel}_error", error, answering)))
        value = scope.wire("value", Mux(error, 0, Mux(is_weight, weight_value, register_value)))
        scope.latch(bus["rdata"], value, done & ~write)

    def _registers(self, scope: Scope, address: Value, data: Value, writing: Value) -> tuple[Value, Value]:
        """Whether the access is to a register that allows it, and that register's value."""
        described = list(registers(self.design).values())
        writing = scope.wire("writing", writing)
        named = {
            each: scope.equals(f"at_{each.name}", address, each.offset // 4) for each in described if each.writable
        }
        values = [self._register(scope, each, data, writing & named.get(each, LOW)) for each in described]
        exists = Mux(scope["weight_write"], any_of(list(named.values())), below(address, len(described)))
        return scope.wire("is_register", exists), select(scope, "register_value", address, values)

    def _register(self, scope: Scope, register: Register, data: Value, written: Value) -> Value:
        if register.access == "constant":
            return Const(register.value, _WORD)
        if register.writable:
            written = scope.wire(f"{register.name}_written", written)
        if register.access == "counter":
            event, count = scope[register.name], scope.signal(f"{register.name}_count", _WORD)
            more = scope.place(f"{register.name}_step", Offset(_WORD), {"value": count})["result"]
            return scope.latch(count, Mux(written, resized(event, _WORD), more), event | written)
        bits = [LOW] * _WORD
        for field in register.fields:
            net, bit = scope[field.name], data[field.lowest]
            if register.access == "read-write":
                scope.latch(net, bit, written, field.value)
            elif register.access == "write-one-to-clear":
                flag = scope.signal(f"{field.name}_flag")
                net = scope.latch(flag, net | flag & ~(written & bit))
            bits[field.lowest] = net
        return Cat(bits)

    def _weights(self, scope: Scope, address: Value, data: Value, acting: Value) -> tuple[Value, Value, Value]:
        """Whether the address names a weight, whether the core is asked for it now, and the word that it gives."""
        design, write = self.design, scope["weight_write"]
        wide = int(weight_window(design).stride > 4)
        half, index, row = (
            address[:wide],
            address[wide : wide + design.index_bits],
            address[wide + design.index_bits : -1],
        )
        is_weight = scope.wire("is_weight", address[-1] & below(index, design.dim + 1) & below(row, design.classifiers))
        scope.drive("weight_index", index)
        scope.drive("weight_class", row[: len(scope["weight_class"])])

        acting = scope.wire("at_weight", acting & is_weight)
        asking, value = acting, data
        if wide:
            asking = scope.wire("asking", acting & (half | ~write))
            value = Cat(scope.register("low_word", data, acting & ~asking), data)
        scope.drive("weight_value", value[: design.bw])
        scope.ignore(data)
        scope.latch(scope["weight_valid"], asking | scope["weight_valid"] & ~scope["weight_ready"])
        words = pieces(resized(scope["read_value"], _WORD << wide, signed=True), _WORD)
        return is_weight, asking, select(scope, "weight_word", half, words)
