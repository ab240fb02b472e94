import io
import subprocess
import sys
from xml.etree import ElementTree

import matplotlib
import numpy as np
import pytest
from matplotlib.figure import Figure
from shown import ODD_NAMES, STATES, binary, class_stream, confusion, grouped, multiclass, stream
from sklearn import metrics
from sklearn.calibration import calibration_curve

import streameval as se
from streameval.report import (
    plot_calibration,
    plot_confusion,
    plot_precision_recall,
    plot_roc,
    plot_scores,
)

pytestmark = pytest.mark.filterwarnings("error")
PLOTS = [plot_roc, plot_precision_recall, plot_calibration, plot_scores, plot_confusion]


@pytest.fixture
def ax():
    return Figure((6, 6)).subplots()


def texts(ax):
    """The text that a reader sees. A formula would come apart into its letters."""
    svg = io.BytesIO()
    with matplotlib.rc_context({"svg.fonttype": "none"}):
        ax.figure.savefig(svg, format="svg")
    found = ElementTree.fromstring(svg.getvalue()).iterfind(".//{*}text")
    return [(node.text or "").lstrip("\N{ZERO WIDTH SPACE}") for node in found]


def test_matplotlib_is_not_loaded_until_a_plot_is_drawn():
    code = """if True:
        import sys, streameval as se
        from streameval.report import plot_confusion, plot_roc, plot_scores
        assert "matplotlib" not in sys.modules
        import matplotlib
        matplotlib.use("agg")
        print(plot_roc(se.BinaryEvaluator()).get_title())
    """
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True)
    assert done.stdout == "ROC curve\n", done.stderr


def test_roc_is_scikit_learns(ax):
    y, scores = stream()
    assert plot_roc(binary(y, scores), ax) is ax
    curve, dot, _ = ax.lines
    np.testing.assert_allclose(
        curve.get_data(), metrics.roc_curve(y, scores, drop_intermediate=False)[:2]
    )
    flagged = scores >= 0.5
    np.testing.assert_allclose(dot.get_xydata(), [[flagged[~y].mean(), flagged[y].mean()]])
    assert f"AUC {metrics.roc_auc_score(y, scores):.3f}" in texts(ax)


def test_the_area_under_the_drawn_steps_is_the_average_precision(ax):
    y, scores = stream()
    scores = scores.round(1)
    curve, _, chance = plot_precision_recall(binary(y, scores), ax).lines
    recall, precision = curve.get_path().vertices.T
    assert metrics.auc(recall, precision) == pytest.approx(
        metrics.average_precision_score(y, scores)
    )
    assert chance.get_ydata()[0] == pytest.approx(y.mean())


def test_calibration_is_scikit_learns(ax):
    y, scores = stream()
    curve = plot_calibration(binary(y, scores), ax, n_bins=7).lines[0]
    np.testing.assert_allclose(
        curve.get_data()[::-1], calibration_curve(y, scores, n_bins=7, strategy="uniform")
    )


def test_calibration_of_rare_events_zooms_in_and_leaves_no_sample_out(ax):
    rng = np.random.default_rng(0)
    scores = np.append(rng.uniform(0, 0.01, 10_000), [0.03, 0.05])
    y = np.append(rng.random(10_000) < scores[:-2], [0, 0])
    points = plot_calibration(binary(y, scores), ax).lines[0].get_xydata()
    assert len(points) == 11
    assert points[-1] == pytest.approx([0.04, 0])
    assert 0.04 < ax.get_xlim()[1] < 0.05


def test_models_can_share_axes(ax):
    y, scores = stream()
    plot_roc(binary(y, scores), ax, label="new")
    plot_roc(binary(y, -scores), ax, label="old")
    plot_roc(binary([1], [0.5]), ax, label="young")
    auc = metrics.roc_auc_score(y, scores)
    assert [text.get_text() for text in ax.get_legend().texts] == [
        f"new (AUC {auc:.3f})",
        f"old (AUC {1 - auc:.3f})",
        "young (AUC undefined)",
    ]


def test_each_class_has_its_own_curve(ax):
    classes = ["fox", "cat", "dog"]
    y, scores = class_stream(classes)
    shown = texts(plot_roc(multiclass(classes), ax))
    for label, column in zip(classes, scores.T, strict=True):
        assert f"{label} (AUC {metrics.roc_auc_score(y == label, column):.3f})" in shown


def test_of_many_segments_the_largest_are_drawn_and_the_legend_says_so(ax):
    keys = [key for key in range(15) for _ in range(key + 1)]
    legend = plot_roc(grouped(se.BinaryEvaluator(), *stream(), keys), ax).get_legend()
    assert [int(text.get_text().split()[0]) for text in legend.texts] == list(range(5, 15))
    assert legend.get_title().get_text() == "largest 10 of 15 segments"


