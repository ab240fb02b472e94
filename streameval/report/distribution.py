"""The distribution of the scores in each class."""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from streameval.evaluators.binary.reads import BinaryReads
from streameval.metrics.scores import Floats
from streameval.report.drawing import GUIDE, axes, explain, frame, legend, literal, panels
from streameval.report.states import by_model, lines, overall

_FAR = 1e300  # Matplotlib's arithmetic overflows near the largest float.

Sample = tuple[Floats, Floats]  # Rising scores, and the share of the class at each.


def plot_scores(state: Any, ax: Any = None, **style: Any) -> Any:
    """Draw a histogram of scores for each class, as shares of that class.

    Of many classes, each shows the probability given to it when it was the true one. Infinite
    scores and far outliers are counted in the outermost bars, and the axis says so. Each model of a
    dict has axes of its own. `style` goes to Matplotlib's `stairs`.
    """
    from matplotlib.colors import to_rgba

    if (models := by_model(state)) is not None:
        return panels(plot_scores, models, ax, style)
    ev = overall(state)
    binary = isinstance(ev, BinaryReads)
    parts, note = lines(ev)
    ax = axes(ax)
    tables = [(name, part.score_table()) for name, part in parts]
    classes = [(name, table.scores, table.positives) for name, table in tables]
    if binary:
        positive, negative = ev.label_names()
        [(_, table)] = tables
        classes = [(negative, table.scores, table.negatives), (positive, *classes[0][1:])]
    x = "Score" if binary else "Score of the true class"
    frame(ax, "Scores by class", x, "Share of the class")
    samples = {
        place: (scores[weights > 0], weights[weights > 0] / weights.sum())
        for place, (_, scores, weights) in enumerate(classes)
        if weights.any()
    }
    if not samples:
        explain(ax, ev.summary()["undefined"]["average_precision"])
        return ax

    bars = int(np.clip(math.sqrt(ev.n / len(samples)), 15, 50 if binary else 25))
    edges = _edges(list(samples.values()), bars)
    for place, (scores, shares) in samples.items():
        heights = np.histogram(scores.clip(edges[0], edges[-1]), edges, weights=shares)[0]
        color, name = f"C{place}", literal(str(classes[place][0]))
        shade = to_rgba(color, 0.3 if binary else 0)
        usual = {"fill": True, "lw": 1.2, "edgecolor": color, "facecolor": shade, "label": name}
        ax.stairs(heights, edges, **usual).set(**style)
    ends = [end for scores, _ in samples.values() for end in scores[[0, -1]]]
    if min(ends) < edges[0] or max(ends) > edges[-1]:
        ax.set_xlabel(f"{x} (end bars include all beyond them)")
    threshold = ev.confusion().threshold if binary else math.nan
    if edges[0] <= threshold <= edges[-1]:
        ax.axvline(threshold, **GUIDE, label=f"threshold {threshold:g}")
    ax.yaxis.set_major_formatter(lambda share, _: f"{100 * share:g}%")
    ax.locator_params("x", nbins=6)
    ax.margins(x=0.02, y=0.15)
    legend(ax, "best", note)
    return ax


def _edges(samples: list[Sample], bars: int) -> Floats:
    """Even bars over the scores, less any thin tail that would squeeze the rest into a few."""
    finite = [
        (scores[abs(scores) < _FAR], shares[abs(scores) < _FAR]) for scores, shares in samples
    ]
    finite = [sample for sample in finite if len(sample[0])]
    if not finite:
        return np.linspace(-1, 1, bars + 1)
    scores = np.unique(np.concatenate([scores for scores, _ in finite]))
    bulk = np.concatenate([_bulk(*sample) for sample in finite])
    low, high, reach = scores[0], scores[-1], np.ptp(bulk) / 2
    if reach:
        low = low if low >= bulk.min() - reach else bulk.min()
        high = high if high <= bulk.max() + reach else bulk.max()
    size = max(abs(low), abs(high))
    if high - low <= max(1e-12 * size, 1 / _FAR):  # One score, as far as an axis can tell.
        reach = max(size, 1) / 2
        return np.linspace(low - reach, low + reach, bars + 1)
    # Scores of few decimals lie on a grid, and bars that span uneven parts of it look like a comb.
    step = np.diff(scores).min()
    if (high - low) / 1000 < step < (high - low) / bars * 1.001:
        width = step * max(round((high - low) / bars / step), 1)
        return np.arange(low - step / 2, high + width, width, dtype=np.float64)
    return np.linspace(low, high, bars + 1)


def _bulk(scores: Floats, shares: Floats) -> Floats:
    """The limits of all but a thin tail at each end."""
    upto = shares.cumsum()
    return scores[upto.searchsorted([0.005 * upto[-1], 0.995 * upto[-1]])]
