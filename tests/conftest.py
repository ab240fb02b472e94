from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

import streameval

settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    max_examples=40 if streameval.COMPILED else 10,
    database=None,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")


def pytest_sessionstart():
    """A binary built in the checkout is imported in place of its source, however old it is."""
    package = Path(streameval.__file__).resolve().parent
    if package.parent == Path(__file__).resolve().parents[1]:
        for binary in [*package.rglob("*.so"), *package.rglob("*.pyd")]:
            sources = [binary.with_name(binary.name.split(".")[0] + end) for end in (".py", ".pxd")]
            if any(source.stat().st_mtime > binary.stat().st_mtime + 1 for source in sources):
                pytest.exit(f"{binary.name} is older than its source: run pip install -e . again")


@pytest.fixture(scope="session")
def data():
    """The folder of real prediction logs, which is kept outside the project."""
    folder = Path(__file__).resolve().parents[2] / "shared" / "data"
    if not folder.is_dir():
        pytest.skip("the real prediction logs are not beside this checkout")
    return folder
