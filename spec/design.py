"""The parameters of a core, and the number formats that follow from them."""

import math
import re
from dataclasses import dataclass
from numbers import Integral, Real

from .errors import InputError
from .names import check_name

MAX_DIM = 4096
MAX_BX = 32
MAX_BF = 32
MAX_BW = 64
MAX_SHIFT = 24


@dataclass(frozen=True, kw_only=True)
class Design:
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
    """

    dim: int
    bx: int
    bf: int
    bw: int
    gamma: float = 2**-5
    lambda_: float = 1.0
    int_bits: int = 0
    name: str = "svm_sgd"

    def __post_init__(self) -> None:
        # Stored as plain int and float: NumPy integers would overflow in the shifts below.
        for field, highest in (("dim", MAX_DIM), ("bx", MAX_BX), ("bf", MAX_BF), ("bw", MAX_BW)):
            object.__setattr__(self, field, whole_number(field, getattr(self, field), 1, highest))
        int_bits = whole_number("int_bits", self.int_bits, 0, self.classifier_bits - 1, ", below min(bf, bw)")
        object.__setattr__(self, "int_bits", int_bits)
        object.__setattr__(self, "gamma", check_gamma(self.gamma))
        object.__setattr__(self, "lambda_", check_lambda(self.lambda_))
        check_name(self.name, {*self.inputs, *self.outputs})

    @property
    def gamma_shift(self) -> int:
        """g, where γ = 2^-g."""
        return -round(math.log2(self.gamma))

    @property
    def lambda_shift(self) -> int:
        """l, where λ = 2^-l."""
        return -round(math.log2(self.lambda_))

    @property
    def classifier_bits(self) -> int:
        """How many bits of a weight reach its multiplier. The rest of B_F is zero padding."""
        return min(self.bf, self.bw)

    @property
    def index_bits(self) -> int:
        """ceil(log2(D + 1))."""
        return self.dim.bit_length()

    @property
    def score_bits(self) -> int:
        """The width of the score S."""
        return self.bx + self.bf - 1 + self.index_bits

    @property
    def score_fraction_bits(self) -> int:
        """A score of 1.0 is 2 to this power."""
        return self.bx + self.bf - 2 - self.int_bits

    @property
    def has_clamp(self) -> bool:
        """Whether an update can leave the range of a weight. With l ≤ I the decay always holds it inside."""
        return self.lambda_shift > self.int_bits

    @property
    def inputs(self) -> dict[str, int]:
        """The width of each input port."""
        return {
            "clk": 1,
            "rst": 1,
            "in_valid": 1,
            "x": self.dim * self.bx,
            "y": 1,
            "train": 1,
            "load": 1,
            "load_index": self.index_bits,
            "load_value": self.bw,
        }

    @property
    def outputs(self) -> dict[str, int]:
        """The width of each output port."""
        return {
            "out_valid": 1,
            "y_hat": 1,
            "score": self.score_bits,
            "weights": (self.dim + 1) * self.bw,
            "saturated": 1,
        }


def whole_number(what: str, value: object, lowest: int, highest: int, reason: str = "") -> int:
    """Return value as an int, if it is one within the range."""
    if isinstance(value, bool) or not isinstance(value, Integral) or not lowest <= int(value) <= highest:
        raise InputError(f"{what} must be a whole number from {lowest} to {highest}{reason}, not {value!r}.")
    return int(value)


def check_seed(seed: object) -> int:
    """Return a seed that NumPy and both simulators accept."""
    return whole_number("seed", seed, 0, 2**31 - 2)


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
