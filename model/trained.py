"""A designed core in Python: model.json, which has all that a host needs to feed it, and the core that learns on."""

import os
from collections.abc import Iterator
from dataclasses import asdict, dataclass, fields, replace
from functools import cached_property
from pathlib import Path
from typing import Any, Self, get_args

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from svmgen.spec import Design, InputError
from svmgen.spec.design import check_seed
from svmgen.spec.folder import RECOMMENDED, from_parameters, stored_parameters
from svmgen.spec.migrations import MODEL_FORMAT
from svmgen.util.display import Displayed
from svmgen.util.errors import warn, whole_number
from svmgen.util.files import PathLike, json_text

from .data import Column, Dataset, Recordings, Scaler, Scaling
from .data.encoding import Encoder, LabelColumnError
from .data.layout import Layout, ReadOptions, SplitKind
from .data.loading import load_features, load_labelled, load_like
from .data.logs import load_raw_samples, load_recordings_like
from .data.table import listed
from .golden import FixedPointSVM, quantise_features, quantise_weights
from .golden.arrays import Floats, Labels, finite
from .golden.fixed import Lesson
from .golden.schedule import MAX_SAMPLES

__all__ = ["TrainedModel"]

MODEL_FILE = "model.json"
_READ_OPTIONS = [each.name for each in fields(ReadOptions)]


@dataclass(frozen=True, eq=False, kw_only=True, repr=False)
class TrainedModel(Displayed, Layout):
    """The scaler and weights that `design` saved beside a core, with the `classes` and `columns` of its data.

    Attributes:
        design: The core that they were made for.
        weights: The floating-point weights on scaled features, bias last: (D + 1,) or (K, D + 1).
        samples, seed: How training was run.
    """

    design: Design
    scaler: Scaler
    weights: Floats
    samples: int
    seed: int

    def __post_init__(self) -> None:
        if np.shape(self.weights)[:-1] == (1,):  # the one classifier of two classes, given as a matrix
            object.__setattr__(self, "weights", np.ravel(self.weights))

    @cached_property
    def encoder(self) -> Encoder:
        """What turns new rows into its features and classes."""
        return replace(super().encoder, unread=frozenset(unread_columns(self)))

    @property
    def load_values(self) -> NDArray[np.int64]:
        """What to write through `load_value`, by `load_class` if there is one, and then by `load_index`."""
        return quantise_weights(self.design, self.weights)

    def quantise(self, rows: Any, *, header: bool | None = None) -> NDArray[np.int64]:
        """The core's `x` for a path, a frame or an array. `header` is as for `load_data`.

        Columns go by name, or else stand as in the training file: all, all but the label, or only those in use.
        The column of the groups may be there or not, and so may those that the core does not read. With a window,
        the rows are raw samples, and a folder's files follow one another.
        """
        is_raw = self.design.window
        x = np.concatenate([*_raw(self, rows, header).values()]) if is_raw else load_features(self, rows, header)
        return quantise_features(self.design, self.scaler.transform(x))

    def predict(self, rows: Any, *, header: bool | None = None) -> list[str]:
        """The labels that the core gives new rows, with these weights loaded. With a window, one for each whole one."""
        core = FixedPointSVM(self.design)
        core.weights = self.load_values
        return _predictions(self, core, _rows(self, rows, header))

    def online(self) -> "OnlineModel":
        """A core that starts from these weights and goes on learning, exactly as the hardware does."""
        return OnlineModel(self)

    @classmethod
    def load(cls, directory: PathLike) -> "TrainedModel":
        """Read model.json, given its path or its folder. Of a folder from `explore`, read the recommended core's."""
        places = Path(directory), Path(directory, MODEL_FILE), Path(directory, RECOMMENDED, MODEL_FILE)
        path = next(filter(os.path.isfile, places), places[1])
        document = MODEL_FORMAT.read(path)
        if not isinstance(document.get("design"), dict):
            raise InputError(f'{path} lacks "design".')
        design = from_parameters(path, document["design"])
        try:
            return _from_document(design, document)
        except KeyError as error:
            raise InputError(f'{path} lacks "{error.args[0]}".') from None
        except (TypeError, ValueError, OverflowError) as error:
            raise InputError(f"{path} is damaged: {str(error).rstrip('.')}.") from None

    def _facts(self) -> dict[str, object]:
        design, names = self.design, [column.name for column in self.columns]
        sizes = f"dim={design.dim}, bx={design.bx}, bf={design.bf}, bw={design.bw}"
        parts = sizes, *(part.option_text for part in design.front_ends), design.learner.option_text
        core = ", ".join(filter(None, parts))
        return {"core": core, "classes": listed(self.classes), "columns": listed(names)}


