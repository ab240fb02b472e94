"""Error from binning, against exact values: python benchmarks/accuracy.py [SIZE ...]

Every stream is fed in several orders and merged from shards. A row shows the worst of them all.
"""

import sys
from bisect import bisect_left
from collections import defaultdict

import numpy as np
from sklearn import metrics
from streams import SYNTHETIC, fitted_models

import streameval as se

# For a table with no crowded bin, and for any stream.
TARGETS = {
    "AUC": (2e-5, 2e-4),
    "AUC, sorted by score": (2e-5, 1e-3),
    "half-width": (2e-3, 1e-2),
    "AP": (1e-3, 2e-3),
    "KS": (5e-4, 4e-3),
    "log loss": (1e-4, 2e-4),
    "Brier": (1e-4, 2e-4),
    "ECE": (1e-4, 2e-4),
}


def exact_values(labels, scores):
    scores = scores.astype(np.float64)
    fpr, tpr, _ = metrics.roc_curve(labels, scores)
    values = {
        "AUC": metrics.auc(fpr, tpr),
        "AP": metrics.average_precision_score(labels, scores),
        "KS": np.abs(tpr - fpr).max(),
    }
    if 0 <= scores.min() <= scores.max() <= 1:
        bins = np.linspace(0, 1, 11)[1:-1].searchsorted(scores)
        values["log loss"] = metrics.log_loss(labels, scores)
        values["Brier"] = metrics.brier_score_loss(labels, scores)
        values["ECE"] = np.abs(np.bincount(bins, labels - scores)).sum() / len(labels)
    return values


def evaluated(labels, scores):
    ev = se.BinaryEvaluator()
    ev.update_many(labels, scores)
    return ev


def arrangements(labels, scores, shard_counts):
    """Evaluators of the same samples, each with the name of the order that they came in."""
    orders = {
        "as made": np.arange(len(labels)),
        "shuffled": np.random.default_rng(1).permutation(len(labels)),
        "by label": labels.argsort(kind="stable"),
        "by score": scores.argsort(),
    }
    orders["by label, falling"] = orders["by label"][::-1]
    orders["by score, falling"] = orders["by score"][::-1]
    for name, order in orders.items():
        y, s = labels[order], scores[order]
        yield name, evaluated(y, s)
        for count in () if "falling" in name else shard_counts:
            shards = map(evaluated, np.array_split(y, count), np.array_split(s, count))
            stored = (se.from_bytes(shard.to_bytes()) for shard in shards)
            yield f"{name}, {count} shards", se.merge(stored)


def errors(ev, exact, arrangement):
    low, high = ev.roc_auc_bounds()
    assert low - 1e-13 <= exact["AUC"] <= high + 1e-13, "the exact AUC is outside the bounds"
    assert low <= ev.roc_auc() <= high
    reads = {
        "AUC": ev.roc_auc,
        "AP": ev.average_precision,
        "KS": ev.ks,
        "log loss": ev.log_loss,
        "Brier": ev.brier_score,
        "ECE": ev.ece,
    }
    found = {name: abs(reads[name]() - value) for name, value in exact.items()}
    if "by score" in arrangement:
        found["AUC, sorted by score"] = found.pop("AUC")
    return found | {"half-width": (high - low) / 2}


def has_crowded_bin(labels, scores, max_bins=16_384):
    """Whether rounding, as the manual defines it, puts 64 samples and over 0.4% of a class in one
    bin. The evaluator is not asked, so that it cannot choose its own targets."""
    distinct, positions = np.unique(scores.astype(np.float64), return_inverse=True)
    folded = (distinct > 0.5) & (distinct < 1)
    bits = np.where(folded, 1 - distinct, distinct).view(np.uint64)

    def bins(dropped):
        low = np.uint64((1 << dropped) - 1)
        rounded = np.where(bits & low, bits & ~low | np.uint64(1 << dropped), bits)
        return np.append(0, (rounded[1:] != rounded[:-1]) | (folded[1:] != folded[:-1])).cumsum()

    dropped = bisect_left(range(51), True, key=lambda dropped: bins(dropped)[-1] < max_bins)
    rows = bins(dropped)[positions]
    counts = np.array([np.bincount(rows, labels == label) for label in (0, 1)])
    heavy = (counts > 0.004 * counts.sum(axis=1, keepdims=True)).any(axis=0)
    # A score that keeps all its bits, such as 1, has a bin to itself and loses nothing.
    heavy[bins(dropped)[bits & np.uint64((2 << dropped) - 1) == 0]] = False
    return bool(dropped and (heavy & (counts.sum(axis=0) >= 64)).any())


def peer_errors(labels, scores, auc):
    import torch
    from river.metrics import ROCAUC
    from torchmetrics.classification import BinaryAUROC

    binned, rounded = BinaryAUROC(thresholds=200), ROCAUC(decimals=3)
    for start in range(0, len(labels), 10_000):
        rows = slice(start, start + 10_000)
        binned.update(torch.tensor(scores[rows]), torch.tensor(labels[rows]).long())
    for label, score in zip(labels.tolist(), scores.tolist(), strict=True):
        rounded.update(label, score)
    return abs(float(binned.compute()) - auc), abs(rounded.get() - auc)


def calibration_tail(streams=300, size=100_000):
    """ECE is least exact on a short stream from a calibrated model, so try many of those."""
    found = []
    for seed in range(streams):
        samples = SYNTHETIC["balanced probabilities"](np.random.default_rng(seed), size)
        found.append(abs(evaluated(*samples).ece() - exact_values(*samples)["ECE"]))
    over = sum(error > TARGETS["ECE"][0] for error in found)
    print(
        f"\nECE of {streams} calibrated streams of {size:,}: median error {np.median(found):.0e}, "
        f"worst {max(found):.1e}, {over} over the target."
    )


def main(sizes):
    columns = ["stream", "crowded", *TARGETS, "torchmetrics AUC", "river AUC"]
    print("| " + " | ".join(columns) + " |\n" + "|---" * len(columns) + "|")
    misses = []
    for name, stream in (SYNTHETIC | fitted_models()).items():
        worst, crowding = defaultdict(float), set()
        for size in sizes:
            labels, scores = stream(np.random.default_rng(size), size)
            exact, crowded = exact_values(labels, scores), has_crowded_bin(labels, scores)
            crowding.add("yes" if crowded else "no")
            if size == sizes[0]:
                peers = peer_errors(labels, scores, exact["AUC"])
            for arrangement, ev in arrangements(labels, scores, (2, 30, 1000)):
                for metric, error in errors(ev, exact, arrangement).items():
                    worst[metric] = max(worst[metric], error)
                    if not error <= TARGETS[metric][crowded]:
                        misses.append(f"{name}, {size:,}, {arrangement}: {metric} {error:.1e}")
        figures = [f"{worst[metric]:.0e}" if metric in worst else "" for metric in TARGETS]
        cells = [name, "/".join(sorted(crowding)), *figures, *(f"{error:.0e}" for error in peers)]
        print("| " + " | ".join(cells) + " |", flush=True)
    print("\nMissed in this table:", *misses or ["nothing"], sep="\n- ")
    calibration_tail()


if __name__ == "__main__":
    main([int(size) for size in sys.argv[1:]] or [100_000, 1_000_000, 10_000_000])
