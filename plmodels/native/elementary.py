"""exp, expm1, log and log1p without a branch or a call, so that a loop over rows runs several at a time.

The C library's take one number at a time, and would be most of a logistic fit. These are right to two last
digits. Their order of operations matters, so they are compiled without reassociation.
"""

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from plmodels.native.jit import in_python, inline
from plmodels.native.running.parts import IN_ORDER

# log 2 in two parts, the first so short that its multiples are exact.
_LOG_2 = math.floor(math.log(2) * 2**32) / 2**32
_REST_OF_LOG_2 = 1.9082149292705877e-10
_SMALLEST, _LARGEST = -700.0, 700.0  # exp is 0 below the first, and stays put above the second
_EXP_SERIES = tuple(1 / math.factorial(k) for k in range(13, 0, -1))
_ATANH_SERIES = tuple(2 / k for k in range(21, 0, -2))
_BIAS, _MANTISSA_BITS = 1023, 52


def in_order(function: Callable[..., Any]) -> Any:
    return inline(function, IN_ORDER)


@in_order
def _power_of_two(exponent: int) -> Any:
    return np.int64((exponent + _BIAS) << _MANTISSA_BITS).view(np.float64)


@in_order
def _split(x: float) -> tuple[float, float]:
    """(2ᵏ, q) with exp(x) = 2ᵏ (1 + q)."""
    x = min(max(x, _SMALLEST), _LARGEST)
    k = np.floor(x * (1.0 / _LOG_2) + 0.5)
    r, total = (x - k * _LOG_2) - k * _REST_OF_LOG_2, 0.0
    for place in range(len(_EXP_SERIES)):
        total = total * r + _EXP_SERIES[place]
    return _power_of_two(np.int32(k)), total * r


@in_python(lambda x: math.exp(min(x, _LARGEST)) if x >= _SMALLEST else 0.0)
@in_order
def exp(x: float) -> float:
    scale, q = _split(x)
    return (scale + scale * q) * (x >= _SMALLEST)


@in_python(lambda x: math.expm1(min(x, _LARGEST)))
@in_order
def expm1(x: float) -> float:
    scale, q = _split(x)
    return scale * q + (scale - 1.0)


@in_order
def _exponent(x: float) -> Any:
    """The k for which x / 2ᵏ lies between √½ and √2."""
    return (np.float64(x * math.sqrt(2.0)).view(np.int64) >> _MANTISSA_BITS) - _BIAS


@in_order
def _logarithm(k: int, f: float) -> float:
    """Of 2ᵏ (1 + f): it is k log 2 + 2 atanh(f / (2 + f))."""
    s, total = f / (2.0 + f), 0.0
    for place in range(len(_ATANH_SERIES)):
        total = total * (s * s) + _ATANH_SERIES[place]
    return np.int32(k) * math.log(2.0) + total * s


@in_python(np.log)
@in_order
def log(x: float) -> float:
    """For x from 1e-300 to 1e300."""
    k = _exponent(x)
    return _logarithm(k, x * _power_of_two(-k) - 1.0)


@in_python(np.log1p)
@in_order
def log1p(x: float) -> float:
    """For x above −1."""
    k = _exponent(1.0 + x)
    return _logarithm(k, x * _power_of_two(-k) + (_power_of_two(-k) - 1.0))
