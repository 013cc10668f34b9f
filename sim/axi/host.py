"""The far side of an AXI core's three interfaces."""

from collections.abc import Mapping
from typing import Any, ClassVar

from cocotbext.axi import AxiStreamBus, AxiStreamSink, AxiStreamSource

from ..bus.host import BusHost


class AxiHost(BusHost):
    offers: ClassVar = {"m_axis_tvalid": ("m_axis_tready", "m_axis_tdata", "m_axis_tlast"), **BusHost.offers}
    watched = ("s_axis_tvalid",)

    def _connect(self) -> Any:
        self.source = AxiStreamSource(AxiStreamBus.from_prefix(self._dut, "s_axis"), self.clock)
        self.sink = AxiStreamSink(AxiStreamBus.from_prefix(self._dut, "m_axis"), self.clock)
        self._channels += [self.source, self.sink]
        return super()._connect()

    def _hold_models(self, held: bool) -> None:
        (self.source if held else self.sink).clear()
        super()._hold_models(held)

    def _observe(self, values: Mapping[str, str]) -> None:
        self._hits["result_stalled"] += (values["m_axis_tvalid"], values["m_axis_tready"]) == ("1", "0")
        self._hits["input_stalled"] += (values["s_axis_tvalid"], values["s_axis_tready"]) == ("1", "0")
