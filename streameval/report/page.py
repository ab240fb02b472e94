"""A report as one HTML page that needs no other file, no script and no network."""

import base64
import io
import threading
import warnings
from collections.abc import Callable, Sequence
from typing import Any

import jinja2
from matplotlib import style
from matplotlib.figure import Figure

from streameval.evaluators import printing
from streameval.evaluators.binary.reads import BinaryReads
from streameval.evaluators.comparison.evaluator import Comparison
from streameval.evaluators.comparison.summary import notes_on, shown_difference
from streameval.evaluators.multilabel import summary as multilabel
from streameval.evaluators.printing import name_of
from streameval.report import comparison, confusion, curves, distribution, tables
from streameval.report.states import current, overall
from streameval.wrappers.grouped import Grouped

_STYLE = {
    "svg.fonttype": "none",  # The browser sets the text, so it has every alphabet.
    "svg.hashsalt": "streameval",  # Equal states give equal pages.
    "font.sans-serif": ["DejaVu Sans", "Verdana"],
    "axes.titlelocation": "left",
    "axes.titleweight": "bold",
    "axes.titlesize": 11,
    "axes.edgecolor": "0.6",
    "xtick.color": "0.35",
    "ytick.color": "0.35",
}
_STYLE_LOCK = threading.Lock()  # Matplotlib's style is global.


def render(state: Any, title: str = "Evaluation report", notes: Sequence[str] = ()) -> str:
    """The page for any state, with `notes` under its title. All text is escaped."""
    shown = current(state).copy()  # The tables and plots then agree, whatever other threads do.
    ev = overall(shown)
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("streameval.report", "."),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {
        "count": printing.count,
        "figure": printing.figure,
        "name": name_of,
        "percent": confusion.percent,
        "heading": tables.heading,
        "shown_difference": shown_difference,
        "size": printing.size_of,
    }
    is_comparison = isinstance(ev, Comparison)
    return environment.get_template("comparison.html" if is_comparison else "page.html").render(
        (_of_comparison if is_comparison else _of_evaluator)(shown, ev),
        title=title,
        notes=notes,
        recent=hasattr(state, "current"),
        ignored=getattr(state, "ignored", 0),
    )


def _of_evaluator(shown: Any, ev: Any) -> dict[str, Any]:
    binary = isinstance(ev, BinaryReads)
    summary = ev.summary(*tables.AT_CUTS) if binary else ev.summary()
    classes = summary.get("classes", [])
    few = len(classes) <= confusion.MAX_COUNTED
    plots: dict[str, Callable[..., object]] = {}
    if summary.get("roc_auc") is not None:
        plots["ROC curve"] = curves.plot_roc
    if summary.get("average_precision") is not None:
        plots["Precision-recall curve"] = curves.plot_precision_recall
    if binary and summary["roc_auc"] is not None:
        plots |= {"DET curve": curves.plot_det, "Cumulative gains": curves.plot_gains}
    if summary.get("log_loss") is not None:
        plots["Calibration"] = curves.plot_calibration
    if summary.get("average_precision") is not None or (ev.n and binary):
        plots["Scores by class"] = distribution.plot_scores
    return {
        "summary": summary,
        "binary": binary,
        "classes": classes,
        "metrics": tables.metrics(ev, summary),
        "undefined": printing.undefined_notes(summary["undefined"], every=True)
        + (multilabel.notes_on(summary) if "per_label" in summary else []),
        "matrix": tables.matrix(ev) if few and summary.get("accuracy") is not None else None,
        "matrix_picture": None if few else _picture(confusion.plot_confusion, ev, (6.4, 6.4)),
        "pictures": {name: _picture(plot, ev, (4.6, 3.9)) for name, plot in plots.items()},
        "segments": tables.segments(shown) if isinstance(shown, Grouped) else None,
    }


def _of_comparison(shown: Any, ev: Comparison) -> dict[str, Any]:
    summary = ev.summary()
    binary, size = "positives" in summary, comparison.size_for(summary)
    pictures = {"Differences": _picture(comparison.plot_differences, ev, size)}
    if binary and "roc_auc" not in summary["undefined"]:
        pictures["ROC curves"] = _picture(curves.plot_roc, ev, size)
    keys = [key for key in shown if key is not Grouped.OVERFLOW] if shown is not ev else []
    return {
        "summary": summary,
        "binary": binary,
        "classes": [],
        "remarks": notes_on(summary),
        "pictures": pictures,
        "segments": keys and {"rows": [(key, shown[key].summary()) for key in keys]},
    }


def _picture(plot: Callable[..., object], ev: Any, size: tuple[float, float]) -> str:
    svg = io.BytesIO()
    with _STYLE_LOCK, style.context(["default", _STYLE]), warnings.catch_warnings():
        warnings.filterwarnings(
            "ignore", "Glyph .* missing from font|Matplotlib currently does not"
        )
        figure = Figure(size, layout="constrained")
        plot(ev, figure.subplots())
        figure.savefig(
            svg, format="svg", metadata=dict.fromkeys(["Date", "Creator", "Format", "Type"])
        )
    return f"data:image/svg+xml;base64,{base64.b64encode(svg.getvalue()).decode()}"
