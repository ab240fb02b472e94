"""Plots, and whole reports for a browser or a terminal.

Each plot takes a state and, optionally, the Matplotlib axes to draw on, and returns the axes.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from streameval.report.confusion import plot_confusion as plot_confusion
    from streameval.report.curves import plot_calibration as plot_calibration
    from streameval.report.curves import plot_precision_recall as plot_precision_recall
    from streameval.report.curves import plot_roc as plot_roc
    from streameval.report.distribution import plot_scores as plot_scores

# Names load on first use, so that the terminal's report need not wait for Matplotlib.
_HOMES = {
    "plot_calibration": "curves",
    "plot_confusion": "confusion",
    "plot_precision_recall": "curves",
    "plot_roc": "curves",
    "plot_scores": "distribution",
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return sorted({*globals(), *_HOMES})
