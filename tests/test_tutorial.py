"""docs/tutorial.md, run as it is written."""

import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from support.cases import mostly_slow

from svmgen.model.golden import FixedPointSVM
from svmgen.model.trained import TrainedModel
from svmgen.util import tools

TUTORIAL = Path(__file__).parents[1] / "docs/tutorial.md"


@pytest.mark.parametrize("bus", mostly_slow(["axi", "apb"], 2))
def test_the_tutorial_trains_and_queries_a_folded_core(bus, tmp_path, verilator, program):
    program("cc")
    cached = {"OBJCACHE": "ccache"} if tools.find("ccache") else {}
    blocks = re.findall(
        r"^```(\w*)\n(.*?)^```", TUTORIAL.read_text("utf-8").replace("--bus axi ", f"--bus {bus} "), re.M | re.S
    )
    assert [language for language, _ in blocks] == ["sh", "sh", "c", "sh"]
    for language, code in blocks:
        if language == "c":
            (tmp_path / "main.c").write_text(code)
        else:
            status, output = tools.run(["bash", "-euo", "pipefail", "-c", code], tmp_path, cached)
            assert status == 0, output
    assert not re.search(r"\.c:\d+:\d+: warning", output)

    model = TrainedModel.load(tmp_path / "out/recommended")
    assert (model.design.classes, model.design.lanes, model.design.bus) == (3, 4, bus)
    train, test = (pd.read_csv(tmp_path / name) for name in ("train.csv", "test.csv"))
    labels = [model.classes.index(label) for label in train["target"]]
    golden = FixedPointSVM(model.design)
    golden.weights = model.load_values
    golden.fit(model.quantise(tmp_path / "train.csv"), labels, np.tile(range(140), 20))
    expected = [model.classes[index] for index in golden.classify(model.quantise(tmp_path / "test.csv"))]
    assert re.findall(r"^Row \d+: (\w+)", output, re.M) == expected
    right = sum(test["target"] == expected)
    assert right > 0.85 * len(test)
    assert output.endswith(f"{right} of 38 are right.\nThe core learned from 2800 samples.\n")
