"""The parameters of a window front end, which docs/core/window.md specifies."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

from svmgen.util.errors import InputError, instance_of, one_of, store_whole_numbers, whole_number

from .front_end import FrontEnd, SampleShape
from .timing import Clocks, Timing

MIN_WINDOW, MAX_WINDOW = 4, 4096
MAX_CHANNELS = 64
MAX_SAMPLE_BITS = 16
MAX_WINDOW_FEATURES = 256
MAX_LEAK = 8
LOG_BITS = 4  # a logarithm keeps so many bits below the leading one


class Kind(NamedTuple):
    """What a feature measures.

    Attributes:
        words: Its name, with places for the channel and for 2^k and 2^(k+1) samples.
        leaks: The leaky means that it reads, as what each adds to k.
        is_magnitude: Its logarithm is taken.
    """

    words: str
    leaks: tuple[int, ...] = ()
    is_magnitude: bool = False


KINDS = {
    "sum": Kind("mean of {channel}"),
    "minimum": Kind("minimum of {channel}"),
    "maximum": Kind("maximum of {channel}"),
    "deviation": Kind("mean distance of {channel} from {mean}", (0,), True),
    "peak": Kind("largest distance of {channel} from {mean}", (0,), True),
    "band": Kind("strength of {channel} between its {span}- and {double}-sample running means", (0, 1), True),
    "crossings": Kind("number of times that {channel} crosses {mean}", (0,)),
    "below": Kind("time that {channel} spends below {mean}", (0,)),
    "haar": Kind("strength of {channel} at a period of {span} samples", (), True),
}


def scales_of(kind: str, samples: int) -> range:
    """The values of k that a feature of this kind can have in a window of so many samples."""
    whole = samples.bit_length() - 1
    if kind == "haar":
        return range(1, whole + 1)
    return range(min(whole - 1, MAX_LEAK) + 1 - max(leaks)) if (leaks := KINDS[kind].leaks) else range(1)


@dataclass(frozen=True)
class WindowFeature:
    """One measure of one channel, and its scaler: (value - offset) >> shift, saturated. A negative shift is leftward.

    `scale` is k: the leaky mean follows about 2^k samples, and a Haar block has so many.
    """

    kind: str
    channel: int
    scale: int = 0
    offset: int = 0
    shift: int = 0

    def words(self, channel: str) -> str:
        """What it measures, for a channel of this name."""
        span = 1 << self.scale
        mean = f"its {span}-sample running mean" if self.scale else "its previous sample"
        return KINDS[self.kind].words.format(channel=channel, mean=mean, span=span, double=2 * span)


@dataclass(frozen=True, kw_only=True)
class WindowFrontEnd(FrontEnd):
    """Turns each run of raw samples into features. It keeps no sample, and nothing from one window to the next.

    Attributes:
        samples: N, the samples of a window, a power of two.
        channels, sample_bits: The signed numbers of a raw sample, and the bits of each.
        features: What it measures, in the order in which it gives them.
        output_bits: The width of each feature after its scaler.
    """

    samples: int
    channels: int
    sample_bits: int
    features: tuple[WindowFeature, ...]
    output_bits: int

    noun = "window"
    size_advice = "window features"

    def __post_init__(self) -> None:
        object.__setattr__(self, "samples", check_window(self.samples))
        store_whole_numbers(self, channels=(1, MAX_CHANNELS), sample_bits=(2, MAX_SAMPLE_BITS), output_bits=(1, 32))
        if not isinstance(self.features, Sequence) or not 1 <= len(self.features) <= MAX_WINDOW_FEATURES:
            raise InputError(f"A window must have a list of 1 to {MAX_WINDOW_FEATURES} features.")
        object.__setattr__(self, "features", tuple(map(self._checked, self.features)))
        if len({(each.kind, each.channel, each.scale) for each in self.features}) < len(self.features):
            raise InputError("Two of a window's features measure the same.")

    def _checked(self, value: object) -> WindowFeature:
        given = instance_of("A window's feature", value, WindowFeature)
        one_of("A feature's kind", given.kind, tuple(KINDS))
        scales = scales_of(given.kind, self.samples)
        limits = {"channel": (0, self.channels - 1), "scale": (scales[0], scales[-1])}
        limits |= {"offset": (-(1 << 30), 1 << 30), "shift": (-31, 31)}
        plain = {name: whole_number(f"A feature's {name}", getattr(given, name), *limits[name]) for name in limits}
        return WindowFeature(given.kind, **plain)

    @property
    def inputs_per_output(self) -> int:
        return self.samples

    @property
    def bits(self) -> int:
        """The size of its offsets."""
        return sum(each.offset.bit_length() + 1 for each in self.features)

    @property
    def option_text(self) -> str:
        return f"windows of {self.samples:,} raw samples"

    def title(self, takes: SampleShape) -> str:
        return f"Features of {self.option_text}"

    def check(self, takes: SampleShape) -> None:
        if (takes.dim, takes.bits) != (self.channels, self.sample_bits):
            raise InputError("With a window, dim must be its number of channels, and bx its sample_bits.")

    def gives(self, takes: SampleShape) -> SampleShape:
        return SampleShape(len(self.features), self.output_bits, takes.lanes and min(takes.lanes, len(self.features)))

    def timing(self, takes: SampleShape, stages: int, behind: Timing, learns: bool) -> Timing:
        """Each channel takes a clock after each sample. After the last, so does each feature, and then a word."""
        latency = behind.latency.after(self.channels + len(self.features) + 1)
        taking = (self.samples - 1) * (self.channels + 1)
        interval = Clocks(*(taking + clocks + 2 for clocks in latency))
        return replace(behind, latency=latency, interval=interval, pause=self.channels)


def check_window(samples: object) -> int:
    """Return the samples of a window."""
    count = whole_number("The window", samples, MIN_WINDOW, MAX_WINDOW)
    if count & (count - 1):
        below = 1 << (count.bit_length() - 1)
        raise InputError(f"The window must be a power of two, such as {below} or {2 * below}, not {count}.")
    return count
