"""The paper's Fig. 1 datapath, once for each classifier."""

from amaranth.hdl import Cat, Value

from svmgen.spec.ports import parallel_ports, port_widths

from .argmax import Argmax
from .block import Block
from .core import Core
from .lanes import Span, classifier_span
from .logic import any_of
from .scope import Scope


class Datapath(Core):
    summary = "The core: control and result registers around the lanes and the margin comparison."

    @property
    def inputs(self) -> dict[str, int]:
        return {"rst": 1, **port_widths(parallel_ports(self.design), inputs=True)}

    @property
    def outputs(self) -> dict[str, int]:
        return port_widths(parallel_ports(self.design), inputs=False)

    @property
    def rows(self) -> list[Span]:
        return [classifier_span(self.design, row) for row in range(self.design.classifiers)]

    @property
    def argmax(self) -> Argmax:
        return Argmax(self.design.classes, self.total_bits)

    @property
    def parts(self) -> list[Block]:
        rows, each = self.rows, [self.dot, self.margin] if self.carry_save else [self.margin]
        return [*rows, *each * len(rows), *[self.argmax] * (len(rows) > 1), *self.random_source]

    def build(self, scope: Scope) -> None:
        in_valid = scope["in_valid"]
        sample_valid = scope.register("sample_valid", in_valid)
        will_learn = scope.wire("will_learn", in_valid & scope["train"])
        learning = scope.register("learning", will_learn)
        shared = scope.ports | {"learning": learning, "noise": self.noise(scope, learning)}
        shared["labelled"] = will_learn if self.carry_save else in_valid
        if not self.rows[0].latches_features:
            lean = self.carry_save and self.design.reset == "sync"
            # Nothing counts the features before a sample has written them, so they can do without a reset.
            shared["features"] = scope.register("features", scope["x"], in_valid, None if lean else 0)
            if lean:
                shared["load_value"] = self.stilled(scope, "load_or_zero", scope["load_value"], ~scope["rst"])
            shared["x"] = self.stilled(scope, "learned_features", shared["features"], learning)
        if self.design.classes == 2:
            rows = [self._classifier(scope, "", self.rows[0], shared, scope["y"])]
            prediction = scope.wire("non_negative", ~rows[0]["total"][-1])
        else:
            rows = self._classifiers(scope, shared)
            prediction = scope.place("argmax", self.argmax, {"totals": Cat(row["total"] for row in rows)})["winner"]

        names = ["result"] if len(rows) == 1 else [f"class{row}_result" for row in range(len(rows))]
        results = [scope.register(name, row["total"], sample_valid) for name, row in zip(names, rows, strict=True)]
        self.drive_score(scope, results)
        scope.latch(scope["y_hat"], prediction, sample_valid)
        scope.latch(scope["out_valid"], sample_valid)
        has_clamp = self.design.has_clamp
        self.drive_saturated(scope, any_of([row["overflow"] for row in rows]) & learning if has_clamp else None)

    def _classifiers(self, scope: Scope, shared: dict[str, Value]) -> list[dict[str, Value]]:
        rows = []
        for row, lanes in enumerate(self.rows):
            name = f"class{row}_"
            load = scope.wire(f"{name}load", scope["load"] & scope.equals(f"{name}chosen", scope["load_class"], row))
            nets = shared | {"load": load, "weights": scope.signal(f"{name}weights", lanes.outputs["weights"])}
            rows.append(self._classifier(scope, name, lanes, nets, scope.equals(f"{name}y", scope["y"], row)))
        scope.drive("weights", Cat(row["weights"] for row in rows))
        return rows

    def _classifier(self, scope: Scope, name: str, lanes: Span, nets: dict[str, Value], y: Value) -> dict[str, Value]:
        negative = scope.register(f"{name}negative", scope.wire(f"{name}y_n", ~y), nets["labelled"])
        inside = scope.signal(f"{name}inside_margin" if self.carry_save else f"{name}stepping")
        stepping = self.stilled(scope, f"{name}stepping", inside, nets["learning"])
        outputs = scope.place(f"{name}lanes", lanes, nets | self.step_control(scope, name, stepping, negative))
        if self.carry_save:
            seen, bits = self.top_bits(outputs["weights"]), self.design.classifier_bits
            outputs |= scope.place(
                f"{name}dot", self.dot, {"x": nets["features"], "f": seen[:-bits], "start": seen[-bits:]}
            )
        margin = {"total": outputs["total"], "negative": negative, "at_most_one": inside}
        scope.place(f"{name}margin", self.margin, margin)
        outputs["overflow"] = self.counted(outputs["overflow"], stepping)
        return outputs
