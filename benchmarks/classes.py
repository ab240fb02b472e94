"""Many classes and segments beside river, scikit-learn, torchmetrics, TorchEval and pandas.

Run as ``python benchmarks/classes.py [confusion] [multiclass] [grouped]``.
"""

import sys
from collections import defaultdict
from functools import partial

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import torch
from harness import compare, heading, race, stream, versus
from river import metrics as river
from sklearn import metrics as sklearn
from torcheval import metrics as torcheval
from torchmetrics import classification as torchmetrics

import streameval as se

MILLION = 1_000_000


def predicted(n, classes, seed=0):
    """Labels, and predictions of which 70% are right and the others anything."""
    rng = np.random.default_rng(seed)
    labels = rng.integers(classes, size=n)
    return labels, np.where(rng.random(n) < 0.7, labels, rng.integers(classes, size=n))


def scored(n, classes, seed=0):
    """Labels and a row of probabilities for each."""
    rng = np.random.default_rng(seed)
    labels = rng.integers(classes, size=n)
    odds = rng.normal(size=(n, classes))
    odds[np.arange(n), labels] += 2
    np.exp(odds, out=odds)
    return labels, odds / odds.sum(axis=1, keepdims=True)


def names(count):
    return np.array([f"name {number:04}" for number in range(count)], object)


def fed(make, *columns, read=None, size=None, verb="update_many", **named):
    """A job that gives a new state the columns, whole or in batches of `size`, then reads it."""
    starts = range(0, len(columns[0]), size) if size else ()
    batches = [
        ([x[at : at + size] for x in columns], {k: x[at : at + size] for k, x in named.items()})
        for at in starts
    ] or [(columns, named)]

    def job():
        state = make()
        update = getattr(state, verb)
        for batch, options in batches:
            update(*batch, **options)
        return read and read(state)

    return job


def torch_fed(make, labels, predictions, size=None):
    tensors = torch.as_tensor(predictions), torch.as_tensor(labels)
    return fed(make, *tensors, read=lambda metric: metric.compute(), size=size, verb="update")


def looped(make, rows, read=None, every=1):
    """A job that updates a new state with each row, and perhaps reads it."""
    runs = [rows[at : at + every] for at in range(0, len(rows), every)] if read else None

    def job():
        state = make()
        if read is None:
            for y_true, y_pred in rows:
                state.update(y_true, y_pred)
        elif every == 1:
            for y_true, y_pred in rows:
                state.update(y_true, y_pred)
                read(state)
        else:
            for run in runs:
                for y_true, y_pred in run:
                    state.update(y_true, y_pred)
                read(state)

    return job


def confusion_singly():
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


def confusion_in_batches():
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


def multiclass_singly():
    def row(work, ours, name, peer, per):
        compare(work, ours, {name: peer}, 2, per=per, repeat=2)

    mc = se.MulticlassEvaluator
    for classes in 3, 10:
        labels, scores = scored(100_000, classes)
        rows = list(zip(*as_dicts(labels, scores), strict=True))
        with_aucs = partial(RiverScores, names(classes))

        peer = "river CrossEntropy, MacroF1 and ROCAUCs", looped(with_aucs, rows)
        row(f"`update`, dicts of {classes}", looped(mc, rows), *peer, 100_000)
        arrays = list(zip(labels.tolist(), scores, strict=True))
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
                looped(mc, rows[:30_000], read, every),
                "river, with ROCAUCs",
                looped(with_aucs, rows[:30_000], peer_read, every),
                30_000,
            )


def multiclass_in_batches():
    mc = se.MulticlassEvaluator

    def by_sklearn(labels, scores, weights=None):
        return partial(
            sklearn.roc_auc_score, labels, scores, multi_class="ovr", sample_weight=weights
        )

    def by_torch(labels, scores, size=None):
        classes = scores.shape[1]
        makers = {
            "torchmetrics": partial(torchmetrics.MulticlassAUROC, classes, validate_args=False),
            "TorchEval": partial(torcheval.MulticlassAUROC, num_classes=classes),
        }
        return {name: torch_fed(make, labels, scores, size) for name, make in makers.items()}

    labels, scores = scored(MILLION, 10)
    work = "`update_many` and macro AUC, 1 million × 10"
    [ours] = race(fed(mc, labels, scores, read=mc.roc_auc))
    peers = {"scikit-learn": by_sklearn(labels, scores), **by_torch(labels, scores)}
    for name, target in zip(peers, (10, 5, 2), strict=True):
        versus(work, ours, {name: race(peers[name], repeat=1)[0]}, target)
    for n, classes, size in (
        (1000, 10, None),
        (20_000, 10, 32),
        (200_000, 10, 1024),
        (10_000, 1000, 256),
    ):
        y, s = scored(n, classes)
        s = s.astype(np.float32)
        compare(
            f"float32 tensors and macro AUC, {n:,} × {classes:,}, batches of {size or n:,}",
            fed(mc, torch.as_tensor(y), torch.as_tensor(s), read=mc.roc_auc, size=size),
            by_torch(y, s, size),
            2,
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
        compare(f"100,000 × 10 and macro AUC, {door}", ours, peer, 2, repeat=2)


def grouped_singly():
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


def grouped_in_batches():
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


SECTIONS = {
    "confusion": ("ConfusionMatrix", confusion_singly, confusion_in_batches),
    "multiclass": ("MulticlassEvaluator", multiclass_singly, multiclass_in_batches),
    "grouped": ("Grouped", grouped_singly, grouped_in_batches),
}

if __name__ == "__main__":
    for section in sys.argv[1:] or SECTIONS:
        title, *parts = SECTIONS[section]
        heading(title)
        for part in parts:
            part()
