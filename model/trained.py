"""model.json: all that a host needs to feed a designed core."""

import os
from collections.abc import Iterator
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any, get_args

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from svmgen.spec import Design, InputError
from svmgen.spec.design import check_seed
from svmgen.spec.folder import from_parameters, stored_parameters
from svmgen.spec.migrations import MODEL_FORMAT
from svmgen.util.errors import whole_number
from svmgen.util.files import PathLike, json_text

from .data import Column, Dataset, Scaler, Scaling
from .data.dataset import Labels
from .data.layout import Layout
from .data.loading import load_like
from .data.new_rows import encode_new_rows, read_recording
from .data.resemblance import SplitKind
from .golden import FixedPointSVM, quantise_features, quantise_weights
from .golden.arrays import Floats, finite
from .golden.fixed import Lesson
from .golden.schedule import MAX_SAMPLES

if TYPE_CHECKING:
    from .online import OnlineModel

__all__ = ["TrainedModel"]

MODEL_FILE = "model.json"
_READ_OPTIONS = ("label", "drop", "positive", "header", "decimal", "case", "group", "ordered", "keep", "shuffle")


@dataclass(frozen=True, eq=False, kw_only=True)
class TrainedModel:
    """The encoding, scaler and weights that `design` saved beside a core.

    Attributes:
        design: The core that they were made for.
        classes: The labels for -1 and +1, or of three or more, those of class 0, class 1 and so on.
        columns: The columns that give the features.
        file_columns, label_position: How many columns the training file had, and which was the label, from 1.
        read_options: The arguments that `load_data` was given for it.
        weights: The floating-point weights on scaled features, bias last: (D + 1,) or (K, D + 1).
        samples, seed: How training was run.
        split_by: What was kept together when test rows were held out, as in `Dataset`.
    """

    design: Design
    classes: tuple[str, ...]
    columns: tuple[Column, ...]
    file_columns: int
    label_position: int
    read_options: dict[str, Any]
    scaler: Scaler
    weights: Floats
    samples: int
    seed: int
    split_by: SplitKind = "rows"

    @property
    def load_values(self) -> NDArray[np.int64]:
        """What to write through `load_value`, by `load_class` if there is one, and then by `load_index`."""
        return quantise_weights(self.design, self.weights)

    def quantise(self, rows: Any, *, header: bool | None = None) -> NDArray[np.int64]:
        """The core's `x` for a path, a frame or an array. `header` is as for `load_data`.

        Columns go by name, or else stand as in the training file: all, all but the label, or only those in use.
        The column of the groups may be there or not, and so may those that the core does not read.
        """
        encoded = encode_new_rows(rows, layout_of(self), header)
        return quantise_features(self.design, self.scaler.transform(encoded))

    def predict(self, rows: Any, *, header: bool | None = None) -> list[str]:
        """The labels that the core gives new rows, with these weights loaded."""
        core = FixedPointSVM(self.design)
        core.weights = self.load_values
        return labels_from(self, core, encode_new_rows(rows, layout_of(self), header))

    def online(self) -> "OnlineModel":
        """A core that starts from these weights and goes on learning, exactly as the hardware does."""
        from .online import OnlineModel

        return OnlineModel(self)

    @classmethod
    def load(cls, directory: PathLike) -> "TrainedModel":
        """Read model.json, given its path or the folder that `design` wrote."""
        path = Path(directory) if Path(directory).is_file() else Path(directory, MODEL_FILE)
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


def lessons_of(model: TrainedModel, core: FixedPointSVM, encoded: Floats, labels: Labels) -> Iterator[Lesson]:
    """Encoded rows as the core takes them, a part at a time. The labels are indices into the classes."""
    from .golden.feeding import lessons  # which loads Numba

    return lessons(core, model.design, encoded, model.scaler.offset, model.scaler.gain, labels)


def labels_from(model: TrainedModel, core: FixedPointSVM, encoded: Floats) -> list[str]:
    """What this core of the model's design calls the rows."""
    lessons = lessons_of(model, core, encoded, np.zeros(len(encoded), np.int64))
    predicted = np.concatenate([core.take(each, None, False, True) for each in lessons])
    return list(np.array(model.classes, object)[np.maximum(predicted, 0)].tolist())  # -1 is the first of two classes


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
    return load_like(layout_of(model), source, **options)


def load_recording(
    model: TrainedModel,
    source: Any,
    *,
    group: str | int | None = None,
    label: str | int | None = None,
    header: bool | None = None,
    decimal: str | None = None,
    case: str | None = None,
) -> Dataset:
    """All whole rows of a file or frame in their order, with the model's columns, categories and classes.

    The rows may lack some classes, and the columns that the model does not use. They have groups only if `group` is
    given. The options are those of `load_data`, and `decimal` and `case` default to the model's.
    """
    return read_recording(layout_of(model), source, group=group, label=label, header=header, decimal=decimal, case=case)


def layout_of(model: TrainedModel) -> Layout:
    """What the model knows of the file that it was trained on."""
    known = model.columns, model.classes, model.file_columns, model.label_position, model.read_options, model.split_by
    return Layout(*known, frozenset(unread_columns(model)))


def unread_columns(model: TrainedModel) -> list[Column]:
    """The columns of which the core reads no bit, so that their sensors need not be built."""
    bits = iter(model.design.feature_bits or (1,) * model.design.dim)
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
        read_options={key: options[key] for key in _READ_OPTIONS if key in options},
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
    if len(model.classes) != design.classes or sum(len(column.feature_names) for column in columns) != design.dim:
        raise ValueError(f"it must have {design.classes} classes, and columns that give {design.dim} features")
    if document["load_values"] != model.load_values.tolist():
        raise ValueError("load_values are not its weights, quantised")
    return model
