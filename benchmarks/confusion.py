"""The confusion matrix beside its peers: python benchmarks/confusion.py"""

from functools import partial

import contests
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
from harness import compare, heading
from jobs import MILLION, fed, listed, looped, names, predicted
from river import metrics as river
from sklearn import metrics as sklearn

import streameval as se


def singly():
    labels, predictions = predicted(200_000, 10)
    for name, columns in {
        "1,000 classes": listed(*predicted(200_000, 1000)),
        "text": listed(names(10)[labels], names(10)[predictions]),
        "NumPy scalars": (list(labels), list(predictions)),
    }.items():
        peers = {"river": looped(river.ConfusionMatrix, columns)}
        compare(f"`update`, {name}", looped(se.ConfusionMatrix, columns), peers, per=len(labels))
    cm = se.ConfusionMatrix
    for name, read, peer, classes, n in (
        ("accuracy", cm.accuracy, river.Accuracy, 3, 100_000),
        ("accuracy", cm.accuracy, river.Accuracy, 1000, 100_000),
        ("macro F1", cm.f1, river.MacroF1, 3, 20_000),
        ("macro F1", cm.f1, river.MacroF1, 100, 2000),
        ("kappa", cm.cohen_kappa, river.CohenKappa, 3, 20_000),
    ):
        columns = listed(*predicted(n, classes))
        peers = {f"river {peer.__name__}": looped(peer, columns, peer.get, 1)}
        work = f"`update` and {name}, {classes:,} classes"
        compare(work, looped(cm, columns, read, 1), peers, per=n)


def in_batches():
    cm = se.ConfusionMatrix
    for classes in 10, 1000:
        labels, predictions = predicted(MILLION, classes)
        peers = {"scikit-learn": partial(sklearn.confusion_matrix, labels, predictions)}
        work = f"`update_many`, 1 million rows, {classes:,} classes"
        compare(work, fed(cm, labels, predictions, read=cm.matrix), peers)
    for classes, size, calls in (
        (10, MILLION, 1),
        (10, 32, 1000),
        (10, 1024, 200),
        (1000, 32, 500),
        (1000, 1024, 200),
    ):
        contest = contests.tensor_confusion(*predicted(size * calls, classes), classes, size)
        compare(f"tensors, {classes:,} classes, batches of {size:,}", *contest, per=calls)
    labels, predictions = predicted(200_000, 10)
    weights = np.random.default_rng(0).random(len(labels))
    peer = partial(sklearn.confusion_matrix, labels, predictions, sample_weight=weights)
    compare("200,000 rows, weights", fed(cm, labels, predictions, weights), {"scikit-learn": peer})
    texts = names(10)[labels].tolist(), names(10)[predictions].tolist()
    doors = {
        "lists of ints": (labels.tolist(), predictions.tolist()),
        "lists of text": texts,
        "NumPy text": list(map(np.array, texts)),
        "pandas text": list(map(pd.Series, texts)),
        "pandas categories": [pd.Series(text, dtype="category") for text in texts],
        "Polars text": list(map(pl.Series, texts)),
        "Arrow text": list(map(pa.array, texts)),
    }
    by_river = looped(river.ConfusionMatrix, texts)
    by_sklearn = partial(sklearn.confusion_matrix, *doors["NumPy text"])
    for door, columns in doors.items():
        peers = {"river, row by row": by_river}
        if door == "lists of ints":
            peers["scikit-learn"] = partial(sklearn.confusion_matrix, *columns)
        elif door == "NumPy text":  # It is slower still on any other form of text.
            peers["scikit-learn"] = by_sklearn
        elif door.startswith("pandas"):
            peers["pandas crosstab"] = partial(pd.crosstab, *columns)
        compare(f"200,000 rows, {door}", fed(cm, *columns), peers)
    y, p = labels[:32_000], predictions[:32_000]
    by_river = looped(river.ConfusionMatrix, listed(y, p))
    for door, columns in ("NumPy", (y, p)), ("lists of text", [text[:32_000] for text in texts]):
        ours = fed(cm, *columns, size=32)
        compare(f"{door}, batches of 32", ours, {"river, row by row": by_river}, per=1000)


if __name__ == "__main__":
    heading("ConfusionMatrix")
    singly()
    in_batches()
