"""What is asked of a core on a bus without streams, besides its arithmetic."""

import cocotb
from cocotb.simtime import get_sim_time
from cocotbext.axi import AxiResp

from svmgen.spec.registers import TRAIN_BIT

from ..bus.host import expect
from ..bus.scenarios import Corner, clear_flag, refuse_address, refuse_strobes, stir_settings, unmapped_addresses
from ..bus.session import ALL_ONES
from ..corners import label_for
from ..results import CLOCK_NS
from ..stimulus import signed_range
from ..transactions import Sample, Write
from .session import RegisterSession


def register_corners(session: RegisterSession) -> list[Corner[RegisterSession]]:
    corners: list[Corner[RegisterSession]] = [_speed, _mistakes, _control_bits, _interrupt, _chosen_class, _resets]
    of_options = {"gamma_shift": _gamma_register, "restore": _restore_command}
    corners += [each for register, each in of_options.items() if register in session.registers]
    return [*corners, _weights_in_order] if session.design.learns else corners


async def random_rounds(session: RegisterSession, rounds: int) -> None:
    """Good samples and every mistake of a host, under random waits and with random causes of `irq` enabled."""
    dice, nowhere = session.dice, unmapped_addresses(session)
    await session.reset()
    for _ in range(rounds):
        session.host.stall(True)
        for place in dice.some_places()[: dice.choice((0, 3, 64))]:
            await session.write_weight(Write(place, dice.weight(small=dice.random() < 0.5)))
        for name in ("irq_enable", "irq_class", "events"):
            await session.set_register(name, dice.getrandbits(32) & dice.getrandbits(32))
        for _ in range(dice.randint(1, 4)):
            if dice.random() < 0.4:
                await dice.choice(_MISTAKES)(session)
            await session.run_random(train=dice.random() < 0.8)
        await dice.choice([_unread_results, _refusals_in_mid_sample, _weights_in_order])(session)
        await refuse_address(session, dice.choice(nowhere))
        await session.check_registers("flags", "status", "events", "result", *session.counters)
        await session.check_weights(dice.some_places()[:8])
        await stir_settings(session)
    await session.check_all()
    session.host.stall(False)


async def _speed(session: RegisterSession) -> None:
    """`irq` follows the header of a sample, written back to back, by the clocks that its interval allows."""
    host = session.host
    await session.set_register("irq_enable", session.registers["irq_enable"]["result"].mask)
    await host.wait(session.timing.startup)

    async def raised() -> float:
        await host.irq.rising_edge
        return get_sim_time("ns")

    for train in (True, False):
        await session.set_register("events", ALL_ONES)
        (words, result), interrupt = session.plan(session.random_sample(train)), cocotb.start_soon(raised())
        header_time, *_ = await session.write_words(words)
        clocks = round((await host.within_timeout("irq", interrupt) - header_time) / CLOCK_NS) + host.response_clocks
        expect("the clocks from a header to irq", host.interface.irq_clocks[result.learned], clocks)
        await session.collect(result)


async def _half_written(session: RegisterSession, count: int | None = None) -> None:
    """Leave a sample open after so many of its writes. The next header flags it."""
    words = session.words(session.random_sample())
    session.open()
    await session.write_words(words[: count or session.dice.randrange(1, len(words))])


async def _stray_features(session: RegisterSession) -> None:
    await session.write(session.registers["features"].offset, session.dice.getrandbits(32), AxiResp.SLVERR)
    session.state["too_long"] = 1
    session.hits["features_without_header"] += 1


async def _bad_label(session: RegisterSession, label: int | None = None, count: int | None = None) -> None:
    """A sample that names no class, or so many of its writes."""
    if session.state["learn"] and (classes := session.design.classes) < 1 << TRAIN_BIT:
        words = session.words(session.random_sample(), label or session.dice.randrange(classes, 1 << TRAIN_BIT))
        session.open(label_is_good=False)
        await session.write_words(words[:count])
        session.state["busy"] = count is not None


async def _two_faults_in_a_header(session: RegisterSession) -> None:
    await _half_written(session)
    await _bad_label(session, count=1)


