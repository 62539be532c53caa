"""Arithmetic that `auto` does too often to call the C library for it."""

import math

import numpy as np

from stream_nb.jit import inline

_ROOT_HALF = int(np.float64(math.sqrt(0.5)).view(np.int64))
_MANTISSA_BITS = 52
_LOG_2 = math.log(2)


@inline
def quick_log(number: float) -> float:
    """ln of a positive number, to within 3e-8: as much as a 32-bit score can hold."""
    bits = np.float64(number).view(np.int64)
    exponent = bits - _ROOT_HALF >> _MANTISSA_BITS
    mantissa = np.int64(bits - (exponent << _MANTISSA_BITS)).view(np.float64)  # √½ to √2
    ratio = (mantissa - 1) / (mantissa + 1)
    square = ratio * ratio  # ln m = 2 artanh((m − 1) / (m + 1))
    series = (2 + square * (2 / 3)) + square * square * (2 / 5 + square * (2 / 7))
    return float(exponent * _LOG_2 + ratio * series)
