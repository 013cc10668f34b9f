"""The options that say how a data file is read."""

from dataclasses import asdict, dataclass, replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

from typer import Option

from svmgen.spec import DesignFolder, InputError

from .options import READING

if TYPE_CHECKING:
    from svmgen.model.data import Dataset, Recordings

_option = partial(Option, rich_help_panel=READING)
_LABEL = "The label, by name or position from 1."
_GROUP = "Whose each row is, such as a person. No split has a group on both sides."
_ORDERED = "The rows are in time order: every split tests on later rows than it trains on."
_SHUFFLE = "Split at random, even where neighbouring rows resemble each other."
_KEEP = "A feature, though it looks like an id, a clock or a date. May be repeated."
_CASE = "Whether labels and categories such as Yes and yes are one or two. Default: fold, into one."
_SCALE = "How features are brought into [-1, 1]. standard is z-scores over a constant, clipped."
_WINDOW = "DATA is a file or folder of raw samples: classify each run of N, a power of two."
_NAMES = "With --window: labels or groups from the files' paths, as in {label}/{}.csv or p{group}_{}.csv."
_IGNORE = "With --window: a label whose windows are neither trained on nor scored. May be repeated."


@dataclass(frozen=True)
class Reading:
    """How DATA is read, split and scaled."""

    test: Annotated[Path | None, Option(metavar="FILE", help="Test rows. Default: a seeded fifth of DATA.")] = None
    label: Annotated[str | None, Option("--label", metavar="COLUMN", help=_LABEL)] = None
    group: Annotated[str | None, Option(metavar="COLUMN", help=_GROUP)] = None
    ordered: Annotated[bool, _option("--ordered", help=_ORDERED)] = False
    shuffle: Annotated[bool, _option("--shuffle", help=_SHUFFLE)] = False
    drop: Annotated[list[str] | None, _option(metavar="COLUMN", help="A column to leave out. May be repeated.")] = None
    keep: Annotated[list[str] | None, _option(metavar="COLUMN", help=_KEEP)] = None
    positive: Annotated[str | None, _option(metavar="LABEL", help="The label that is +1. Default: the last.")] = None
    header: Annotated[bool | None, _option("--header/--no-header", help="Whether the first row holds names.")] = None
    decimal: Annotated[str | None, _option(metavar=".|,", help="The decimal mark, where it is in doubt.")] = None
    case: Annotated[Literal["fold", "keep"] | None, _option(help=_CASE)] = None
    scale: Annotated[Literal["minmax", "standard", "none"] | None, _option(help=_SCALE)] = None
    window: Annotated[str | None, _option(metavar="N|auto", help=_WINDOW)] = None
    names: Annotated[str | None, _option(metavar="PATTERN", help=_NAMES)] = None
    ignore: Annotated[list[str] | None, _option(metavar="LABEL", help=_IGNORE)] = None

    def __post_init__(self) -> None:
        if self.window is not None and self.scale is not None:
            raise InputError("--scale is for a table's features, and a window scales its own, so leave it out.")

    @property
    def given(self) -> dict[str, Any]:
        """The arguments for `load_data`, or with a window for `load_recordings`."""
        options = asdict(self) | {"scale": None, "ordered": self.ordered or None, "shuffle": self.shuffle or None}
        return {name: value for name, value in options.items() if value is not None}

    def load(self, data: Path | None) -> "Dataset | Recordings":
        from svmgen.model.data import load_data, load_recordings
        from svmgen.model.data.layout import ReadOptions

        given = self.given
        ReadOptions(**{name: value for name, value in given.items() if name != "test"})  # refuses those that clash
        return load_data(data, **given) if self.window is None else load_recordings(data, **given)

    def load_as_designed(self, data: Path | None, folder: DesignFolder) -> "Dataset | Recordings | None":
        """Read a data file with the options that the folder's `design` was given, unless there are new ones.

        Those that only say how to split it are added to the folder's.
        """
        from svmgen.model.trained import MODEL_FILE, TrainedModel, load_for_folder, recordings_like

        given, of_splitting = self.given, {"test", "group", "ordered", "shuffle"}
        if window := folder.design.window:
            if data is not None and (folder.path / MODEL_FILE).exists():
                return recordings_like(TrainedModel.load(folder), data, **given | {"window": window.samples})
            return replace(self, window=str(window.samples)).load(data) if data or given else None
        if self.window:
            raise InputError(f"The core in {folder.path} takes features and not raw samples, so leave out --window.")
        if data is not None and given.keys() <= of_splitting and (folder.path / MODEL_FILE).exists():
            own = TrainedModel.load(folder).read_options
            replaced = ("ordered",) if self.shuffle else ("shuffle",) if self.ordered or self.group else ()
            given = {name: value for name, value in own.items() if name not in replaced} | given
        return load_for_folder(folder.path, data, **given) if data or given else None
