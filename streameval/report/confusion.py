"""The confusion matrix as a picture, from two classes to thousands."""

from __future__ import annotations

import math
from typing import TYPE_CHECKING, Any

import numpy as np

from streameval.evaluators.binary.reads import BinaryReads
from streameval.evaluators.multilabel.evaluator import MultilabelEvaluator
from streameval.evaluators.printing import count, name_of
from streameval.metrics.scores import Floats
from streameval.report.drawing import axes, explain, literal, panels
from streameval.report.states import by_model, overall

if TYPE_CHECKING:
    from matplotlib.axes import Axes

MAX_COUNTED = 12  # With more classes, a count does not fit its cell,
MAX_NAMED = 40  # then names do not fit the axes,
MAX_SQUARES = 125  # and then a cell is too small to see.


def labelled_matrix(ev: Any) -> tuple[list[Any], Floats]:
    """The classes and their matrix, with a row for each true one. NaN if it is undefined."""
    if isinstance(ev, BinaryReads):
        cells = ev.confusion()
        return list(ev.label_names()), np.array([[cells.tp, cells.fn], [cells.fp, cells.tn]], float)
    return ev.classes, np.asarray(ev.matrix(), float)


def row_shares(matrix: Floats) -> Floats:
    totals = matrix.sum(axis=1, keepdims=True)
    shares: Floats = matrix / np.where(totals > 0, totals, 1)
    return shares


def percent(share: float) -> str:
    """Never 0% or 100% unless it is just that."""
    if 0 < share < 0.001 or 0.999 < share < 1:
        return "<0.1%" if share < 0.5 else ">99.9%"
    return f"{share:.1%}".replace(".0%", "%")


def plot_confusion(state: Any, ax: Any = None, **style: Any) -> Any:
    """Draw the confusion matrix, with each cell shaded by its share of the true class.

    Cells of a few classes show their counts. Of many classes, a square shows the largest share
    among the cells that it covers, and the most frequent mistakes are ringed and listed. Each
    model of a dict has axes of its own. `style` goes to Matplotlib's `imshow`.
    """
    if (models := by_model(state)) is not None:
        return panels(plot_confusion, models, ax, style)
    ev = overall(state)
    if isinstance(ev, MultilabelEvaluator):
        raise TypeError("each label has a confusion matrix of its own: plot one, as in ml[label]")
    binary = isinstance(ev, BinaryReads)
    classes = 2 if binary else len(ev.classes)
    ax = axes(ax, (5, 4.6) if classes <= 6 else (7.5, 7))
    ax.set(title="Confusion matrix", xlabel="Predicted", ylabel="True", xticks=[], yticks=[])
    if not ev.n or math.isnan(ev.accuracy()):
        explain(ax, ev.summary()["undefined"]["accuracy"])
    elif classes <= MAX_COUNTED:
        _draw_counts(ax, *labelled_matrix(ev), style)
        if binary and not math.isnan(threshold := ev.confusion().threshold):
            ax.set_title(f"Confusion matrix at threshold {threshold:g}")
    else:
        _draw_shades(ax, ev, style)
    return ax


def _draw_counts(ax: Axes, classes: list[Any], matrix: Floats, style: dict[str, Any]) -> None:
    shares = row_shares(matrix)
    scale = {} if "norm" in style else {"vmin": 0, "vmax": 1}
    image = ax.imshow(shares, **{"cmap": "Blues", "interpolation": "none", **scale, **style})
    lightness = image.to_rgba(shares)[..., :3] @ [0.3, 0.6, 0.1]
    has_room = len(classes) <= 6
    texts = {
        cell: count(value) if len(classes) <= 4 else _brief(value)
        for cell, value in np.ndenumerate(matrix)
    }
    letters = max(6 if has_room else 3, *map(len, texts.values()))
    size = min(12, 1.35 * _side(ax) / len(classes) / letters)
    for (row, column), text in texts.items():
        share = shares.item(row, column)
        if has_room and share:
            text += f"\n{percent(share)}"
        color = "white" if lightness[row, column] < 0.53 else "0.1" if share else "0.65"
        ax.text(column, row, text, ha="center", va="center", color=color, fontsize=size)
    gaps = np.arange(len(classes) - 1) + 0.5
    for draw in ax.hlines, ax.vlines:
        draw(gaps, -0.5, len(classes) - 0.5, "white", linewidth=2 if has_room else 1)
    _name_ticks(ax, classes, range(len(classes)))
    ax.spines[:].set_visible(False)
    ax.tick_params(length=0)


