import time

import pytest

from streameval.monitor.store import upkeep


class Clock:
    now = 1_700_006_400.0  # a midnight


@pytest.fixture
def clock(monkeypatch):
    """A wall clock that stands still until the test sets `now`. Only `compact` does upkeep."""
    clock = Clock()
    monkeypatch.setattr(time, "time", lambda: clock.now)
    monkeypatch.setattr(upkeep, "PAUSE_SECONDS", 600)
    return clock