_MISTAKES: list[Corner[RegisterSession]] = [_half_written, _stray_features, _bad_label, _two_faults_in_a_header]


async def _mistakes(session: RegisterSession) -> None:
    """After each, the registers and the weights are as they should be, and the next sample is right."""
    writes, classes = session.codec.packets.sample_beats, session.design.classes

    async def recover(flag: str) -> None:
        await session.check_registers("flags", "status", "result", *session.counters)
        await session.check_weights(session.dice.some_places()[:8])
        await session.run_random()
        await session.check_registers("flags", *session.counters)
        if session.state[flag]:
            await clear_flag(session, flag)

    await _stray_features(session)
    await recover("too_long")
    await _stray_features(session)  # while a result stands
    await recover("too_long")
    for count in sorted({1, min(2, writes - 1), session.dice.randrange(1, writes), writes - 1}):
        await _half_written(session, count)
        await _refused_score(session)
        await recover("too_short")
    for label, written in ((classes, None), ((1 << TRAIN_BIT) - 1, 1)):
        await _bad_label(session, label, written)
        await recover("bad_label")
    await _two_faults_in_a_header(session)
    await recover("too_short")
    await _refusals_in_mid_sample(session)
    await session.write(session.scores.base, 0, AxiResp.SLVERR)
    await _unread_results(session)


async def _refused_score(session: RegisterSession) -> None:
    expect("a score before it is ready", 0, await session.read(session.scores.base, AxiResp.SLVERR))
    session.hits["score_before_ready"] += 1


async def _refusals_in_mid_sample(session: RegisterSession) -> None:
    """Writes without all strobes leave an open sample as it is, and a weight that is written then counts for it."""
    dice, sample = session.dice, session.random_sample()
    words = session.words(sample)
    session.open()
    await session.write_words(words[: (cut := dice.randrange(1, len(words)))])
    for name in ("header", "features"):
        await refuse_strobes(session, session.registers[name].offset, dice.getrandbits(32))
    await session.write_weight(Write(dice.some_places()[0], dice.weight()))
    result = session.finish(session.as_controlled(sample))
    await session.write_words(words[cut:])
    await session.collect(result)


async def _unread_results(session: RegisterSession) -> None:
    """Each header directly follows a sample, waits for it, and discards its result."""
    planned = [session.plan(session.random_sample(train)) for train in (True, False, True)]
    await session.write_words([word for words, _ in planned for word in words])
    session.hits["result_discarded"] += 1
    await session.collect(planned[-1][1])


async def _control_bits(session: RegisterSession) -> None:
    """`learn` counts at the header. Without `enable` a header is refused, and a sample that is open is finished."""
    control = session.registers["control"]
    await session.set_register("control", control["enable"].mask)
    sample = session.random_sample()
    words, controlled = session.words(sample), session.as_controlled(sample)
    session.open()
    await session.write_words(words[:1])
    await session.set_register("control", ALL_ONES ^ control["enable"].mask)
    await session.write(*words[0], AxiResp.SLVERR)
    result = session.finish(controlled)
    await session.write_words(words[1:])
    await session.collect(result)
    await session.write(*words[0], AxiResp.SLVERR)
    session.hits["header_refused"] += 1


async def _interrupt(session: RegisterSession) -> None:
    """Each cause alone raises `irq` if it is enabled, does not if all others are, and lowers it when cleared."""
    design, registers = session.design, session.registers
    await session.run_random()
    await session.set_register("irq_class", session.state["y_hat"] ^ 1)

    async def chosen_class() -> None:
        sample = session.random_sample(train=False)
        await session.run(sample)
        await session.set_register("irq_class", session.state["y_hat"])
        await session.run(sample)

    async def clamp() -> None:
        """It comes about in most cores that can clamp."""
        index = next(index for index, exists in enumerate(design.has_weight) if exists)
        for place in (index, design.learner_dim):
            await session.write_weight(Write((0, place), signed_range(design.bw)[0]))
        lowest = [signed_range(design.bx)[0] * (place == index) for place in range(design.dim)]
        await session.run(Sample(lowest, label_for(design, 0, 1)))

    async def too_short() -> None:
        await _half_written(session)
        await session.run_random()

    async def bad_label() -> None:
        await _bad_label(session)

    async def too_long() -> None:
        await _stray_features(session)

    causing = {"result": session.run_random, "chosen_class": chosen_class, "saturated": clamp}
    causing |= {"too_short": too_short, "too_long": too_long, "bad_label": bad_label}
    for enabling in registers["irq_enable"].fields:
        await causing[enabling.name]()
        holder = next(each for each in ("events", "flags") if enabling.name in [f.name for f in registers[each].fields])
        own = registers[holder][enabling.name].mask
        for name in ("events", "flags"):
            await session.set_register(name, ALL_ONES ^ (own * (name == holder)))
        for enabled in (ALL_ONES ^ enabling.mask, enabling.mask):
            await session.set_register("irq_enable", enabled)
            await session.check_registers("irq_enable", holder)
        await session.set_register(holder, own)
        await session.check_registers(holder)


