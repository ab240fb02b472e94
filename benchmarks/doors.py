"""The binary evaluator through each form of input, and each read: python benchmarks/doors.py"""

import sys

import contests
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import torch
from harness import compare, heading, stream
from rapidstats import metrics as rapid
from sklearn import metrics as sk
from sklearn.calibration import calibration_curve
from streams import SYNTHETIC
from torchmetrics.functional import classification as torchmetrics

import streameval as se

NAMES = np.array(["ok", "fraud"])


def shapes(n):
    """Streams that no other benchmark is tuned on."""
    rng = np.random.default_rng(n)
    labels, scores = stream(n, seed=n, positives=0.45)
    order = scores.argsort()
    return {
        "sorted": (labels[order], scores[order]),
        "tied": (labels, scores.round(2)),
        "rare positives": stream(n, seed=1, positives=0.003),
        "negative scores": (labels, np.log(scores)),
        "crowded": SYNTHETIC["a band that wanders"](rng, n),
    }


def live(work, columns, every=None, positive=None):
    columns = list(map(list, columns))
    compare(work, *contests.live_auc(columns, every, positive), per=len(columns[0]))


def single():
    for n in 2000, 200_000:
        heading(f"`update` and one AUC, {n:,} samples, per sample")
        labels, scores = stream(n, seed=n)
        y, s = labels.tolist(), scores.tolist()
        live("Python floats", (y, s))
        live("NumPy scalars", (labels, scores))
        live("NumPy bool and float32", (labels.astype(bool), scores.astype(np.float32)))
        live("string labels", (NAMES[labels].tolist(), s), positive="fraud")
        live(
            "dicts of probabilities",
            (labels.astype(bool).tolist(), [{False: 1 - p, True: p} for p in s]),
        )
        live("weights", (y, s, (scores + 0.5).tolist()))
        live("tensors", (torch.tensor(y[:20_000]), torch.tensor(s[:20_000])))
        for name, columns in shapes(n).items():
            live(name, [column.tolist() for column in columns])
    heading("`update` with `roc_auc()` now and then, 200,000 samples, per sample")
    for every in 1, 10, 100, 10_000:
        live(f"read every {every:,}", (y, s), every)
    for name, columns in shapes(n).items():
        live(f"read every 1, {name}", [column.tolist() for column in columns], 1)


def batch(work, y, s, w=None, positive=None, as_bool=lambda y: y):
    def ours():
        ev = se.BinaryEvaluator(pos_label=positive)
        ev.update_many(y, s, w)
        ev.roc_auc()

    def plain(column):
        return column.numpy() if isinstance(column, torch.Tensor) else column

    peers = {"rapidstats": lambda: rapid.roc_auc(plain(as_bool(y)), plain(s), w)}
    if len(y) <= 10_000:
        peers["scikit-learn"] = lambda: sk.roc_auc_score(as_bool(y), s, sample_weight=w)
    compare(work, ours, peers, per=len(y))


def batches():
    for n in 1000, 30_000, 2_000_000:
        heading(f"`update_many` and one AUC, {n:,} rows, per row")
        y, s = stream(n, seed=n)
        batch("NumPy", y, s)
        batch("float32", y.astype(bool), s.astype(np.float32))
        batch("strided", y.repeat(2)[::2], s.repeat(2)[::2])
        batch("weights", y, s, s + 0.5)
        batch("lists", y.tolist(), s.tolist())
        for name, form in ("pandas", pd.Series), ("Polars", pl.Series), ("Arrow", pa.array):
            batch(name, form(y), form(s))
        batch("tensors", torch.tensor(y), torch.tensor(s))
        text = {"positive": "fraud", "as_bool": lambda y: y == "fraud"}
        for name, form in ("NumPy", np.array), ("pandas", pd.Series), ("Polars", pl.Series):
            batch(f"{name} strings", form(NAMES[y]), form(s), **text)
        for name, columns in shapes(n).items():
            batch(name, *columns)


def reads():
    for n in 1000, 1_000_000:
        heading(f"`update_many` and one read, {n:,} rows, per row")
        y, s = stream(n, seed=n)
        target, preds = torch.tensor(y), torch.tensor(s)
        peers = {
            "confusion": (
                lambda: sk.confusion_matrix(y, s >= 0.5),
                torchmetrics.binary_confusion_matrix,
            ),
            "f1": (lambda: sk.f1_score(y, s >= 0.5), torchmetrics.binary_f1_score),
            "roc_curve": (lambda: sk.roc_curve(y, s), torchmetrics.binary_roc),
            "average_precision": (
                lambda: rapid.average_precision(y, s),
                torchmetrics.binary_average_precision,
            ),
            "log_loss": (lambda: sk.log_loss(y, s), None),
            "brier_score": (lambda: sk.brier_score_loss(y, s), None),
            "calibration_curve": (
                lambda: calibration_curve(y, s, n_bins=10, strategy="uniform"),
                None,
            ),
            "ece": (None, torchmetrics.binary_calibration_error),
        }
        for read, (on_arrays, on_tensors) in peers.items():

            def ours():
                ev = se.BinaryEvaluator()
                ev.update_many(y, s)
                getattr(ev, read)()

            name = "rapidstats" if read == "average_precision" else "scikit-learn"
            jobs = {
                name: on_arrays,
                "torchmetrics": on_tensors
                and (lambda: on_tensors(preds, target, validate_args=False)),
            }
            compare(f"`{read}`", ours, {name: job for name, job in jobs.items() if job}, per=n)


def growth():
    heading("Ten times the rows: time per row at 1 million over that at 10 million")
    for name in "balanced probabilities", "tanh(6z)", "a band that wanders":
        small, large = (SYNTHETIC[name](np.random.default_rng(0), n) for n in (10**6, 10**7))
        tenfold = {
            "1 million": lambda: [se.BinaryEvaluator().update_many(*small) for _ in range(10)]
        }
        compare(name, lambda: se.BinaryEvaluator().update_many(*large), tenfold, 1, 10**7)


if __name__ == "__main__":
    for section in sys.argv[1:] or ["single", "batches", "reads", "growth"]:
        globals()[section]()
