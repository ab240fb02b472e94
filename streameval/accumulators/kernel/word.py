"""Eight bytes that are written as a float and read as an integer, or the other way round."""

import ctypes
from typing import Any

from streameval.accumulators.kernel.guard import COMPILED


class _Word(ctypes.Union):
    _fields_ = (("value", ctypes.c_double), ("bits", ctypes.c_int64))


def new_word() -> Any:
    """Compiled, a word is the C union in ``rounding.pxd``, which Cython fills from a dict."""
    return {"bits": 0} if COMPILED else _Word()
