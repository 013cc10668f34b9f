"""The ports that every bus adapter drives: those of a core with handshakes."""

from dataclasses import dataclass

from amaranth.hdl import Value
from amaranth.lib.wiring import Signature

from svmgen.spec.interfaces import HandshakePorts

from ..build.block import Block, top_signature
from ..build.logic import count_bits, pieces, select
from ..build.scope import Nets, Scope
from ..cores.core import Core


def with_handshakes(core: Core) -> Block:
    return core if core.design.plain_ports.can_stall else Handshake(core)


@dataclass(frozen=True)
class Handshake(Block):
    """Gives handshakes to a core that has direct ports. It must be asked only for weights that exist.

    A request to restore must have `weight_write` high.
    """

    core: Core

    suffix = "bus_handshake"
    summary = "Holds the core's result until it is taken, and reads and writes any weights between updates."

    @property
    def signature(self) -> Signature:
        return top_signature(HandshakePorts(self.core.design))

    def build(self, scope: Scope) -> None:
        in_ready, out_ready, finished = scope["in_ready"], scope["out_ready"], scope.signal("finished")
        taking = scope.wire("taking", scope["in_valid"] & in_ready)
        offered = scope.bundle("sample") | {"in_valid": taking}
        connections = {
            "sample": {port: net for port, net in offered.items() if port in self.core.inputs},
            "result": {"out_valid": finished, "y_hat": scope["y_hat"], "score": scope["score"]},
        }
        if self.core.design.learns:
            connections |= {"access": self._weight_port(scope, taking, finished), "status": scope.bundle("status")}
        scope.place("core", self.core, **connections)

        holding = scope.signal("holding")
        out_valid = scope.drive("out_valid", finished | holding)
        scope.flip_flop(holding, out_valid & ~out_ready)
        scope.flip_flop(in_ready, out_valid & out_ready | in_ready & ~taking, reset=1)

    def _weight_port(self, scope: Scope, taking: Value, finished: Value) -> Nets:
        """Serve requests, though none between a sample and its update. Returns the nets of the core's own port."""
        design, working = self.core.design, taking
        if design.plain_ports.timing.latency.training > 1:
            in_flight = scope.signal("in_flight")
            working = scope.wire("working", taking | in_flight & ~finished)
            scope.flip_flop(in_flight, working)
        requested = scope.wire("requested", scope["weight_valid"] & scope.flip_flop(scope["weight_ready"], ~working))
        row, index = scope["weight_class"], scope["weight_index"]

        weights = scope.signal("core_weights", self.core.outputs["weights"])
        rows = enumerate(pieces(weights, (design.learner_dim + 1) * design.bw))
        chosen = [select(scope, f"class{place}_weight", index, pieces(each, design.bw)) for place, each in rows]
        reading = scope.wire("reading", requested & ~scope["weight_write"])
        scope.flip_flop(scope["read_value"], select(scope, "weight", row[: count_bits(len(chosen))], chosen), reading)
        scope.flip_flop(scope["read_valid"], reading)
        load = {"load": requested & scope["weight_write"], "load_value": scope["weight_value"]}
        place = {"load_class": row, "load_index": index}
        return load | place | {"restore": requested & scope["weight_restore"], "weights": weights}
