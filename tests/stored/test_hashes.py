"""The same design gives the same bytes, until `make renew` says otherwise."""

import json

import pytest
from support.pins import HASHES, PINNED, WITH_MODELS, file_hashes


@pytest.mark.parametrize("name", [*PINNED, *WITH_MODELS])
def test_the_verilog_and_hand_over_files_are_as_pinned(name, tmp_path):
    assert file_hashes(name, tmp_path) == json.loads(HASHES.read_text())[name], "If that is meant, run `make renew`."
