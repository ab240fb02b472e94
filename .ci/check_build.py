"""Check that the installed package is whole, and built as stated: compiled or uncompiled."""

import importlib
import re
import subprocess
import sys
from pathlib import Path

import streameval

expected = {"compiled": True, "uncompiled": False}[sys.argv[1]]
checkout, installed = Path(__file__).resolve().parents[1], Path(streameval.__file__).parents[1]
assert installed != checkout, "the checkout was imported, not an installed package"
assert streameval.COMPILED is expected, f"COMPILED is {streameval.COMPILED}"

listed = subprocess.check_output(["git", "ls-files", "streameval"], cwd=checkout, text=True)
for file in map(Path, listed.splitlines()):
    assert (installed / file).exists(), f"{file} was left out of the package"
    if file.suffix == ".pxd" and not (checkout / file).read_text().startswith(
        "# Declarations only"
    ):
        module = importlib.import_module(".".join(file.with_suffix("").parts))
        assert (not module.__file__.endswith(".py")) is expected, module.__file__
        # A module builds without its .pxd too, but into slow, ordinary classes.
        for name in re.findall(r"^cdef class (\w+)", (checkout / file).read_text(), re.M):
            assert (getattr(module, name).__dictoffset__ == 0) is expected, f"{name} has no C types"
print(f"the package is whole and {sys.argv[1]}")
