"""A lock that compiled code can skip."""

import threading

COMPILED = not __file__.endswith(".py")


class Guard:
    """A reentrant lock that also shows whether anyone is inside it.

    Compiled code that calls no Python never gives up the GIL, so it is atomic as it is. It need
    only take the lock while `busy` is set. Everything else uses ``with guard:``.
    """

    def __init__(self) -> None:
        self.lock = threading.RLock()
        self.busy = 0

    def __enter__(self) -> None:
        self.lock.acquire()
        self.busy += 1

    def __exit__(self, kind: object, error: object, traceback: object) -> None:
        self.busy -= 1
        self.lock.release()
