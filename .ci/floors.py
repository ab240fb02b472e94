"""Print pip constraints that hold each dependency to the oldest series in pyproject.toml."""

import re
import tomllib
from itertools import chain
from pathlib import Path

project = tomllib.loads((Path(__file__).parents[1] / "pyproject.toml").read_text())["project"]
for requirement in chain(project["dependencies"], *project["optional-dependencies"].values()):
    if floor := re.match(r"([\w.-]+)(?:\[.*\])?>=(\d+)(\.\d+)?([.\d]*)", requirement):
        name, major, minor, patch = floor.groups()
        print(f"{name}=={major}{minor or '.0'}{patch}.*")
