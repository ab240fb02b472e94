"""Speed and memory of the binary evaluator: python benchmarks/binary.py"""

import subprocess
import sys
import time
import tracemalloc

import numpy as np
import rapidstats
import torch
from harness import compare, heading, limit, race, stream
from river import metrics
from streams import SYNTHETIC
from torcheval.metrics import BinaryBinnedAUPRC, BinaryBinnedAUROC, BinaryBinnedPrecisionRecallCurve
from torchmetrics.classification import BinaryAUROC

import streameval as se

CROWDED = ["30% one default score", "tanh(6z)", "collapses halfway"]


def loop(make, labels, scores, read=None):
    def job():
        metric = make()
        if read is None:
            for label, score in zip(labels, scores):  # noqa: B905
                metric.update(label, score)
        else:
            get = getattr(metric, read)
            for label, score in zip(labels, scores):  # noqa: B905
                metric.update(label, score)
                get()

    return job


def against_river(work, labels, scores, target, read=False):
    y, s = labels.tolist(), scores.tolist()
    peers = {
        "river": loop(metrics.ROCAUC, y, s, "get" if read else None),
        "river, decimals=3": loop(
            lambda: metrics.ROCAUC(decimals=3), y, s, "get" if read else None
        ),
    }
    ours = loop(se.BinaryEvaluator, y, s, "roc_auc" if read else None)
    compare(work, ours, peers, target, len(y), repeat=3 if len(y) > 100_000 else 9)


def batch(labels, scores):
    ev = se.BinaryEvaluator()
    ev.update_many(labels, scores)
    ev.roc_auc()
    return ev


def against_rapidstats(work, labels, scores, target):
    peers = {"rapidstats": lambda: rapidstats.metrics.roc_auc(labels, scores)}
    compare(work, lambda: batch(labels, scores), peers, target, len(labels))


def torcheval_job(kind, labels, scores):
    def job():
        metric = kind(threshold=200)
        for rows in zip(scores.split(100_000), labels.split(100_000), strict=True):
            metric.update(*rows)
        metric.compute()

    return job


def live_loop():
    heading("Live loop, per sample")
    for n, update, read in (1_000_000, 10, 3), (20_000, 3, 2):
        against_river(f"`update`, {n:,} samples", *stream(n), update)
        against_river(f"`update` and `roc_auc()`, {n:,} samples", *stream(n), read, read=True)
    labels, scores = stream(300_000)
    ours = loop(se.BinaryEvaluator, labels.tolist(), scores.tolist(), "f1")
    river = loop(metrics.F1, labels.astype(bool).tolist(), (scores >= 0.5).tolist(), "get")
    compare("`update` and `f1()`", ours, {"river": river}, 5, len(labels))
    for name in CROWDED:
        samples = SYNTHETIC[name](np.random.default_rng(0), 1_000_000)
        against_river(f"`update`, {name}", *samples, 4)
        against_river(f"`update` and `roc_auc()`, {name}", *samples, 2, read=True)


def batches():
    heading("Batches, per row")
    labels, scores = stream(10_000_000)
    work = "`update_many` and AUC, 10 million rows"
    against_rapidstats(work, labels, scores, 10)
    y, s = torch.from_numpy(labels), torch.from_numpy(scores)
    kinds = BinaryBinnedPrecisionRecallCurve, BinaryBinnedAUPRC
    peers = {f"torcheval {kind.__name__}": torcheval_job(kind, y, s) for kind in kinds}
    compare(work, lambda: batch(y, s), peers, 5, len(y))
    peers = {
        "torcheval BinaryBinnedAUROC": torcheval_job(BinaryBinnedAUROC, y[:300_000], s[:300_000])
    }
    compare("the same, 300,000 rows", lambda: batch(y[:300_000], s[:300_000]), peers, 5, 300_000)
    for name in CROWDED:
        samples = SYNTHETIC[name](np.random.default_rng(0), 5_000_000)
        against_rapidstats(f"`update_many` and AUC, {name}", *samples, 2)

    y, s = y[:1_000_000].split(32), s[:1_000_000].float().split(32)
    peers = {"torchmetrics": loop(lambda: BinaryAUROC(thresholds=200), s, y)}
    arrays = [part.numpy() for part in y], [part.numpy() for part in s]
    for form, columns in ("NumPy", arrays), ("tensors", (y, s)):

        def ours(columns=columns):
            ev = se.BinaryEvaluator()
            for rows in zip(*columns, strict=True):
                ev.update_many(*rows)

        compare(f"1 million rows in calls of 32, {form}, per call", ours, peers, 30, len(y))


def slowest_update(labels, scores):
    """The slowest update in the best of three runs each, so that other processes do not count."""
    best = np.full(len(labels), np.inf)
    for _ in range(3):
        ev, times = se.BinaryEvaluator(), []
        for label, score in zip(labels.tolist(), scores.tolist(), strict=True):
            start = time.perf_counter()
            ev.update(label, score)
            times.append(time.perf_counter() - start)
        best = np.minimum(best, times)
    return best.max()


def state_size(parts):
    """Bytes in memory, with what a read leaves behind, and bytes stored."""
    tracemalloc.start()
    ev = se.BinaryEvaluator()
    for part in parts:
        ev.update_many(*part)
        del part
    ev.summary()
    stored, held = len(ev.to_bytes()), tracemalloc.get_traced_memory()[0]
    del ev
    held -= tracemalloc.get_traced_memory()[0]
    tracemalloc.stop()
    return held, stored


def limits():
    heading("Limits")
    held, stored = state_size(stream(1_000_000, seed) for seed in range(100))
    limit("state after 100 million samples, in memory", held, 2e6, lambda x: f"{x / 1e6:.3g} MB")
    limit("the same, stored", stored, 1e5, lambda x: f"{x / 1e3:.3g} kB")
    hard = [make(np.random.default_rng(0), 1_000_000) for make in SYNTHETIC.values()]
    held = max(state_size([samples])[0] for samples in hard)
    limit("largest state of the hard streams", held, 10e6, lambda x: f"{x / 1e6:.3g} MB")
    limit("slowest single `update`", slowest_update(*stream(1_000_000)), 5e-3)
    crowded = {name: SYNTHETIC[name](np.random.default_rng(0), 500_000) for name in CROWDED}
    worst = max(slowest_update(*samples) for samples in crowded.values())
    limit("the same, crowded streams", worst, 5e-3)
    for name, samples in {"ordinary": stream(1_000_000), **crowded}.items():
        ev = batch(*samples)
        [seconds] = race(lambda ev=ev: (ev.update(1, 0.3), ev.summary()), repeat=9)
        limit(f"`summary()` of a full table, {name}", seconds, 5e-3)
    programs = "import streameval; streameval.BinaryEvaluator()", "import numpy"
    jobs = (lambda p=p: subprocess.run([sys.executable, "-c", p], check=True) for p in programs)
    ours, numpy = race(*jobs, repeat=15)
    limit("import and first evaluator, over NumPy's import", ours / numpy, 1.5, "{:.2f}×".format)


if __name__ == "__main__":
    for section in sys.argv[1:] or ["live_loop", "batches", "limits"]:
        globals()[section]()
