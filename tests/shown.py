"""States of every kind, ordinary and odd, for the tests of plots and of the page."""

import numpy as np

import streameval as se

ODD_NAMES = [
    "$5 to $10",
    r"$\nonsense{$",
    "<img src=x onerror=alert(1)>",
    "_rest",
    "a&b",
    "\x1b[2J",
]


def stream(n=2000):
    rng = np.random.default_rng(0)
    y = rng.random(n) < 0.3
    return y, 1 / (1 + np.exp(1 - 1.5 * y - rng.normal(size=n)))


def binary(y, scores, w=None, **settings):
    ev = se.BinaryEvaluator(**settings)
    ev.update_many(y, scores, w)
    return ev


def class_stream(classes, n=3000):
    rng = np.random.default_rng(1)
    y = rng.integers(len(classes), size=n)
    odds = np.exp(rng.normal(size=(n, len(classes))) + 2 * np.eye(len(classes))[y])
    return np.array(classes)[y], odds / odds.sum(axis=1, keepdims=True)


def multiclass(classes):
    mc = se.MulticlassEvaluator(classes)
    mc.update_many(*class_stream(classes))
    return mc


def confusion(y, predicted):
    cm = se.ConfusionMatrix()
    cm.update_many(y, predicted)
    return cm


def grouped(template, y, y_pred, keys, **settings):
    g = se.Grouped(template, **settings)
    g.update_many(y, y_pred, key=[keys[row % len(keys)] for row in range(len(y))])
    return g


def filled(window):
    window.update_many(*stream())
    return window


STATES = {
    "empty": se.BinaryEvaluator,
    "only positives": lambda: binary([1, 1], [0.7, 0.7]),
    "only negatives": lambda: binary(["ok"], [0.0], pos_label="fraud"),
    "logits": lambda: binary([0, 1, 0, 1], [-7, -2, 3, 250]),
    "infinite": lambda: binary([0, 1], [-np.inf, np.inf], threshold=0),
    "huge": lambda: binary([0, 1, 0, 1], [-1.7e308, 9e299, -9e299, 1.7e308]),
    "tiny": lambda: binary([0, 1, 0], [0, 5e-324, 1e-320], [1e-300, 1e-300, 0.5e-300]),
    "adjacent": lambda: binary([0, 1], [0.37, np.nextafter(0.37, 1)]),
    "one against the rest": lambda: multiclass(["a", "b", "c"])["b"],
    "empty matrix": se.ConfusionMatrix,
    "matrix of one class": lambda: confusion(["a"], ["a"]),
    "matrix without mistakes": lambda: confusion(range(50), range(50)),
    "empty multiclass": lambda: se.MulticlassEvaluator(["a", "b"]),
    "many scored classes": lambda: multiclass(list(range(13))),
    "empty groups": lambda: se.Grouped(se.BinaryEvaluator()),
    "groups of one class": lambda: grouped(
        se.BinaryEvaluator(), [0, 1], [0.2, 0.6], [None, (1, 2)]
    ),
    "overflow": lambda: grouped(se.BinaryEvaluator(), *stream(), range(20), max_groups=12),
    "grouped matrices": lambda: grouped(se.ConfusionMatrix(), [1, 2, 2], [1, 2, 1], "ab"),
    "grouped multiclass": lambda: grouped(se.MulticlassEvaluator(), *class_stream([0, 1, 2]), "ab"),
    "window": lambda: filled(se.Window(se.BinaryEvaluator(), size=100)),
    "time window": lambda: filled(se.TimeWindow(se.BinaryEvaluator(), span="1h", step="1m")),
}
