"""Plots, and the HTML page. Matplotlib is loaded by the first plot.

Each plot takes a state and, optionally, the Matplotlib axes to draw on, and returns the axes.
"""

from streameval.report.confusion import plot_confusion
from streameval.report.curves import plot_calibration, plot_precision_recall, plot_roc
from streameval.report.distribution import plot_scores

__all__ = ["plot_calibration", "plot_confusion", "plot_precision_recall", "plot_roc", "plot_scores"]
