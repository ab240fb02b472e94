"""Running work in threads that interrupt each other as often as Python allows."""

import sys
from concurrent.futures import ThreadPoolExecutor


def in_threads(work, arguments):
    interval = sys.getswitchinterval()
    sys.setswitchinterval(1e-6)
    try:
        with ThreadPoolExecutor(len(arguments)) as pool:
            list(pool.map(work, arguments))
    finally:
        sys.setswitchinterval(interval)
