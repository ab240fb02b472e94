"""What the benchmarks share: timing side by side, a sample stream, and rows of a results table."""

import gc
import time

import numpy as np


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
    for unit, size in (("s", 1), ("ms", 1e-3), ("µs", 1e-6)):
        if seconds >= size:
            return f"{seconds / size:.3g} {unit}"
    return f"{seconds * 1e9:.3g} ns"


def heading(title):
    print(f"\n### {title}\n\n| work | streameval | peer | ratio | target |\n|---|---|---|---|---|")


def versus(work, ours, peers, target, per=1):
    """Print our time beside the fastest of `peers`, a dict of seconds by name."""
    name = min(peers, key=peers.get)
    ratio = peers[name] / ours
    peer = f"{name}: {duration(peers[name] / per)}"
    _row(work, duration(ours / per), peer, f"{ratio:.1f}×", f"{target}×", ratio >= target)


def compare(work, ours, peers, target, per=1, repeat=3, loops=1):
    """Race the job `ours` against `peers`, a dict of jobs by name, and print the row.

    Give a very short job several `loops`, or it is timed with a cold cache.
    """
    jobs = [lambda job=job: [job() for _ in range(loops)] for job in (ours, *peers.values())]
    mine, *theirs = (seconds / loops for seconds in race(*jobs, repeat=repeat))
    versus(work, mine, dict(zip(peers, theirs, strict=True)), target, per)


def limit(work, value, target, show=duration, at_least=False):
    """Print a figure that has an absolute target and no peer."""
    met = value >= target if at_least else value <= target
    _row(work, show(value), "", "", show(target), met)


def _row(work, ours, peer, ratio, target, met):
    print(
        f"| {work} | {ours} | {peer} | {ratio} | {target}{'' if met else ' **missed**'} |",
        flush=True,
    )
