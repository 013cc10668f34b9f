"""The designs whose Verilog and hand-over files are pinned by their hashes."""

import hashlib
import zipfile
from dataclasses import replace

from svmgen.flow import generate_core
from svmgen.model.trained import TrainedModel
from svmgen.spec import Design

from .cores import (
    FIELD,
    FOLDED_KERNEL,
    FROZEN_KERNEL,
    GUARDED,
    ON_BUSES,
    PAIRWISE,
    SAVING,
    SMALL,
    SMALL_KERNEL,
    label,
    with_reset_weights,
)
from .interface import STORED
from .tables import table_core
from .windows import EACH_KIND, window_core

HASHES = STORED / "hashes.json"
_FROZEN = replace(with_reset_weights(Design(dim=5, bx=4, bf=5, bw=5)), frozen=True)
PINNED = {
    label(design): design
    for design in [
        Design(dim=30, bx=5, bf=6, bw=10),
        Design(dim=3, bx=7, bf=8, bw=5, bus="axi", name="narrow_weights"),
        Design(dim=2, bx=9, bf=12, bw=40, bus="axi", lanes=1, rounding="stochastic", rounding_seed=7),
        *PAIRWISE,
        *FIELD[:3],
        *SAVING[:2],
        SMALL_KERNEL,
        FROZEN_KERNEL,
        replace(FOLDED_KERNEL, bus="axi"),
        *ON_BUSES[:4],
        *GUARDED[:2],
        GUARDED[-1],
        replace(SMALL, serial=True, clock_gate=True, bus="apb"),
        replace(SMALL, classes=3, bus="byte", restore=True),
        window_core(EACH_KIND, clock_gate=True),
    ]
} | {
    "tables-guard-gated": with_reset_weights(table_core(guard=2, clock_gate=True)),
    "tables-frozen-apb": table_core(bus="apb", frozen=True, bw=3, reset_weights=(1, -2, 3, -4, 2, -1, 0)),
    "frozen": _FROZEN,
    "frozen-async-own_bits": replace(_FROZEN, reset="async", feature_bits=(4, 0, 2, 3, 1)),
    "frozen-classes_3-behavioral": replace(
        with_reset_weights(Design(dim=3, bx=3, bf=4, bw=6, classes=3)), frozen=True, arith="behavioral"
    ),
}
# Stored folders, whose scalers and names reach the files too.
WITH_MODELS = {f"model-{name}": name for name in ("parallel", "axi-folded", "frozen")}


def unpack(release, name, directory):
    """A copy of a folder as that release wrote it. The data files lie beside it."""
    with zipfile.ZipFile(STORED / "releases" / f"{release}.zip") as archive:
        wanted = [each for each in archive.namelist() if "/" not in each or each.startswith(f"{name}/")]
        archive.extractall(directory, wanted)
    return directory / name


def file_hashes(name, directory):
    """The hash of each file that `generate_core` writes for a pinned design, apart from svmgen's own records."""
    model = TrainedModel.load(unpack("5c550f6", WITH_MODELS[name], directory)) if name in WITH_MODELS else None
    folder = generate_core(model.design if model else PINNED[name], directory / "generated", model)
    files = sorted(path for path in folder.path.iterdir() if path.suffix != ".json")
    return {path.name: hashlib.sha256(path.read_bytes()).hexdigest()[:16] for path in files}