async def _chosen_class(session: RegisterSession) -> None:
    """Each bit of `irq_class` counts."""
    sample = session.random_sample(train=False)
    await session.run(sample)
    for difference in (0, *(1 << bit for bit in range(session.design.class_bits))):
        await session.set_register("irq_class", session.state["y_hat"] ^ difference)
        await session.set_register("events", ALL_ONES)
        await session.run(sample)
        await session.check_registers("events", "irq_class")


async def _weights_in_order(session: RegisterSession) -> None:
    """An access that directly follows a sample's last write comes after its update, and leaves its result alone."""
    if not session.design.learns:
        return
    dice = session.dice
    words, result = session.plan(session.random_sample())
    write = Write((session.design.classifiers - 1, session.design.learner_dim), dice.weight())
    await session.write_words([*words, *session.codec.words(write).items()])
    session.reference.write(write)
    await session.collect(result)
    await session.check_weights([write.place])
    result = await session.start(session.random_sample())
    await session.check_weights(dice.some_places()[:2])
    session.hits["request_while_result_waits"] += 1
    await session.collect(result)


async def _gamma_register(session: RegisterSession) -> None:
    """A sample keeps the value that stood in the register at its header."""
    design = session.design
    for first, second in ((0, ALL_ONES), (ALL_ONES, 0)):
        for index in (0, design.learner_dim):
            await session.write_weight(Write((0, index), signed_range(design.bw)[0]))
        await session.set_register("gamma_shift", first)
        sample = Sample([signed_range(design.bx)[0]] + [0] * (design.dim - 1), label_for(design, 0, -1))
        words, result = session.plan(sample)
        await session.write_words(words[:1])
        await session.set_register("gamma_shift", second)
        session.hits["gamma_shift_written_in_packet"] += 1
        await session.write_words(words[1:])
        await session.collect(result)
        await session.check_weights([(0, 0), (0, design.learner_dim)])


async def _restore_command(session: RegisterSession) -> None:
    """Only the field's bit restores. A restore comes after the sample before it, and before the one after it."""
    command = session.registers["restore"]
    await session.write_weight(Write((0, 0), ~(session.design.reset_weights or (0,))[0]))
    await session.set_register("restore", ALL_ONES ^ command["weights"].mask)
    await session.check_weights([(0, 0)])
    for followed in (False, True):
        words, result = session.plan(session.random_sample())
        session.reference.restore()
        later, result = session.plan(session.random_sample()) if followed else ([], result)
        await session.write_words([*words, (command.offset, ALL_ONES), *later])
        await session.collect(result)
        await session.check_weights(session.dice.some_places())
    session.hits["restore_while_result_waits"] += 1


async def _resets(session: RegisterSession) -> None:
    """In mid-sample, at work, and with a result standing."""
    latency = session.timing.latency.training
    for delay in (None, 0, latency // 2, latency + 8):
        for name in ("irq_enable", "irq_class"):
            await session.set_register(name, ALL_ONES)
        await (_half_written(session) if delay is None else session.start(session.random_sample()))
        if delay:
            await session.host.wait(delay)
        await session.reset()
        session.hits["reset_while_working"] += 1
        await session.check_registers()
        await _stray_features(session)
        await session.run_random()
