"""Samples of many classes, and jobs that feed them to a state."""

import numpy as np
import torch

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
