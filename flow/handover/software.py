"""The whole model as integer C, with the core's bits. Its templates and the count of its instructions share a plan."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from svmgen.model.golden.constants import Constants, tables_of
from svmgen.spec import Design, noise
from svmgen.spec.window import KINDS, LOG_BITS, WindowFeature
from svmgen.util.display import templates_of

from .text import c_string

_BITS_IN_REGISTERS, _UNROLLED = 320, 8
_WIDEST = 64


def _bits(size: int, least: int = 8) -> int:
    """Those of the narrowest signed type that holds -size to size - 1. C has none above 64."""
    return max(least, 1 << (size - 1).bit_length().bit_length())


class Products(NamedTuple):
    """A matrix times a vector. A pass over the vector keeps `group` sums in registers, and unrolls `turn` terms."""

    sums: int
    terms: int
    bits: int

    @property
    def group(self) -> int:
        return -(-self.sums // -(-self.sums * self.bits // _BITS_IN_REGISTERS))

    @property
    def turn(self) -> int:
        return max(_UNROLLED // self.group, 1)


@dataclass(frozen=True)
class Software:
    """How the C of a design is laid out, and the narrowest types in which it is exact."""

    design: Design

    @cached_property
    def rule(self) -> Constants:
        return Constants.of(self.design)

    @cached_property
    def places(self) -> list[int]:
        """The learner's features that can reach a score. No other is computed, and C has no empty array."""
        design, width = self.design, self.design.learner_dim + 1
        read = [place for place, bits in enumerate(design.read_bits) if bits]
        if not design.learns and design.kind == "linear" and (weights := design.reset_weights):
            read = [place for place in read if any(each >> self.rule.dropped for each in weights[place::width])]
        return read or [0]

    @property
    def masks(self) -> list[int]:
        return [int(tables_of(self.design).masks[place]) for place in self.places]

    @property
    def gathers(self) -> bool:
        """Whether the learner reads less than all that it is given."""
        return self.masks != [-1] * self.design.learner_dim

    @property
    def scores(self) -> Products:
        size = (len(self.places) + 1) << (self.design.learner_bx + self.design.bf - 2)
        return Products(self.design.classifiers, len(self.places), _bits(size, 32))

    @property
    def distances(self) -> Products | None:
        if not self.design.kernel:
            return None
        dim, bits, _ = self.design.shapes[-2]
        return Products(self.design.kernel.vectors, dim, _bits(dim << (2 * bits), 32))

    @property
    def early_shift(self) -> int:
        """Low bits that are zero in every step. Where that narrows an update, its other terms lose them first."""
        zeros = min(self.rule.step_shift - self.rule.last_gamma_step, self.rule.fraction)
        return min((0, zeros), key=self._update_bits)

    @property
    def update_bits(self) -> int:
        return self._update_bits(self.early_shift) if self.design.learns else 32

    def _update_bits(self, early: int) -> int:
        design, rule = self.design, self.rule
        step = 1 << (design.learner_bx - 1 + rule.step_shift + rule.lean_shift - early)
        rest = (1 << (design.bw - 1 + rule.decay_shift)) + ((design.rounding != "truncate") << rule.fraction)
        inside = step + (rest >> early) + 1
        return _bits(max(rest, inside, rule.highest + (inside >> (rule.fraction - early)) + 1) + 1, 32)

    @property
    def decays_alone(self) -> bool:
        """Whether a classifier can change without a step."""
        return self.design.decay == "always" and not self.design.loses_decay

    @property
    def obstacle(self) -> str | None:
        """Why this design has no C, if it has none."""
        widths = {"scores": self.scores.bits, "updates": self.update_bits}
        wide = " and ".join(name for name, bits in widths.items() if bits > _WIDEST)
        return (
            f"There is no C version of this core, because its {wide} need more than {_WIDEST} bits." if wide else None
        )

    @cached_property
    def measures(self) -> list[WindowFeature]:
        """The window's features that are read."""
        features = self.design.window.features if self.design.window else ()
        read = self.places if self.design.kind == "linear" else self.compared
        return [each for place, each in enumerate(features) if place in read]

    @property
    def compared(self) -> list[int]:
        """The features that a kernel or tables read."""
        return [place for place, bits in enumerate(self.design.used_bits) if bits]

    @property
    def means(self) -> list[tuple[int, int]]:
        """The channel and the scale of each leaky mean, which features share."""
        return sorted({(each.channel, each.scale + more) for each in self.measures for more in KINDS[each.kind].leaks})

    @property
    def summed(self) -> list[int]:
        """The channels with a running sum. A Haar block needs only what that is at its start, middle and end."""
        return sorted({each.channel for each in self.measures if each.kind in ("sum", "haar")})


def software_texts(
    design: Design, weights: Sequence[int], classes: Sequence[str], inputs: Sequence[str]
) -> dict[str, str]:
    """The header and the source, for a design without an `obstacle`. It starts from `weights`, and has these names."""
    plan, kernel = Software(design), design.kernel
    kept = [*plan.places, design.learner_dim]
    table = np.array(weights, object).reshape(design.classifiers, -1)
    context = {
        **{"design": design, "plan": plan, "rule": plan.rule, "classes": classes, "inputs": inputs},
        **{"name": f"{design.name}_model", "NAME": f"{design.name.upper()}_MODEL", "kinds": KINDS},
        "integer": lambda bits: f"int{_bits(1 << (bits - 1))}_t",
        "kept": kept,
        "weights": table.tolist(),
        "factors": (table[:, kept].T >> plan.rule.dropped).tolist(),
        "offsets": tables_of(design).offsets[kept].tolist(),
        "generator": noise.generator(design) if plan.rule.random_bits else None,
        "log_bits": LOG_BITS,
    }
    if kernel:
        centres, unit = np.reshape(kernel.centres, (kernel.vectors, -1)), design.shapes[-2].bits - kernel.centre_bits
        context |= {"centres": centres.T.tolist(), "norms": ((centres << unit) ** 2).sum(1).tolist(), "unit": 2**unit}
    templates = templates_of(__package__, lstrip_blocks=True, keep_trailing_newline=True)
    templates.filters["c_string"] = c_string
    sources = {"model_header": "model.h.jinja", "model": "model.c.jinja"}
    return {role: templates.get_template(source).render(context) for role, source in sources.items()}
