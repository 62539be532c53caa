"""The examples in the manual's pages on Python, river and the mathematics."""

import doctest
import re
import shlex
from pathlib import Path

import pytest

from tests.cli.conftest import cli  # noqa: F401

DOCS = Path(__file__).parents[2] / "docs"


@pytest.mark.parametrize("page", ["python.md", "river.md"])
def test_python_examples_print_what_they_show(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    result = doctest.testfile(str(DOCS / page), module_relative=False, encoding="utf-8")
    assert result.attempted
    assert not result.failed


def test_commands_run_and_the_last_prints_what_is_shown(cli, tmp_path):  # noqa: F811
    (tmp_path / "docs").symlink_to(DOCS)
    page = (DOCS / "mathematics.md").read_text("utf-8").replace("\\\n", "")
    for command in re.findall(r"^stream-nb (.*)", page, re.MULTILINE):
        done = cli(*shlex.split(command))
        assert done.status == 0, done.stderr
    shown = re.search(r"```text\n(Likeliest class.*?)```", page, re.DOTALL)[1]
    assert re.findall(r"[\w.]+", done.stdout) == re.findall(r"[\w.]+", shown)
