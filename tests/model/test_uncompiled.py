import json
import os
import subprocess
import sys

import pytest

from stream_nb.model import Model, Settings
from tests.model.streams import MODELS, answers, mixed_stream

_CODE = """
import json
from tests.model.test_uncompiled import run_every_model
print(json.dumps(run_every_model()))
"""


def run_every_model():
    stream = mixed_stream(25, new_words=6)
    return [
        a
        for name in MODELS
        for a in answers(Model(Settings(model=name, max_memory=20_000)), stream)
    ]


def test_kernels_give_the_same_as_plain_python_which_checks_every_index(pytestconfig):
    environment = os.environ | {"NUMBA_DISABLE_JIT": "1"}
    command = [sys.executable, "-W", "error::RuntimeWarning", "-c", _CODE]
    output = subprocess.check_output(command, env=environment, cwd=pytestconfig.rootpath)
    for slow, fast in zip(json.loads(output), run_every_model(), strict=True):
        assert slow == pytest.approx(fast, abs=1e-4)
