"""The multiclass evaluator beside its peers: python benchmarks/multiclass.py"""

from functools import partial

import contests
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
from harness import compare, heading
from jobs import MILLION, fed, looped, names, scored
from river import metrics as river
from sklearn import metrics as sklearn

import streameval as se


class RiverScores:
    """River's nearest to a multiclass evaluator: log loss and counts, and perhaps each AUC."""

    def __init__(self, classes=()):
        self.loss, self.f1 = river.CrossEntropy(), river.MacroF1()
        self.aucs = {label: river.ROCAUC() for label in classes}

    def update(self, y_true, y_pred):
        self.loss.update(y_true, y_pred)
        self.f1.update(y_true, max(y_pred, key=y_pred.get))
        for label, auc in self.aucs.items():
            auc.update(y_true == label, y_pred[label])

    def roc_auc(self):
        return sum(auc.get() for auc in self.aucs.values()) / len(self.aucs)


def as_dicts(labels, scores):
    classes = names(scores.shape[1])
    dicts = [dict(zip(classes, row, strict=True)) for row in scores.tolist()]
    return classes[labels].tolist(), dicts


def singly():
    def row(work, ours, name, peer, per):
        compare(work, ours, {name: peer}, per=per, repeat=2)

    mc = se.MulticlassEvaluator
    for classes in 3, 10:
        labels, scores = scored(100_000, classes)
        rows = as_dicts(labels, scores)
        first = [column[:30_000] for column in rows]
        with_aucs = partial(RiverScores, names(classes))

        peer = "river CrossEntropy, MacroF1 and ROCAUCs", looped(with_aucs, rows)
        row(f"`update`, dicts of {classes}", looped(mc, rows), *peer, 100_000)
        arrays = labels.tolist(), list(scores)
        row(f"`update`, NumPy rows of {classes}", looped(mc, arrays), *peer, 100_000)
        peer = "river CrossEntropy and MacroF1, no AUC", looped(RiverScores, rows)
        row(f"`update`, dicts of {classes}", looped(mc, rows), *peer, 100_000)
        for work, every, read, peer_read in (
            ("macro F1", 1, mc.f1, lambda peer: peer.f1.get()),
            ("log loss", 1, mc.log_loss, lambda peer: peer.loss.get()),
            ("macro AUC", 1, mc.roc_auc, RiverScores.roc_auc),
            ("macro AUC", 100, mc.roc_auc, RiverScores.roc_auc),
            ("macro AUC", 10_000, mc.roc_auc, RiverScores.roc_auc),
        ):
            row(
                f"`update` and {work} every {every:,}, dicts of {classes}",
                looped(mc, first, read, every),
                "river, with ROCAUCs",
                looped(with_aucs, first, peer_read, every),
                30_000,
            )


def in_batches():
    mc = se.MulticlassEvaluator

    def by_sklearn(labels, scores, weights=None):
        return partial(
            sklearn.roc_auc_score, labels, scores, multi_class="ovr", sample_weight=weights
        )

    labels, scores = scored(MILLION, 10)
    work = "`update_many` and macro AUC, 1 million × 10"
    ours = fed(mc, labels, scores, read=mc.roc_auc)
    compare(work, ours, {"scikit-learn": by_sklearn(labels, scores)}, repeat=2)
    for n, classes, size in (
        (1000, 10, None),
        (20_000, 10, 32),
        (10_000, 1000, 256),
    ):
        y, s = scored(n, classes)
        compare(
            f"float32 tensors and macro AUC, {n:,} × {classes:,}, batches of {size or n:,}",
            *contests.tensor_macro_auc(y, s.astype(np.float32), size),
            repeat=2,
        )
    labels, scores = labels[:100_000], scores[:100_000]
    weights = np.random.default_rng(0).random(len(labels))
    texts, dicts = as_dicts(labels, scores)
    frame = pd.DataFrame(scores, columns=names(10))
    doors = {
        "weights": (labels, scores, weights),
        "lists": (labels.tolist(), scores.tolist()),
        "dicts": (texts, dicts),
        "pandas": (pd.Series(texts), frame),
        "Polars": (pl.Series(texts), pl.from_pandas(frame)),
        "Arrow": (pa.array(texts), pa.Table.from_pandas(frame)),
    }
    peers = {
        "weights": by_sklearn(labels, scores, weights),
        "lists": lambda: by_sklearn(*map(np.array, doors["lists"]))(),
        "dicts": lambda: by_sklearn(labels, pd.DataFrame(dicts).to_numpy())(),
    }
    for door, columns in doors.items():
        ours = fed(mc, *columns, read=mc.roc_auc)
        peer = {"scikit-learn": peers.get(door, by_sklearn(labels, scores))}
        compare(f"100,000 × 10 and macro AUC, {door}", ours, peer, repeat=2)


if __name__ == "__main__":
    heading("MulticlassEvaluator")
    singly()
    in_batches()
