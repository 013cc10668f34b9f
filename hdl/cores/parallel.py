"""The paper's Fig. 1 datapath, once for each classifier."""

from amaranth.hdl import Cat, Const, Value

from ..arith.argmax import Argmax
from ..arith.words import Range
from ..build.block import MAX_SIDE_BITS, Nets, Scope
from ..build.logic import NOTHING, any_of, masked, packed, top_bits_of, with_low_zeros
from ..learn.lanes import Span, span
from ..learn.update import Update
from .core import LearningCore

_FEWEST_GATED_LANES = 3  # whose gates' clock pins outweigh one more gate before them


class ParallelCore(LearningCore):
    """A sample is registered at edge n, and edge n + 1 writes its result and its update."""

    summary = "The core: control and result registers around the lanes and the margin comparison."

    def build(self, scope: Scope) -> None:
        design, techniques, io = self.design, self.techniques, scope.io
        rows = [self._lanes(scope, row) for row in range(design.classifiers)]
        sample_valid = scope.register("sample_valid", io.in_valid)
        will_learn = scope.wire("will_learn", io.in_valid & io.train)
        learning = scope.register("learning", will_learn)
        features, load_value = top_bits_of(io.x, design.bx, self.lane_bits), io.load_value
        if not rows[0][0].registers_features:
            features = scope.register("features", features, io.in_valid, None if techniques.few_resets else 0)
        if techniques.few_resets and not any(design.reset_weights or ()):
            load_value = scope.wire("load_or_zero", masked(load_value, ~any_of([io.rst, io.restore])))
        shared = Nets({port: io[port] for port in ("in_valid", "load_index", "restore")}, load_value=load_value)
        shared.update(learning=learning, noise=self.noise(scope, learning))
        shared.update(x=self.isolated(scope, "learned_features", features, learning))
        labelled = will_learn if techniques.carry_save else io.in_valid

        found = []
        for row, (lanes, reset_values) in enumerate(rows):
            name, load, y = self.own_inputs(scope, row)
            negative = scope.register(f"{name}negative", scope.wire(f"{name}y_n", ~y).replicate(lanes.labels), labelled)
            if row == 0:
                shared |= self.step_size(scope, labelled, negative[0])
            nets = Nets(shared, load=load, reset_values=reset_values)
            found.append(self._classifier(scope, name, lanes, nets, features, negative))

        kept = [design.bw * exists for exists in design.has_weight]
        scope.drive("weights", Cat(with_low_zeros(row.weights, design.bw, kept) for row in found))
        self._results(scope, [row.total for row in found], sample_valid)
        self.drive_saturated(scope, any_of([row.overflow for row in found]), learning)

    def _lanes(self, scope: Scope, row: int) -> tuple[Span, Value]:
        """A classifier's lanes, and their `reset_values`."""
        design, count = self.design, self.design.dim + 1
        if not any(design.reset_weights or ()):
            return span(design, count, True, design.read_bits), NOTHING
        weights = design.reset_rows[row]
        lanes = span(design, count, True, design.read_bits, reset_port=True)
        if not scope.resets_to_nets or sum(lanes.inputs.values()) > MAX_SIDE_BITS:
            return span(design, count, True, design.read_bits, resets=weights, row=row), NOTHING
        kept = [weight for weight, exists in zip(weights, design.has_weight, strict=True) if exists]
        return lanes, Const(packed(kept, design.bw), len(kept) * design.bw)

    def _classifier(self, scope: Scope, name: str, lanes: Span, nets: Nets, features: Value, negative: Value) -> Nets:
        """One row of weights with its margin comparison. Returns its total, its weights and its overflow."""
        # A speculative lane may write its weight on `stepping` alone, so that must be low for a prediction.
        gated = self.techniques.carry_save or self.techniques.speculative_update
        stepping = inside = scope.signal(f"{name}inside_margin" if gated else f"{name}stepping")
        if gated or self.design.guard:
            sample = Nets(negative=negative[0], weighting=nets.weighting, training=nets.learning)
            stepping = self.guarded(scope, name, inside, sample)
        nets |= self.step_control(scope, name, stepping, negative)
        clock = self._gate(scope, name, nets) if scope.gates_clocks and lanes.lanes >= _FEWEST_GATED_LANES else None
        outputs = scope.place(f"{name}lanes", lanes, clock, **nets)
        if self.techniques.carry_save:
            seen, bits = self.top_bits(outputs.weights), self.design.classifier_bits
            outputs |= scope.place(f"{name}dot", self.dot, x=features, f=seen[:-bits], start=seen[-bits:])
        scope.place(f"{name}margin", self.margin, total=outputs.total, negative=negative[0], at_most_one=inside)
        return Nets(outputs, overflow=self.taken_overflow(outputs.overflow, stepping))

    def _gate(self, scope: Scope, name: str, nets: Nets) -> Value:
        """A clock that pulses only when some weight of a classifier is written. It changes `nets` to suit.

        Each weight's own gate then only keeps it from the load of another, so the margin's glitches do not reach it.
        """
        port = "stepping" if Update(self.design, bias=True).needs_step else "learning"
        resetting, updating = NOTHING if scope.style.asynchronous else scope.io.rst, nets[port]
        overwriting = scope.wire(f"{name}overwriting", any_of([nets.load, resetting, nets.restore]))
        nets[port] = scope.wire(f"{name}{port}_or_no_load", updating | ~nets.load)
        return scope.gated_clock(f"{name}lanes", updating | overwriting)

    def _prediction(self, scope: Scope, totals: list[Value]) -> Value:
        if len(totals) == 1:
            return scope.wire("non_negative", ~totals[0][-1])
        argmax = Argmax((Range.signed(self.total_bits),) * len(totals))
        return scope.place("argmax", argmax, **dict(zip(argmax.inputs, totals, strict=True))).winner

    def _results(self, scope: Scope, totals: list[Value], taking: Value) -> None:
        names = ["result"] if len(totals) == 1 else [f"class{row}_result" for row in range(len(totals))]
        reset = None if self.techniques.carry_save else 0  # the totals glitch, so there they meet no reset logic
        results = [scope.register(name, total, taking, reset) for name, total in zip(names, totals, strict=True)]
        if reset is None and len(totals) == 1:  # then the prediction needs no register
            prediction = self._prediction(scope, results)
        else:
            prediction = scope.register("winner", self._prediction(scope, totals), taking, reset)
        if reset is None:
            has_result = scope.signal("has_result")
            scope.flip_flop(has_result, has_result | taking)
            results = [scope.wire(f"shown_{result.name}", masked(result, has_result)) for result in results]
            prediction = masked(prediction, has_result)
        self.drive_score(scope, results)
        scope.drive("y_hat", prediction)
        scope.flip_flop(scope.io.out_valid, taking)
