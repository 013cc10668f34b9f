"""Noticing data that was not scaled, on which a kernel fails without any error."""

import warnings

import numpy as np

from .kernels import KernelRows
from .rows import Floats

_PROBES = 32


class UnscaledDataWarning(UserWarning):
    """The features' sizes will keep the kernel from working well."""


def warn_if_unscaled(rows: KernelRows, mean: Floats, variance: Floats) -> None:
    kernel, spreads = rows.kernel, np.sqrt(variance[variance > 0])
    if not len(spreads):
        return
    if kernel.name == "rbf" and kernel.gamma * variance.sum() > 10 and _are_isolated(rows):
        cause = f"at gamma = {kernel.gamma:.3g} the kernel is near zero between most rows and their nearest neighbours"
    elif spreads.max() > max(100 * np.median(spreads), 2):
        cause = f"one feature varies {spreads.max() / np.median(spreads):,.0f} times more than most, and drowns them"
    elif kernel.name != "rbf" and (mean**2 + variance).max() * (1 if kernel.name == "linear" else kernel.gamma) > 1e4:
        cause = "the features are so large that the kernel loses its precision"
    else:
        return
    warnings.warn(f"The data looks unscaled: {cause}. Scale each feature first.", UnscaledDataWarning, stacklevel=5)


def _are_isolated(rows: KernelRows) -> bool:
    """A narrow kernel is right for dense rows with a fine pattern, so its width alone proves nothing."""
    xp, centres = rows.backend.xp, rows.centres(slice(None, None, rows.count // _PROBES + 1))
    near = sum(xp.count_nonzero(rows.block(part, centres) > 0.01, axis=0) for part in rows.blocks(centres))
    return bool(np.median(rows.backend.to_host(near)) <= 1)
