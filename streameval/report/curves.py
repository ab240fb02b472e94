"""Plots of curves, with a line for each model, class or segment."""

from __future__ import annotations

import math
from collections.abc import Iterator
from statistics import NormalDist
from typing import TYPE_CHECKING, Any

import numpy as np

from streameval.evaluators.binary.reads import BinaryReads
from streameval.evaluators.printing import name_of
from streameval.metrics import probability
from streameval.report.drawing import GUIDE, axes, explain, frame, legend, literal
from streameval.report.states import lines

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_ZOOMS = (0.001, 0.002, 0.005, 0.01, 0.02, 0.05, 0.1, 0.2, 0.5, 1.0)
_DET_TICKS = (0.001, 0.01, 0.05, 0.2, 0.5, 0.8, 0.95, 0.99)


class _Plot:
    """The evaluators for which `metric` is defined. The legend names the others too."""

    def __init__(
        self, state: Any, ax: Axes | None, label: str | None, metric: str, style: dict[str, Any]
    ) -> None:
        self._style = style
        self.lines, self._note = lines(state)
        self.ax = axes(ax)
        self._label, self._metric = None if label is None else name_of(label), metric
        self._alone = len(self.lines) == 1 and not self.ax.lines and label is None

    def each(self, title: str, metric: str | None = None) -> Iterator[tuple[BinaryReads, str]]:
        """Each evaluator to draw, and its entry in the legend, which may show another `metric`."""
        for name, ev in self.lines:
            value = getattr(ev, self._metric)()
            value = value if metric is None or math.isnan(value) else ev.measure(metric)
            names = ", ".join(literal(part) for part in (self._label, name) if part is not None)
            digits = 5 if 0 < value < 0.01 else 3
            entry = f"{title} undefined" if math.isnan(value) else f"{title} {value:.{digits}f}"
            entry = f"{names} ({entry})" if names else entry
            if not math.isnan(value):
                yield ev, entry
            elif self._alone:
                explain(self.ax, ev.summary()["undefined"][self._metric])
            else:
                self.ax.plot([], [], " ", color="none", label=entry)
        if not self.lines:
            explain(self.ax, "there are no samples")

    def draw(self, x: Any, y: Any, **usual: Any) -> Any:
        """Draw a line in the caller's style, and return its colour."""
        from matplotlib.cbook import normalize_kwargs
        from matplotlib.lines import Line2D

        [line] = self.ax.plot(x, y, **usual | normalize_kwargs(self._style, Line2D))
        return line.get_color()

    def mark(self, ev: BinaryReads, x: float, y: float) -> None:
        """Put a dot where the evaluator's threshold is on the line drawn last."""
        if len(self.lines) == 1 and not math.isnan(x + y):
            threshold = ev.confusion().threshold
            label = "as predicted" if math.isnan(threshold) else f"threshold {threshold:g}"
            color = self.ax.lines[-1].get_color()
            self.ax.plot(
                x, y, "o", ms=8, color=color, mec="white", label=label if self._alone else None
            )

    def guide(self, x: list[float], y: list[float], label: str) -> None:
        if self.ax.lines and not any(line.get_gid() == "guide" for line in self.ax.lines):
            self.ax.plot(x, y, **GUIDE, gid="guide", label=label if self._alone else None)

    def finish(self, title: str, x: str, y: str, corner: str, top: float = 1) -> Axes:
        frame(self.ax, title, x, y)
        self.ax.set(xlim=(-0.02 * top, 1.02 * top), ylim=(-0.02 * top, 1.02 * top))
        if self.ax.lines:
            legend(self.ax, corner, self._note)
        return self.ax


def plot_roc(state: Any, ax: Axes | None = None, *, label: str | None = None, **style: Any) -> Axes:
    """Draw the ROC curve. `label` names it, and `style` goes to Matplotlib's `plot`."""
    plot = _Plot(state, ax, label, "roc_auc", style)
    for ev, entry in plot.each("AUC"):
        plot.draw(*ev.roc_curve()[:2], label=entry)
        plot.mark(ev, ev.fpr(), ev.recall())
    plot.guide([0, 1], [0, 1], "chance")
    return plot.finish("ROC curve", "False positive rate", "True positive rate", "lower right")


