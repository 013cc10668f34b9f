"""Made-up rows of several people, and a model for them."""

from dataclasses import replace

import numpy as np
import pandas as pd

from svmgen.model.data import Scaling
from svmgen.model.golden import FixedPointSVM
from svmgen.model.trained import TrainedModel
from svmgen.spec import Design


def people(sizes, seed=0, labels=("calm", "fall")):
    """One run of rows for each person, in which the labels take turns. `a` counts the rows, in no order of size."""
    rng, rows = np.random.default_rng(seed), sum(sizes)
    return pd.DataFrame(
        {
            "who": np.repeat([f"p{index}" for index in range(len(sizes))], sizes),
            "a": rng.permutation(rows) + 0.5,
            "b": rng.normal(size=rows).round(2),
            "state": np.resize(labels, rows),
        }
    )


def model_of(data, **options):
    """A model with random weights that reads rows as `data` was read."""
    design = Design(dim=data.dim, classes=len(data.classes), bx=6, bf=8, bw=10, gamma=2**-3, lambda_=2**-3)
    design = replace(design, **options)
    layout = ("classes", "columns", "file_columns", "label_position", "read_options")
    return TrainedModel(
        design=design,
        scaler=Scaling().fit(data.x),
        weights=np.random.default_rng(2).uniform(-1, 1, FixedPointSVM(design).weights.shape),
        samples=0,
        seed=0,
        **{name: getattr(data, name) for name in layout},
    )
