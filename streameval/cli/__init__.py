"""The `streameval` command. `app.py` declares the subcommands; each has a module for its work."""

import atexit
import gc
import io
import os
import sys

# The extra that brings each package which a plain install lacks.
_EXTRAS = {"fastapi": "server", "starlette": "server", "uvicorn": "server"}


def main() -> None:
    """Run the command. Whatever the user can put right ends it with one line and status 2."""
    # Together these save a quarter of a small job: imports make many objects and no garbage,
    # and NumPy's BLAS threads spin while they wait for work that never comes.
    gc.set_threshold(200_000)
    atexit.register(gc.freeze)
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    from streameval.cli.app import app

    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        app(prog_name="streameval")
    except ModuleNotFoundError as error:
        extra = _EXTRAS.get((error.name or "").partition(".")[0])
        if extra is None:
            raise
        _fail(f"this needs the {extra} extra: pip install 'streameval[{extra}]'")
    except OSError as error:
        _fail(f"{error.filename}: {error.strerror}" if error.filename else str(error))
    except ValueError as error:
        _fail(str(error))


def _fail(message: str) -> None:
    from streameval.cli.terminal import for_shell, say

    say(f"streameval: {for_shell(message)}")
    sys.exit(2)
