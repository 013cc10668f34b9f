import pytest
from support.technologies import BY_HAND

from svmgen.energy import Technology
from svmgen.spec import InputError


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (" \n", "is empty"),
        (BY_HAND.replace("alpha = ", "alpha =\xa0"), r"line 5.*'alpha =\\xa00.32'"),
        (BY_HAND + "made = " + "[" * 5000, "not valid TOML"),
        (BY_HAND.replace("0.32", "9" * 5000), "not valid TOML"),
    ],
    ids=["empty", "no-break space", "deep", "endless number"],
)
def test_a_file_that_cannot_be_read_is_refused_with_the_cause(tmp_path, text, message):
    (tmp_path / "mine.toml").write_text(text, encoding="utf-8")
    with pytest.raises(InputError, match=message):
        Technology.load(tmp_path / "mine.toml")
