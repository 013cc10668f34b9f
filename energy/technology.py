"""The technology file: a process's parameters for equations (5) and (6)."""

import tomllib
from dataclasses import dataclass, fields
from itertools import pairwise
from pathlib import Path

import numpy as np

from svmgen.spec import InputError
from svmgen.spec.files import PathLike, check_format, read_bytes

SHIPPED = Path(__file__).with_name("freepdk45.toml")
_FORMAT = "svmgen-technology"
_VERSION = 1
# Far wider than any process, and narrow enough to catch a value typed in fF, mV or µA.
_RANGES = {
    "alpha": (1e-6, 100.0, ""),
    "beta": (1e-6, 1000.0, ""),
    "c_fa_f": (1e-19, 1e-9, " farads"),
    "s_v_per_decade": (0.005, 1.0, " volts a decade"),
    "vdd_v": (0.01, 20.0, " volts"),
    "i_on_a": (1e-18, 0.1, " amperes"),
}


@dataclass(frozen=True, kw_only=True)
class Technology:
    """The paper's α, β, C_FA, S and I_ON(Vdd) in SI units, and where they came from."""

    name: str
    source: str
    alpha: float
    beta: float
    c_fa_f: float
    s_v_per_decade: float
    vdd_v: tuple[float, ...]
    i_on_a: tuple[float, ...]

    def __post_init__(self) -> None:
        if not isinstance(self.name, str) or not isinstance(self.source, str):
            raise InputError("name and source must be text.")
        for key in ("alpha", "beta", "c_fa_f", "s_v_per_decade"):
            object.__setattr__(self, key, _in_range(key, getattr(self, key)))
        for key in ("vdd_v", "i_on_a"):
            values = getattr(self, key)
            if not isinstance(values, list | tuple | np.ndarray) or len(values) < 2:
                raise InputError(f"{key} must list at least two numbers.")
            object.__setattr__(self, key, tuple(_in_range(key, value) for value in values))
        if len(self.vdd_v) != len(self.i_on_a):
            raise InputError(f"vdd_v has {len(self.vdd_v)} values, but i_on_a has {len(self.i_on_a)}.")
        vdd, current = zip(*sorted(zip(self.vdd_v, self.i_on_a, strict=True)), strict=True)
        for low, high in pairwise(vdd):
            if low == high:
                raise InputError(f"vdd_v lists {low} twice.")
        object.__setattr__(self, "vdd_v", vdd)
        object.__setattr__(self, "i_on_a", current)

    @classmethod
    def load(cls, path: PathLike | None = None) -> "Technology":
        """Read a technology file, by default the shipped 45 nm one."""
        file = SHIPPED if path is None else Path(path)
        try:
            document = tomllib.loads(read_bytes(file).decode("utf-8-sig"))
        except (UnicodeDecodeError, tomllib.TOMLDecodeError) as error:
            raise InputError(f"{file} is not valid TOML in UTF-8: {error}.") from None
        keys = [field.name for field in fields(cls)]
        check_format(file, document, _FORMAT, _VERSION, keys)
        if unknown := sorted(set(document) - {"format", "version", *keys}):
            raise InputError(f'{file} has the unknown key "{unknown[0]}".')
        try:
            return cls(**{key: document[key] for key in keys})
        except InputError as error:
            raise InputError(f"{file}: {error}") from None

    def on_current(self, vdd: float) -> float:
        """I_ON, interpolated in its logarithm because it is exponential below threshold."""
        return float(np.exp(np.interp(vdd, self.vdd_v, np.log(self.i_on_a))))


def _in_range(key: str, value: object) -> float:
    lowest, highest, unit = _RANGES[key]
    if isinstance(value, bool) or not isinstance(value, int | float) or not lowest <= value <= highest:
        raise InputError(f"{key} must be a number from {lowest:g} to {highest:g}{unit}, not {value!r}.")
    return float(value)
