"""What is asked of an AXI core besides its arithmetic."""

import copy
from collections.abc import Iterator
from itertools import pairwise

import cocotb
from cocotb.simtime import convert
from cocotbext.axi import AxiResp

from svmgen.spec.registers import TRAIN_BIT

from ..bus.host import expect
from ..bus.scenarios import Corner, clear_flag, stir_settings
from ..bus.session import ALL_ONES
from ..corners import label_for
from ..results import CLOCK_NS
from ..stimulus import signed_range
from ..transactions import Sample, Write
from .bursts import burst_corners, send_random_burst
from .session import BadSample, StreamSession


def stream_corners(session: StreamSession) -> list[Corner[StreamSession]]:
    corners: list[Corner[StreamSession]] = [_speed, _bad_packets, _control_bits, _stalled_streams, _resets]
    of_options = {"gamma_shift": _gamma_register, "restore": _restore_command, "burst": burst_corners}
    corners += [each for register, each in of_options.items() if register in session.registers]
    return [*corners, _write_while_training] if session.design.learns else corners


async def _speed(session: StreamSession) -> None:
    for train in (True, False):
        session.send_random(4, train)
        for earlier, later in pairwise((await session.drain())[1:]):
            clocks = round(convert(later - earlier, "step", to="ns") / CLOCK_NS)
            expect("the clocks between two results", session.timing.interval[train], clocks)


def _faults(session: StreamSession) -> Iterator[BadSample]:
    """Each kind of bad packet, at each place that differs."""
    size, beats, dice = session.codec.packets.beat_bytes, session.codec.packets.sample_beats, session.dice

    def good(label: int = 0) -> bytearray:
        return session.packet(Sample(dice.features()), label)

    for length in {1, min(2, beats - 1), dice.randrange(1, beats), beats - 1}:
        yield BadSample("too_short", good()[: length * size])
    for missing in {0, dice.randrange(beats * size), beats * size - 1}:
        yield BadSample("too_short", good(), [int(place != missing) for place in range(beats * size)])
    for extra in (good()[:size], good(), good() + good()[:1]):
        yield BadSample("too_long", good() + extra)
    if session.design.classes < 1 << TRAIN_BIT and session.state["learn"]:
        for label in (session.design.classes, (1 << TRAIN_BIT) - 1):
            yield BadSample("bad_label", good(label))
        yield BadSample("bad_label", good(session.design.classes) + good())


async def _bad_packets(session: StreamSession) -> None:
    for fault in _faults(session):
        session.send_random()
        session.send_bad(fault)
        session.send_random()
        await session.drain()
        await session.check_registers("flags", *session.counters[-1:])
        await clear_flag(session, fault.flag)
    for name in session.counters[-1:]:
        await session.set_register(name, session.dice.getrandbits(32))


async def _control_bits(session: StreamSession) -> None:
    control = session.registers["control"]
    await session.set_register("control", control["enable"].mask)
    await session.run_random()
    await session.set_register("control", ALL_ONES ^ control["enable"].mask)
    await session.check_registers()
    session.send_random()
    await session.host.wait(2 * session.timing.interval.training)
    await session.check_registers("control", "status")
    expect("results while enable is low", 0, session.host.sink.count())
    await session.set_register("control", control.value)
    await session.drain()


async def _stalled_streams(session: StreamSession) -> None:
    """Weights can be reached while a packet hangs half-way, and while a result waits."""
    host, design = session.host, session.design
    before = session.reference.read((0, 0))
    host.sink.pause = True
    session.send_random()
    await host.within_timeout("s_axis_tvalid", host.source.bus.tvalid.rising_edge)
    host.source.pause = True
    await host.wait(3)
    session.state["busy"] = 1
    if design.learns:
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
    await session.drain()


async def _gamma_register(session: StreamSession) -> None:
    """A packet keeps the value that stood in the register at its first beat, and predictions do not clear it."""
    host, design = session.host, session.design
    for first, second in ((0, ALL_ONES), (ALL_ONES, 0)):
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


async def _restore_command(session: StreamSession) -> None:
    """Only a whole write of the field's bit restores, and a result that waits stays as it is."""
    host, command = session.host, session.registers["restore"]
    host.sink.pause = True
    session.send_random()
    await host.within_timeout("m_axis_tvalid", host.sink.bus.tvalid.rising_edge)
    first = session.design.reset_weights or (0,)
    await session.write_weight(Write((0, 0), ~first[0]))
    await session.set_register("restore", ALL_ONES ^ command["weights"].mask)
    await session.write(command.offset, ALL_ONES, AxiResp.SLVERR, size=2)
    await session.set_register("control", ALL_ONES)
    await session.check_registers("restore")
    await session.check_weights([(0, 0)])
    await session.set_register("restore", ALL_ONES)
    session.hits["restore_while_result_waits"] += 1
    host.sink.pause = False
    await session.run_random()


async def _write_while_training(session: StreamSession, attempts: int = 6) -> None:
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


async def _resets(session: StreamSession) -> None:
    clocks = session.timing.interval.training
    for delay in (2, clocks // 2, clocks, 3 * clocks):
        session.host.sink.pause = True
        await session.set_register("control", 1)
        await session.set_register("control", ALL_ONES)
        session.send_random(2)
        await session.host.wait(delay)
        await session.reset()
        session.hits["reset_while_working"] += 1
        session.host.sink.pause = False
        session.send_random()
        await session.drain()
        await session.check_registers()


async def random_rounds(session: StreamSession, rounds: int) -> None:
    """Good and bad packets under stalls on all channels, with reads and writes beside and between them."""
    dice = session.dice
    await session.reset()
    for _ in range(rounds):
        session.host.stall(True)
        for place in dice.some_places()[: dice.choice((0, 3, 64))]:
            await session.write_weight(Write(place, dice.weight(small=dice.random() < 0.5)))
        for _ in range(dice.randint(1, 6)):
            if dice.random() < 0.25:
                session.send_bad(dice.choice(list(_faults(session))))
            session.send_random(train=dice.random() < 0.8)
        reads = cocotb.start_soon(session.host.master.read(0, 4 * 5))
        await session.set_register("control", (session.state["learn"] << 1) | 1)
        constants = b"".join(each.value.to_bytes(4, "little") for each in list(session.registers.values())[:5])
        expect(
            "the constant registers", constants.hex(), (await session.host.within_timeout("a read", reads)).data.hex()
        )
        await session.drain()
        if session.design.learns:
            await _write_while_training(session, attempts=1)
        if "burst" in session.registers and dice.random() < 0.5:
            await session.set_register("burst", 1)
            for _ in range(dice.randint(1, 2)):
                send_random_burst(session)
            await session.drain()
            await session.set_register("burst", 0)
        await session.check_registers("flags", "status", *session.counters)
        await session.check_weights(dice.some_places()[:8])
        await stir_settings(session)
    await session.check_all()
    session.host.stall(False)
