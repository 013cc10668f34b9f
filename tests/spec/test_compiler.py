"""C that is compiled once and kept in the user's cache folder."""

import pytest

from svmgen.spec import ToolError, compiler

load = compiler.load_kept_c.__wrapped__  # as in a new process


@pytest.fixture
def source(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "a cache"))
    (tmp_path / "answer.c").write_text("int answer(void) { return ANSWER; }")
    return tmp_path / "answer.c"


def test_a_kept_library_needs_no_compiler_until_its_source_or_flags_change(source, monkeypatch):
    assert load(source, "it", "-DANSWER=7").answer() == 7
    monkeypatch.setattr(compiler, "find_compiler", lambda: ["false"])
    assert load(source, "it", "-DANSWER=7").answer() == 7
    with pytest.raises(ToolError, match="could not compile it"):
        load(source, "it", "-DANSWER=8")
    source.write_text("int answer(void) { return -ANSWER; }")
    with pytest.raises(ToolError, match="could not compile it"):
        load(source, "it", "-DANSWER=7")


def test_a_damaged_library_is_replaced(source, tmp_path):
    load(source, "it", "-DANSWER=7")
    [kept] = (tmp_path / "a cache" / "svmgen").iterdir()
    kept.write_bytes(b"")
    assert load(source, "it", "-DANSWER=7").answer() == 7
    assert kept.stat().st_size > 0


def test_a_cache_folder_that_cannot_be_made_is_done_without(source, tmp_path):
    (tmp_path / "a cache").write_text("a file")
    assert load(source, "it", "-DANSWER=7").answer() == 7