def plot_det(state: Any, ax: Axes | None = None, *, label: str | None = None, **style: Any) -> Axes:
    """Draw the two error rates against each other, on axes that make normal scores a line."""
    plot = _Plot(state, ax, label, "roc_auc", style)
    for ev, entry in plot.each("AUC"):
        plot.draw(*ev.det_curve()[:2], label=entry)
        plot.mark(ev, ev.fpr(), 1 - ev.recall())
    plot.finish("DET curve", "False positive rate", "False negative rate", "upper right")
    normal = NormalDist()
    to_rate, to_deviate = (np.vectorize(f, [float]) for f in (normal.cdf, normal.inv_cdf))
    scale = (lambda rate: to_deviate(np.clip(rate, 1e-9, 1 - 1e-9))), to_rate
    ticks, names = _DET_TICKS, [f"{100 * tick:g}%" for tick in _DET_TICKS]
    plot.ax.set_xscale("function", functions=scale)
    plot.ax.set_yscale("function", functions=scale)
    plot.ax.set(xticks=ticks, yticks=ticks, xticklabels=names, yticklabels=names)
    plot.ax.set(xlim=(0.0001, ticks[-1]), ylim=(0.0001, ticks[-1]))
    plot.ax.tick_params(labelsize="small")
    return plot.ax


def plot_gains(
    state: Any, ax: Axes | None = None, *, label: str | None = None, **style: Any
) -> Axes:
    """Draw the share of positives that is found among each top share of the scores."""
    plot = _Plot(state, ax, label, "average_precision", style)
    for ev, entry in plot.each("top 10% lift", "lift@10%"):
        plot.draw(*ev.gains_curve()[:2], label=entry)
    plot.guide([0, 1], [0, 1], "chance")
    return plot.finish(
        "Cumulative gains", "Share flagged", "Share of positives found", "lower right"
    )


def plot_precision_recall(
    state: Any, ax: Axes | None = None, *, label: str | None = None, **style: Any
) -> Axes:
    """Draw precision against recall, in steps whose area is the average precision."""
    plot = _Plot(state, ax, label, "average_precision", style)
    corner = "upper right"
    for ev, entry in plot.each("AP"):
        precision, recall, _ = ev.precision_recall_curve()
        plot.draw(recall, precision, drawstyle="steps-post", label=entry)
        plot.mark(ev, ev.recall(), ev.precision())
        if ev.average_precision() > 0.6:
            corner = "lower left"
        if len(plot.lines) == 1 and label is None:  # With all flagged, precision is the base rate.
            plot.guide([0, 1], [precision[0]] * 2, "chance")
    return plot.finish("Precision-recall curve", "Recall", "Precision", corner)


def plot_calibration(
    state: Any, ax: Axes | None = None, *, label: str | None = None, n_bins: int = 10, **style: Any
) -> Axes:
    """Draw the share of positives against the mean probability, in `n_bins` even bins.

    A dot's area grows with its bin's weight. If nearly all probabilities are small, as for rare
    events, the bins divide just that range, and one more holds the rest.
    """
    plot = _Plot(state, ax, label, "ece", style)
    for ev, entry in plot.each("ECE"):
        observed, predicted, weights = _calibration(ev, n_bins)
        color = plot.draw(predicted, observed, label=entry)
        areas = 8 + (70 if len(plot.lines) == 1 else 25) * (weights / weights.max())
        plot.ax.scatter(predicted, observed, areas, color=color, zorder=3, clip_on=False)
    plot.guide([0, 1], [0, 1], "perfect")
    drawn = [line for line in plot.ax.lines if line.get_gid() != "guide"]  # By earlier calls too.
    top = max((np.max(line.get_xydata(), initial=0) for line in drawn), default=0)
    top = 1.1 * top if 0 < top < 0.35 else 1
    return plot.finish(
        "Calibration", "Mean predicted probability", "Share of positives", "upper left", top
    )


def _calibration(ev: BinaryReads, n_bins: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    table = ev.score_table()
    weight = (table.negatives + table.positives).cumsum()
    high = min(table.scores[weight.searchsorted(0.999 * weight[-1])], 1)
    zoom = next(zoom for zoom in _ZOOMS if high <= zoom)
    observed, predicted, weights = probability.calibration(table, round(n_bins / zoom))
    starts = np.arange(min(int(predicted.searchsorted(zoom, "right")) + 1, len(weights)))
    totals = np.add.reduceat(weights, starts)
    observed, predicted = (
        np.add.reduceat(values * weights, starts) / totals for values in (observed, predicted)
    )
    return observed, predicted, totals
