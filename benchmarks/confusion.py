"""The confusion matrix beside its peers: python benchmarks/confusion.py"""

from functools import partial

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import torch
from harness import compare, heading
from jobs import MILLION, fed, looped, names, predicted, torch_fed
from river import metrics as river
from sklearn import metrics as sklearn
from torcheval import metrics as torcheval
from torchmetrics import classification as torchmetrics

import streameval as se


def singly():
    def row(work, rows, target=2, peer=river.ConfusionMatrix, read=None):
        peers = {f"river {peer.__name__}": looped(peer, rows, read and peer.get)}
        compare(work, looped(se.ConfusionMatrix, rows, read), peers, target, per=len(rows))

    def rows(n, classes):
        return list(zip(*(column.tolist() for column in predicted(n, classes)), strict=True))

    labels, predictions = predicted(200_000, 10)
    row("`update`", rows(200_000, 10), 4)
    row("`update`, 1,000 classes", rows(200_000, 1000), 4)
    row("`update`, text", list(zip(names(10)[labels], names(10)[predictions], strict=True)), 4)
    row("`update`, NumPy scalars", list(zip(labels, predictions, strict=True)))
    cm = se.ConfusionMatrix
    for classes, n in (3, 20_000), (1000, 20_000):
        work = f"`update` and accuracy, {classes:,} classes"
        row(work, rows(5 * n, classes), peer=river.Accuracy, read=cm.accuracy)
    for classes, n in (3, 20_000), (100, 2000):
        work = f"`update` and macro F1, {classes} classes"
        row(work, rows(n, classes), peer=river.MacroF1, read=cm.f1)
    row("`update` and kappa", rows(20_000, 3), peer=river.CohenKappa, read=cm.cohen_kappa)


def in_batches():
    cm = se.ConfusionMatrix
    for classes in 10, 1000:
        labels, predictions = predicted(MILLION, classes)
        ours = fed(cm, labels, predictions)
        work = f"`update_many`, 1 million rows, {classes:,} classes"
        compare(
            work, ours, {"scikit-learn": partial(sklearn.confusion_matrix, labels, predictions)}, 3
        )
        for size, n in (None, MILLION), (32, 32_000), (1024, 204_800):
            y, p = labels[:n], predictions[:n]
            if size and classes > 10:
                y, p = y[: 30 * size], p[: 30 * size]
            peers = {
                "torchmetrics": partial(
                    torchmetrics.MulticlassConfusionMatrix, classes, validate_args=False
                ),
                "TorchEval": partial(torcheval.MulticlassConfusionMatrix, classes),
            }
            compare(
                f"tensors, {classes:,} classes, batches of {size or n:,}",
                fed(cm, torch.as_tensor(y), torch.as_tensor(p), size=size),
                {name: torch_fed(make, y, p, size) for name, make in peers.items()},
                2,
                per=len(y) // (size or n),
            )
    labels, predictions = predicted(200_000, 10)
    weights = np.random.default_rng(0).random(len(labels))
    peer = partial(sklearn.confusion_matrix, labels, predictions, sample_weight=weights)
    compare(
        "200,000 rows, weights", fed(cm, labels, predictions, weights), {"scikit-learn": peer}, 2
    )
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
    by_river = looped(river.ConfusionMatrix, list(zip(*texts, strict=True)))
    by_sklearn = partial(sklearn.confusion_matrix, *doors["NumPy text"])
    for door, columns in doors.items():
        peers = {"river, row by row": by_river}
        if door == "lists of ints":
            peers["scikit-learn"] = partial(sklearn.confusion_matrix, *columns)
        elif door == "NumPy text":  # It is slower still on any other form of text.
            peers["scikit-learn"] = by_sklearn
        elif door.startswith("pandas"):
            peers["pandas crosstab"] = partial(pd.crosstab, *columns)
        compare(f"200,000 rows, {door}", fed(cm, *columns), peers, 2)
    y, p = labels[:32_000], predictions[:32_000]
    by_river = looped(river.ConfusionMatrix, list(zip(y.tolist(), p.tolist(), strict=True)))
    for door, columns in ("NumPy", (y, p)), ("lists of text", [text[:32_000] for text in texts]):
        ours = fed(cm, *columns, size=32)
        compare(f"{door}, batches of 32", ours, {"river, row by row": by_river}, 2, per=1000)


if __name__ == "__main__":
    heading("ConfusionMatrix")
    singly()
    in_batches()
