"""Samples, and jobs that feed them to a state. A job takes no arguments and returns its answer."""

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


def listed(*columns):
    """NumPy columns as lists of Python values, as a live loop would meet them."""
    return [column.tolist() for column in columns]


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


def on_one_thread(torch_job):
    def job():
        threads = torch.get_num_threads()
        torch.set_num_threads(1)
        answer = torch_job()
        torch.set_num_threads(threads)
        return answer

    return job


def looped(make, columns, read=None, every=None):
    """A job that updates a new state with each row, and reads it after `every` so many.

    The columns are labels, predictions and perhaps weights. By default the one read is at the end.
    Each case has a loop of its own, as unpacking arguments costs a good part of an update.
    """
    n = min(map(len, columns))
    step = n if every in (None, 1) else every
    runs = [[column[at : min(at + step, n)] for column in columns] for at in range(0, n, step)]
    read = read or (lambda state: None)

    def plain():
        state = make()
        for run in runs:
            for y_true, y_pred in zip(*run, strict=True):
                state.update(y_true, y_pred)
            answer = read(state)
        return answer

    def watched():
        state = make()
        for y_true, y_pred in zip(*runs[0], strict=True):
            state.update(y_true, y_pred)
            answer = read(state)
        return answer

    def weighted():
        state = make()
        for run in runs:
            for y_true, y_pred, w in zip(*run, strict=True):
                state.update(y_true, y_pred, w)
                if every == 1:
                    read(state)
            answer = read(state)
        return answer

    return weighted if len(columns) == 3 else watched if every == 1 else plain
