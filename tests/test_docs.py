"""The code in the docs runs, and prints what they say it does."""

import doctest
import importlib
import pkgutil
import re
import subprocess
import sys
from pathlib import Path

import pytest

import streameval

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
PACKAGE = Path(streameval.__file__).parent
DOCTESTED = [
    module.name
    for module in pkgutil.walk_packages([str(PACKAGE)], "streameval.")
    if not module.ispkg
    and ">>>"
    in PACKAGE.parent.joinpath(*module.name.split(".")).with_suffix(".py").read_text("utf-8")
]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_code_blocks_and_links(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("MPLBACKEND", "agg")
    text, names = page.read_text("utf-8"), {"__name__": "docs"}
    for language, code in re.findall(r"^```(python|pycon)\n(.*?)^```", text, re.M | re.S):
        if language == "python":
            exec(compile(code, page.name, "exec"), names)
        else:
            session = doctest.DocTestParser().get_doctest(code, names, page.name, None, 0)
            runner = doctest.DocTestRunner(
                optionflags=doctest.NORMALIZE_WHITESPACE | doctest.ELLIPSIS
            )
            assert runner.run(session, clear_globs=False).failed == 0
            names = session.globs
    for target in re.findall(r"\]\((?!https?:|#)([^)#]+)", text):
        assert (page.parent / target).exists(), target


@pytest.mark.parametrize("name", DOCTESTED)
def test_docstrings(name):
    results = doctest.testmod(importlib.import_module(name))
    assert results.attempted
    assert not results.failed


def test_the_library_loads_nothing_heavier_than_numpy(tmp_path):
    program = """
import sys
before = set(sys.modules)
import streameval as se
print(se.BinaryEvaluator())
print(*{name.split(".")[0] for name in set(sys.modules) - before} - sys.stdlib_module_names)
"""
    output = subprocess.check_output([sys.executable, "-c", program], cwd=tmp_path, text=True)
    loaded = {name for name in output.splitlines()[-1].split() if "cython" not in name}
    assert loaded <= {"streameval", "numpy", "sortedcontainers", "_cyutility"}
