"""The ports that every bus adapter drives: those of a core with handshakes."""

from dataclasses import dataclass

from amaranth.lib.wiring import Signature

from svmgen.spec.interfaces import HandshakePorts

from ..build.block import Block, top_signature
from ..build.logic import count_bits, pieces, select
from ..build.scope import Scope
from ..cores.core import Core


def with_handshakes(core: Core) -> Block:
    return core if core.architecture.plain_ports.can_stall else Handshake(core)


@dataclass(frozen=True)
class Handshake(Block):
    """Gives handshakes to a core that has direct ports. It must be asked only for weights that exist.

    A request to restore must have `weight_write` high.
    """

    core: Core

    suffix = "bus_handshake"
    summary = "Holds the parallel core's result until it is taken, and reads and writes weights between updates."

    @property
    def signature(self) -> Signature:
        return top_signature(HandshakePorts(self.core.architecture))

    def build(self, scope: Scope) -> None:
        design, in_ready, out_ready = self.core.design, scope["in_ready"], scope["out_ready"]
        taking = scope.wire("taking", scope["in_valid"] & in_ready)
        # No request may come between a sample and its update, which a front end makes one clock later.
        working = taking | scope.register("measuring", taking) if design.kernel else taking
        requested = scope.wire("requested", scope["weight_valid"] & scope.flip_flop(scope["weight_ready"], ~working))
        row, index, load = scope["weight_class"], scope["weight_index"], requested & scope["weight_write"]
        core = scope.place(
            "core",
            self.core,
            sample={"in_valid": taking, **{port: scope[port] for port in ("x", "y", "train", "gamma_shift")}},
            result={"out_valid": scope.signal("finished"), "y_hat": scope["y_hat"], "score": scope["score"]},
            access={"load": load, "load_class": row, "load_index": index, "load_value": scope["weight_value"]},
            restore=requested & scope["weight_restore"],
            status=scope.bundle("status"),
        )

        holding = scope.signal("holding")
        out_valid = scope.drive("out_valid", core["out_valid"] | holding)
        scope.flip_flop(holding, out_valid & ~out_ready)
        scope.flip_flop(in_ready, out_valid & out_ready | in_ready & ~taking, reset=1)

        rows = enumerate(pieces(core["weights"], (design.learner_dim + 1) * design.bw))
        chosen = [select(scope, f"class{place}_weight", index, pieces(weights, design.bw)) for place, weights in rows]
        reading = scope.wire("reading", requested & ~scope["weight_write"])
        scope.flip_flop(scope["read_value"], select(scope, "weight", row[: count_bits(len(chosen))], chosen), reading)
        scope.flip_flop(scope["read_valid"], reading)
