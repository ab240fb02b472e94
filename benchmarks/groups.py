"""Segments beside river, and pandas with scikit-learn: python benchmarks/groups.py"""

from collections import defaultdict
from functools import partial

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
from harness import compare, heading, race, stream, versus
from jobs import MILLION, fed, names, predicted
from river import metrics as river
from sklearn import metrics as sklearn

import streameval as se


def singly():
    n = 300_000
    labels, scores = stream(n)
    keys = names(50)[np.random.default_rng(1).integers(50, size=n)].tolist()
    pairs = [(key, at % 2) for at, key in enumerate(keys)]
    binary = list(zip((labels == 1).tolist(), scores.tolist(), keys, strict=True))
    tupled = [(y, s, key) for (y, s, _), key in zip(binary, pairs, strict=True)]
    classes = list(zip(*(x.tolist() for x in predicted(n, 10)), keys, strict=True))

    def ours(template, rows, metric):
        g = se.Grouped(template)
        for y_true, y_pred, key in rows:
            g.update(y_true, y_pred, key=key)
            if metric:
                g.read(metric, key=key)

    def by_river(make, rows, metric):
        groups, total = defaultdict(make), make()
        for y_true, y_pred, key in rows:
            total.update(y_true, y_pred)
            groups[key].update(y_true, y_pred)
            if metric:
                groups[key].get()

    for work, template, rows, peer, metric in (
        ("`update`", se.BinaryEvaluator(), binary, river.ROCAUC, None),
        ("`update`, tuple keys", se.BinaryEvaluator(), tupled, river.ROCAUC, None),
        ("`update` and the key's AUC", se.BinaryEvaluator(), binary, river.ROCAUC, "roc_auc"),
        ("`update`, labels", se.ConfusionMatrix(), classes, river.ConfusionMatrix, None),
        (
            "`update` and the key's accuracy",
            se.ConfusionMatrix(),
            classes,
            river.Accuracy,
            "accuracy",
        ),
    ):
        peers = {
            f"river {peer.__name__} by key, and a total": partial(by_river, peer, rows, metric)
        }
        compare(work, partial(ours, template, rows, metric), peers, 2, per=n)


def in_batches():
    make = partial(se.Grouped, se.BinaryEvaluator())

    def every_auc(g):
        return g.table("roc_auc")

    def by_pandas(frame, by="key", metric=sklearn.roc_auc_score):
        return lambda: {key: metric(rows["y"], rows["s"]) for key, rows in frame.groupby(by)}

    rng = np.random.default_rng(1)
    labels, scores = stream(5 * MILLION)
    keys = rng.integers(1000, size=len(labels))
    frame = pd.DataFrame({"y": labels, "s": scores, "key": keys})
    [ours] = race(fed(make, labels, scores, key=keys, read=every_auc))
    peers = {"pandas and scikit-learn": race(by_pandas(frame), repeat=1)[0]}
    versus("`update_many` and every AUC, 5 million rows, 1,000 keys", ours, peers, 5)

    n = 300_000
    y, s = labels[:n], scores[:n]
    frame = frame[:n].assign(key=names(100)[keys[:n] % 100], device=names(3)[keys[:n] % 3])
    text, pair = frame["key"].tolist(), ["key", "device"]
    doors = {
        "a list of text": (text, "key"),
        "NumPy text": (np.array(text), "key"),
        "pandas text": (frame["key"], "key"),
        "Polars text": (pl.Series(text), "key"),
        "Arrow text": (pa.array(text), "key"),
        "a list of tuples": (list(zip(text, frame["device"], strict=True)), pair),
        "a frame": (frame[pair], pair),
    }
    for door, (column, by) in doors.items():
        peers = {"pandas and scikit-learn": by_pandas(frame, by)}
        ours = fed(make, y, s, key=column, read=every_auc)
        compare(f"300,000 rows and every AUC, keys in {door}", ours, peers, 2, repeat=2)
    peers = {"pandas and scikit-learn": by_pandas(frame)}
    for size in 100, 10_000:
        ours = fed(make, y, s, key=keys[:n] % 100, read=every_auc, size=size)
        compare(f"300,000 rows and every AUC, batches of {size:,}", ours, peers, 2, repeat=2)
    small = frame[:1000].assign(key=keys[:1000] % 5)
    ours = fed(make, y[:1000], s[:1000], key=small["key"], read=every_auc)
    compare(
        "1,000 rows and every AUC, 5 keys", ours, {"pandas and scikit-learn": by_pandas(small)}, 2
    )
    y, p = predicted(n, 10)
    macro_f1 = partial(sklearn.f1_score, average="macro")
    compare(
        "300,000 predicted labels and every F1",
        fed(
            partial(se.Grouped, se.ConfusionMatrix()), y, p, key=frame["key"], read=se.Grouped.table
        ),
        {"pandas and scikit-learn": by_pandas(frame.assign(y=y, s=p), metric=macro_f1)},
        2,
    )


if __name__ == "__main__":
    heading("Grouped")
    singly()
    in_batches()
