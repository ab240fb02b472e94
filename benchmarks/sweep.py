"""Run the benchmark of every topic, and end with the worst gaps, worst first.

    python benchmarks/sweep.py [TOPIC ...]

A row with no target of its own is held to the general goal: twice as fast as the best peer on a
job that takes that peer 50 ms or more, and no more than 5 ms behind on a shorter one.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path

from harness import MISSED, RESULTS_FILE, Result, heading

TOPICS = [
    *("guarded", "binary", "doors", "confusion", "multiclass", "shapes", "groups", "windows"),
    *("comparison", "command", "engines", "monitor", "server"),
]
CLOSE_CALLS = 5  # How many rows that met their targets are shown after the misses.


def run(topic):
    """The topic's rows, and whether it ran to its end. Each has a process to itself."""
    with tempfile.TemporaryDirectory() as folder:
        log = Path(folder, "results.jsonl")
        log.touch()
        script = Path(__file__).with_name(f"{topic}.py")
        done = subprocess.run([sys.executable, script], env=os.environ | {RESULTS_FILE: str(log)})
        rows = [Result(*json.loads(line)) for line in log.read_text().splitlines()]
    return rows, done.returncode in (0, MISSED)


def main(topics):
    outcomes = {topic: run(topic) for topic in topics}
    rows = sorted((row for rows, _ in outcomes.values() for row in rows), key=lambda x: x.margin)
    misses = sum(not row.met for row in rows)
    heading(f"The worst gaps: {misses} of {len(rows)} rows missed")
    for row in rows[: misses + CLOSE_CALLS]:
        print(row._replace(cells=[f"{row.topic}: {row.cells[0]}", *row.cells[1:]]))
    if failed := [topic for topic, (_, finished) in outcomes.items() if not finished]:
        sys.exit(f"these did not run to their end: {', '.join(failed)}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, epilog=f"Topics: {', '.join(TOPICS)}.")
    parser.add_argument("topics", nargs="*", metavar="TOPIC")
    topics = parser.parse_args().topics or TOPICS
    if unknown := set(topics) - set(TOPICS):
        parser.error(f"{min(unknown)!r} is no topic: choose from {', '.join(TOPICS)}")
    main(topics)