def _brief(value: float) -> str:
    from matplotlib.ticker import EngFormatter

    rounded = float(f"{value:.3g}")
    return f"{rounded:g}" if value < 1000 else EngFormatter(sep="").format_eng(rounded)


def _draw_shades(ax: Axes, ev: Any, style: dict[str, Any]) -> None:
    classes, rows, columns, weights = ev.cells()  # The whole matrix may take gigabytes.
    shares = weights / np.bincount(rows, weights)[rows]
    merged = math.ceil(len(classes) / MAX_SQUARES)
    squares = np.zeros((math.ceil(len(classes) / merged),) * 2)
    np.maximum.at(squares, (rows // merged, columns // merged), shares)
    end = merged * len(squares) - 0.5
    usual = {} if "norm" in style else {"norm": "log", "vmin": 0.002, "vmax": 1}
    image = ax.imshow(
        np.ma.masked_equal(squares, 0),
        extent=(-0.5, end, end, -0.5),
        **{"cmap": "Blues", "interpolation": "none", **usual, **style},
    )
    ax.set(xlim=(-0.5, len(classes) - 0.5), ylim=(len(classes) - 0.5, -0.5))
    scale = "Share of the true class" + f" (largest of {merged} × {merged} cells)" * (merged > 1)
    bar = ax.figure.colorbar(image, ax.inset_axes((1.03, 0, 0.03, 1)), label=scale)
    bar.set_ticks([0.01, 0.1, 1], labels=["1%", "10%", "100%"])
    ax.set_title(f"Confusion matrix of {len(classes):,} classes")
    if len(classes) <= MAX_NAMED:
        _name_ticks(ax, classes, range(len(classes)))
    else:
        _name_ticks(ax, classes, range(0, len(classes), math.ceil(len(classes) / 10)))
        _ring_mistakes(ax, ev, classes)


def _ring_mistakes(ax: Axes, ev: Any, classes: list[Any]) -> None:
    rows = []
    for rank, (true, predicted, weight) in enumerate(ev.most_confused(5), 1):
        x, y = classes.index(predicted), classes.index(true)
        ax.plot(x, y, "o", color="C3", mfc="none", mew=1.2, ms=10, clip_on=False)
        ax.annotate(
            str(rank), (x, y), (6, 3), textcoords="offset points", color="C3", weight="bold"
        )
        mistake = " → ".join(literal(name_of(label)) for label in (true, predicted))
        rows.append(f"{rank}.  {mistake}:  {count(weight)}")
    if rows:  # Under the axes, where the list cannot hide a ring.
        ax.annotate(
            "\n".join(["Most frequent mistakes (true → predicted)", *rows]),
            (0, 0),
            (0, -8),
            xycoords=("axes fraction", ax.xaxis.label),
            textcoords="offset points",
            va="top",
            fontsize="small",
            linespacing=1.4,
        )


def _side(ax: Axes) -> float:
    """About how many points a square that fills the axes is wide."""
    return 72 * min(ax.bbox.width, ax.bbox.height) / ax.figure.dpi


def _name_ticks(ax: Axes, classes: list[Any], places: range) -> None:
    names = [literal(name_of(classes[place]), 18) for place in places]
    room = _side(ax) / len(names)
    size = min(10, 0.75 * room)
    turn: dict[str, Any] = {}
    if 0.62 * size * max(map(len, names)) > room:
        slant = {"rotation": 45, "ha": "right", "rotation_mode": "anchor"}
        turn = slant if room > 2 * size else {"rotation": 90}
    ax.set_xticks(places, names, fontsize=size, **turn)
    ax.set_yticks(places, names, fontsize=size)
