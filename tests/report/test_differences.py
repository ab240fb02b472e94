import numpy as np
import pytest
from matplotlib.figure import Figure
from pairs import PAIRS, compared

from streameval import report

pytestmark = pytest.mark.filterwarnings("error")


@pytest.fixture(scope="module")
def cmp():
    return compared(*PAIRS["retrained"](np.random.default_rng(0), 5000))


def test_each_interval_is_drawn_with_its_verdict(cmp):
    ax = report.plot_differences(cmp, Figure().subplots())
    tests = cmp.summary()["tests"]["b"].values()
    drawn = [list(line.get_xdata()) for line in ax.lines]
    assert all([test["low"], test["high"]] in drawn for test in tests)
    assert [text.get_text() for text in ax.texts] == [test["verdict"] for test in tests]
    with pytest.raises(TypeError, match="use a Comparison"):
        report.plot_differences(cmp["a"], ax)


def test_the_other_plots_show_every_model(cmp):
    ax = report.plot_roc(cmp, Figure().subplots())
    for line, name in zip(ax.lines, "ab", strict=False):
        assert line.get_label() == f"{name} (AUC {cmp[name].roc_auc():.3f})"
        assert np.array_equal(line.get_ydata(), cmp[name].roc_curve()[1])
    for plot in report.plot_confusion, report.plot_scores:
        assert [x.get_title()[0] for x in plot(cmp, Figure().subplots(1, 2))] == ["a", "b"]
