"""docs/tutorial.md, run as it is written."""

import re
from pathlib import Path

import pytest
from support.cases import mostly_slow

from svmgen.model.trained import TrainedModel
from svmgen.util import tools

TUTORIAL = Path(__file__).parents[1] / "docs/tutorial.md"


@pytest.mark.parametrize("bus", mostly_slow(["apb", "axi-lite"], 2))
def test_the_tutorial_sleeps_until_a_shake(bus, tmp_path, verilator, program):
    program("cc")
    cached = {"OBJCACHE": "ccache"} if tools.find("ccache") else {}
    blocks = re.findall(
        r"^```(\w*)\n(.*?)^```", TUTORIAL.read_text("utf-8").replace("--bus apb ", f"--bus {bus} "), re.M | re.S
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
    assert (model.classes, model.design.bus) == (("rest", "shake", "walk"), bus)
    labels = model.predict(tmp_path / "new.csv")
    ends = [f"{0.64 * (number + 1):.2f}" for number, label in enumerate(labels) if label == "shake"]
    assert re.findall(r"^Woken by a shake at (\S+) s", output, re.M) == ends
    assert [label == "shake" for label in labels] == [False] * 50 + [True] * 25
