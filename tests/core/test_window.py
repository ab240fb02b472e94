import struct
import sys
import zlib
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

import numpy as np
import pytest
from samples import evaluated
from sklearn.metrics import roc_auc_score

import streameval as se
from streameval.storage.envelope import FormatError

GOLDEN = Path(__file__).parents[1] / "golden"
KINDS = [se.BinaryEvaluator, se.ConfusionMatrix, se.MulticlassEvaluator]


def stream(kind, n, seed=0):
    """Labels and predictions with many ties, and a class that comes and goes."""
    rng = np.random.default_rng(seed)
    if kind is se.BinaryEvaluator:
        return rng.integers(2, size=n), rng.random(n).round(2)
    labels = rng.choice(4, size=(2, n), p=[0.5, 0.3, 0.19, 0.01])
    return labels[0], labels[1] if kind is se.ConfusionMatrix else rng.random((n, 4)).round(1)


def recount(kind, *columns):
    ev = kind()
    ev.update_many(*columns)
    return ev


def test_a_batch_longer_than_the_window():
    window = se.Window(se.BinaryEvaluator(), size=3)
    window.update_many([1, 0, 1, 0, 1], [0.1, 0.9, 0.8, 0.2, 0.7])
    assert (window.current().n, window.current().accuracy()) == (3, 1)


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("size", [1, 5, 40])
def test_it_equals_a_recount_at_every_step(kind, size):
    y, s = stream(kind, 300)
    w = np.arange(300) % 3 + 1
    window = se.Window(kind(), size)
    for end in range(1, 301):
        window.update(y[end - 1], s[end - 1], w[end - 1])
        last = slice(max(0, end - size), end)
        assert window.current() == recount(kind, y[last], s[last], w[last])


@pytest.mark.parametrize("kind", KINDS)
def test_it_equals_a_recount_after_batches_of_any_length(kind):
    y, s = stream(kind, 30_000)
    rng = np.random.default_rng(1)
    window, end = se.Window(kind(), 300), 0
    while end < len(y):
        start, end = end, min(len(y), end + rng.choice([0, 1, 20, 299, 300, 301, 3000]))
        window.update_many(y[start:end], s[start:end])
        last = slice(max(0, end - 300), end)
        assert window.current() == recount(kind, y[last], s[last])


@pytest.mark.parametrize("order", ["random", "rising", "falling", "signed"])
def test_the_running_auc_equals_scikit_learns(order):
    rng = np.random.default_rng(2)
    y, w = rng.integers(2, size=9000), rng.lognormal(size=9000)
    s = rng.normal(size=9000) if order == "signed" else rng.random(9000)
    s = {"rising": np.sort(s), "falling": -np.sort(s)}.get(order, s)
    window = se.Window(se.BinaryEvaluator(max_bins=50), 1500)
    for end in range(1, 9001):
        window.update(y[end - 1], s[end - 1], w[end - 1])
        auc, last = window.current().roc_auc(), slice(max(0, end - 1500), end)
        if end % 199 == 0:
            exact = roc_auc_score(y[last], s[last], sample_weight=w[last])
            assert auc == pytest.approx(exact, abs=1e-12)


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("huge", [[1e12], [1e15, 1e15], [1e99], 0.5 ** np.arange(-70.0, 0)])
def test_huge_weights_leave_no_trace(kind, huge):
    y, s = stream(kind, 300)
    w = np.random.default_rng(3).uniform(0.1, 1, 300)
    w[100 : 100 + len(huge)] = huge
    window = se.Window(kind(), 50)
    metrics = ["accuracy", "recall"] + ["roc_auc"] * (kind is not se.ConfusionMatrix)
    for end in range(1, 301):
        window.update(y[end - 1], s[end - 1], w[end - 1])
        last = slice(max(0, end - 50), end)
        fresh = recount(kind, y[last], s[last], w[last])
        for name in metrics:
            expected = pytest.approx(getattr(fresh, name)(), rel=1e-9, abs=1e-12, nan_ok=True)
            assert getattr(window.current(), name)() == expected


@pytest.mark.parametrize("scale", [1, 1e-180])
@pytest.mark.parametrize("kind", KINDS)
def test_a_weight_that_is_huge_only_in_its_own_class_leaves_no_trace(kind, scale):
    window = se.Window(kind(), 4)
    for y, p, w in (1, 1, 1), (0, 0, 1), (1, 1, 1e-14), (1, 0, 1e-14), (0, 0, 1):
        window.update(y, [1 - p, p] if kind is se.MulticlassEvaluator else p, w * scale)
        view = window.current()
    assert (view if kind is se.BinaryEvaluator else view[1]).recall() == 0.5


def test_many_classes_stay_exact():
    rng = np.random.default_rng(4)
    y, s = rng.integers(300, size=60), rng.random((60, 300))
    window, fresh = se.Window(se.MulticlassEvaluator(max_bins=50), 50), se.MulticlassEvaluator()
    window.update_many(y, s)
    fresh.update_many(y[10:], s[10:])
    assert window.current().roc_auc_bounds() == fresh.roc_auc_bounds()


