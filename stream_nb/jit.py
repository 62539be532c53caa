"""How kernels are compiled."""

from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba

Function = TypeVar("Function", bound=Callable[..., Any])


def kernel(function: Function) -> Function:
    """Compile `function` on first use and cache it. It runs without the GIL and can't allocate."""
    # Without Numba's runtime, passing an array to another kernel costs no reference counting.
    return cast(Function, numba.njit(cache=True, nogil=True, _nrt=False)(function))
