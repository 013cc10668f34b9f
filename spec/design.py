"""A design: a core's checked parameters, and its chain of front ends, a learner and an interface."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, fields, replace
from functools import cached_property
from itertools import chain
from numbers import Integral, Real
from operator import mul
from typing import Any

from svmgen.util.errors import InputError, instance_of, one_of, refuse_any, store_whole_numbers, whole_number

from .interfaces import BUSES, DirectPorts, HandshakePorts, Interface
from .learners import Learner, learner_of
from .names import check_name
from .options import MAX_COUNTER_BITS, NO_BUS, declared_options
from .parameters import FRONT_ENDS, Parameters
from .tables import MAX_TABLE_BW, check_table_options
from .techniques import Techniques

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
class Design(Parameters):
    """One SVM-SGD core. The same object sets up the golden model and the hardware.

    Attributes:
        dim: D, the number of features without the bias, 1 to 4,096. With a window, the channels of a raw sample.
        bx: B_X, the bits of a feature, 1 to 32. With a window, those of a channel.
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
        window: A front end that makes the features from raw samples. `lanes` and `feature_bits` are then of those.
        kernel: A front end whose kernel values the weights multiply, in place of the features. None is a linear core.
        tables: Trees of comparisons that address the weights, in place of any product. γ, λ, the rounding and the
            decay then follow from `bw` and `int_bits`, so that each step is one unit.

    The other attributes are the options of `CoreOptions`. A frozen core is built from `reset_weights`.
    """

    def __post_init__(self) -> None:
        self._check_each_alone()
        self._check_serial()
        if self.lanes is not None:
            features = len(self.window.features) if self.window else self.dim
            self._store(lanes=whole_number("lanes", self.lanes, 1, features, ", the number of features"))
        self._check_tables()
        self._check_front_ends()
        self._store(bus_width=self._checked_bus_width())
        if self.reset_weights is not None:
            self._store(reset_weights=self._checked_weights(self.reset_weights))
        if self.rounding_seed and self.rounding != "stochastic":
            raise InputError("Only stochastic rounding has a seed: add --rounding stochastic, or leave the seed out.")
        if not self.interface.has_registers and self.counter_bits != MAX_COUNTER_BITS:
            raise InputError("Only a core on a bus has counters, among its registers: leave out --counter-bits.")
        if self.pipeline and not (self.learner.can_pipeline or self.kernel):
            raise InputError(
                "A parallel core that learns cannot be pipelined, because each sample needs the weights that the one "
                "before it left, one clock later: add --lanes or --frozen, or leave out --pipeline."
            )
        self._check_frozen()
        self._check_guard()
        self._check_feature_bits()
        check_name(self.name, {port.name for port in self.interface.ports})

    def __repr__(self) -> str:
        """The sizes, and then only those options that are not at their defaults."""
        options = declared_options(self)
        shown = [each for each in fields(self) if each not in options]
        shown += [each for each in options if getattr(self, each.name) != each.default]
        return f"Design({', '.join(f'{each.name}={getattr(self, each.name)!r}' for each in shown)})"

    def _store(self, **values: object) -> None:
        for name, value in values.items():
            object.__setattr__(self, name, value)

    def _check_each_alone(self) -> None:
        """The rules between options come after this, so they can count on each value's type."""
        store_whole_numbers(self, dim=(1, MAX_DIM), bx=(1, MAX_BX), bf=(1, MAX_BF), bw=(1, MAX_BW))
        store_whole_numbers(self, classes=(2, MAX_CLASSES), gamma_steps=(1, MAX_GAMMA_STEPS))
        store_whole_numbers(self, counter_bits=(0, MAX_COUNTER_BITS), pipeline=(0, MAX_PIPELINE))
        self._store(
            int_bits=whole_number("int_bits", self.int_bits, 0, self.classifier_bits - 1, ", below min(bf, bw)"),
            gamma=check_gamma(self.gamma),
            lambda_=check_lambda(self.lambda_),
            rounding_seed=check_seed(self.rounding_seed, "The rounding seed"),
            class_weights=self._checked_class_weights(),
        )
        for each, declared in declared_options(self).items():
            if (value := getattr(self, each.name)) is each.default:
                continue
            if isinstance(each.default, bool) and not isinstance(value, bool):
                raise InputError(f"{each.name} must be true or false, not {value!r}.")
            if declared.choices:
                one_of(each.name, value, declared.choices)
            if kind := declared.front_end:
                self._store(**{each.name: instance_of(f"A {kind.noun}", value, kind)})

    def _check_serial(self) -> None:
        refusals = {
            "has one multiplier: leave out --lanes": self.lanes not in (None, 1),
            "keeps weights that can change: leave out --frozen": self.frozen,
            "cannot be pipelined: leave out --pipeline, or give --lanes in place of --serial": self.pipeline,
            "cannot have a kernel: give --lanes in place of --serial": self.kernel is not None,
        }
        if self.serial:
            refuse_any("A serial core", refusals)
            self._store(lanes=1)

    def _check_front_ends(self) -> None:
        for part, takes in zip(self.front_ends, self.shapes, strict=False):
            part.check(takes)
        if self.kernel and self.feature_bits is not None:
            raise InputError("A kernel core reads all bits of all features, so it cannot have feature_bits.")

    def _check_tables(self) -> None:
        if not self.tables:
            return
        if len(self.tables.trees) != self.classifiers:
            raise InputError(f"With {self.classes} classes, a table core needs {self.classifiers} lists of trees.")
        if self.kernel or self.feature_bits is not None:
            raise InputError("A table core compares the features themselves, so it has no kernel and no feature_bits.")
        check_table_options(self)
        if self.class_weights is not None:
            raise InputError("A table core's counters step by one, so it cannot have class weights.")
        least = max(self.bf, self.int_bits + 2)
        whole_number("With tables, bw", self.bw, least, MAX_TABLE_BW, ", which is at least bf and int_bits + 2")
        self._store(gamma=2.0 ** (self.int_bits + 1 - self.bw), lambda_=2.0**-self.bw)
        if self.learns:
            self._store(rounding="nearest", decay="step")

    def _checked_bus_width(self) -> int | None:
        if self.bus is None and self.bus_width is not None:
            raise InputError("A bus width needs a bus: add --bus axi, or leave the width out.")
        if not self.interface.has_packets:
            if self.bus_width is not None:
                raise InputError(f"--bus {self.bus} has no streams: leave out --bus-width.")
            return None
        width = DEFAULT_BUS_WIDTH if self.bus_width is None else self.bus_width
        if not isinstance(width, Integral) or width not in BUS_WIDTHS:
            raise InputError(f"The bus width must be a power of two from 8 to 1024, not {width!r}.")
        if width < self.bx:
            raise InputError(f"A beat of {width} bits cannot hold a feature of {self.bx}: raise --bus-width.")
        return int(width)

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
        if self.frozen:
            refuse_any("A frozen core", refusals)

    def _check_guard(self) -> None:
        if self.guard is None:
            return
        store_whole_numbers(self, guard=(1, MAX_GUARD))
        if self.decay != "step":
            raise InputError(
                "A guard cannot bound forgetting while the weights decay on every sample: give --decay step."
            )

    def _check_feature_bits(self) -> None:
        if self.feature_bits is None:
            return
        if not isinstance(self.feature_bits, Sequence) or len(self.feature_bits) != self.learner_dim:
            raise InputError(f"feature_bits must be a list of {self.learner_dim:,} numbers, one for each feature.")
        bits = tuple(whole_number("A feature's bits", value, 0, self.learner_bx) for value in self.feature_bits)
        self._store(feature_bits=bits)
        if self.frozen:
            return
        if not any(bits):
            raise InputError("A core that learns must read at least one feature, and feature_bits are all 0.")
        if self.reset_weights is not None:
            kept = zip(self.reset_weights, self.has_weight * self.classifiers, strict=True)
            self._store(reset_weights=tuple(weight * exists for weight, exists in kept))

    def _checked_weights(self, weights: object) -> tuple[int, ...]:
        values = weights.ravel().tolist() if hasattr(weights, "ravel") else weights
        if not isinstance(values, Sequence) or len(values) != self.weight_count:
            given = f", not {len(values):,}" if isinstance(values, Sequence) else ""
            raise InputError(f"This core resets to a list of {self.weight_count:,} weights{given}.")
        half = 1 << (self.bw - 1)
        checked = (whole_number("A reset weight", value, -half, half - 1) for value in values)
        return tuple(map(mul, checked, chain(*self.weight_places)) if self.tables else checked)

    @property
    def learner(self) -> Learner:
        """The part that holds the weights."""
        return learner_of(self)

    @property
    def interface(self) -> Interface:
        """The ports of the top module."""
        return BUSES[self.bus](self) if self.bus else self.plain_ports

    @property
    def plain_ports(self) -> Interface:
        """The ports of the core itself, inside any bus."""
        return (HandshakePorts if self.learner.needs_handshakes or self.window else DirectPorts)(self)

    @property
    def techniques(self) -> Techniques:
        """How its datapath is built."""
        return self.learner.techniques

    @cached_property
    def behind(self) -> "Design":
        """The core that takes the outputs of the first front end, on plain ports."""
        (dim, bx, lanes), first = self.shapes[1], next(name for name in FRONT_ENDS if getattr(self, name))
        stages = self.pipeline * (self.learner.can_pipeline or len(self.front_ends) > 1)
        bare: dict[str, Any] = NO_BUS | {first: None}
        return replace(self, dim=dim, bx=bx, lanes=lanes, pipeline=stages, **bare)

    @property
    def on_features(self) -> "Design":
        """The core behind any window, which takes features as the design of a table does."""
        return self.behind if self.window else self

    @property
    def linear(self) -> "Design":
        """The core that is built behind any window and kernel. Tables stay, since they are one with their learner."""
        return self.behind.linear if self.window or self.kernel else self

    @property
    def title(self) -> str:
        """What the datasheet calls its datapath."""
        if self.window:
            return f"{self.window.title(self.shapes[0])}. {self.behind.title}"
        return self.front_ends[0].title(self.shapes[0]) if self.front_ends else self.learner.title

    @property
    def size_advice(self) -> str:
        """What a user can do when it is past the size limits."""
        if self.tables:
            return "allow a larger --error, for fewer tables"
        return ", or ".join([*(f"give fewer {part.size_advice}" for part in self.front_ends), self.learner.size_advice])

    @property
    def inputs(self) -> dict[str, int]:
        """The width of each input port."""
        return {port.name: port.width for port in self.interface.ports if port.is_input}

    @property
    def outputs(self) -> dict[str, int]:
        """The width of each output port."""
        return {port.name: port.width for port in self.interface.ports if not port.is_input}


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
