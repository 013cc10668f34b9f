import numpy as np
import pandas as pd
import pytest

from svmgen.flow import Settings, choose_design, generate_core
from svmgen.model.data import load_data


@pytest.fixture(scope="session")
def tables(tmp_path_factory):
    """A file to design from, and a later one in which two classes have changed places."""
    folder, rng = tmp_path_factory.mktemp("my data"), np.random.default_rng(0)
    for name, labels in (
        ("first.csv", ["idle", "run: fast", "walk|slow"]),
        ("later.csv", ["run: fast", "idle", "walk|slow"]),
    ):
        y = np.append(rng.integers(3, size=149), 2)
        x = np.array([[-1, 0], [1, 0], [0, 2]])[y] + rng.normal(0, 0.2, (150, 2))
        pd.DataFrame({"a": x[:, 0], "b": x[:, 1], "state": np.array(labels)[y]}).to_csv(folder / name, index=False)
    return folder


@pytest.fixture(scope="session")
def designed(tables, tmp_path_factory):
    settings = Settings(samples=300, serial=True, clock_gate=True, gamma=2**-2, reset_to="zero")
    choice = choose_design(load_data(tables / "first.csv"), settings)
    return generate_core(choice.design, tmp_path_factory.mktemp("my core"), choice.shipped)
