"""Burst mode: packets of many samples, as a DMA engine sends them."""

from collections.abc import Iterator

from svmgen.spec.registers import TRAIN_BIT

from ..bus.host import expect
from ..bus.scenarios import clear_flag
from ..transactions import Sample
from .session import BadSample, StreamSession


async def burst_corners(session: StreamSession) -> None:
    await session.set_register("burst", 1)
    _send(session, session.random_sample())
    _send(session, *(session.random_sample(train) for train in (True, False, True)))
    for bad in _whole_faults(session):
        _send(session, bad)
        _send(session, session.random_sample(), bad, bad, session.random_sample())
        _send(session, session.random_sample(), bad)
        await _check_flag(session, bad)
    for bad in _cut_samples(session):
        _send(session, bad)
        _send(session, session.random_sample(), bad)
        await _check_flag(session, bad)
    await _behind_a_waiting_result(session)
    await _settings_in_mid_packet(session)


def send_random_burst(session: StreamSession) -> None:
    dice, samples = session.dice, list[Sample | BadSample]()
    for _ in range(dice.randint(1, 4)):
        samples.append(dice.choice(list(_whole_faults(session))) if dice.random() < 0.25 else session.random_sample())
    if dice.random() < 0.4:
        samples.append(dice.choice(list(_cut_samples(session))))
    _send(session, *samples)


def _send(session: StreamSession, *samples: Sample | BadSample) -> None:
    session.send(*samples)
    *inner, last = samples
    cut = isinstance(last, BadSample) and len(last.data) < session.codec.packets.sample_bytes
    session.hits["burst_of_samples"] += sum(isinstance(each, Sample) for each in samples) > 1
    session.hits["burst_ends_in_mid_sample"] += cut
    session.hits["burst_drops_inner_sample"] += any(isinstance(each, BadSample) for each in inner)


def _packet(session: StreamSession, label: int = 0) -> bytearray:
    return session.packet(Sample(session.dice.features()), label)


def _bad_labels(session: StreamSession) -> list[int]:
    classes = session.design.classes
    return [classes] if classes < 1 << TRAIN_BIT and session.state["learn"] else []


def _whole_faults(session: StreamSession) -> Iterator[BadSample]:
    """Bad samples that have all their beats, and so can stand anywhere in a burst."""
    size = session.codec.packets.sample_bytes
    for missing in {0, session.dice.randrange(size), size - 1}:
        yield BadSample("too_short", _packet(session), [int(place != missing) for place in range(size)])
    for label in _bad_labels(session):
        yield BadSample("bad_label", _packet(session, label))


def _cut_samples(session: StreamSession) -> Iterator[BadSample]:
    """The ends of buffers that stop in mid-sample: in the header, after it, at any byte, and before the last beat."""
    size, beat = session.codec.packets.sample_bytes, session.codec.packets.beat_bytes
    for length in {1, beat, session.dice.randrange(1, size), size - beat}:
        yield BadSample("too_short", _packet(session)[:length])
    for label in _bad_labels(session) if size > 2 * beat else ():
        yield BadSample("bad_label", _packet(session, label)[: 2 * beat])  # only the first fault is flagged


async def _check_flag(session: StreamSession, bad: BadSample) -> None:
    await session.drain()
    await session.check_registers("flags", "status", *session.counters)
    await clear_flag(session, bad.flag)


async def _behind_a_waiting_result(session: StreamSession) -> None:
    """A dropped sample's result keeps its place in the order, however long the one before it waits."""
    session.host.sink.pause = True
    _send(session, session.random_sample(), next(_whole_faults(session)), session.random_sample())
    await session.host.wait(3 * session.timing.interval.training)
    session.host.sink.pause = False
    await session.drain()


async def _settings_in_mid_packet(session: StreamSession) -> None:
    """A burst that has begun is finished as one, though `burst` and `enable` fall. The core is busy all through it."""
    host, control = session.host, session.registers["control"]
    _send(session, *(session.random_sample() for _ in range(8)))
    await host.within_timeout("m_axis_tvalid", host.sink.bus.tvalid.rising_edge)
    host.source.pause = True
    await session.set_register("burst", 0)
    await session.set_register("control", control.value ^ control["enable"].mask)
    await host.wait(3 * session.timing.interval.training)
    expect("busy in mid-burst", 1, await session.read(session.registers["status"].offset))
    host.source.pause = False
    await session.drain()
    await session.set_register("control", control.value)
    session.send_bad(BadSample("too_long", _packet(session) + _packet(session)))
    await session.run_random()
