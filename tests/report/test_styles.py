"""Matplotlib's keywords, dicts of models, and the DET and gains plots."""

import numpy as np
import pytest
from matplotlib.figure import Figure
from shown import binary, confusion, multiclass, stream
from sklearn import metrics

from streameval import report

pytestmark = pytest.mark.filterwarnings("error")
CURVES = ["roc", "precision_recall", "calibration", "det", "gains"]
Y, SCORES = stream()
MODELS = {"new": binary(Y, SCORES), "$old$": binary(Y, SCORES.round(1))}


@pytest.mark.parametrize("name", CURVES)
def test_a_curve_for_each_model_in_the_given_style(name):
    ax = getattr(report, f"plot_{name}")(MODELS, Figure().subplots(), c="red", lw=3, ds="default")
    drawn = [line for line in ax.lines if line.get_gid() != "guide"]
    assert [(line.get_color(), line.get_linewidth()) for line in drawn] == [("red", 3)] * 2
    assert [line.get_label().split()[0] for line in drawn] == ["new", r"\$old\$"]


def test_models_of_many_classes_have_a_line_for_each():
    mc = multiclass(["x", "y", "z"])
    ax = report.plot_roc({"a": mc, "b": mc}, Figure().subplots())
    names = [text.get_text().partition(" (")[0] for text in ax.get_legend().get_texts()]
    assert names == [f"{model}, {label}" for model in "ab" for label in mc.classes]


def test_scores_and_confusions_have_axes_for_each_model():
    top, bottom = Figure().subplots(2, 2)
    assert report.plot_scores(MODELS, top, linewidth=3) == list(top)
    assert {patch.get_linewidth() for ax in top for patch in ax.patches} == {3}
    models = {"few": MODELS["new"], "many": confusion(range(20), range(20))}
    report.plot_confusion(models, bottom, cmap="viridis", vmax=0.9)
    assert [ax.get_title().split()[0] for ax in bottom] == ["few", "many"]
    assert [(ax.images[0].cmap.name, ax.images[0].norm.vmax) for ax in bottom] == [
        ("viridis", 0.9)
    ] * 2
    with pytest.raises(ValueError, match="2 models: give as many axes"):
        report.plot_confusion(MODELS, top[0])


def test_the_det_and_gains_plots_draw_the_right_points():
    left, right = Figure().subplots(1, 2)
    det = report.plot_det(MODELS["new"], left).lines[0].get_xydata()
    np.testing.assert_allclose(det.T, metrics.det_curve(Y, SCORES)[:2], atol=1e-12)
    flagged, found = report.plot_gains(MODELS["new"], right).lines[0].get_data()
    assert np.interp(0.1, flagged, found) == pytest.approx(
        Y[SCORES.argsort()[-200:]].sum() / Y.sum()
    )
