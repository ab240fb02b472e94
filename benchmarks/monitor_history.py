"""A monitor after 400 days of hourly panes and 100 slices: cold reads, and the size of its file.

python benchmarks/monitor_history.py [FILE]

A FILE that exists is used as it is, so that it need be built only once.
"""

import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
from harness import heading, limit, race, stream

from streameval.monitor import Monitor
from streameval.server import dashboard
from streameval.server.recent import Recent
from streameval.server.schema import DashboardFilters

DAY, DAYS, ROWS_A_DAY, SLICES = 86_400, 400, 7250, 100


def fill(path):
    """Ten days at a time, with ids as long as a UUID. The last 60 days still hold their rows."""
    first, rng = time.time() // DAY * DAY - DAYS * DAY, np.random.default_rng(0)
    with Monitor(path, slice_by="k", grace=0) as m:
        for part, rows in enumerate(np.split(np.arange(DAYS * ROWS_A_DAY), DAYS // 10)):
            labels, scores = stream(len(rows), part)
            ids = [rng.bytes(18).hex() for _ in rows]
            t, tags = first + rows * (DAY / ROWS_A_DAY), rng.integers(SLICES, size=len(rows))
            m.write({"id": ids, "y_pred": scores, "t": t, "k": tags}, {"id": ids, "y_true": labels})
        m.compact()


def year(m):
    filters = DashboardFilters(last="365d")
    return dashboard._gather(m, None, Recent(ThreadPoolExecutor(1)), filters)["slices"]


def measure(path):
    heading(f"Monitor, {DAYS} days of hourly panes, {SLICES} slices, {DAYS * ROWS_A_DAY:,} rows")
    for work, read, rows in [
        ("`history`, hourly", lambda m: m.history("1h"), 24 * DAYS),
        ("`slices`", Monitor.slices, SLICES),
        ("the dashboard's data for a year", year, SLICES),
    ]:

        def cold():  # a new Monitor each time, so nothing is cached
            with Monitor(path) as m:
                assert len(read(m)) == rows

        limit(work, race(cold)[0], 1)
    limit("the file", path.stat().st_size, 200e6, lambda size: f"{size / 1e6:.0f} MB")


def main(name=None):
    with tempfile.TemporaryDirectory() as folder:
        path = Path(name or Path(folder, "history.db"))
        if not path.exists():
            fill(path)
        measure(path)


if __name__ == "__main__":
    main(*sys.argv[1:])
