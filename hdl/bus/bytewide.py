"""A core behind the byte-wide interface."""

from dataclasses import dataclass
from typing import Any

from amaranth.hdl import Cat, Const, Module, Mux, Signal, Value
from amaranth.lib.wiring import Member

from svmgen.spec.bytewide import ADDRESS_BITS, STANDS_BIT, ByteAddress, ByteCommand, Messages, bytes_for
from svmgen.spec.registers import TRAIN_BIT, identity

from ..build.block import Block
from ..build.control import Control, Submodule, wire
from ..build.logic import HIGH, LOW, NOTHING, masked, pieces, resized, select, split, with_low_zeros
from ..cores.handshake import Handshake
from ..ports import bus_members


@dataclass(unsafe_hash=True)
class ByteCore(Control):
    """One shift register gathers every message, and a message's last byte goes straight from the pins to the core.

    So nothing counts bytes, and a host that stops leaves nothing behind but a part of a sample, which START drops.
    `ready` is high only while the core rests, so each command passes in one clock.
    """

    core: Block

    suffix = ""
    summary = "The core behind its byte-wide interface."

    def members(self) -> dict[str, Member]:
        return bus_members(self.design)

    def elaborate(self, platform: object) -> Module:
        m, design, host, messages = Module(), self.design, self.host, Messages(self.design)
        is_direct = not design.plain_ports.can_stall
        core: Any = Handshake(design, self.core, holds_reads=False) if is_direct else Submodule(self.core)
        m.submodules.core = core
        m.d.comb += host.ready.eq((core.sample.ready | core.result.valid) & (core.access.ready if design.learns else 1))
        reading = wire(m, host.command == ByteCommand.READ)
        passing = wire(m, host.valid & host.ready & ~reading)
        given = {each: wire(m, passing & (host.command == each), each.name.lower()) for each in ByteCommand}
        earlier = Signal(max(messages.longest - 8, sum(messages.place)), reset_less=design.classifiers == 1)
        message = Cat(host.data_in, earlier)
        with m.If(passing):
            m.d.sync += earlier.eq(message)

        m.d.comb += core.sample.x.eq(with_low_zeros(message[: sum(messages.word)], design.bx, messages.word))
        m.d.comb += core.sample.valid.eq(given[ByteCommand.WORD])  # while a result stands, the core finishes no sample
        m.d.comb += [core.sample.abort.eq(given[ByteCommand.START]), core.result.ready.eq(given[ByteCommand.START])]
        address = wire(m, masked(host.data_in[:ADDRESS_BITS], reading))
        shown = {
            ByteAddress.RESULT: masked(Cat(resized(core.result.y_hat, STANDS_BIT), HIGH), core.result.valid),
            ByteAddress.IDENTITY: Const(identity(design), 32),
            ByteAddress.SCORE: select(earlier, pieces(core.result.score, design.score_bits)),
        }
        if design.learns:
            shown[ByteAddress.FLAGS] = self._hold_header(m, core, message, given[ByteCommand.START])
            row, index, value = split(message, messages.write)
            if is_direct:  # the place selects among all weights, which must not toggle with each byte of a sample
                fetched = masked(earlier[: sum(messages.place)], address[ByteAddress.WEIGHT.bit_length() - 1])
                place = wire(m, Mux(given[ByteCommand.STORE], Cat(row, index), fetched))
                row, index = split(place, messages.place)
            m.d.comb += [core.access.row.eq(row), core.access.index.eq(index), core.access.value.eq(value)]
            shown[ByteAddress.WEIGHT] = self._request(m, core.access, given)
        m.d.comb += host.data_out.eq(_byte_at(m, address, shown))
        self.awake = passing | ~host.ready
        return m

    def _hold_header(self, m: Module, core: Any, message: Value, starting: Value) -> Value:
        """Returns the flags."""
        design, sample = self.design, core.sample
        header, halvings = split(message, Messages(design).header)
        label = Signal(design.class_bits)
        training = Signal()
        gamma_shift = Signal(len(halvings))
        with m.If(starting):
            has_class = header[:TRAIN_BIT] < design.classes
            m.d.sync += [label.eq(header), training.eq(header[TRAIN_BIT] & has_class), gamma_shift.eq(halvings)]
        m.d.comb += [sample.y.eq(label), sample.train.eq(training), sample.gamma_shift.eq(gamma_shift)]
        clamped = Signal(int(design.has_clamp))
        saturated = wire(m, clamped.any() | core.saturated)
        m.d.sync += clamped.eq(saturated)
        return Cat(saturated, training)

    def _request(self, m: Module, access: Any, given: dict[ByteCommand, Value]) -> Value:
        """Returns the weight that was fetched."""
        restoring = given[ByteCommand.RESTORE] if self.design.restore else LOW
        m.d.comb += [access.restore.eq(restoring), access.write.eq(given[ByteCommand.STORE] | restoring)]
        m.d.comb += access.valid.eq(given[ByteCommand.FETCH] | access.write)
        if not self.design.centre_map:
            return access.read_value
        coordinate = Signal(len(access.read_value))  # the core shows one for a single clock
        with m.If(access.read_valid):
            m.d.sync += coordinate.eq(access.read_value)
        return Mux(access.read_valid, access.read_value, coordinate)


def _byte_at(m: Module, address: Value, shown: dict[ByteAddress, Value]) -> Value:
    """Each number starts at a power of two, so the highest bit that is set says which. Others give any byte."""
    found = NOTHING
    for start, number in sorted(shown.items()):
        parts = pieces(resized(wire(m, number, f"shown_{start.name.lower()}"), 8 * bytes_for(len(number))), 8)
        own = select(address, parts)
        found = Mux(address[start.bit_length() - 1], own, found) if start else own
    return found
