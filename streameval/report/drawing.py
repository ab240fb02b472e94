"""What the plots share: their axes, their legends, and users' text shown as it is."""

from __future__ import annotations

from textwrap import fill
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from matplotlib.axes import Axes

GUIDE: dict[str, Any] = {"color": "0.5", "linestyle": (0, (4, 3)), "linewidth": 1, "zorder": 1}


def axes(ax: Axes | None, size: tuple[float, float] = (5, 4.6)) -> Axes:
    """The caller's axes, or those of a new pyplot figure."""
    if ax is not None:
        return ax
    from matplotlib import pyplot

    return pyplot.subplots(figsize=size, layout="constrained")[1]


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
