"""The bench of a core behind AXI."""

from ..bus.scenarios import run_corners
from ..results import Mismatch
from ..transactions import Script
from .scenarios import random_rounds, stream_corners
from .session import StreamSession

_CYCLES_IN_A_ROUND = 100


class AxiBench(StreamSession):
    """Compares every result, and the registers and weights between rounds of packets."""

    async def corners(self, script: Script) -> list[Mismatch]:
        return await self.until_wrong(run_corners(self, stream_corners(self), script), self.host.watch())

    async def random(self, cycles: int) -> list[Mismatch]:
        return await self.until_wrong(random_rounds(self, cycles // _CYCLES_IN_A_ROUND), self.host.watch())
