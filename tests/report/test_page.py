import base64
import inspect
from xml.etree import ElementTree

import matplotlib
import numpy as np
import pytest
from browser import browser, page  # noqa: F401
from pairs import PAIRS
from shown import ODD_NAMES, STATES, binary, class_stream, confusion, grouped, multiclass, stream
from sklearn import metrics

import streameval as se
from streameval.report.page import render

pytestmark = pytest.mark.filterwarnings("error")
# A new tab takes as long as a page does, and these pages have no scripts to leave anything behind.
shared_page = pytest.fixture(scope="module")(inspect.unwrap(page))


@pytest.fixture
def show(shared_page, tmp_path):
    """Open a state's page from a file, and check what must hold for every page."""
    tab = shared_page

    def open_page(state, **options):
        tab.requests.clear()
        tab.problems.clear()
        tab.set_viewport_size({"width": 1280, "height": 900})
        path = tmp_path / "report.html"
        path.write_text(render(state, **options), encoding="utf-8")
        tab.goto(path.as_uri())
        assert [url for url in tab.requests if not url.startswith("data:")] == [path.as_uri()]
        assert tab.problems == []
        assert tab.evaluate("[...document.images].every(image => image.naturalWidth > 0)")
        assert not {"nan", "None"} & set(tab.inner_text("body").split())
        tab.set_viewport_size({"width": 360, "height": 700})
        assert tab.evaluate("document.documentElement.scrollWidth") <= 360
        return tab

    return open_page


def rows(tab, section):
    found = tab.locator(f"#{section} tbody tr").evaluate_all(
        "rows => rows.map(row => [...row.cells].map(cell => cell.innerText.trim()))"
    )
    return {name: cells for name, *cells in found}


def pictures(tab):
    return tab.evaluate("[...document.images].map(image => image.alt)")


def test_a_binary_page_has_the_right_figures(show):
    y, scores = stream()
    ev = binary(y, scores)
    tab = show(ev, title="Night run", notes=["3 rows were skipped."])
    assert tab.title() == tab.inner_text("h1") == "Night run"
    assert "3 rows were skipped." in tab.inner_text("header")
    assert tab.inner_text("#size").startswith(f"2,000 samples · {y.sum()} positive")
    shown = rows(tab, "metrics")
    assert shown["ROC AUC"] == [
        f"{metrics.roc_auc_score(y, scores):.4f}",
        "{:.4f} to {:.4f}".format(*ev.interval("roc_auc")),
    ]
    assert shown["Log loss"] == [f"{metrics.log_loss(y, scores):.4f}", ""]
    counts = [[cell.split()[0] for cell in row] for row in rows(tab, "confusion").values()]
    expected = metrics.confusion_matrix(y, scores >= 0.5, labels=[True, False])
    assert counts == [[f"{cell:,}" for cell in row] for row in expected]
    assert pictures(tab) == [
        "ROC curve",
        "Precision-recall curve",
        "DET curve",
        "Cumulative gains",
        "Calibration",
        "Scores by class",
    ]


def test_segments_have_their_own_figures(show):
    y, scores = stream()
    shown = rows(show(grouped(se.BinaryEvaluator(), y, scores, ["DE", "FR"])), "segments")
    for at, key in enumerate(["DE", "FR"]):
        auc = metrics.roc_auc_score(y[at::2], scores[at::2])
        assert shown[key][:3] == ["1,000", str(y[at::2].sum()), f"{auc:.4f}"]


def test_classes_have_their_own_figures(show):
    classes = ["cat", "dog", "fox"]
    y, scores = class_stream(classes)
    tab = show(multiclass(classes))
    predicted = [classes[at] for at in scores.argmax(axis=1)]
    expected = metrics.precision_recall_fscore_support(y, predicted, average=None)
    for cells, *values, support in zip(rows(tab, "classes").values(), *expected, strict=True):
        assert cells[:4] == [f"{support:,}", *(f"{value:.4f}" for value in values)]
    auc = metrics.roc_auc_score(y, scores, multi_class="ovr")
    assert rows(tab, "metrics")["ROC AUC (macro)"][0] == f"{auc:.4f}"


