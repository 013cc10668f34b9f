"""A model with awkward names, for the files that must keep them as text."""

import numpy as np

from svmgen.model.data import Column, Scaler, Scaling
from svmgen.model.golden import FixedPointSVM
from svmgen.model.trained import TrainedModel
from svmgen.spec import Design

AWKWARD = ('a "b" \\', "??/ */ größe\n1", "<b>|%s" + "é" * 2100)
COLUMNS = (Column("size", 1), Column('shade "??)', 2, ("dark", "grün", "pale")), Column("weight", 3))
NARROW = Design(dim=5, bx=7, bf=6, bw=10, lambda_=2**-6, gamma=2**-2, classes=3, lanes=2, bus="axi", bus_width=8)


def model_for(design):
    rng = np.random.default_rng(1)
    return TrainedModel(
        design=design,
        classes=AWKWARD[: design.classes],
        columns=COLUMNS,
        file_columns=4,
        label_position=4,
        read_options={},
        scaler=Scaler(Scaling(), rng.uniform(0, 1, 5), rng.uniform(0.3, 2, 5)),
        weights=rng.uniform(-1, 1, FixedPointSVM(design).weights.shape),
        samples=0,
        seed=0,
    )
