"""The benches of a core behind APB, and behind AXI4-Lite alone."""

from ..bus.scenarios import Corner, run_corners
from ..bus.session import ALL_ONES
from ..results import Mismatch
from ..transactions import Script
from .hosts import ApbHost, AxiLiteHost
from .scenarios import random_rounds, register_corners
from .session import RegisterSession

_CYCLES_IN_A_ROUND = 100


class RegisterBench(RegisterSession):
    """Compares every result with its scores and `irq`, and the registers and weights between rounds of samples."""

    def _corners(self) -> list[Corner[RegisterSession]]:
        return register_corners(self)

    async def corners(self, script: Script) -> list[Mismatch]:
        return await self.until_wrong(run_corners(self, self._corners(), script), self.host.watch())

    async def random(self, cycles: int) -> list[Mismatch]:
        return await self.until_wrong(random_rounds(self, cycles // _CYCLES_IN_A_ROUND), self.host.watch())


class AxiLiteBench(RegisterBench):
    host_type = AxiLiteHost


class ApbBench(RegisterBench):
    host_type = ApbHost
    host: ApbHost

    def _corners(self) -> list[Corner[RegisterSession]]:
        return [*super()._corners(), lambda _: self._other_peripheral()]

    async def _other_peripheral(self) -> None:
        await self.run_random()
        weights = [self.codec.window.address(0, self.design.learner_dim)] * self.design.learns
        for address in (*(each.offset for each in self.registers.values() if each.writable), *weights):
            await self.host.write_elsewhere(address, ALL_ONES - 1)
        self.hits["other_peripheral_addressed"] += 1
