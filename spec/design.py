"""The parameters of a core, and the number formats that follow from them."""

import math
import re
from collections.abc import Sequence
from dataclasses import dataclass, fields, replace
from numbers import Integral, Real

from .architectures import architecture_of, interface_of
from .centres import CentreMap
from .checks import one_of as one_of
from .checks import whole_number as whole_number
from .errors import InputError
from .kernel import KernelFrontEnd, checked_front_end
from .names import check_name
from .options import NO_BUS, CoreOptions, declared_options, option
from .registers import MAX_COUNTER_BITS

MAX_DIM = 4096
MAX_BX = 32
MAX_BF = 32
MAX_BW = 64
MAX_SHIFT = 24
MAX_GAMMA_STEPS = 16
MAX_CLASS_SHIFT = 6
MAX_GUARD = 64
MAX_PIPELINE = 32
MAX_CLASSES = 128  # a packet's first byte holds the class and one flag
BUS_WIDTHS = (8, 16, 32, 64, 128, 256, 512, 1024)
DEFAULT_BUS_WIDTH = 32


@dataclass(frozen=True, kw_only=True)
class Design(CoreOptions):
    """One SVM-SGD core. The same object sets up the golden model and the hardware.

    Attributes:
        dim: D, the number of features without the bias, 1 to 4,096.
        bx: B_X, the bits of a feature, 1 to 32.
        bf: B_F, the bits of a weight that the classifier sees, 1 to 32.
        bw: B_W, the bits of a stored weight, 1 to 64.
        gamma: The step size γ, a power of two from 2^-24 to 2^-1.
        lambda_: The regularisation λ, a power of two from 2^-24 to 1.
        int_bits: I, the integer bits of a weight, below min(bf, bw).
        name: The name of the top module.
        classes: K, 2 to 128. Two share one classifier, and more have one each.
        reset_weights: The integers W after reset, class by class with each bias last. None is all zeros.
        feature_bits: How many of its top bits the core reads of each feature. None is all of them. A core that learns
            has no weight for a feature with 0 bits: that weight is always zero, whatever is given for it.
        class_weights: For each value on the port `y`, how many times the usual step a sample with that label takes.
            Each is a power of two from 1 to 64. None is 1 for all.
        kernel: A front end whose kernel values the weights multiply, in place of the features. None is a linear core.

    The other attributes are the options of `CoreOptions`. A frozen core is built from `reset_weights`.
    """

    dim: int
    bx: int
    bf: int
    bw: int
    gamma: float = 2**-5
    lambda_: float = 1.0
    int_bits: int = 0
    name: str = "svm_sgd"
    classes: int = option(2, since=2)
    reset_weights: tuple[int, ...] | None = option(None, since=2)
    feature_bits: tuple[int, ...] | None = option(None, since=2)
    class_weights: tuple[int, ...] | None = option(None, since=3)
    kernel: KernelFrontEnd | None = option(None, since=3)

    def __post_init__(self) -> None:
        # Stored as plain int and float: NumPy integers would overflow in the shifts below.
        for field, highest in (("dim", MAX_DIM), ("bx", MAX_BX), ("bf", MAX_BF), ("bw", MAX_BW)):
            object.__setattr__(self, field, whole_number(field, getattr(self, field), 1, highest))
        int_bits = whole_number("int_bits", self.int_bits, 0, self.classifier_bits - 1, ", below min(bf, bw)")
        object.__setattr__(self, "int_bits", int_bits)
        object.__setattr__(self, "gamma", check_gamma(self.gamma))
        object.__setattr__(self, "lambda_", check_lambda(self.lambda_))
        object.__setattr__(self, "classes", whole_number("classes", self.classes, 2, MAX_CLASSES))
        if self.kernel is not None:
            object.__setattr__(self, "kernel", checked_front_end(self.kernel, self.dim, self.bx))
            if self.feature_bits is not None:
                raise InputError("A kernel core reads all bits of all features, so it cannot have feature_bits.")
        if self.lanes is not None:
            lanes = whole_number("lanes", self.lanes, 1, self.dim, ", the number of features")
            object.__setattr__(self, "lanes", lanes)
        for each, declared in declared_options(self).items():
            if declared.choices and (value := getattr(self, each.name)) is not each.default:
                one_of(each.name, value, declared.choices)
        object.__setattr__(self, "bus_width", self._checked_bus_width())
        if self.reset_weights is not None:
            object.__setattr__(self, "reset_weights", self._checked_weights(self.reset_weights))
        object.__setattr__(self, "rounding_seed", check_seed(self.rounding_seed, "The rounding seed"))
        if self.rounding_seed and self.rounding != "stochastic":
            raise InputError("Only stochastic rounding has a seed: add --rounding stochastic, or leave the seed out.")
        object.__setattr__(self, "gamma_steps", whole_number("gamma_steps", self.gamma_steps, 1, MAX_GAMMA_STEPS))
        object.__setattr__(self, "class_weights", self._checked_class_weights())
        for switch in ("frozen", "restore", "clock_gate"):
            if not isinstance(getattr(self, switch), bool):
                raise InputError(f"{switch} must be true or false, not {getattr(self, switch)!r}.")
        self._check_counter_bits()
        self._check_pipeline()
        self._check_frozen()
        self._check_guard()
        self._check_feature_bits()
        check_name(self.name, {port.name for port in interface_of(self).ports})

    def __repr__(self) -> str:
        """The sizes, and then only those options that are not at their defaults."""
        options = declared_options(self)
        shown = [each for each in fields(self) if each not in options]
        shown += [each for each in options if getattr(self, each.name) != each.default]
        return f"Design({', '.join(f'{each.name}={getattr(self, each.name)!r}' for each in shown)})"

    def _checked_bus_width(self) -> int | None:
        if self.bus is None:
            if self.bus_width is not None:
                raise InputError("A bus width needs a bus: add --bus axi, or leave the width out.")
            return None
        if not interface_of(self).has_packets:
            if self.bus_width is not None:
                raise InputError(f"--bus {self.bus} has 32-bit registers and no streams: leave out --bus-width.")
            return None
        width = DEFAULT_BUS_WIDTH if self.bus_width is None else self.bus_width
        if not isinstance(width, Integral) or width not in BUS_WIDTHS:
            raise InputError(f"The bus width must be a power of two from 8 to 1024, not {width!r}.")
        if width < self.bx:
            raise InputError(f"A beat of {width} bits cannot hold a feature of {self.bx}: raise --bus-width.")
        return int(width)

    def _check_counter_bits(self) -> None:
        object.__setattr__(self, "counter_bits", whole_number("counter_bits", self.counter_bits, 0, MAX_COUNTER_BITS))
        if self.bus is None and self.counter_bits != MAX_COUNTER_BITS:
            raise InputError("Only a core on a bus has counters: add --bus, or leave out --counter-bits.")

    def _check_pipeline(self) -> None:
        object.__setattr__(self, "pipeline", whole_number("pipeline", self.pipeline, 0, MAX_PIPELINE))
        if self.pipeline and not architecture_of(self).can_pipeline:
            raise InputError(
                "A parallel core that learns cannot be pipelined, because each sample needs the weights that the one "
                "before it left, one clock later: add --lanes or --frozen, or leave out --pipeline."
            )

    def _checked_class_weights(self) -> tuple[int, ...] | None:
        if self.class_weights is None:
            return None
        if not isinstance(self.class_weights, Sequence) or len(self.class_weights) != self.classes:
            raise InputError(f"class_weights must be a list of {self.classes} numbers, one for each class.")
        weights = tuple(map(check_class_weight, self.class_weights))
        return weights if max(weights) > 1 else None

    def _check_frozen(self) -> None:
        refusals = {
            "needs its weights": self.reset_weights is None,
            "has no multipliers to fold: leave out --lanes": self.lanes is not None,
            "has no update to round: leave out --rounding": self.rounding != "truncate",
            "cannot forget: leave out --guard": self.guard is not None,
            "has no weights that decay: leave out --decay": self.decay != "always",
            "takes no steps: leave out --gamma-steps": self.gamma_steps > 1,
            "takes no steps: leave out --class-weight": self.class_weights is not None,
            "never loses its weights: leave out --restore": self.restore,
        }
        for reason, applies in refusals.items():
            if self.frozen and applies:
                raise InputError(f"A frozen core {reason}.")

    def _check_guard(self) -> None:
        if self.guard is None:
            return
        object.__setattr__(self, "guard", whole_number("guard", self.guard, 1, MAX_GUARD))
        if self.decay != "step":
            raise InputError(
                "A guard cannot bound forgetting while the weights decay on every sample: give --decay step."
            )

    def _check_feature_bits(self) -> None:
        if self.feature_bits is None:
            return
        if not isinstance(self.feature_bits, Sequence) or len(self.feature_bits) != self.dim:
            raise InputError(f"feature_bits must be a list of {self.dim:,} numbers, one for each feature.")
        bits = tuple(whole_number("A feature's bits", value, 0, self.bx) for value in self.feature_bits)
        object.__setattr__(self, "feature_bits", bits)
        if self.frozen:
            return
        if not any(bits):
            raise InputError("A core that learns must read at least one feature, and feature_bits are all 0.")
        if self.reset_weights is not None:
            kept = zip(self.reset_weights, self.has_weight * self.classifiers, strict=True)
            object.__setattr__(self, "reset_weights", tuple(weight * exists for weight, exists in kept))

    def _checked_weights(self, weights: object) -> tuple[int, ...]:
        values = weights.ravel().tolist() if hasattr(weights, "ravel") else weights
        if not isinstance(values, Sequence) or len(values) != self.weight_count:
            given = f", not {len(values):,}" if isinstance(values, Sequence) else ""
            raise InputError(f"This core resets to a list of {self.weight_count:,} weights{given}.")
        half = 1 << (self.bw - 1)
        return tuple(whole_number("A reset weight", value, -half, half - 1) for value in values)

    @property
    def learns(self) -> bool:
        """Whether the core has weights that can be trained, written and read."""
        return architecture_of(self).learns

    @property
    def learner_dim(self) -> int:
        """How many features the weights multiply. `dim` counts those at the ports."""
        return self.kernel.vectors if self.kernel else self.dim

    @property
    def learner_bx(self) -> int:
        """The bits of a feature that a weight multiplies. `bx` is the width of one at the ports."""
        return self.kernel.table_bits if self.kernel else self.bx

    @property
    def learner(self) -> "Design":
        """The linear core behind the front end, on plain ports and not folded. Without a kernel it is the design."""
        if not self.kernel:
            return self
        return replace(self, dim=self.learner_dim, bx=self.learner_bx, kernel=None, lanes=None, pipeline=0, **NO_BUS)

    @property
    def centre_map(self) -> CentreMap | None:
        """Where the host reads and writes the centres, if they lie in a memory."""
        return (
            CentreMap(self, self.kernel.centre_bits) if self.kernel and architecture_of(self).stores_centres else None
        )

    @property
    def model_bits(self) -> int:
        """The size of the trained model: the weights as the score reads them, with any centres and table."""
        weights = self.classifiers * sum(self.has_weight) * self.classifier_bits
        return weights + (self.kernel.bits if self.kernel else 0)

    @property
    def classifiers(self) -> int:
        """How many rows of weights there are: one for two classes, and else one for each class."""
        return 1 if self.classes == 2 else self.classes

    @property
    def weight_count(self) -> int:
        """All weights, with the biases."""
        return self.classifiers * (self.learner_dim + 1)

    @property
    def has_weight(self) -> tuple[bool, ...]:
        """For each place in a classifier, bias last, whether a weight stands there. A dropped feature's is zero."""
        return (*(self.frozen or bits > 0 for bits in self.read_bits), True)

    @property
    def read_bits(self) -> tuple[int, ...]:
        """For each feature that the weights multiply, how many of its top bits the core reads."""
        return self.feature_bits or (self.learner_bx,) * self.learner_dim

    @property
    def class_bits(self) -> int:
        """The bits that number the classes: ceil(log2(K))."""
        return (self.classes - 1).bit_length()

    @property
    def word_features(self) -> int:
        """How many features the core takes at one edge."""
        return self.lanes or self.dim

    @property
    def words(self) -> int:
        """N, the edges that a sample's features take."""
        return -(-self.dim // self.word_features)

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
    def inputs(self) -> dict[str, int]:
        """The width of each input port."""
        return {port.name: port.width for port in interface_of(self).ports if port.is_input}

    @property
    def outputs(self) -> dict[str, int]:
        """The width of each output port."""
        return {port.name: port.width for port in interface_of(self).ports if not port.is_input}


def check_seed(seed: object, what: str = "seed") -> int:
    """Return a seed that NumPy and both simulators accept."""
    return whole_number(what, seed, 0, 2**31 - 2)


def check_class_weight(value: object) -> int:
    """Return a class weight as an int, if the core can apply it as a shift."""
    allowed = [1 << shift for shift in range(MAX_CLASS_SHIFT + 1)]
    if isinstance(value, bool) or not isinstance(value, Integral) or value not in allowed:
        raise InputError(f"A class weight must be a power of two from 1 to {allowed[-1]}, not {value!r}.")
    return int(value)


def check_gamma(value: object) -> float:
    """Return γ from a number, or from text such as 2^-5 or 0.03125."""
    return _power_of_two("gamma", value, 1)


def check_lambda(value: object) -> float:
    """Return λ from a number, or from text such as 2^-5 or 0.03125."""
    return _power_of_two("lambda", value, 0)


def _power_of_two(what: str, value: object, least_shift: int) -> float:
    number = _parse_number(value) if isinstance(value, str) else value
    if isinstance(number, Real) and not isinstance(number, bool):
        for shift in range(least_shift, MAX_SHIFT + 1):
            if number == 2.0**-shift:
                return 2.0**-shift
    raise InputError(
        f"{what} must be a power of two from 2^-{MAX_SHIFT} to 2^{-least_shift}, such as 2^-5 or 0.03125, "
        f"not {value!r}."
    )


def _parse_number(text: str) -> float | None:
    text = text.replace(" ", "").replace("−", "-")
    if power := re.fullmatch(r"2(?:\^|\*\*)\(?([-+]?\d{1,2})\)?", text):
        return 2.0 ** int(power[1])
    numerator, slash, denominator = text.partition("/")
    try:
        return float(numerator) / float(denominator) if slash else float(text)
    except (ValueError, ZeroDivisionError):
        return None
