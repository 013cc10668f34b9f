"""A cocotb test in which cocotbext-axi's models, and none of our codecs, drive a core as the manual describes it."""

import os
import random
import struct

import cocotb
from cocotb.clock import Clock
from cocotb.triggers import ClockCycles
from cocotbext import axi

from svmgen.model.golden import FixedPointSVM
from svmgen.spec import DesignFolder

SAMPLES, HEADER, FEATURES, RESULT, SCORE = 0x20, 0x40, 0x44, 0x48, 0x80


def stall(rng, *channels):
    for channel in channels:
        channel.set_pause_generator(iter(lambda: rng.random() < 0.4, None))


@cocotb.test(timeout_time=1, timeout_unit="ms")
async def learns_as_the_golden_model(dut):
    design, rng = DesignFolder.open(os.environ["CORE"]).design, random.Random(0)
    golden = FixedPointSVM(design)
    Clock(dut.clk, 10, "ns").start(start_high=False)
    dut.rst.value = 1
    await ClockCycles(dut.clk, 2)
    if design.bus == "apb":
        stall(rng, master := axi.ApbMaster(axi.ApbBus.from_entity(dut), dut.clk))
    else:
        master = axi.AxiLiteMaster(axi.AxiLiteBus.from_prefix(dut, "s_axil"), dut.clk)
        writer, reader = master.write_if, master.read_if
        stall(rng, writer.aw_channel, writer.w_channel, writer.b_channel, reader.ar_channel, reader.r_channel)
    if design.bus == "axi":
        source = axi.AxiStreamSource(axi.AxiStreamBus.from_prefix(dut, "s_axis"), dut.clk)
        stall(rng, source, sink := axi.AxiStreamSink(axi.AxiStreamBus.from_prefix(dut, "m_axis"), dut.clk))
    await ClockCycles(dut.clk, 2)
    dut.rst.value = 0

    async def read(address):
        answer = await master.read(address, 4)
        assert answer.resp == axi.AxiResp.OKAY
        return int.from_bytes(answer.data, "little", signed=True)

    assert await read(0) == int.from_bytes(b"SVMG")
    assert (await master.write(0, bytes(4))).resp == (await master.write(SAMPLES, bytes(3))).resp == axi.AxiResp.SLVERR
    samples = [([rng.randint(-8, 7) for _ in range(4)], rng.randrange(2)) for _ in range(30)]
    packets = [struct.pack("<I4b", 0x80 | label, *x) for x, label in samples]
    for packet in packets * (design.bus == "axi"):
        source.send_nowait(packet)
    for (x, label), packet in zip(samples, packets, strict=True):
        if design.bus == "axi":
            header, score = struct.unpack("<Ii", bytes((await sink.recv()).tdata))
        else:
            await master.write(HEADER, packet[:4])
            await master.write(FEATURES, packet[4:])
            while not (header := await read(RESULT)):
                pass
            header, score = header ^ 0x100, await read(SCORE)
        assert (header, score) == (0x80 | golden.classify(x), golden.score(x))
        golden.step(x, label)
    base = 1 << (len(dut.paddr if design.bus == "apb" else dut.s_axil_araddr) - 1)
    assert [await read(base + 4 * index) for index in range(5)] == golden.weights.tolist()
    assert await read(SAMPLES) == len(samples)
