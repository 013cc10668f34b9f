"""What a board and a chip have in common as the target of an export."""

from abc import ABC, abstractmethod
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

from svmgen.model.trained import TrainedModel
from svmgen.spec import Design, DesignFolder, TargetError
from svmgen.spec.options import NO_BUS
from svmgen.util.files import Content


class Product(NamedTuple):
    """The files by their paths, figures for the JSON, and the lines that tell a user what they have and do next."""

    files: dict[str, Content]
    figures: dict[str, Any]
    lines: list[str]


class Target(ABC):
    """`technology` is a cell library that the core gets its files for. One that `is_public` gets no row of the data."""

    title: str
    technology: str | None = None
    is_public = False

    def adapted(self, design: Design) -> Design:
        """The core with the same results that suits this target."""
        return replace(replace(design, **NO_BUS), bus="byte", restore=design.learns)

    @abstractmethod
    def main_file(self, design: Design) -> str:
        """The one that only an export for this target has."""

    @abstractmethod
    def check_size(self, design: Design) -> None:
        """Refuse at once a core that cannot fit, since the tools would take long to find that out."""

    @abstractmethod
    def build(self, core: DesignFolder, model: TrainedModel | None, scratch: Path, output: Path) -> Product:
        """Make the files for `output`, working in `scratch`."""

    def too_large(self, design: Design, need: str, otherwise: str) -> TargetError:
        if design.tables:
            advice = "design it again with a larger --error" + ", or with --frozen" * design.learns
        elif not design.learns:
            advice = "design it again without --frozen and with --lanes 1"
        elif not design.learner.has_memories:
            advice = f"design it again with {'--lanes 1' if design.kernel else '--serial, or with --lanes'}"
        else:
            advice = "design it again with fewer " + (
                "--lanes" if design.on_features.word_features > 1 else "features or classes"
            )
        return TargetError(f"The core does not fit {self.title}, since it needs {need}: {advice}{otherwise}.")


def stored_bits(design: Design) -> int:
    """Those of the weights that can change."""
    return sum(map(sum, design.weight_places)) * design.bw * design.learns
