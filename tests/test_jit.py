import os
import subprocess
import sys

import pytest

PART = "from stream_nb.jit import part\n\n@part\ndef answer():\n    return {}\n"
KERNEL = """
from helper import answer
from stream_nb.jit import kernel

@kernel
def ask():
    return answer()

print(ask())
"""


@pytest.fixture
def run(tmp_path):
    (tmp_path / "main.py").write_text(KERNEL)

    def run(answer, **variables):
        (tmp_path / "helper.py").write_text(PART.format(answer))
        environment = {
            k: v for k, v in os.environ.items() if not k.startswith("NUMBA_")
        } | variables
        command = [sys.executable, "-B", tmp_path / "main.py"]
        done = subprocess.run(command, env=environment, capture_output=True, text=True, check=True)
        return int(done.stdout), done.stderr.count("Compiling")

    return run


def test_the_cache_is_used_until_a_part_in_another_file_changes(run):
    assert [run(1), run(1), run(2)] == [(1, 1), (1, 0), (2, 1)]


def test_kernels_run_where_no_cache_can_be_written(run, tmp_path):
    blocked = tmp_path / "__pycache__"
    blocked.touch()
    assert run(1, XDG_CACHE_HOME=str(blocked), HOME=str(blocked))[0] == 1
