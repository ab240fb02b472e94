"""The plot of a comparison's differences."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from streameval.evaluators.comparison.evaluator import Comparison
from streameval.evaluators.comparison.summary import TOO_FEW
from streameval.evaluators.printing import name_of
from streameval.metrics.table import METRICS
from streameval.report.drawing import GUIDE, axes, explain, frame, literal
from streameval.report.states import overall

if TYPE_CHECKING:
    from matplotlib.axes import Axes


def plot_differences(state: Any, ax: Axes | None = None) -> Axes:
    """Draw how far each challenger is from the first model in each metric, with 95% intervals.

    A dot is filled where there is a verdict, which is written at the right.
    """
    comparison = overall(state)
    if not isinstance(comparison, Comparison):
        raise TypeError(f"a {comparison.kind} has no differences to plot: use a Comparison")
    summary = comparison.summary()
    by_model = summary["tests"]
    rows = [
        METRICS[name]
        for name in next(iter(by_model.values()))
        if any(tests[name]["low"] is not None for tests in by_model.values())
    ]
    ax = axes(ax, size_for(summary))
    beside = ax.get_yaxis_transform()
    for at, (model, tests) in enumerate(by_model.items()):
        color = f"C{at + 1}"  # As among the curves, where the first model comes first.
        ax.plot([], [], "o-", color=color, label=literal(name_of(model)))
        for row, metric in enumerate(rows):
            test, y = tests[metric.name], row + 0.8 * ((at + 0.5) / len(by_model) - 0.5)
            if test["low"] is not None:
                ax.plot([test["low"], test["high"]], [y, y], color=color)
                ax.plot(
                    test["difference"], y, "o", color=color, mfc=color if test["winner"] else "w"
                )
                words: dict[str, Any] = {
                    "color": "0.1" if test["winner"] else "0.5",
                    "size": "small",
                }
                ax.text(1.02, y, test["verdict"], va="center", transform=beside, **words)
    baseline = literal(name_of(summary["baseline"]))
    frame(ax, f"Difference from {baseline}", "Difference, with its 95% interval", "")
    titles = [metric.title + "\n(lower is better)" * (not metric.is_gain) for metric in rows]
    ax.set_yticks(range(len(rows)), titles)
    if rows:
        ax.set_ylim(len(rows) - 0.5, -0.5)
        ax.axvline(0, **GUIDE)
        ax.locator_params("x", nbins=5)
        below: dict[str, Any] = {"bbox_to_anchor": (0.5, 0), "borderaxespad": 4, "ncols": 3}
        ax.legend(loc="upper center", fontsize="small", frameon=False, **below)
    else:
        explain(ax, next(iter(summary["undefined"].values()), TOO_FEW))
    return ax


def size_for(summary: dict[str, Any]) -> tuple[float, float]:
    """The inches in which every challenger's intervals stand apart."""
    return 5.6, max(4.6, 1 + 0.16 * sum(map(len, summary["tests"].values())))