def test_many_labels_have_a_row_and_a_curve_each(show):
    y, s = [[1, 0], [1, 1], [0, -1], [0, 0]], [[0.9, 0.6], [0.4, 0.8], [0.2, 0.5], [0.1, 0.3]]
    state = se.Grouped(se.MultilabelEvaluator(["toxic", "insult"], ignore=-1))
    state.update_many(y, s, key=["DE", "DE", "FR", "FR"])
    tab = show(state)
    assert "4 samples · 2 labels · 2 segments" in tab.inner_text("#size")
    assert rows(tab, "classes")["toxic"][:3] == ["2", "1.0000", "0.5000"]
    assert rows(tab, "metrics")["Hamming loss"][0] == f"{2 / 7:.4f}"
    assert "Unknown entries are left out: 1." in tab.inner_text("#metrics")
    assert pictures(tab) == [
        "ROC curve",
        "Precision-recall curve",
        "Calibration",
        "Scores by class",
    ]


def test_a_thousand_classes_get_a_picture_and_a_list_of_mistakes(show):
    tab = show(confusion([*range(1000), 5, 5], [*range(1000), 700, 700]))
    assert pictures(tab) == ["Confusion matrix"]
    assert rows(tab, "mistakes") == {"5 → 700": ["2"]}
    assert len(rows(tab, "classes")) == 1000


def test_logits_get_what_is_defined_and_the_reason_for_the_rest(show):
    tab = show(STATES["logits"]())
    assert list(rows(tab, "metrics")) == [
        "ROC AUC",
        "Average precision",
        "KS",
        "Gini",
        "Precision in the top 1%",
        "Lift in the top 1%",
        "Lift in the top 10%",
        "Recall at 1% FPR",
    ]
    assert "a threshold must be named" in tab.inner_text("#confusion")
    assert "Calibration" not in pictures(tab)


def test_users_text_stays_text(show):
    names = [*ODD_NAMES, "日本語", "{{ 7 * 7 }}", "x" * 500]
    title = "</title><script>alert(1)</script>" + "y" * 200
    state = grouped(se.MulticlassEvaluator(names), *class_stream(names), names)
    tab = show(state, title=title, notes=["<b>bold</b>"])
    assert tab.title() == tab.inner_text("h1") == title
    assert "<b>bold</b>" in tab.inner_text("header")
    assert tab.locator("script, header b, table img").count() == 0
    printable = {name for name in names if name.isprintable() and len(name) < 60}
    for section in "segments", "classes", "confusion":
        assert printable < set(rows(tab, section))
    svg = base64.b64decode(tab.get_attribute("img", "src").partition(",")[2])
    legend = {text.partition(" (AUC")[0] for text in ElementTree.fromstring(svg).itertext()}
    assert {"$5 to $10", "a&b", "日本語"} < legend


@pytest.mark.parametrize("name", STATES)
def test_every_state_has_a_page(show, name):
    state = STATES[name]()
    n = state.current().n if "window" in name else state.n
    size = show(state).inner_text("#size")
    assert size.startswith(f"{n:,} {'weighted ' * (name == 'tiny')}sample")


def test_the_page_depends_on_the_state_alone():
    ev = binary([0, 1], [-2, 3])
    plain = render(ev)
    with matplotlib.rc_context({"axes.facecolor": "black", "svg.fonttype": "path"}):
        assert render(ev.copy()) == plain
        assert matplotlib.rcParams["axes.facecolor"] == "black"


def test_a_comparison_has_verdicts_pictures_and_segments(show):
    y, a, b = PAIRS["unrelated models"](np.random.default_rng(0), 3000)
    scores = {"old": a, "<b>$new$": b**3, "same": a}
    template = se.Comparison(dict.fromkeys(scores, se.BinaryEvaluator()))
    state, window = se.Grouped(template), se.Window(template, 1000)
    assert "no samples" in show(state).inner_text("main")
    state.update_many(y, scores, key=np.where(np.arange(3000) % 2, "DE", "FR"))
    tab = show(state)
    assert pictures(tab) == ["Differences", "ROC curves"]
    first, second = tab.locator(".tests").all_inner_texts()
    assert first.startswith("<b>$new$ against old")
    assert f"{state.total().test('recall', '<b>$new$').low:+.4f}" in first
    assert "better" in first
    assert second.count("not yet known") == 8
    assert rows(tab, "segments")["FR"][-1] == "not yet known"
    window.update_many(y, scores)
    text = show(window).inner_text("main")
    assert "no verdict" in text
    assert "better" not in text
    labels = se.Comparison(dict.fromkeys("ab", se.ConfusionMatrix()))
    labels.update(1, {"a": 1, "b": 0})
    assert pictures(show(labels)) == ["Differences"]