@pytest.mark.parametrize("kind", KINDS)
def test_current_cannot_change_the_window_but_a_copy_is_free(kind):
    y, s = stream(kind, 10)
    window = se.Window(kind(), 5)
    window.update_many(y, s)
    view, before = window.current(), window.to_bytes()
    for name in "update", "update_many", "revert", "merge", "reset":
        with pytest.raises(AttributeError, match="read-only"):
            getattr(view, name)
    kept = view.copy()
    kept.update_many(y, s)
    assert (type(kept), kept.n, (view + view).n, window.current().n) == (kind, 15, 10, 5)
    assert isinstance(view, kind)
    assert window.to_bytes() == before


def test_it_keeps_no_reference_to_the_callers_data():
    template, scores = se.MulticlassEvaluator(), {"a": 0.9, "b": 0.1}
    window = se.Window(template, 5)
    for _ in range(2):
        window.update("a", scores)
    scores["b"] = 1.0
    assert (window.current().accuracy(), template.n) == (1, 0)


def test_a_third_label_is_refused_after_the_second_has_left():
    window = se.Window(se.BinaryEvaluator(pos_label="a"), 1)
    window.update_many(["b", "a"], [0.1, 0.9])
    with pytest.raises(ValueError, match="third"):
        window.update("c", 0.5)


def test_classes_that_mix_text_and_numbers_or_are_ids_are_refused():
    window = se.Window(se.ConfusionMatrix(), 1)
    window.update_many(range(20_000), range(20_000))
    before = window.to_bytes()
    with pytest.raises(ValueError, match="mix text and numbers"):
        window.update("a", "a")
    with pytest.raises(ValueError, match="not ids"):
        window.update_many(range(20_000, 40_000), range(20_000))
    assert window.to_bytes() == before


@pytest.mark.parametrize(
    ("template", "size", "message"),
    [
        (se.BinaryEvaluator(), 0, "expected 1 to"),
        (se.BinaryEvaluator(), 10**9, "expected 1 to"),
        (se.BinaryEvaluator(), "1h", "use TimeWindow"),
        (se.BinaryEvaluator, 5, r"write BinaryEvaluator\(\)"),
        (evaluated([1], [0.5]), 5, "give an empty one"),
        (se.Grouped(se.BinaryEvaluator()), 5, "keep a window for each"),
    ],
)
def test_bad_settings(template, size, message):
    with pytest.raises((TypeError, ValueError), match=message):
        se.Window(template, size)


def test_it_does_not_merge():
    window = se.Window(se.BinaryEvaluator(), 5)
    with pytest.raises(TypeError, match="use TimeWindow"):
        window + window


def test_the_printed_form():
    window = se.Window(se.BinaryEvaluator(), 1000)
    window.update(1, 0.9)
    assert repr(window).startswith("Window of the last 1,000 samples\nBinaryEvaluator: 1 sample")
    assert "last 1,000 samples" in window._repr_html_()


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("by_time", [False, True])
def test_threads_lose_nothing(kind, by_time):
    y, s = stream(kind, 3000)
    window = se.TimeWindow(kind(), "1h") if by_time else se.Window(kind(), 12_000)

    def work(worker):
        for start in range(0, 3000, 100):
            if worker % 2:
                window.update_many(y[start : start + 100], s[start : start + 100])
                window.current().summary()
            else:
                for row in range(start, start + 100):
                    window.update(y[row], s[row])
                    window.current().accuracy()

    interval = sys.getswitchinterval()
    sys.setswitchinterval(1e-5)
    try:
        with ThreadPoolExecutor(4) as pool:
            list(pool.map(work, range(4)))
    finally:
        sys.setswitchinterval(interval)
    assert window.current() == se.merge([recount(kind, y, s)] * 4)


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("by_time", [False, True])
def test_damage_under_a_good_checksum_is_refused_or_harmless(kind, by_time):
    y, s = stream(kind, 3)
    window = se.TimeWindow(kind(), 60) if by_time else se.Window(kind(), 5)
    window.update_many(y, s, [1, 2, 0.5], **({"t": 100} if by_time else {}))
    stored, refused = window.to_bytes()[:-4], 0
    for at in range(14, len(stored), 1 + len(stored) // 500):
        for value in 0, 57, 0xFF:
            data = stored[:at] + bytes([value]) + stored[at + 1 :]
            try:
                twin = se.from_bytes(data + struct.pack("<I", zlib.crc32(data)))
            except FormatError:
                refused += 1
            else:
                assert twin.current().n == 3
    assert refused > 300


@pytest.mark.parametrize(
    ("name", "kind"),
    [("Window", KINDS[0]), ("Window-matrix", KINDS[1]), ("Window-multiclass", KINDS[2])],
)
def test_the_golden_files_open(name, kind):
    window = se.load(GOLDEN / f"{name}.v1.sev")
    y, w = [1, 0, 1, 0], [1, 2, 0.5, 1]
    s = [[0.8, 0.3, 0.2, 0.1], [1, 2, 0, 0], [[0.2, 0.8], [0.7, 0.3], [0.9, 0.1], [0.5, 0.5]]]
    s = s[KINDS.index(kind)]
    kind = partial(kind, logits=False) if kind is se.MulticlassEvaluator else kind
    assert window.current() == recount(kind, y[:3], s[:3], w[:3])
    window.update(y[3], s[3], w[3])
    assert window.current() == recount(kind, y[1:], s[1:], w[1:])
