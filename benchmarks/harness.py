"""What the benchmarks share: timing side by side, a sample stream, and rows of a results table."""

import gc
import json
import os
import time
from typing import NamedTuple

import numpy as np

# The general goal: twice the best peer on a long job, and little behind it on a short one.
GOAL, LONG_JOB, ALLOWED_LAG = 2, 50e-3, 5e-3
MISSED = 3  # The exit status after a miss. Python keeps 1 for a crash, and 2 for wrong arguments.
RESULTS_FILE = "BENCHMARK_RESULTS"  # The variable that names a file to which rows are added.


class Result(NamedTuple):
    """A printed row. Its `margin` is how many times it meets its target: under 1 is a miss."""

    topic: str
    cells: tuple[str, ...]
    margin: float

    @property
    def met(self):
        return self.margin >= 1

    def __str__(self):
        return f"| {' | '.join(self.cells)} | {'met' if self.met else '**missed**'} |"


results: list[Result] = []
_topics = [""]


def stream(n, seed=0, positives=0.3):
    """Labels and probabilities from an ordinary model."""
    rng = np.random.default_rng(seed)
    labels = (rng.random(n) < positives).astype(np.int64)
    return labels, 1 / (1 + np.exp(1 - 1.5 * labels - rng.normal(size=n)))


def race(*jobs, repeat=3):
    """Each job's best time in seconds. Jobs take turns, so a busy spell slows them all."""
    best = [float("inf")] * len(jobs)
    for _ in range(repeat):
        for index, job in enumerate(jobs):
            gc.collect()
            start = time.perf_counter()
            job()
            best[index] = min(best[index], time.perf_counter() - start)
    return best


def duration(seconds):
    for unit, factor in (("s", 1), ("ms", 1e-3), ("µs", 1e-6)):
        if seconds >= factor:
            return f"{seconds / factor:.3g} {unit}"
    return f"{seconds * 1e9:.3g} ns"


def size(count):
    return f"{count / 1e6:.3g} MB" if count >= 1e6 else f"{count / 1e3:.3g} kB"


def heading(title):
    _topics.append(title)
    print(f"\n### {title}\n\n| work | streameval | peer | ratio | target | |")
    print("|---" * 6 + "|", flush=True)


def versus(work, ours, peers, target=None, per=1):
    """Print our time beside the fastest of `peers`, a dict of seconds for the whole job by name.

    With no `target` ratio, the row is held to the general goal.
    """
    name = min(peers, key=peers.get)
    theirs = peers[name]
    if target is None and theirs < LONG_JOB:
        allowed, goal = theirs + ALLOWED_LAG, f"within {duration(ALLOWED_LAG)}"
    else:
        allowed, goal = theirs / (target or GOAL), f"{target or GOAL}×"
    peer = f"{name}: {duration(theirs / per)}"
    _record(allowed / ours, work, duration(ours / per), peer, f"{theirs / ours:.1f}×", goal)


def compare(work, ours, peers, target=None, per=1, repeat=3, tolerance=None):
    """Race the job `ours` against `peers`, a dict of jobs by name, and print the row.

    With a `tolerance`, the jobs return answers, and one that is further from ours is a miss.
    """
    answers = {}

    def run(name, job):
        answers[name] = job()

    jobs = [lambda job=job: run(*job) for job in {None: ours, **peers}.items()]
    mine, *theirs = race(*jobs, repeat=repeat)
    versus(work, mine, dict(zip(peers, theirs, strict=True)), target, per)
    for name in peers if tolerance is not None else ():
        gap = _largest_difference(answers[None], answers[name])
        if not gap <= tolerance:
            _record(0, f"{work}: the answer", f"{gap:.1e} apart", name, "", f"{tolerance:g}")


def limit(work, value, target, show=duration, at_least=False):
    """Print a figure that has an absolute target and no peer."""
    high, low = (value, target) if at_least else (target, value)
    _record(high / low if low else float("inf"), work, show(value), "", "", show(target))


def _largest_difference(ours, theirs):
    ours, theirs = np.asarray(ours, float), np.asarray(theirs, float)
    return np.abs(ours - theirs).max() if ours.shape == theirs.shape else float("inf")


def _record(margin, *cells):
    results.append(Result(_topics[-1], cells, float(margin)))
    print(results[-1], flush=True)
    if path := os.environ.get(RESULTS_FILE):
        with open(path, "a") as file:
            print(json.dumps(results[-1]), file=file)
