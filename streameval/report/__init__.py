"""Plots, and the HTML page. Matplotlib is loaded by the first plot.

Each plot takes a state or a dict of models and, optionally, the Matplotlib axes to draw on. It
returns the axes. Keywords that it does not know, such as `color`, go to Matplotlib.
"""

from streameval.report.comparison import plot_differences
from streameval.report.confusion import plot_confusion
from streameval.report.curves import (
    plot_calibration,
    plot_det,
    plot_gains,
    plot_precision_recall,
    plot_roc,
)
from streameval.report.distribution import plot_scores

__all__ = [
    "plot_calibration",
    "plot_confusion",
    "plot_det",
    "plot_differences",
    "plot_gains",
    "plot_precision_recall",
    "plot_roc",
    "plot_scores",
]
