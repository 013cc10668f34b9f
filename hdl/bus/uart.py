"""The byte-wide interface on a serial line, for an FPGA board. docs/guide/export.md gives the frames."""

from amaranth.hdl import Cat, ClockSignal, Instance, Module, Mux, ResetSignal, Signal
from amaranth.lib import stream, wiring
from amaranth.lib.cdc import FFSynchronizer
from amaranth.lib.fifo import SyncFIFOBuffered
from amaranth.lib.wiring import In, Out

from svmgen.spec import Design
from svmgen.spec.bytewide import BAUD, COMMAND_BITS, QUEUED_COMMANDS, RESET_COMMAND, STANDS_BIT


class UartReceiver(wiring.Component):  # type: ignore[misc]
    """Eight bits and no parity. `valid` is high for one clock, in the middle of a good stop bit."""

    line: In(1)  # type: ignore[valid-type]
    byte: Out(stream.Signature(8, always_ready=True))  # type: ignore[valid-type]

    def __init__(self, bit_clocks: int) -> None:
        self._bit_clocks = bit_clocks
        super().__init__()

    def elaborate(self, platform: object) -> Module:
        m, line = Module(), Signal(init=1)
        m.submodules.synchroniser = FFSynchronizer(self.line, line, init=1)
        timer = Signal(range(self._bit_clocks))
        bits_left = Signal(range(10))
        m.d.sync += timer.eq(Mux(timer == 0, self._bit_clocks - 1, timer - 1))
        with m.FSM():
            with m.State("IDLE"), m.If(~line):
                m.d.sync += [timer.eq(self._bit_clocks // 2 - 1), bits_left.eq(9)]
                m.next = "BITS"
            with m.State("BITS"), m.If(timer == 0):
                with m.If(bits_left == 0):
                    m.d.comb += self.byte.valid.eq(line)
                    m.next = "IDLE"
                with m.Elif((bits_left == 9) & line):  # a glitch, and no start bit
                    m.next = "IDLE"
                with m.Else():
                    m.d.sync += [self.byte.payload.eq(Cat(self.byte.payload[1:], line)), bits_left.eq(bits_left - 1)]
        return m


class UartTransmitter(wiring.Component):  # type: ignore[misc]
    """It is `ready` again at the end of the stop bit."""

    byte: In(stream.Signature(8))  # type: ignore[valid-type]
    line: Out(1, init=1)  # type: ignore[valid-type]

    def __init__(self, bit_clocks: int) -> None:
        self._bit_clocks = bit_clocks
        super().__init__()

    def elaborate(self, platform: object) -> Module:
        m = Module()
        timer = Signal(range(self._bit_clocks))
        frame = Signal(10)  # the bits still to send, up to the stop bit
        m.d.comb += self.byte.ready.eq(frame == 0)
        m.d.sync += self.line.eq(frame[0] | self.byte.ready)
        with m.If(self.byte.valid & self.byte.ready):
            m.d.sync += [frame.eq(Cat(0, self.byte.payload, 1)), timer.eq(self._bit_clocks - 1)]
        with m.Elif(timer == 0):
            m.d.sync += [frame.eq(frame[1:]), timer.eq(self._bit_clocks - 1)]
        with m.Else():
            m.d.sync += timer.eq(timer - 1)
        return m


class UartCore(wiring.Component):  # type: ignore[misc]
    """A core's own Verilog, which must have the byte-wide interface and `rst`, behind a queue of commands.

    Each command is answered with one byte, so a host can tell how full the queue is. `y_hat` is the latest class.
    """

    def __init__(self, design: Design, clock_hz: float) -> None:
        self._name, self._bit_clocks = design.name, round(clock_hz / BAUD)
        super().__init__({"rx": In(1), "tx": Out(1), "y_hat": Out(design.class_bits)})

    def elaborate(self, platform: object) -> Module:
        m = Module()
        m.submodules.receiver = receiver = UartReceiver(self._bit_clocks)
        m.submodules.transmitter = transmitter = UartTransmitter(self._bit_clocks)
        m.submodules.queue = queue = SyncFIFOBuffered(width=12, depth=QUEUED_COMMANDS + 1)
        m.d.comb += [receiver.line.eq(self.rx), self.tx.eq(transmitter.line)]

        first = Signal(5)  # the data's top bit, and the command
        has_first = Signal()
        byte, is_first = receiver.byte.payload, receiver.byte.payload[7]
        with m.If(receiver.byte.valid):
            m.d.sync += [first.eq(byte), has_first.eq(is_first)]
        m.d.comb += [queue.w_data.eq(Cat(byte[:7], first)), queue.w_en.eq(receiver.byte.valid & has_first & ~is_first)]

        started = Signal()  # a board's clock domain need not have a reset
        ready = Signal()
        offered = Signal(8 + COMMAND_BITS)  # else READ of the result
        offering = queue.r_rdy & transmitter.byte.ready
        resetting = offering & (queue.r_data[8:] == RESET_COMMAND)
        m.d.sync += started.eq(1)
        m.d.comb += [offered.eq(Mux(offering, queue.r_data, 0)), queue.r_en.eq(offering & ready | resetting)]
        m.d.comb += transmitter.byte.valid.eq(queue.r_en)
        m.submodules.core = Instance(
            self._name,
            i_clk=ClockSignal(),
            i_rst=ResetSignal(allow_reset_less=True) | ~started | resetting,
            i_valid=offering,
            i_command=offered[8:],
            i_data_in=offered[:8],
            o_ready=ready,
            o_data_out=(shown := transmitter.byte.payload),
        )
        with m.If(~offering & shown[STANDS_BIT]):
            m.d.sync += self.y_hat.eq(shown)
        return m
