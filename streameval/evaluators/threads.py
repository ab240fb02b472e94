"""The running thread's id. Compiled modules get it straight from C, through ``threads.pxd``."""

from _thread import get_ident

__all__ = ["get_ident"]
