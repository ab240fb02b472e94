import datetime
import json

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from sklearn import metrics
from threads import in_threads

import streameval as se

OVERFLOW = se.Grouped.OVERFLOW


def stream(n, keys, seed=0):
    rng = np.random.default_rng(seed)
    labels = rng.integers(2, size=n)
    return labels, (rng.random(n) + labels / 3) * 0.75, rng.integers(keys, size=n)


def fed(y, s, key, w=None, template=None, **settings):
    g = se.Grouped(template or se.BinaryEvaluator(), **settings)
    g.update_many(y, s, w, key=key)
    return g


def plain(y, s, w=None, make=se.BinaryEvaluator):
    ev = make()
    ev.update_many(y, s, w)
    return ev


@pytest.mark.parametrize("n", [300, 6000])  # Rows are dealt out one by one, or sorted.
@pytest.mark.parametrize("kind", [se.BinaryEvaluator, se.ConfusionMatrix, se.MulticlassEvaluator])
def test_each_group_is_the_evaluator_of_its_rows(kind, n):
    y, s, keys = stream(n, 12)
    p = {se.ConfusionMatrix: (s * 5).astype(int), se.MulticlassEvaluator: np.c_[1 - s, s]}
    p = p.get(kind, s)
    w = (np.arange(n) % 3) * (keys != 4)
    g = fed(y, p, keys, w, kind(), max_groups=8)
    assert g.keys() == [0, 1, 2, 3, 5, 6, 7, 8, OVERFLOW]
    for key, group in g.items():
        rows = keys > 8 if key is OVERFLOW else keys == key
        assert group == plain(y[rows], p[rows], w[rows], kind)
    assert g.total() == plain(y, p, w, kind)


def test_the_table_is_that_of_pandas_and_scikit_learn(data):
    log = pd.read_csv(data / "yardstick_hpc_cv.csv")
    columns = ["F", "L", "M", "VF"]
    g = fed(log.obs, log[columns], log.Resample, template=se.MulticlassEvaluator())
    table = pd.DataFrame(g.table()).set_index("key")
    for name, fold in log.groupby("Resample"):
        auc = metrics.roc_auc_score(fold.obs, fold[columns], multi_class="ovr")
        assert table.roc_auc[name] == g.read("roc_auc", key=name) == pytest.approx(auc, abs=1e-12)
        assert table.n[name] == len(fold)
    assert g.read("roc_auc", average="weighted") == pytest.approx(0.868317867353, abs=1e-12)


DAYS = [datetime.date(2026, 3, day) for day in (2, 1, 2)]
TIMES = [datetime.datetime(2026, 3, 1, hour) for hour in (2, 1, 2)]
PAIRS = [("DE", 1), ("DE", 2), ("FR", 1)]
FRAME = {"country": ["DE", "DE", "FR"], "device": [1, 2, 1]}


@pytest.mark.parametrize(
    ("column", "keys"),
    [
        ("DE", ["DE"] * 3),
        (np.int8(3), [3] * 3),
        (np.array(["b", "a", "b"]), ["b", "a", "b"]),
        (np.array([True, False, True]), [True, False, True]),
        (np.array([2.0, np.nan, -0.0]), [2, None, 0]),
        (["a", float("nan"), None], ["a", None, None]),
        (pd.Series(["a", None, "b"]), ["a", None, "b"]),
        (pd.Series(["a", None, "b"], dtype="category"), ["a", None, "b"]),
        (pd.Series([2**60 + 1, None, 2**60], dtype="Int64"), [2**60 + 1, None, 2**60]),
        (pl.Series([2**60 + 1, None, 2**60]), [2**60 + 1, None, 2**60]),
        (pl.Series(["a", None, "b"]), ["a", None, "b"]),
        (pa.array([1, None, 1]), [1, None, 1]),
        (pl.Series(DAYS), DAYS),
        (pd.Series([*TIMES[:2], None], dtype="datetime64[ns]"), [*TIMES[:2], None]),
        (pd.Series(TIMES).dt.tz_localize("UTC").dt.tz_convert("Asia/Tokyo"), TIMES),
        (PAIRS, PAIRS),
        (pd.Series(PAIRS), PAIRS),
        (pd.MultiIndex.from_tuples(PAIRS), PAIRS),
        (np.array(PAIRS, object), PAIRS),
        ((FRAME["country"], np.array(FRAME["device"])), PAIRS),
        (pd.DataFrame(FRAME), PAIRS),
        (pl.DataFrame(FRAME), PAIRS),
        (pa.table(FRAME), PAIRS),
    ],
)
def test_every_form_of_keys_gives_the_same_state(column, keys):
    y, s = [0, 1, 1], [0.1, 0.5, 0.9]
    expected = se.Grouped(se.BinaryEvaluator())
    for label, score, key in zip(y, s, keys, strict=True):
        expected.update(label, score, key=key)
    g = fed(y, s, column)
    assert g == expected == se.from_bytes(g.to_bytes())
    assert set(g) == set(keys)
    assert json.loads(json.dumps(g.summary(), allow_nan=False)) == g.summary()


def test_a_tuple_of_values_is_refused_as_the_key_of_a_batch():
    with pytest.raises(TypeError, match="one key or a column"):
        fed([0, 1], [0.1, 0.9], ("DE", "web"))


def test_a_key_that_is_pooled_in_one_shard_is_pooled_in_the_merge():
    crowded = fed([0, 1, 1], [0.1, 0.5, 0.9], ["a", "b", "c"], max_groups=2)
    total = fed([0], [0.3], ["c"], max_groups=50) + crowded
    assert total.keys() == ["a", "b", OVERFLOW]
    assert (total[OVERFLOW].n, total.n, total.max_groups) == (2, 4, 2)
    assert total.summary()["overflow"]["n"] == 2
    assert "(overflow)" in repr(total)
    with pytest.raises(KeyError, match="pooled past max_groups=2"):
        total["c"]


