"""What is asked of an AXI core besides its arithmetic."""

import copy
from collections.abc import Iterator
from itertools import pairwise

import cocotb
from cocotb.simtime import convert
from cocotbext.axi import AxiResp

from svmgen.spec.packets import TRAIN_BIT

from ..corners import label_for
from ..results import CLOCK_NS
from ..stimulus import signed_range
from ..transactions import Sample, Write
from .host import expect
from .session import Session

_ALL = 0xFFFF_FFFF


async def control_corners(session: Session) -> None:
    corners = (_speed, _bad_packets, _refusals, _control_bits, _stalled_streams, _write_while_training, _resets)
    of_options = {"gamma_shift": _gamma_register, "restore": _restore_command}
    for corner in (*corners, *(each for register, each in of_options.items() if register in session.registers)):
        await session.reset()
        await session.check_registers()
        await corner(session)
        await session.drain()
        await session.check_registers()
        await session.check_weights(session.dice.some_places())


async def _speed(session: Session) -> None:
    for train in (True, False):
        session.send_random(4, train)
        for earlier, later in pairwise((await session.drain())[1:]):
            clocks = round(convert(later - earlier, "step", to="ns") / CLOCK_NS)
            expect("the clocks between two results", session.timing.interval[train], clocks)


def _faults(session: Session) -> Iterator[tuple[str, bytearray, list[int] | None]]:
    """Each kind of bad packet, at each place that differs."""
    size, beats, dice = session.codec.packets.beat_bytes, session.codec.packets.sample_beats, session.dice

    def good(label: int = 0) -> bytearray:
        return session.packet(Sample(dice.features()), label)

    for length in {1, min(2, beats - 1), dice.randrange(1, beats), beats - 1}:
        yield "too_short", good()[: length * size], None
    for missing in {0, dice.randrange(beats * size), beats * size - 1}:
        yield "too_short", good(), [int(place != missing) for place in range(beats * size)]
    for extra in (good()[:size], good(), good() + good()[:1]):
        yield "too_long", good() + extra, None
    if session.design.classes < 1 << TRAIN_BIT and session.state["learn"]:
        for label in (session.design.classes, (1 << TRAIN_BIT) - 1):
            yield "bad_label", good(label), None
        yield "bad_label", good(session.design.classes) + good(), None


async def _bad_packets(session: Session) -> None:
    for fault in _faults(session):
        session.send_random()
        session.send_bad(*fault)
        session.send_random()
        await session.drain()
        await session.check_registers("flags", "dropped")
        own = session.registers["flags"][fault[0]].mask
        for cleared in (_ALL ^ own, own):
            await session.set_register("flags", cleared)
            await session.check_registers("flags")
    for register in session.registers.values():
        if register.access == "counter":
            await session.check_registers()
            await session.set_register(register.name, session.dice.getrandbits(32))