class OnlineModel(Displayed):
    """The core just after reset, with the trained weights loaded. `TrainedModel.online` makes one.

    Rows, and `header`, are as `TrainedModel.quantise` takes them. The `TrainedModel` itself never changes.
    """

    def __init__(self, model: TrainedModel) -> None:
        if not model.design.learns:
            raise InputError("A frozen core only predicts: to go on learning, design a core without --frozen.")
        self._model, self._core = model, FixedPointSVM(model.design)
        self.restore()

    @property
    def weights(self) -> NDArray[np.int64]:
        """A read-only copy of the core's integers, laid out as `TrainedModel.load_values` is."""
        return self._core.weights

    def predict(self, rows: Any, *, header: bool | None = None) -> list[str]:
        """The labels that the core gives these rows with its present weights. It learns nothing from them."""
        return _predictions(self._model, self._core, _rows(self._model, rows, header))

    def partial_fit(self, rows: Any, labels: Any = None, *, gamma_shift: int = 0, header: bool | None = None) -> Self:
        """Learn from each row once, in order. If any row or label is refused, nothing is learned.

        Args:
            rows: Raw rows, or a single one.
            labels: One of the model's `classes` for each row, as text or as a value. By default the rows' label column.
                With a window, one for each whole window, and by default those of the recording.
            gamma_shift: The core's input of that name: γ is halved so many times, but `gamma_steps` - 1 at most.
        """
        if self._model.design.window:
            x, y = _labelled_windows(self._model, rows, labels, header)
        elif labels is None:
            try:
                x, y = load_labelled(self._model, rows, header)
            except LabelColumnError as error:
                raise InputError(f"{error} To give the labels apart from the rows, pass labels=.") from None
        else:
            x, y = load_features(self._model, rows, header), self._model.encoder.class_numbers(labels)
            if len(x) != len(y):
                raise InputError(f"Each row needs one label, and there are {len(y):,} for {len(x):,}.")
        for lesson in _lessons(self._model, self._core, x, y):
            self._core.take(lesson, None, True, False, gamma_shift)
        return self

    def restore(self) -> None:
        """Return to the trained weights. As on the chip, stochastic rounding goes on where it was."""
        self._core.weights = self._model.load_values

    def _facts(self) -> dict[str, object]:
        changed = np.count_nonzero(self.weights != self._model.load_values)
        return self._model._facts() | {"changed weights": f"{changed:,} of {self.weights.size:,}"}


def _rows(model: TrainedModel, rows: Any, header: bool | None) -> Floats:
    """Encoded rows, or the raw samples of each file's whole windows."""
    if not (window := model.design.window):
        return load_features(model, rows, header)
    files = _raw(model, rows, header)
    if short := [name for name, x in files.items() if len(x) < window.samples]:
        warn("%s has fewer samples than a window of %d, so it gives no result.", short[0], window.samples)
    return np.concatenate([x[: len(x) - len(x) % window.samples] for x in files.values()])


def _raw(model: TrainedModel, rows: Any, header: bool | None) -> dict[str, Floats]:
    """Each file's readings. Those in another unit than the training data's often show by saturating."""
    files, read = load_raw_samples(model, rows, header), [each not in model.encoder.unread for each in model.columns]
    limits = np.where(read, 1 / model.scaler.gain, np.inf)
    for name, x in files.items():
        if beyond := np.count_nonzero(np.abs(x) > limits):
            message = "%s: %d reading(s) are beyond the %d bits of the training data, and saturate."
            warn(message, name, beyond, model.design.bx)
    return files


def _labelled_windows(model: TrainedModel, rows: Any, labels: Any, header: bool | None) -> tuple[Floats, Labels]:
    """Raw samples, each with the class of its window."""
    samples = model.design.inputs_per_result
    if labels is None:
        windows = (recordings := recordings_like(model, rows, header=header)).windows(samples)
        return windows.x.reshape(-1, model.design.dim) * recordings.steps, np.repeat(windows.y, samples)
    x, y = _rows(model, rows, header), model.encoder.class_numbers(labels)
    if len(x) != len(y) * samples:
        raise InputError(f"Each whole window needs one label, and there are {len(y):,} for {len(x) // samples:,}.")
    return x, np.repeat(y, samples)


def steps_of(model: TrainedModel) -> Floats:
    """What one count of each channel of a window core is worth."""
    return np.asarray(1 / (model.scaler.gain * (1 << (model.design.bx - 1))))


def recordings_like(model: TrainedModel, source: Any, **options: Any) -> Recordings:
    """Recordings with the channels, counts and classes of a window core's model."""
    if isinstance(source, Recordings):
        return source
    return load_recordings_like(model, steps_of(model), model.design.bx, source, **options)


