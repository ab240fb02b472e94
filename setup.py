"""Compile the modules that have a .pxd file, if there is a C compiler.

Everything else is in pyproject.toml.
"""

import os
from pathlib import Path

from Cython.Build import cythonize
from setuptools import Extension, setup
from setuptools.command.build_ext import build_ext
from setuptools.errors import BaseError, CCompilerError

DIRECTIVES = {
    "annotation_typing": False,  # C types come from the .pxd files alone.
    "auto_pickle": False,
    "binding": False,
    "boundscheck": False,
    "cdivision": True,
    "embedsignature": True,
    "embedsignature.format": "clinic",
    "initializedcheck": False,
    "wraparound": False,
}
# Sums must round alike on every processor.
FLAGS = [] if os.name == "nt" else ["-O3", "-g0", "-ffp-contract=off", "-Wno-maybe-uninitialized"]


class AllOrNothing(build_ext):
    """Compiled modules call each other in C, so one cannot run beside an uncompiled other."""

    def run(self) -> None:
        self.parallel = os.cpu_count()
        try:
            super().run()
        except (BaseError, CCompilerError) as error:
            for extension in self.extensions:
                Path(self.build_lib, self.get_ext_filename(extension.name)).unlink(missing_ok=True)
            self.extensions = []
            self.warn(f"streameval will run uncompiled, and slower: {error}")


modules = [
    Extension(
        ".".join(types.with_suffix("").parts),
        [types.with_suffix(".py").as_posix()],
        extra_compile_args=FLAGS,
    )
    for types in sorted(Path("streameval").rglob("*.pxd"))
    if not types.read_text().startswith("# Declarations only")
]
setup(
    ext_modules=cythonize(modules, build_dir="build", compiler_directives=DIRECTIVES),
    cmdclass={"build_ext": AllOrNothing},
)
