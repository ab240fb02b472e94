"""Speed and memory of the binary evaluator: python benchmarks/binary.py"""

import subprocess
import sys
import time
from functools import partial

import contests
import numpy as np
import torch
from harness import compare, heading, limit, race, size, stream
from jobs import MILLION, listed, looped, torch_fed
from memory import held_by, summarized
from river import metrics
from streams import SYNTHETIC
from torcheval.metrics import BinaryBinnedAUPRC, BinaryBinnedPrecisionRecallCurve

import streameval as se

HARD = ["30% one default score", "tanh(6z)", "collapses halfway"]


def live_loop():
    heading("Live loop, per sample")
    streams = {name: SYNTHETIC[name](np.random.default_rng(0), MILLION) for name in HARD}
    for name, samples in {"20,000 samples": stream(20_000), **streams}.items():
        for work, every in ("`update`", None), ("`update` and `roc_auc()`", 1):
            contest = contests.live_auc(listed(*samples), every)
            compare(f"{work}, {name}", *contest, per=len(samples[0]))
    labels, scores = stream(300_000)
    ours = looped(se.BinaryEvaluator, listed(labels, scores), se.BinaryEvaluator.f1, 1)
    river = looped(metrics.F1, listed(labels == 1, scores >= 0.5), metrics.F1.get, 1)
    compare("`update` and `f1()`", ours, {"river": river}, per=len(labels))


def batches():
    heading("Batches")
    labels, scores = stream(10 * MILLION)
    ours, _ = contests.batch_auc(torch.from_numpy(labels), torch.from_numpy(scores))
    peers = {
        f"TorchEval {kind.__name__}": torch_fed(
            partial(kind, threshold=200), labels, scores, 100_000
        )
        for kind in (BinaryBinnedPrecisionRecallCurve, BinaryBinnedAUPRC)
    }
    compare("`update_many` and AUC, 10 million tensor rows", ours, peers)
    for name in HARD:
        samples = SYNTHETIC[name](np.random.default_rng(0), 5 * MILLION)
        compare(f"`update_many` and AUC, 5 million rows, {name}", *contests.batch_auc(*samples))
    y, s = labels[:MILLION], scores[:MILLION].astype(np.float32)
    contest = contests.small_batches_auc(y, s, 32, np.asarray)
    compare("1 million rows in NumPy arrays of 32 and AUC, per call", *contest, per=MILLION // 32)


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


def limits():
    heading("Limits")
    stored = summarized(stream(MILLION, seed) for seed in range(100)).to_bytes()
    limit("the stored state after 100 million samples", len(stored), 1e5, size)
    hard = (make(np.random.default_rng(0), MILLION) for make in SYNTHETIC.values())
    held = max(held_by(lambda: summarized([samples])) for samples in hard)
    limit("largest state of the hard streams", held, 10e6, size)
    limit("slowest single `update`", slowest_update(*stream(1_000_000)), 5e-3)
    crowded = {name: SYNTHETIC[name](np.random.default_rng(0), 500_000) for name in HARD}
    worst = max(slowest_update(*samples) for samples in crowded.values())
    limit("the same, crowded streams", worst, 5e-3)
    for name, samples in {"ordinary": stream(1_000_000), **crowded}.items():
        ev = summarized([samples])
        [seconds] = race(lambda ev=ev: (ev.update(1, 0.3), ev.summary()), repeat=9)
        limit(f"`summary()` of a full table, {name}", seconds, 5e-3)
    programs = "import streameval; streameval.BinaryEvaluator()", "import numpy"
    jobs = (lambda p=p: subprocess.run([sys.executable, "-c", p], check=True) for p in programs)
    ours, numpy = race(*jobs, repeat=15)
    limit("import and first evaluator, over NumPy's import", ours / numpy, 1.5, "{:.2f}×".format)


if __name__ == "__main__":
    for section in sys.argv[1:] or ["live_loop", "batches", "limits"]:
        globals()[section]()
