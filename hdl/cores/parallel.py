"""The paper's Fig. 1 datapath, once for each classifier."""

from amaranth.hdl import Cat, Value

from ..arith.argmax import Argmax
from ..build.logic import any_of
from ..build.scope import NOTHING, Nets, Scope
from ..learn.features import top_bits_of, with_low_zeros
from ..learn.guard import Guard
from ..learn.lanes import Span, classifier_span
from ..learn.update import Update
from .learning import LearningCore, masked

_FEWEST_GATED_LANES = 3  # whose gates' clock pins outweigh one more gate before them


class ParallelCore(LearningCore):
    """A sample is registered at edge n, and edge n + 1 writes its result and its update."""

    summary = "The core: control and result registers around the lanes and the margin comparison."

    def build(self, scope: Scope) -> None:
        design, techniques, in_valid = self.design, self.techniques, scope["in_valid"]
        spans = [classifier_span(design, row).in_style(scope.style) for row in range(design.classifiers)]
        sample_valid = scope.register("sample_valid", in_valid)
        will_learn = scope.wire("will_learn", in_valid & scope["train"])
        learning = scope.register("learning", will_learn)
        noise, load_value = self.noise(scope, learning), scope["load_value"]
        features = top_bits_of(scope, scope["x"], design.learner_bx, self.lane_bits)
        if not spans[0].registers_features:
            features = scope.register("features", features, in_valid, None if techniques.unreset_features else 0)
        if techniques.reset_by_load:
            load_value = masked(scope, "load_or_zero", load_value, ~any_of([scope["rst"], scope["restore"]]))
        lane_inputs = {
            "in_valid": in_valid,
            "x": self.isolated(scope, "learned_features", features, learning, shared=True),
            "learning": learning,
            "noise": noise,
            "load_index": scope["load_index"],
            "load_value": load_value,
            "restore": scope["restore"],
        }
        labelled = will_learn if techniques.isolate_operands else in_valid

        rows = []
        for row, lanes in enumerate(spans):
            name, load, y, weights = "", scope["load"], scope["y"], scope["weights"]
            if not all(design.has_weight):
                weights = scope.signal("kept_weights", lanes.outputs["weights"])
            if design.classes > 2:
                name = f"class{row}_"
                load = scope.wire(f"{name}load", load & scope.equals(f"{name}chosen", scope["load_class"], row))
                y, weights = scope.equals(f"{name}y", y, row), scope.signal(f"{name}weights", lanes.outputs["weights"])
            y_n = scope.wire(f"{name}y_n", ~y)
            negative = scope.register(f"{name}negative", y_n.replicate(lanes.labels), labelled)
            if row == 0:
                lane_inputs |= self.step_size(scope, labelled, negative[0])
            connections = lane_inputs | {"load": load, "weights": weights}
            rows.append(self._classifier(scope, name, lanes, connections, features, negative))

        if design.classes > 2 or not all(design.has_weight):
            kept = [design.bw * exists for exists in design.has_weight]
            scope.drive("weights", Cat(with_low_zeros(row["weights"], design.bw, kept) for row in rows))
        totals = [row["total"] for row in rows]
        (self._masked_results if techniques.masked_results else self._results)(scope, totals, sample_valid)
        scope.flip_flop(scope["out_valid"], sample_valid)
        self.drive_saturated(scope, any_of([row["overflow"] for row in rows]) & learning if design.has_clamp else None)

    def _prediction(self, scope: Scope, totals: list[Value]) -> Value:
        if len(totals) == 1:
            return scope.wire("non_negative", ~totals[0][-1])
        return scope.place("argmax", Argmax(len(totals), self.total_bits), totals=Cat(totals))["winner"]

    def _result_names(self) -> list[str]:
        return ["result"] if self.design.classes == 2 else [f"class{row}_result" for row in range(self.design.classes)]

    def _results(self, scope: Scope, totals: list[Value], taking: Value) -> None:
        prediction, named = self._prediction(scope, totals), zip(self._result_names(), totals, strict=True)
        self.drive_score(scope, [scope.register(name, total, taking) for name, total in named])
        scope.flip_flop(scope["y_hat"], prediction, taking)

    def _masked_results(self, scope: Scope, totals: list[Value], taking: Value) -> None:
        """The totals glitch, so they meet no reset logic. Of two classes, the prediction needs no register."""
        has_result, named = scope.signal("has_result"), zip(self._result_names(), totals, strict=True)
        scope.flip_flop(has_result, has_result | taking)
        held = {name: scope.register(name, total, taking, reset=None) for name, total in named}
        self.drive_score(scope, [masked(scope, f"shown_{name}", result, has_result) for name, result in held.items()])
        if len(totals) == 1:
            prediction = self._prediction(scope, [*held.values()])
        else:
            prediction = scope.register("winner", self._prediction(scope, totals), taking, reset=None)
        scope.drive("y_hat", masked(scope, "prediction", prediction, has_result))

    def _classifier(self, scope: Scope, name: str, lanes: Span, nets: Nets, features: Value, negative: Value) -> Nets:
        """One row of weights with its margin comparison. Returns its total, its weights and its overflow."""
        # A speculative lane may write its weight on `stepping` alone, so that must be low for a prediction.
        gated = self.techniques.isolate_operands or self.techniques.speculative_update
        inside = scope.signal(f"{name}inside_margin" if gated else f"{name}stepping")
        if self.design.guard:
            stepping = self._guarded(scope, name, inside, nets, negative[0])
        else:
            stepping = masked(scope, f"{name}stepping", inside, nets["learning"]) if gated else inside
        nets, clock = nets | self.step_control(scope, name, stepping, negative), None
        if scope.gates_clocks and lanes.lanes >= _FEWEST_GATED_LANES:
            clock = self._clock_of_lanes(scope, name, nets)
        outputs = scope.place(f"{name}lanes", lanes, clock, **nets)
        if self.techniques.compressor_tree:
            seen, bits = self.top_bits(outputs["weights"]), self.design.classifier_bits
            outputs |= scope.place(f"{name}dot", self.dot, x=features, f=seen[:-bits], start=seen[-bits:])
        scope.place(f"{name}margin", self.margin, total=outputs["total"], negative=negative[0], at_most_one=inside)
        return outputs | {"overflow": self.taken_overflow(outputs["overflow"], stepping)}

    def _guarded(self, scope: Scope, name: str, inside: Value, nets: Nets, negative: Value) -> Value:
        """Keep a classifier's lean, and return whether the classifier steps."""
        guard = Guard.of(self.design)
        lean = scope.signal(f"{name}lean", guard.width)
        sample = {"negative": negative, "weighting": nets["weighting"], "training": nets["learning"]}
        ruled = scope.place(f"{name}guard", guard, lean=lean, in_margin=inside, **sample)
        scope.flip_flop(lean, ruled["next_lean"], ruled["counting"])
        return ruled["stepping"]

    def _clock_of_lanes(self, scope: Scope, name: str, nets: Nets) -> Value:
        """A clock that pulses only when some weight of a classifier is written. It changes `nets` to suit.

        Each weight's own gate then only keeps it from the load of another, so the margin's glitches do not reach it.
        """
        port = "stepping" if Update(self.design, bias=True).needs_step else "learning"
        resetting = NOTHING if scope.style.asynchronous else scope["rst"]
        others, writing = (
            scope.wire(f"{name}overwriting", any_of([nets["load"], resetting, nets["restore"]])),
            nets[port],
        )
        nets[port] = scope.wire(f"{name}updating_all", writing | ~nets["load"])
        return scope.gated_clock(f"{name}lanes", writing | others)
