"""Jobs that are whole processes: the command, and the scripts that people would write instead."""

import contextlib
import json
import os
import shutil
import subprocess
import sys
import sysconfig
import tempfile
from unittest import mock

# The command beside this Python, whether or not its environment is activated.
_PATH = os.pathsep.join([sysconfig.get_path("scripts"), os.environ["PATH"]])
COMMAND = f'"{shutil.which("streameval", path=_PATH)}"'
BINARY = "--label label --score score"
POLARS = "import polars as pl, rapidstats.metrics as m, sys; "


@contextlib.contextmanager
def scratch_folder():
    """Work in a new folder. After a first turn, both sides start from cached bytecode."""
    with (
        tempfile.TemporaryDirectory() as folder,
        contextlib.chdir(folder),
        mock.patch.dict(os.environ, PYTHONPYCACHEPREFIX=os.path.join(folder, "bytecode")),
    ):
        os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
        yield


def shell(line):
    return lambda: subprocess.run(line, shell=True, check=True, capture_output=True).stdout


def python(code, feed=""):
    """A job whose answer is the number, or list of numbers, that `code` prints."""
    job = shell(f'{feed}"{sys.executable}" -c "{code}"')
    return lambda: json.loads(job())


def evaluate(arguments, feed=""):
    return shell(f"{feed}{COMMAND} evaluate {arguments}")


def file_auc(arguments, read, label="d['label']", feed=""):
    """The command with `arguments`, and Polars with the call `read`, as in `contests`."""
    ours = evaluate(f"{arguments} {BINARY} --json", feed)
    code = f"{POLARS}d = pl.{read}; print(m.roc_auc({label}, d['score']))"
    return lambda: json.loads(ours())["roc_auc"], {"Polars with rapidstats": python(code, feed)}
