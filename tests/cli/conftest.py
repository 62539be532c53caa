import json
import logging
import sys
from typing import NamedTuple

import pytest

from stream_nb.cli import main
from tests.commands import mail, write_lines


class Done(NamedTuple):
    status: int
    stdout: str
    stderr: str

    @property
    def json(self):
        assert self.status == 0, self.stderr
        return json.loads(self.stdout)


@pytest.fixture
def cli(tmp_path, monkeypatch, capfd):
    """Runs a command in this process, which is quicker, in a folder that holds mail.jsonl."""
    monkeypatch.chdir(tmp_path)
    write_lines(tmp_path / "mail.jsonl", mail(200))

    def call(*arguments):
        monkeypatch.setattr(sys, "argv", ["stream-nb", *map(str, arguments)])
        with pytest.raises(SystemExit) as exit:
            main()
        stdout, stderr = capfd.readouterr()
        code = exit.value.code
        return (
            Done(1, stdout, stderr + code) if isinstance(code, str) else Done(code, stdout, stderr)
        )

    package = logging.getLogger("stream_nb")
    monkeypatch.setattr(package, "handlers", [])
    yield call
    package.setLevel(logging.NOTSET)
