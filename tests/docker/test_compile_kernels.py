import subprocess
import sys
from pathlib import Path

SCRIPT = Path(__file__).parents[2] / "docker" / "compile_kernels.py"

# In a process of its own, where no other test has compiled anything.
NAME_KERNELS_LEFT_OUT = """
import gc, importlib, pkgutil, runpy, sys
from numba.extending import is_jitted
import stream_nb

runpy.run_path(sys.argv[1])
for module in pkgutil.walk_packages(stream_nb.__path__, "stream_nb."):
    if "@kernel" in open(importlib.util.find_spec(module.name).origin, encoding="utf-8").read():
        importlib.import_module(module.name)
kernels = {value for value in gc.get_objects() if is_jitted(value)}
kernels = {kernel for kernel in kernels if kernel.__module__.startswith("stream_nb.")}
used = {kernel for kernel in kernels if kernel.signatures}
assert used
# A cached kernel holds the code of those that it calls.
called = {name for kernel in used for name in kernel.py_func.__code__.co_names}
print(*{kernel.__name__ for kernel in kernels - used} - called, end="")
"""


def test_the_image_compiles_every_kernel():
    command = [sys.executable, "-c", NAME_KERNELS_LEFT_OUT, SCRIPT]
    done = subprocess.run(command, capture_output=True, text=True)
    assert (done.returncode, done.stdout) == (0, ""), done.stderr
