"""What the plots share: their axes, their legends, and users' text shown as it is."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from textwrap import fill
from typing import TYPE_CHECKING, Any

import numpy as np

from streameval.evaluators.printing import name_of

if TYPE_CHECKING:
    from matplotlib.axes import Axes

GUIDE: dict[str, Any] = {"color": "0.5", "linestyle": (0, (4, 3)), "linewidth": 1, "zorder": 1}


def axes(ax: Axes | None, size: tuple[float, float] = (5, 4.6)) -> Axes:
    """The caller's axes, or those of a new pyplot figure."""
    if ax is not None:
        return ax
    from matplotlib import pyplot

    return pyplot.subplots(figsize=size, layout="constrained")[1]


def panels(plot: Callable[..., Any], models: Mapping[Any, Any], ax: Any, style: Any) -> list[Axes]:
    """Draw each model on axes of its own: the caller's, or those of a new pyplot figure."""
    if not models:
        raise ValueError("the dict of models is empty: give at least one")
    if ax is None:
        from matplotlib import pyplot

        ax = pyplot.subplots(1, len(models), figsize=(5 * len(models), 4.6), layout="constrained")[
            1
        ]
    each = list(np.ravel(ax))
    if len(each) != len(models):
        raise ValueError(f"there are {len(models)} models: give as many axes, not {len(each)}")
    for (name, model), one in zip(models.items(), each, strict=True):
        plot(model, one, **style)
        one.set_title(f"{literal(name_of(name))}\n{one.get_title()}")
    return each


def literal(text: str, width: int = 24) -> str:
    """A name that fits `width`, in which Matplotlib finds no formula and no order to hide it."""
    from matplotlib import rcParams

    if len(text) > width:  # Long names tend to differ at one end or the other.
        text = f"{text[: width // 2]}…{text[1 + width // 2 - width :]}"
    if rcParams["text.parse_math"]:
        text = text.replace("$", r"\$")
    return f"\N{ZERO WIDTH SPACE}{text}" if text.startswith("_") else text


def frame(ax: Axes, title: str, x: str, y: str) -> None:
    ax.set(title=title, xlabel=x, ylabel=y, axisbelow=True)
    ax.spines[["top", "right"]].set_visible(False)
    ax.grid(color="0.5", alpha=0.15)


def legend(ax: Axes, where: Any, title: str | None = None) -> None:
    size = "small" if len(ax.get_legend_handles_labels()[0]) <= 6 else "x-small"
    ax.legend(loc=where, title=title, fontsize=size, title_fontsize=size, edgecolor="none")


def explain(ax: Axes, reason: str) -> None:
    """Say why there is nothing to draw."""
    text = fill(f"Nothing to plot, as {reason}.", 36)
    ax.text(0.5, 0.5, text, transform=ax.transAxes, ha="center", va="center", color="0.4")
