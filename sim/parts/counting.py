"""The reference as the benches use it, which counts the coverage points of the chain."""

from collections import Counter

import numpy as np

from svmgen.spec import Design

from ..reference import Reference, Result
from ..stimulus import signed_range
from ..transactions import Reset, Restore, Sample, Script, WeightAccess, Write, in_order
from .base import ChainPart
from .corners import label_for

_MARGIN_POINTS = {-1: "below", 0: "exactly", 1: "above"}


class CountingReference(Reference):
    def __init__(self, design: Design, chain: ChainPart) -> None:
        super().__init__(design)
        self._chain, self._own_labels = chain, [label_for(design, row, 1) for row in range(design.classifiers)]
        self.hits: Counter[str] = Counter()
        self._kept = [index for index, bits in enumerate(design.read_bits) if bits]
        self._unit = 1 << (design.bf - design.classifier_bits + design.learner_bx - max(design.read_bits))

    def write(self, access: WeightAccess) -> None:
        super().write(access)
        row, index = access.place
        self.hits["load_out_of_range"] += self.design.learner_dim < index < (1 << self.design.index_bits)
        self.hits["load_class_out_of_range"] += row >= self.design.classifiers and not self.coordinate(access.place)
        self.hits["load_dropped_feature"] += bool(access.value) and self._has_weight[0][index : index + 1] == (False,)
        self.hits["load_bias"] += index == self.design.learner_dim and self.exists(access.place)

    def restore(self) -> None:
        before = self.weights
        self._chain.count_restore(self.hits, self)
        super().restore()
        self.hits["restore_changes_all_bits"] += bool((before == ~self.weights)[np.array(self._has_weight)].all())

    def run(self, sample: Sample) -> Result:
        design, hits, lowest = self.design, self.hits, signed_range(self.design.learner_bx)[0]
        features = self._chain.count_sample(hits, self, sample.x)
        if max(features) == lowest:
            hits["most_negative_operands"] += bool((self.weights[:, self._kept] == signed_range(design.bw)[0]).all())
        leans = self.lean
        result, unit = super().run(sample), self._unit
        self._chain.count_scores(hits, result.scores)
        if design.feature_bits and sample.train:
            unread = zip(features, design.feature_bits, strict=True)
            hits["unread_bits_set"] += all(~x % (1 << (design.learner_bx - bits)) == 0 for x, bits in unread)
        if design.classifiers > 1:
            hits["tie_for_best"] += result.scores.count(max(result.scores)) > 1
            hits["last_class_wins"] += result.y_hat == design.classes - 1
            hits["label_out_of_range"] += sample.train and sample.y >= design.classes
        steps = outside = 0
        for own, score, lean in zip(self._own_labels, result.scores, leans, strict=True):
            sign = 1 if sample.y == own else -1
            hits["score_zero"] += score == 0
            hits["score_just_negative"] += score == -unit
            excess = (sign * score - (1 << design.score_fraction_bits)) // unit
            if not sample.train:
                hits["predict_only"] += excess <= 0
                hits["guard_ignores_prediction"] += -sign * lean == design.guard
                continue
            stopped = sign * lean == design.guard
            steps += (stepping := excess <= 0 and not stopped)
            outside += excess > 0
            hits[f"guard_stops_{'positive' if sign > 0 else 'negative'}"] += stopped and excess <= 0
            hits["guard_releases"] += stepping and -sign * lean == design.guard
            hits["lean_returns_without_step"] += excess > 0 and sign * lean < 0
            if excess in _MARGIN_POINTS:
                hits[f"margin_{_MARGIN_POINTS[excess]}_one_{'positive' if sign > 0 else 'negative'}"] += 1
            if stepping and sign < 0:
                hits["most_negative_feature_negated"] += any(features[index] == lowest for index in self._kept)
        if sample.train:
            self._count_steps(sample, steps, outside)
        return result

    def _count_steps(self, sample: Sample, steps: int, outside: int) -> None:
        """The points of the field's options, where so many classifiers step, and so many are outside the margin."""
        design, hits = self.design, self.hits
        if design.decay == "step":
            hits["weights_kept"] += outside > 0
            hits["some_classifiers_step"] += 0 < steps < design.classifiers
        if steps and design.class_weights and (label := sample.y) < design.classes:
            hits["largest_class_weight"] += design.class_weights[label] == max(design.class_weights)
            hits["smallest_class_weight"] += design.class_weights[label] == min(design.class_weights)
        if steps and design.gamma_steps > 1:
            hits["largest_gamma"] += sample.gamma_shift == 0
            hits["smallest_gamma"] += sample.gamma_shift == design.gamma_steps - 1
            hits["gamma_shift_out_of_range"] += sample.gamma_shift >= design.gamma_steps

    def count_clamps(self, result: Result) -> bool:
        """Whether the update was clamped. It is a step of its own, since a write can still override the update."""
        if clamped := bool(result.overflow.any()):
            self.hits["saturate_high"] += 1 in result.overflow
            self.hits["saturate_low"] += -1 in result.overflow
        return clamped


def points_hit(chain: ChainPart, script: Script) -> set[str]:
    """Those that a script brings about in the reference alone. A write that directly follows a sample meets it."""
    reference, clamped = CountingReference(chain.design, chain), None
    for step in in_order(script):
        if isinstance(step, Reset):
            reference.reset()
        elif isinstance(step, Restore):
            reference.restore()
        elif isinstance(step, Write):
            reference.hits["load_hides_saturation"] += clamped == [list(step.place)]
            reference.write(step)
        clamped = None
        if isinstance(step, Sample) and step.y < chain.design.classes:
            reference.count_clamps(result := reference.run(step))
            clamped = np.argwhere(result.overflow).tolist()
    return set(+reference.hits)