def _lessons(model: TrainedModel, core: FixedPointSVM, x: Floats, labels: Labels) -> Iterator[Lesson]:
    from .feeding import lessons  # which loads Numba

    return lessons(core, model.design, model.scaler, x, labels)


def _predictions(model: TrainedModel, core: FixedPointSVM, x: Floats) -> list[str]:
    """What this core of the model's design calls encoded rows."""
    lessons = _lessons(model, core, x, np.zeros(len(x), np.int64))
    predicted = np.concatenate([np.zeros(0, int), *(core.take(each, None, False, True) for each in lessons)])
    return list(np.array(model.classes, object)[predicted].tolist())


def load_for_folder(directory: PathLike, source: Any, **options: Any) -> Dataset:
    """Load rows as `load_data` does, but give those that fit the folder's model its label, classes and categories.

    Without options, they are split as the model's own data was.
    """
    if source is None or isinstance(source, Dataset) or not Path(directory, MODEL_FILE).exists():
        return load_like(None, source, **options)
    model = TrainedModel.load(directory)
    if not options and model.read_options.keys() & {"group", "ordered", "shuffle"}:
        is_table = isinstance(source, str | os.PathLike | pd.DataFrame)
        options = model.read_options if is_table else {key: key in model.read_options for key in ("ordered", "shuffle")}
    return load_like(model, source, **options)


def unread_columns(model: TrainedModel) -> list[Column]:
    """The columns of which the core reads no bit, so that their sensors need not be built."""
    if window := model.design.window:
        read = {each.channel for each, bits in zip(window.features, model.design.used_bits, strict=True) if bits}
        return [column for channel, column in enumerate(model.columns) if channel not in read]
    bits = iter(model.design.used_bits)
    return [column for column in model.columns if not sum(next(bits) for _ in column.feature_names)]


def model_json(model: TrainedModel) -> str:
    scaler = model.scaler
    plain = ("samples", "seed", "classes", "file_columns", "label_position", "read_options")
    return json_text(
        {
            **MODEL_FORMAT.header,
            "design": stored_parameters(model.design),
            **{key: getattr(model, key) for key in plain},
            **({} if model.split_by == "rows" else {"split_by": model.split_by}),
            "columns": [asdict(column) for column in model.columns],
            "scaler": {**asdict(scaler.scaling), "offset": scaler.offset.tolist(), "gain": scaler.gain.tolist()},
            "weights": model.weights.tolist(),
            "load_values": model.load_values.tolist(),
        }
    )


def _from_document(design: Design, document: dict[str, Any]) -> TrainedModel:
    def numbers(holder: dict[str, Any], key: str, *shape: int) -> Floats:
        values = finite(key, holder[key])
        if values.shape != shape:
            raise ValueError(f"{key} must hold {' rows of '.join(map(str, shape))} numbers")
        return values

    def texts(values: object) -> tuple[str, ...]:
        if not isinstance(values, list) or not all(isinstance(value, str) for value in values):
            raise ValueError(f"{values!r} is no list of text")
        return tuple(values)

    file_columns = whole_number("file_columns", document["file_columns"], 2, 2**31)
    columns = tuple(
        Column(
            texts([column["name"]])[0],
            whole_number("position", column["position"], 1, file_columns),
            None if column["categories"] is None else texts(column["categories"]),
        )
        for column in document["columns"]
    )
    scaler, options = document["scaler"], dict(document["read_options"])
    model = TrainedModel(
        design=design,
        classes=texts(document["classes"]),
        columns=columns,
        file_columns=file_columns,
        label_position=whole_number("label_position", document["label_position"], 1, file_columns),
        read_options=ReadOptions(**{key: options[key] for key in _READ_OPTIONS if key in options}).given,
        scaler=Scaler(
            Scaling(scaler["method"], scaler["divisor"]),
            *(numbers(scaler, key, design.dim) for key in ("offset", "gain")),
        ),
        weights=numbers(document, "weights", *(design.classes,) * (design.classes > 2), design.learner_dim + 1),
        samples=whole_number("samples", document["samples"], 0, MAX_SAMPLES),
        seed=check_seed(document["seed"]),
        split_by=document.get("split_by", "rows"),
    )
    if model.split_by not in get_args(SplitKind):
        raise ValueError(f"split_by must be one of {', '.join(get_args(SplitKind))}")
    if len(model.classes) != design.classes or len(model.feature_names) != design.dim:
        raise ValueError(f"it must have {design.classes} classes, and columns that give {design.dim} features")
    if document["load_values"] != model.load_values.tolist():
        raise ValueError("load_values are not its weights, quantised")
    return model