async def _refusals(session: Session) -> None:
    design, window = session.design, session.codec.window
    session.send_random()
    await session.drain()
    offsets = {register.offset for register in session.registers.values()}
    gaps = set(range(0, max(offsets) + 8, 4)) - offsets
    nowhere = {*gaps, window.base - 4, *(1 << bit for bit in range(6, window.base.bit_length() - 1))}
    if design.learner_dim + 1 < 1 << design.index_bits:
        nowhere |= {window.address(0, design.learner_dim + 1), window.address(0, (1 << design.index_bits) - 1)}
    rows = range(design.classifiers, window.base // window.class_stride)
    nowhere |= {window.address(row, 0) for row in (*rows[:2], *rows[-1:])}
    if upper := session.codec.centre_window:
        nowhere |= {upper.address(design.learner_dim, 0), upper.base + window.base, 2 * upper.base - 4}
        nowhere |= {upper.address(0, design.dim)} if design.dim * upper.stride < upper.class_stride else set()
    for address in sorted(nowhere):
        await session.write(address, _ALL, AxiResp.SLVERR)
        expect(f"a refused read of {address:#x}", 0, await session.read(address, AxiResp.SLVERR))
        session.hits["access_refused"] += 1
    for register in session.registers.values():
        await session.write(register.offset, 0, AxiResp.SLVERR, size=2 if register.writable else 4)
    await session.write(window.address(0, 1) - 4, ~session.reference.read((0, 0)), AxiResp.SLVERR, size=3)
    await session.check_weights([(0, 0)])


async def _control_bits(session: Session) -> None:
    control = session.registers["control"]
    await session.set_register("control", _ALL ^ control["learn"].mask)
    session.send_random()
    await session.drain()
    await session.set_register("control", control["learn"].mask)
    await session.check_registers()
    session.send_random()
    await session.host.wait(2 * session.timing.interval.training)
    await session.check_registers("control", "status")
    expect("results while enable is low", 0, session.host.sink.count())
    await session.set_register("control", control.value)


async def _stalled_streams(session: Session) -> None:
    """Weights can be reached while a packet hangs half-way, and while a result waits."""
    host, design = session.host, session.design
    before = session.reference.read((0, 0))
    host.sink.pause = True
    session.send_random()
    await host.within_timeout("s_axis_tvalid", host.source.bus.tvalid.rising_edge)
    host.source.pause = True
    await host.wait(3)
    session.state["busy"] = 1
    expect("weight 0 in the middle of a packet", before, await session.read_weight((0, 0)))
    await session.check_registers("status")
    host.source.pause = False
    await host.within_timeout("m_axis_tvalid", host.sink.bus.tvalid.rising_edge)
    await session.check_weights([(0, 0), (design.classifiers - 1, design.learner_dim)])
    await session.write_weight(Write((0, 0), session.dice.weight()))
    session.send_random(2)
    await host.wait(3 * session.timing.interval.training)
    await session.check_registers("status")
    session.hits["request_while_result_waits"] += 1
    session.state["busy"] = 0
    host.sink.pause = False


async def _gamma_register(session: Session) -> None:
    """A packet keeps the value that stood in the register at its first beat, and predictions do not clear it."""
    host, design = session.host, session.design
    for first, second in ((0, _ALL), (_ALL, 0)):
        for index in (0, design.learner_dim):
            await session.write_weight(Write((0, index), signed_range(design.bw)[0]))
        await session.set_register("gamma_shift", first)
        session.send_random(train=False)
        await session.drain()
        session.send(Sample([signed_range(design.bx)[0]] + [0] * (design.dim - 1), label_for(design, 0, -1)))
        await host.within_timeout("s_axis_tvalid", host.source.bus.tvalid.rising_edge)
        host.source.pause = True
        await host.wait(3)
        await session.set_register("gamma_shift", second)
        session.hits["gamma_shift_written_in_packet"] += 1
        host.source.pause = False
        await session.drain()
        await session.check_weights([(0, 0), (0, design.learner_dim)])
        await session.check_registers("gamma_shift")


async def _restore_command(session: Session) -> None:
    """Only a whole write of the field's bit restores, and a result that waits stays as it is."""
    host, command = session.host, session.registers["restore"]
    host.sink.pause = True
    session.send_random()
    await host.within_timeout("m_axis_tvalid", host.sink.bus.tvalid.rising_edge)
    first = session.design.reset_weights or (0,)
    await session.write_weight(Write((0, 0), ~first[0]))
    await session.set_register("restore", _ALL ^ command["weights"].mask)
    await session.write(command.offset, _ALL, AxiResp.SLVERR, size=2)
    await session.set_register("control", _ALL)
    await session.check_registers("restore")
    await session.check_weights([(0, 0)])
    await session.set_register("restore", _ALL)
    session.hits["restore_while_result_waits"] += 1
    host.sink.pause = False
    session.send_random()


async def _write_while_training(session: Session, attempts: int = 6) -> None:
    """Write a weight amid samples whose scores do not depend on it. It may land between any two of them."""
    design, dice = session.design, session.dice
    for _ in range(attempts):
        write = Write(place := (dice.randrange(design.classifiers), dice.randrange(design.learner_dim)), dice.weight())
        rows = [dice.features_without(place[1]) for _ in range(3)]
        if not (train := None not in rows):  # every score may depend on it, so it keeps its value
            write = Write(place, session.reference.read(place))
        outcomes = [copy.deepcopy(session.reference)]
        outcomes[0].write(write)
        for x in rows:
            session.send(sample := Sample(x or dice.features(), dice.label(), train))
            for outcome in outcomes:
                outcome.run(session.as_controlled(sample))
            outcomes.append(copy.deepcopy(session.reference))
            outcomes[-1].write(write)
        await session.host.wait(dice.randint(1, 2 * session.timing.interval.training))
        await session.store_weight(write)
        await session.drain()
        actual, possible = await session.read_weight(place), [each.read(place) for each in outcomes]
        expect("a weight that was written during training", actual if actual in possible else possible[0], actual)
        session.reference.write(Write(place, actual))


async def _resets(session: Session) -> None:
    clocks = session.timing.interval.training
    for delay in (2, clocks // 2, clocks, 3 * clocks):
        session.host.sink.pause = True
        await session.set_register("control", 1)
        await session.set_register("control", _ALL)
        session.send_random(2)
        await session.host.wait(delay)
        await session.reset()
        session.hits["reset_while_working"] += 1
        session.host.sink.pause = False
        session.send_random()
        await session.drain()
        await session.check_registers()


async def random_bursts(session: Session, bursts: int) -> None:
    """Good and bad packets under stalls on all channels, with reads and writes beside and between them."""
    dice = session.dice
    await session.reset()
    for _ in range(bursts):
        session.host.stall(True)
        for place in dice.some_places()[: dice.choice((0, 3, 64))]:
            await session.write_weight(Write(place, dice.weight(small=dice.random() < 0.5)))
        for _ in range(dice.randint(1, 6)):
            if dice.random() < 0.25:
                session.send_bad(*dice.choice(list(_faults(session))))
            session.send_random(train=dice.random() < 0.8)
        reads = cocotb.start_soon(session.host.lite.read(0, 4 * 5))
        await session.set_register("control", (session.state["learn"] << 1) | 1)
        constants = b"".join(each.value.to_bytes(4, "little") for each in list(session.registers.values())[:5])
        expect(
            "the constant registers", constants.hex(), (await session.host.within_timeout("a read", reads)).data.hex()
        )
        await session.drain()
        await _write_while_training(session, attempts=1)
        await session.check_registers("flags", "samples", "trained", "mistakes", "dropped")
        await session.check_weights(dice.some_places()[:8])
        await session.set_register(dice.choice(("flags", "samples", "mistakes")), dice.getrandbits(32))
        await session.set_register("control", ((dice.random() < 0.85) << 1) | 1)
        if "gamma_shift" in session.registers:
            await session.set_register("gamma_shift", dice.getrandbits(32))
        if dice.restoring(0.3):
            await session.set_register("restore", 1)
        if dice.random() < 0.1:
            await session.reset()
    await session.check_all()
    session.host.stall(False)
