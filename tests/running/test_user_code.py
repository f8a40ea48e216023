"""The user's own code runs in a worker, and whatever goes wrong names the user's file and line."""

import os
from pathlib import Path

import pytest

from mxinspect.errors import WrongCall
from mxinspect.running import user_code


def answer_of(code):
    function = code.imported().answer
    with code.running(function):
        answer = function()
    if answer is None:
        raise code.failure("it gave nothing.", function)
    return answer, os.getpid()


@pytest.fixture(autouse=True)
def _in_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.mark.parametrize("source", ["mine.py", "mine"])
def test_it_runs_elsewhere_imports_its_neighbours_and_writes_nothing(source):
    Path("mine.py").write_text("from parts import half\ndef answer():\n    return 2 * half\n")
    Path("parts.py").write_text("half = 21\n")
    answer, process = user_code.call(source, answer_of)
    assert answer == 42
    assert process != os.getpid()
    assert sorted(os.listdir()) == ["mine.py", "parts.py"]


def test_a_library_cannot_import_what_lies_beside_the_code():
    Path("mine.py").write_text("import pkgutil\ndef answer():\n    return pkgutil.resolve_name('planted')\n")
    Path("planted.py").write_text("open('ran', 'w')\n")
    with pytest.raises(user_code.UserCodeFailed, match=r"mine\.py:3: ModuleNotFoundError"):
        user_code.call("mine.py", answer_of)
    assert not Path("ran").exists()


@pytest.mark.parametrize(
    ("body", "said"),
    [
        ("return int('x')", "né.py:3: ValueError: invalid literal"),
        ("return (1 2", "né.py:3: SyntaxError"),
        ("sys.exit(3)", "né.py:3: SystemExit: 3"),
        ("pass", "né.py:2: it gave nothing."),
        ("re.match('(a+)+b', 'a' * 99)", "né.py:3: it was stopped after 2 s."),
        ("ctypes.string_at(0)", "né.py:3: The worker process crashed (Segmentation fault)."),
    ],
)
def test_each_failure_is_one_line_with_the_place(body, said, monkeypatch):
    monkeypatch.setenv(user_code.TIMEOUT_VARIABLE, "2" if "stopped" in said else "60")
    Path("né.py").write_text(f"import ctypes, re, sys\ndef answer():\n    {body}\n")
    with pytest.raises(user_code.UserCodeFailed) as caught:
        user_code.call("né.py", answer_of)
    assert str(caught.value).startswith(said)
    assert "\n" not in str(caught.value)


def test_a_missing_file_and_a_wrong_limit_are_named(monkeypatch):
    with pytest.raises(user_code.UserCodeFailed, match=r"absent\.py: there is no such file"):
        user_code.call("absent.py", answer_of)
    monkeypatch.setenv(user_code.TIMEOUT_VARIABLE, "soon")
    with pytest.raises(WrongCall, match="MXINSPECT_CODE_TIMEOUT must be a number"):
        user_code.call("json", answer_of)
