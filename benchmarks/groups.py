"""Segments beside river, and pandas with scikit-learn: python benchmarks/groups.py"""

from collections import defaultdict
from functools import partial

import contests
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
from harness import compare, heading, stream
from jobs import fed, names, predicted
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
        compare(work, partial(ours, template, rows, metric), peers, per=n)


def in_batches():
    n = 300_000
    y, s = stream(n)
    keys = np.random.default_rng(1).integers(300, size=n)
    frame = pd.DataFrame({"key": names(100)[keys % 100], "device": names(3)[keys % 3]})
    text, one, pair = frame["key"].tolist(), dict(frame[["key"]]), dict(frame)
    doors = {
        "a list of text": (text, one),
        "NumPy text": (np.array(text), one),
        "pandas text": (frame["key"], one),
        "Polars text": (pl.Series(text), one),
        "Arrow text": (pa.array(text), one),
        "a list of tuples": (list(zip(text, frame["device"], strict=True)), pair),
        "a frame": (frame, pair),
    }
    for door, (column, by) in doors.items():
        contest = contests.grouped_auc(y, s, column, key_columns=by)
        compare(f"300,000 rows and every AUC, keys in {door}", *contest, repeat=2)
    for size in 100, 10_000:
        contest = contests.grouped_auc(y, s, keys % 100, size)
        compare(f"300,000 rows and every AUC, batches of {size:,}", *contest, repeat=2)
    contest = contests.grouped_auc(y[:1000], s[:1000], keys[:1000] % 5)
    compare("1,000 rows and every AUC, 5 keys", *contest)

    frame["y"], frame["p"] = y, p = predicted(n, 10)
    make = partial(se.Grouped, se.ConfusionMatrix())

    def by_pandas():
        groups = frame.groupby("key")
        return [sklearn.f1_score(rows["y"], rows["p"], average="macro") for _, rows in groups]

    ours = fed(make, y, p, key=frame["key"], read=se.Grouped.table)
    compare("300,000 predicted labels and every F1", ours, {"pandas with scikit-learn": by_pandas})


if __name__ == "__main__":
    heading("Grouped")
    singly()
    in_batches()
