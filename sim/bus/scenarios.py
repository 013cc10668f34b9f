"""What is asked of a core on any bus besides its arithmetic."""

from collections.abc import Awaitable, Callable, Iterable
from typing import TypeVar

from cocotbext.axi import AxiResp

from svmgen.spec.registers import address_bits, score_window

from ..transactions import Script
from .host import expect
from .session import ALL_ONES, BusSession

S = TypeVar("S", bound=BusSession)
Corner = Callable[[S], Awaitable[None]]


async def run_corners(session: S, corners: Iterable[Corner[S]], script: Script) -> None:
    """The corners of the bus, each from reset and followed by a check of the state, and then those of the core."""
    for corner in (*corners, _refusals, _counters):
        await session.reset()
        await session.check_registers()
        await corner(session)
        await session.check_registers()
        await session.check_weights(session.dice.some_places())
    await session.follow(script, read_back=True)


async def clear_flag(session: BusSession, name: str) -> None:
    """Only a 1 in its own bit clears it."""
    own = session.registers["flags"][name].mask
    for cleared in (ALL_ONES ^ own, own):
        await session.set_register("flags", cleared)
        await session.check_registers("flags")


async def stir_settings(session: BusSession) -> None:
    """Between rounds of random traffic: clear something, change the settings, and at times restore or reset."""
    dice = session.dice
    await session.set_register(dice.choice(("flags", *session.counters)), dice.getrandbits(32))
    await session.set_register("control", ((dice.random() < 0.85) << 1) | 1)
    if "gamma_shift" in session.registers:
        await session.set_register("gamma_shift", dice.getrandbits(32))
    if dice.restoring(0.3):
        await session.set_register("restore", 1)
    if dice.random() < 0.1:
        await session.reset()


def unmapped_addresses(session: BusSession) -> list[int]:
    """Some that name nothing: the gaps among the registers, each address bit alone, and the ends of each window."""
    design, window, size = session.design, session.codec.window, 1 << address_bits(session.design)
    named = {register.offset for register in session.registers.values()}
    nowhere = {*range(0, max(named) + 8, 4), *(1 << bit for bit in range(2, address_bits(design)))}
    if scores := score_window(design):
        end = scores.address(design.classifiers, 0)
        nowhere |= {scores.base - 4, end, 2 * scores.base - 4, 2 * scores.base}
        named |= set(range(scores.base, end, 4))
    top = window.base if design.learns else size
    nowhere = {address for address in {*nowhere, top - 4} if address < top} - named
    if not design.learns:
        return sorted(nowhere)
    if design.learner_dim + 1 < 1 << design.index_bits:
        nowhere |= {window.address(0, design.learner_dim + 1), window.address(0, (1 << design.index_bits) - 1)}
    rows = range(design.classifiers, window.base // window.class_stride)
    nowhere |= {window.address(row, 0) for row in (*rows[:2], *rows[-1:])}
    if upper := session.codec.centre_window:
        nowhere |= {upper.address(design.learner_dim, 0), upper.base + window.base, 2 * upper.base - 4}
        nowhere |= {upper.address(0, design.dim)} if design.dim * upper.stride < upper.class_stride else set()
    return sorted(nowhere)


async def refuse_address(session: BusSession, address: int) -> None:
    await session.write(address, ALL_ONES, AxiResp.SLVERR)
    expect(f"a refused read of {address:#x}", 0, await session.read(address, AxiResp.SLVERR))
    session.hits["access_refused"] += 1


async def refuse_strobes(session: BusSession, address: int, value: int) -> None:
    """Write the word without its highest byte, without its lowest, and with some bytes alone."""
    start = session.dice.randrange(4)
    for first, size in ((0, 3), (1, 3), (start, session.dice.randint(1, min(3, 4 - start)))):
        await session.write(address + first, value >> (8 * first), AxiResp.SLVERR, size)
        session.hits["partial_strobes"] += 1


async def _refusals(session: BusSession) -> None:
    await session.run_random()
    for address in unmapped_addresses(session):
        await refuse_address(session, address)
    for register in session.registers.values():
        if register.writable:
            await refuse_strobes(session, register.offset, ~register.value)
        else:
            await session.write(register.offset, 0, AxiResp.SLVERR)
    if session.design.learns:
        await refuse_strobes(session, session.codec.window.address(0, 1) - 4, ~session.reference.read((0, 0)))
        await session.check_weights([(0, 0)])


async def _counters(session: BusSession) -> None:
    """Enough samples for a narrow counter to wrap, and a write that clears only its own."""
    bits = session.design.counter_bits
    for _ in range((1 << bits) + 1 if bits <= 3 else 3):
        await session.run_random()
    for name in session.counters:
        await session.check_registers(*session.counters)
        await session.set_register(name, session.dice.getrandbits(32))