def test_a_pooled_key_gets_no_group_with_only_some_of_its_samples():
    g = fed([0, 1, 1], [0.1, 0.5, 0.9], ["a", "b", "c"], max_groups=2)
    g.revert(0, 0.1, key="a")
    g.update(0, 0.2, key="c")
    assert g.keys() == ["b", OVERFLOW]
    g.revert(0, 0.2, key="c")
    g.revert(1, 0.9, key="c")
    assert g == fed([1], [0.5], ["b"], max_groups=2)


def test_ids_as_keys_take_no_more_than_the_cap():
    y, s, _ = stream(50_000, 1)
    g = fed(y, s, np.arange(50_000)[::-1], max_groups=20)
    assert g.keys() == [*range(20), OVERFLOW]
    assert g.total() == plain(y, s)
    assert g[OVERFLOW].n == 49_980


def test_labels_must_agree_across_groups_and_shards():
    def make(key, label):
        return fed([label], [0.5], [key], template=se.BinaryEvaluator(pos_label="yes"))

    g = make("DE", "no")
    for attempt in (
        lambda: g.update("No", 0.5, key="FR"),
        lambda: g.update_many(["No"], [0.5], key="FR"),
        lambda: g.merge(make("FR", "No")),
    ):
        with pytest.raises(ValueError, match="third"):
            attempt()
        assert g == make("DE", "no")


def test_a_merge_checks_the_settings_and_takes_the_smaller_bins():
    y, s, keys = stream(200, 2)
    g = fed(y[keys == 0], s[keys == 0], 0)
    with pytest.raises(ValueError, match=r"None and 0\.7"):
        g.merge(se.Grouped(se.BinaryEvaluator(threshold=0.7)))
    with pytest.raises(TypeError, match="ConfusionMatrix into a BinaryEvaluator"):
        g.merge(se.Grouped(se.ConfusionMatrix()))
    small = se.BinaryEvaluator(max_bins=10)
    g.merge(fed(y[keys == 1], s[keys == 1], 1, template=small))
    assert g == fed(y, s, keys, template=small)


def test_a_revert_under_the_wrong_key_or_after_rounding_changes_nothing():
    y, s, keys = stream(30, 3)
    for max_bins, key, message in (None, keys[0] ^ 1, "cannot revert"), (20, keys[0], "rounded"):
        g = fed(y, s, keys, template=se.BinaryEvaluator(max_bins=max_bins))
        before = g.to_bytes()
        with pytest.raises(ValueError, match=message):
            g.revert(y[0], s[0], key=key)
        assert g.to_bytes() == before


def test_a_class_that_the_total_has_given_up_can_come_back():
    g = fed([0, 0], [0, 0], ["a", "b"], template=se.ConfusionMatrix())
    for label in range(1, 200):
        key = "a" if label == 1 else "b"
        g.update(label, 0, key=key)
        g.revert(label, 0, key=key)
    g.update(1, 0, key="a")
    assert g == fed([0, 0, 1], [0, 0, 0], ["a", "b", "a"], template=se.ConfusionMatrix())


def test_nothing_handed_in_or_out_can_change_the_groups():
    template = se.BinaryEvaluator()
    g = fed([0, 1], [0.1, 0.9], "DE", template=template)
    for ev in template, g["DE"], g.total(), g.template(), g.items()[0][1]:
        ev.update(1, 0.5)
    for verb in "reset", "_clear", "n", "nonsense":
        with pytest.raises(ValueError, match="not a metric"):
            g.read(verb)
    assert g == fed([0, 1], [0.1, 0.9], "DE")


@pytest.mark.parametrize(
    "template", [se.BinaryEvaluator, plain([1], [0.5]), se.Grouped(se.ConfusionMatrix()), None]
)
def test_the_template_must_be_an_empty_evaluator(template):
    with pytest.raises((TypeError, ValueError), match="expected an"):
        se.Grouped(template)


def test_the_printed_form_is_short_and_keeps_keys_as_text():
    y, s, keys = stream(3000, 500)
    assert len(repr(fed(y, s, keys)).splitlines()) < 40
    g = fed([0, 1], [0.1, 0.9], ["<b>", "\x1b[2J"])
    assert "\x1b" not in repr(g)
    assert "<b>" not in g._repr_html_()
    assert repr(g).splitlines()[5].split() == ["(total)", "2", *["1.0000"] * 6]


@pytest.mark.parametrize("kind", [se.BinaryEvaluator, se.ConfusionMatrix])
def test_threads_lose_nothing(kind):
    y, s, keys = stream(8000, 9)
    s = s if kind is se.BinaryEvaluator else (s * 40).astype(int)
    g = se.Grouped(kind(), max_groups=6)

    def work(start):
        for at in range(start, len(y), 80):
            for row in range(at, at + 10):
                g.update(y[row], s[row], key=keys[row])
            rows = slice(at + 10, at + 20)
            g.update_many(y[rows], s[rows], key=keys[rows])
            g.read("f1")
            with g.guard:
                assert sum(row["n"] for row in g.table("accuracy")) == g.n

    in_threads(work, range(0, 80, 20))
    assert g == fed(y, s, keys, template=kind(), max_groups=6)


def test_a_key_that_reads_like_a_special_row_is_quoted():
    printed = repr(fed([1, 0, 1], [0.9, 0.1, 0.8], ["(missing)", None, "(total)"]))
    names = [line.split()[0] for line in printed.splitlines()[3:7]]
    assert names == ["'(missing)'", "'(total)'", "(missing)", "(total)"]
