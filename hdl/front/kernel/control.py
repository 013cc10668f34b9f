"""The control of a folded front end: the sweeps over its centres, and the port that reads and writes a coordinate."""

from typing import cast

from amaranth.hdl import Module, Mux, Signal
from amaranth.lib.wiring import In, Member, Out

from svmgen.spec.kernel import CentreMap

from ...build.control import counter, delayed, wire
from ...build.logic import count_bits, resized
from ...cores.folded.control import HostPort, Sweeps
from ...cores.folded.memory import Locator, host_port
from ...ports import weight_port


class CentreSequencer(Sweeps):
    """`measuring` works on the data of a fetch, and any pipeline's stages follow it.

    After a centre's last word, `finishing` finds its distance in the accumulator, and its kernel value is for `lane`.
    Once those make a word, `offering` hands it to the learner, which is idle and so takes it at once.
    """

    suffix = "control_centre_sequencer"
    summary = "Takes a sample's words, and sweeps over the centres: once after reset, and once for each sample."

    @property
    def sweep_clocks(self) -> int:
        return self.design.shapes[1].dim * self.design.words

    def members(self) -> dict[str, Member]:
        steps = {"measuring": Out(1), "first": Out(int(self.design.words > 1)), "finishing": Out(1)}
        lane = Out(count_bits(self.design.shapes[1].word_features))
        return super().members() | steps | {"lane": lane, "offering": Out(1), "learner_ready": In(1)}

    def elaborate(self, platform: object) -> Module:
        m, design = Module(), self.design
        starting = Signal()
        last_centre = Signal()
        filling = wire(m, starting | self.restoring)
        word, last_word = counter(m, "word", design.words, self.fetching)
        address, ending = counter(m, "address_count", self.sweep_clocks, self.fetching | filling)
        free = wire(m, self.idle & self.learner_ready)
        self.take_words(m, free, word)

        m.d.sync += [self.clearing.eq(filling), self.measuring.eq(self.fetching), self.first.eq(word == 0)]
        with m.If(filling):
            m.d.sync += self.data_address.eq(address)
        m.d.sync += self.finishing.eq(delayed(m, self.fetching & last_word, "last", design.pipeline + 1))
        lane, last_lane = counter(m, "lane_count", design.shapes[1].word_features, self.finishing, last_centre)
        m.d.sync += self.offering.eq(self.finishing & last_lane | last_centre)
        m.d.comb += [self.address.eq(address), self.ending.eq(ending), self.lane.eq(lane)]

        drained = delayed(m, self.fetching & ending, "ending", design.pipeline + 1) if design.pipeline else 1
        with m.FSM():
            self.starting_states(m, starting, self.idle, ending, "MEASURE")
            with m.State("MEASURE"):
                m.d.comb += self.fetching.eq(1)
                with m.If(ending):
                    m.next = "MEASURE_LAST"
            with m.State("MEASURE_LAST"), m.If(drained):
                m.next = "FINISH_LAST"
            with m.State("FINISH_LAST"):
                m.d.comb += last_centre.eq(1)
                m.next = "OFFER_LAST"
            with m.State("OFFER_LAST"):
                m.next = "HANDED_ON"
            with m.State("HANDED_ON"):  # by then the learner is busy, so neither ready has a glitch
                m.next = "READY"
        return m


class CentreLocator(Locator):
    suffix = "control_centre_locator"
    summary = "Finds the memory word and the lane of a centre's coordinate."


class CentrePort(HostPort):
    """It passes on the requests for the learner: those for weights, and one to restore."""

    suffix = "control_centre_access"
    summary = "Takes a request, and steps one for a centre's coordinate through the memory."

    def members(self) -> dict[str, Member]:
        design, centres = self.design, cast(CentreMap, self.design.centre_map)
        return super().members() | {
            "access": In(weight_port(design)),
            "next_access": Out(weight_port(design.linear, behind_front_end=True, prefix="next_")),
            "centres": Out(host_port(centres.vectors * design.words, design.word_features * centres.coordinate_bits)),
        }

    def elaborate(self, platform: object) -> Module:
        m, design, centres = Module(), self.design, cast(CentreMap, self.design.centre_map)
        access, learner = self.access, self.next_access
        requested = wire(m, access.valid & access.ready)
        past_weights = wire(m, access.index[design.index_bits :].any())
        m.d.comb += learner.valid.eq(requested & (~past_weights | access.restore))
        m.d.comb += [learner.write.eq(access.write), learner.restore.eq(access.restore), learner.row.eq(access.row)]
        m.d.comb += [learner.index.eq(access.index), learner.value.eq(access.value)]

        own_request = wire(m, requested & past_weights)
        index = Signal(centres.index_bits)
        value = Signal(centres.coordinate_bits)
        with m.If(own_request):
            m.d.sync += [index.eq(access.index), value.eq(access.value)]
        locating, fetching, writing, reading = self.steps(m, requested, own_request, self.idle & learner.ready)
        m.d.comb += self.accessing.eq(requested | locating | fetching | self.restoring | learner.busy)

        feature = index[: centres.feature_bits]
        number = index[centres.feature_bits : -1]
        exists = Signal()
        with m.If(locating):
            m.d.sync += exists.eq(index[-1] & (number < centres.vectors) & (feature < design.dim))
        locator = CentreLocator(centres.vectors, design.words, design.word_features, design.dim.bit_length())
        chosen = self.reach(m, self.centres, locator, locating, number, feature, value)
        m.d.comb += [self.centres.read.eq(fetching & exists), self.centres.write.eq(writing & exists)]

        coordinate = Signal.like(value)
        answering = Signal()
        m.d.sync += answering.eq(reading)
        with m.If(reading):
            m.d.sync += coordinate.eq(Mux(exists, chosen, 0))
        answers = (resized(each, centres.value_bits, signed=True) for each in (coordinate, learner.read_value))
        m.d.comb += [
            access.read_valid.eq(answering | learner.read_valid),
            access.read_value.eq(Mux(answering, *answers)),
        ]
        return m
