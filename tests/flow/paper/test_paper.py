import csv
import json
from dataclasses import replace

import pytest

from svmgen.flow.paper.claims import classification_claims, learning_claims
from svmgen.flow.paper.figure2 import Classification, Learning


@pytest.mark.slow
def test_the_original_file_gives_three_figures_and_the_claims(svmgen, public_data, verilator, tmp_path):
    status, output, errors = svmgen("paper", public_data("breast-cancer-wisconsin.data"), "-o", tmp_path, "--json")
    record = json.loads(output)
    small, _, large = designs = record["energy"]["designs"]
    assert status == 0
    assert [(each["dim"], each["bx"], each["bf"], each["bw"]) for each in designs] == [
        (9, 5, 6, 10),
        (9, 7, 8, 12),
        (9, 16, 16, 16),
    ]
    assert [(run["passed"], run["scaling"]) for run in record["verify"]] == [(True, "minmax")] * 3
    assert "--data" in record["verify"][0]["replay"]
    assert "column 1 rises from row to row" in errors
    assert record["saving"] == large["meop"]["energy_j"] / small["meop"]["energy_j"]
    trained = [each["activity"]["training"]["meop"]["energy_j"] for each in designs]
    assert record["activity_saving"] == trained[2] / trained[0] > 1
    assert small["activity"]["data"].endswith("breast-cancer-wisconsin.data")
    assert all(bool(claim["reason"]) != claim["holds"] for claim in record["claims"])
    with (tmp_path / "claims.csv").open(encoding="utf-8") as file:
        assert [row["ours"] for row in csv.DictReader(file)] == [claim["ours"] for claim in record["claims"]]
    assert all((tmp_path / f"fig{name}.png").read_bytes().startswith(b"\x89PNG") for name in ("2a", "2b", "3"))


def by_bx(value):
    return {bx: value * 4.0 ** (5 - bx) for bx in range(1, 11)}


AS_PRINTED = Classification(
    float_error=0.045,
    weight_norm=1.0,
    error=by_bx(0.05),
    mismatch=by_bx(0.005),
    eq9=by_bx(0.01),
    per_sample=by_bx(0.01),
    geometric_bx=4,
)


@pytest.mark.parametrize(
    ("change", "failing"),
    [
        ({}, []),
        ({"error": by_bx(0.07)}, [0]),
        ({"geometric_bx": None}, [1]),
        ({"eq9": by_bx(0.02)}, [2]),
        ({"mismatch": by_bx(0.02)}, [3]),
    ],
)
def test_each_classification_claim_follows_its_measurement(change, failing):
    claims = classification_claims(replace(AS_PRINTED, **change))
    assert [index for index, claim in enumerate(claims) if not claim.holds] == failing


@pytest.mark.parametrize(("loss", "error", "holds"), [(0.99, 0.1, True), (2.0, 0.01, False)])
def test_learning_claims_follow_their_measurements(loss, error, holds):
    widths = (11, 10, 7, 6, 5)
    curves = {bw: [loss] * 20 for bw in widths}
    result = Learning(list(range(20)), [1.0] * 20, 0.05, curves, dict.fromkeys(widths, error))
    assert [claim.holds for claim in learning_claims(result)[1:]] == [holds] * 4
