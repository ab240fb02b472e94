"""Each kind of state, with a way to feed it rows of one long stream."""

import numpy as np

import streameval as se

ROWS = 60_000
_rng = np.random.default_rng(0)
Y = _rng.integers(2, size=ROWS)
SCORES = (_rng.random(ROWS) + Y) / 2.5
CLASSES = _rng.integers(40, size=(2, ROWS))
TABLE = _rng.dirichlet(np.ones(4), ROWS)
KEYS, TIMES = _rng.integers(12, size=ROWS), np.arange(ROWS) / 100


def _binary():
    return se.BinaryEvaluator(max_bins=500)


def _multiclass():
    return se.MulticlassEvaluator(max_bins=500)


# How to make it, its label and prediction columns, and any further column.
KINDS = {
    "binary": (_binary, Y, SCORES, {}),
    "confusion": (se.ConfusionMatrix, *CLASSES, {}),
    "multiclass": (_multiclass, CLASSES[0] % 4, TABLE, {}),
    "logits": (lambda: se.MulticlassEvaluator(max_bins=500, logits=True), Y, np.log(TABLE), {}),
    "multilabel": (lambda: se.MultilabelEvaluator(max_bins=500), TABLE[::-1] > 0.3, TABLE, {}),
    "grouped": (lambda: se.Grouped(_binary(), max_groups=9), Y, SCORES, {"key": KEYS}),
    "grouped classes": (lambda: se.Grouped(_multiclass()), Y, TABLE, {"key": KEYS}),
    "window": (lambda: se.Window(_binary(), 700), Y, SCORES, {}),
    "time window": (lambda: se.TimeWindow(_binary(), 60, 30), Y, SCORES, {"t": TIMES}),
}


def make(kind):
    return KINDS[kind][0]()


def feed(state, kind, rows):
    """`rows` is a slice for a batch, or an index for one sample."""
    _, labels, predictions, more = KINDS[kind]
    update = state.update_many if isinstance(rows, slice) else state.update
    update(labels[rows], predictions[rows], **{name: x[rows] for name, x in more.items()})
    return state


def read(state):
    return (state.current() if hasattr(state, "current") else state).summary()
