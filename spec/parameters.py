"""The numbers that describe a core, and the formats that follow from them. `Design` adds the checks and the parts."""

import math
from dataclasses import dataclass
from functools import cached_property

from .front_end import FrontEnd, SampleShape
from .kernel import CentreMap, KernelFrontEnd
from .options import CoreOptions, declared_options, option
from .tables import TableFrontEnd
from .timing import overlaps
from .window import WindowFrontEnd


@dataclass(frozen=True, kw_only=True)
class Parameters(CoreOptions):
    """The fields of a `Design`, whose docstring explains them. Front ends stand in the order of the data."""

    dim: int
    bx: int
    bf: int
    bw: int
    gamma: float = 2**-5
    lambda_: float = 1.0
    int_bits: int = 0
    name: str = "svm_sgd"
    classes: int = option(2)
    reset_weights: tuple[int, ...] | None = option(None)
    feature_bits: tuple[int, ...] | None = option(None)
    class_weights: tuple[int, ...] | None = option(None)
    window: WindowFrontEnd | None = option(None, front_end=WindowFrontEnd)
    kernel: KernelFrontEnd | None = option(None, front_end=KernelFrontEnd)
    tables: TableFrontEnd | None = option(None, front_end=TableFrontEnd)

    @cached_property
    def front_ends(self) -> tuple[FrontEnd, ...]:
        """Those that the core has, from its ports to its learner."""
        return tuple(part for name in FRONT_ENDS if (part := getattr(self, name)) is not None)

    @cached_property
    def shapes(self) -> tuple[SampleShape, ...]:
        """The samples that each front end takes, and last those that the learner takes."""
        shapes = [SampleShape(self.dim, self.bx, self.lanes)]
        for part in self.front_ends:
            shapes.append(part.gives(shapes[-1]))
        if self.window:  # all channels come at once, whatever is folded behind it
            shapes[0] = shapes[0]._replace(lanes=None)
        return tuple(shapes)

    @property
    def inputs_per_result(self) -> int:
        """How many samples at the ports make one result."""
        return math.prod(part.inputs_per_output for part in self.front_ends)

    @property
    def values_per_result(self) -> int:
        """How many numbers on `x` make one result."""
        return self.dim * self.inputs_per_result

    @property
    def kind(self) -> str:
        """What sort of SVM it is."""
        return "table" if self.tables else "kernel" if self.kernel else "linear"

    @property
    def learns(self) -> bool:
        """Whether the core has weights that can be trained, written and read."""
        return not self.frozen

    @property
    def learner_dim(self) -> int:
        """How many features the weights multiply. `dim` counts those at the ports."""
        return self.shapes[-1].dim

    @property
    def learner_bx(self) -> int:
        """The bits of a feature that a weight multiplies. `bx` is the width of one at the ports."""
        return self.shapes[-1].bits

    @property
    def overlaps(self) -> bool:
        """Whether it takes all but the last word of a sample while it works on the one before."""
        return overlaps(self.shapes[0].words, self.pipeline)

    @property
    def centre_map(self) -> CentreMap | None:
        """Where the host reads and writes the centres, if they lie in a memory."""
        if not (self.kernel and self.lanes):
            return None
        return CentreMap(self.kernel.vectors, self.shapes[-2].dim, self.kernel.centre_bits, self.bw)

    @property
    def model_bits(self) -> int:
        """The size of the trained model: the weights as the score reads them, and what its front ends hold."""
        return sum(map(sum, self.weight_places)) * self.classifier_bits + sum(part.bits for part in self.front_ends)

    @property
    def classifiers(self) -> int:
        """How many rows of weights there are: one for two classes, and else one for each class."""
        return 1 if self.classes == 2 else self.classes

    @property
    def weight_count(self) -> int:
        """All weights, with the biases."""
        return self.classifiers * (self.learner_dim + 1)

    @cached_property
    def reset_rows(self) -> tuple[tuple[int, ...], ...]:
        """Each classifier's weights after reset, with its bias last."""
        weights, count = self.reset_weights or (0,) * self.weight_count, self.learner_dim + 1
        return tuple(weights[start : start + count] for start in range(0, len(weights), count))

    @property
    def has_weight(self) -> tuple[bool, ...]:
        """For each place in a classifier, bias last, whether a weight stands there. A dropped feature's is zero."""
        return (*(self.frozen or bits > 0 for bits in self.read_bits), not self.tables)

    @property
    def weight_places(self) -> tuple[tuple[bool, ...], ...]:
        """The same for each classifier. Only in a table core do they differ, where each has its own counters."""
        if not self.tables:
            return (self.has_weight,) * self.classifiers
        return tuple(tuple(index < size for index in range(self.learner_dim + 1)) for size in self.tables.sizes)

    @property
    def read_bits(self) -> tuple[int, ...]:
        """For each feature that the weights multiply, how many of its top bits the core reads."""
        return self.feature_bits or (self.learner_bx,) * self.learner_dim

    @property
    def used_bits(self) -> tuple[int, ...]:
        """For each feature at the ports or from a window, the top bits that count. A window builds none with 0."""
        shape = self.shapes[bool(self.window)]
        return self.tables.used_bits(shape) if self.tables else self.feature_bits or (shape.bits,) * shape.dim

    @property
    def class_bits(self) -> int:
        """The bits that number the classes: ceil(log2(K))."""
        return (self.classes - 1).bit_length()

    @property
    def word_features(self) -> int:
        """How many features the core takes at one edge."""
        return self.shapes[0].word_features

    @property
    def words(self) -> int:
        """The edges at which the ports take the values of one result."""
        return self.shapes[0].words * self.inputs_per_result

    @property
    def stream_bits(self) -> int:
        """`bus_width`, or 0 without streams."""
        return self.bus_width or 0

    @property
    def reset_port(self) -> str:
        """The name of the reset input."""
        return "rst" if self.reset_level else "rst_n"

    @property
    def reset_level(self) -> int:
        """The value on that input that resets the core."""
        return int(self.reset == "sync")

    @property
    def gamma_shift(self) -> int:
        """g, where γ = 2^-g."""
        return -round(math.log2(self.gamma))

    @property
    def lambda_shift(self) -> int:
        """l, where λ = 2^-l."""
        return -round(math.log2(self.lambda_))

    @property
    def gamma_shift_bits(self) -> int:
        """The width of the input `gamma_shift`, or 0 if the core has one step size and so no such input."""
        return (self.gamma_steps - 1).bit_length()

    @property
    def class_shifts(self) -> tuple[int, ...]:
        """For each class, e, where its class weight is 2^e."""
        return tuple(weight.bit_length() - 1 for weight in self.class_weights or (1,) * self.classes)

    @property
    def classifier_bits(self) -> int:
        """How many bits of a weight reach its multiplier. The rest of B_F is zero padding."""
        return min(self.bf, self.bw)

    @property
    def index_bits(self) -> int:
        """The bits that number a classifier's weights, with its bias: ceil(log2(D + 1))."""
        return self.learner_dim.bit_length()

    @property
    def score_bits(self) -> int:
        """The width of the score S."""
        return self.learner_bx + self.bf - 1 + self.index_bits

    @property
    def score_fraction_bits(self) -> int:
        """A score of 1.0 is 2 to this power."""
        return self.learner_bx + self.bf - 2 - self.int_bits

    @property
    def has_clamp(self) -> bool:
        """Whether an update can leave the range of a weight. With l + e ≤ I the decay holds a truncated one in."""
        # At l + e = I, a full step from the largest weight ends γλ above it, and rounding can make that a whole unit.
        rounds_up = self.rounding == "stochastic" or (self.rounding == "nearest" and self.gamma * self.lambda_ == 0.5)
        return self.learns and self.lambda_shift + max(self.class_shifts) + rounds_up > self.int_bits

    @property
    def rounding_bits(self) -> int:
        """n, the most bits that the inside of an update has below a weight's last."""
        smallest_gamma = self.gamma_shift + self.gamma_steps - 1
        return smallest_gamma + max(self.lambda_shift, self.int_bits + self.learner_bx - self.bw)

    @property
    def loses_steps(self) -> bool:
        """Whether even the largest step is below half a unit of a weight, and so rounds away."""
        return self.rounding == "nearest" and self.bw + max(self.class_shifts) < self.gamma_shift + self.int_bits

    @property
    def loses_decay(self) -> bool:
        """Whether even the largest weight's decay is below half a unit of a weight, and so rounds away."""
        return self.rounding == "nearest" and self.bw < self.gamma_shift + self.lambda_shift


# The registry of front ends: the class of each, by its field.
FRONT_ENDS = {each.name: facts.front_end for each, facts in declared_options(Parameters).items() if facts.front_end}