def test_scores_are_a_weighted_histogram_of_each_class(ax):
    y, scores = stream()
    w = 1 + np.arange(len(y)) % 3
    negatives, positives = plot_scores(binary(y, scores, w), ax).patches
    for bars, chosen in (negatives, ~y), (positives, y):
        heights, edges, _ = bars.get_data()
        expected = np.histogram(scores[chosen], edges, weights=w[chosen])[0] / w[chosen].sum()
        np.testing.assert_allclose(heights, expected, atol=1e-12)
    assert ax.get_xlabel() == "Score"


def test_outliers_and_infinite_scores_go_in_the_end_bars(ax):
    y, scores = stream()
    scores[:4] = -np.inf, np.inf, 1e9, -1e9
    for bars in plot_scores(binary(y, scores), ax).patches:
        heights, edges, _ = bars.get_data()
        assert heights.sum() == pytest.approx(1)
        assert 0 < edges[0] < 0.1 < 0.9 < edges[-1] < 1
    assert "end bars" in ax.get_xlabel()


def test_evenly_spread_scores_of_two_decimals_give_even_bars(ax):
    scores = np.tile(np.arange(100) / 100, 15)
    heights = plot_scores(binary(np.ones(1500), scores), ax).patches[0].get_data().values
    assert np.ptp(heights[heights > 0][:-1]) < 1e-12


def test_binary_confusion_names_the_labels(ax):
    y = ["fraud"] * 4 + ["ok"] * 2
    plot_confusion(binary(y, [0.9, 0.9, 0.9, 0.1, 0.1, 0.1], pos_label="fraud", threshold=0.8), ax)
    assert [text.get_text() for text in ax.texts] == ["3\n75%", "1\n25%", "0", "2\n100%"]
    assert [text.get_text() for text in ax.get_yticklabels()] == ["fraud", "ok"]
    assert ax.get_title() == "Confusion matrix at threshold 0.8"


@pytest.mark.parametrize("size", [4, 12, 30, 100])
def test_confusion_shades_are_shares_of_the_true_class(ax, size):
    y, scores = class_stream(list(range(size)))
    predicted = scores.argmax(axis=1)
    [image] = plot_confusion(confusion(y, predicted), ax).images
    expected = metrics.confusion_matrix(y, predicted, normalize="true")
    np.testing.assert_allclose(image.get_array().filled(0), expected)


@pytest.mark.parametrize("size", [1000, 25_000])
def test_one_bad_class_among_very_many_is_visible_and_named(ax, size):
    y = np.repeat(np.arange(size), 3)
    [image] = plot_confusion(confusion(y, np.where(y == 17, 900, y)), ax).images
    squares = image.get_array().filled(0)
    assert len(squares) < ax.bbox.width / 3
    assert squares[17 * len(squares) // size, 900 * len(squares) // size] == 1
    assert ax.lines[0].get_xydata().tolist() == [[900, 17]]
    assert "1.  17 → 900:  3" in texts(ax)


@pytest.mark.parametrize("parse_math", [True, False])
@pytest.mark.parametrize("plot", PLOTS)
def test_labels_stay_text(plot, parse_math):
    with matplotlib.rc_context({"text.parse_math": parse_math}):
        shown = texts(plot(multiclass(ODD_NAMES), Figure().subplots()))
    for name in "$5 to $10", r"$\nonsense{$", "<img src", "_rest", "a&b", r"'\x1b[2J'":
        assert any(text.startswith(name) for text in shown), name


@pytest.mark.parametrize("name", STATES)
def test_every_state_is_drawn_or_the_plot_says_why_not(name):
    state = STATES[name]()
    before = state.to_bytes()
    figure = Figure()
    for plot, ax in zip(PLOTS, figure.subplots(len(PLOTS)), strict=True):
        if "matri" in name and plot is not plot_confusion:
            with pytest.raises(TypeError, match="a ConfusionMatrix holds no scores"):
                plot(state, ax)
            continue
        plot(state, ax)
        explained = any(text.get_text().startswith("Nothing to plot, as") for text in ax.texts)
        assert explained != bool(ax.lines or ax.patches or ax.images)
    figure.draw_without_rendering()
    assert state.to_bytes() == before


@pytest.mark.parametrize(
    ("plot", "name", "reason"),
    [
        (plot_roc, "only positives", "no sample has the negative label"),
        (plot_precision_recall, "only negatives", "no sample has the positive label"),
        (plot_calibration, "logits", "the scores are not probabilities"),
        (plot_confusion, "logits", "a threshold must be named"),
        (plot_scores, "empty", "there are no samples"),
    ],
)
def test_the_reason_is_given(ax, plot, name, reason):
    [text] = plot(STATES[name](), ax).texts
    assert reason in text.get_text().replace("\n", " ")


@pytest.mark.parametrize("plot", PLOTS)
def test_what_is_no_state_is_refused(plot):
    with pytest.raises(TypeError, match="cannot show a list: expected a streameval state"):
        plot([0, 1])
