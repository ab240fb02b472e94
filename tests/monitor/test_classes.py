"""A monitor of many classes, checked against scikit-learn and published figures."""

import json

import numpy as np
import pandas as pd
import pytest
from prometheus_client import CollectorRegistry, generate_latest
from sklearn import metrics

import streameval as se
from streameval.inputs.columns import RowError
from streameval.integrations.prometheus import MonitorCollector
from streameval.monitor import Drift, Drop, Floor, Monitor

DAY = 86_400
NAMES = np.array(["billing", "refund", "other"])


def log_day(m, day, n=3000, mix=(0.5, 0.3, 0.2), right=(0.85, 0.85, 0.85), sure=0.85):
    rng, ids = np.random.default_rng(day), np.arange(n) + day * 10**6
    y = rng.choice(3, n, p=mix)
    said = np.where(rng.random(n) < np.take(right, y), y, (y + rng.integers(1, 3, n)) % 3)
    confidence = rng.uniform(sure - 0.01, sure + 0.01, n)
    predictions = {"id": ids, "y_pred": NAMES[said], "confidence": confidence, "t": day * DAY}
    m.write(predictions | {"k": ids % 2}, {"id": ids, "y_true": NAMES[y]})
    return NAMES[y], NAMES[said]


@pytest.mark.parametrize("form", ["rows of scores", "dicts", "classes"])
def test_the_hpc_log_gives_its_listed_figures(form, data):
    log, names = pd.read_csv(data / "yardstick_hpc_cv.csv"), ["VF", "F", "M", "L"]
    said = {"rows of scores": log[names].to_numpy(), "dicts": log[names].to_dict("records")}
    t = log.index * 600
    with Monitor(
        classes=names if form in said else True, slice_by="fold", label_wait="1d", grace=0
    ) as m:
        m.write(
            {"id": log.index, "y_pred": said.get(form, log.pred), "t": t, "fold": log.Resample},
            {"id": log.index, "y_true": log.obs},
        )
        for _ in range(2):
            for found in m.evaluate().summary(), m.figures():
                assert found["accuracy"] == pytest.approx(0.708681857514, abs=1e-11)
                assert found["f1"] == pytest.approx(0.570451209073, abs=1e-11)
            for row, (_, fold) in zip(m.slices(), log.groupby("Resample"), strict=True):
                assert row["f1"] == pytest.approx(
                    metrics.f1_score(fold.obs, fold.pred, average="macro")
                )
            m.compact()
        if form in said:
            direct = se.BinaryEvaluator(max_bins=1024)
            direct.update_many(log.obs == log.pred, log[names].max(axis=1))
            assert (
                m.calibration().ece() == m.figures()["ece"] == pytest.approx(direct.ece(), abs=1e-4)
            )
        else:
            assert m.figures()["ece"] is None


def test_one_class_against_the_rest():
    m = Monitor(classes=NAMES, slice_by="k")
    y, said = log_day(m, 0)
    assert isinstance(m.evaluate(), se.ConfusionMatrix)
    for row in m.per_class():
        name, direct = row["class"], se.BinaryEvaluator()
        direct.update_many(y == name, (said == name) * 1.0)
        for found in row, m.figures(label=name), m.history(label=name)[0]:
            assert found["flag_rate"] == pytest.approx((said == name).mean())
            assert found["positives"] == (y == name).sum()
            assert found["recall"] == pytest.approx(metrics.recall_score(y == name, said == name))
            assert (found["f1_low"], found["f1_high"]) == pytest.approx(direct.interval("f1"))
    everything = [m.per_class(), m.slices(label="other"), m.drift((0, DAY)), m.status()]
    assert json.loads(json.dumps(everything, allow_nan=False)) == everything


@pytest.mark.parametrize("metric", ["precision", "recall", "f1"])
def test_a_macro_interval_is_as_wide_as_the_spread_between_samples(metric):
    m = Monitor(classes=True, step="1d")
    for day in range(150):
        log_day(m, day, n=300, mix=(0.7, 0.2, 0.1))
    truth, rows = m.figures()[metric], m.history()
    assert np.mean([row[f"{metric}_low"] <= truth <= row[f"{metric}_high"] for row in rows]) > 0.9
    width = np.mean([row[f"{metric}_high"] - row[f"{metric}_low"] for row in rows])
    assert width == pytest.approx(2 * 1.96 * np.std([row[metric] for row in rows]), rel=0.2)


@pytest.mark.parametrize(
    ("change", "fired"),
    [
        ({}, set()),
        ({"right": (0.9, 0.9, 0.65)}, {"recall drop in class 'other'"}),
        (
            {"right": (0.6, 0.6, 0.85), "sure": 0.65},
            {"f1 drop", "accuracy under 0.8", "score drift"},
        ),
        (
            {"mix": (0.2, 0.3, 0.5), "right": (0.85, 0.85, 0.9)},
            {"score drift", "score drift in class 'other'"},
        ),
        ({"sure": 0.98}, {"ece rise", "score drift"}),
    ],
)
def test_rules(change, fired):
    past = (0, 3 * DAY)
    rules = [Drop("f1", past, by=0.05), Drop("recall", past, label="other"), Drop("ece", past)]
    rules += [Floor("accuracy", 0.8), Drift(past), Drift(past, label="other", flag_ratio=1.6)]
    m = Monitor(classes=NAMES, alerts=rules)
    for day in range(4):
        log_day(m, day, **(change if day == 3 else {}))
    states = {alert["rule"]: alert["state"] for alert in m.alerts(include_quiet=True)}
    assert states == {rule.name: "firing" if rule.name in fired else "ok" for rule in rules}


def test_a_saved_matrix_is_a_reference_and_unsuitable_rules_are_refused():
    m, saved = Monitor(classes=NAMES), se.ConfusionMatrix()
    saved.update_many(*log_day(m, 0))
    log_day(m, 1, right=(0.5, 0.5, 0.5))
    assert [alert["state"] for alert in m.alerts([Drop("f1", saved)])] == ["firing"]
    assert m.drift(saved, end=DAY)["class_psi"] == 0
    for monitor, rule, message in [
        (m, Floor("roc_auc", 0.5), "it has accuracy"),
        (m, Floor("recall", 0.5, label="refnud"), "'refnud' is not one of"),
        (Monitor(), Floor("recall", 0.5, label=1), "binary"),
        (Monitor(), Drift(saved), "needs a BinaryEvaluator"),
    ]:
        with pytest.raises(ValueError, match=message):
            monitor.alerts([rule])


def test_a_thousand_classes_have_bounded_series_and_raise_no_alert_by_chance():
    rng, ids = np.random.default_rng(0), np.arange(120_000)
    y = rng.integers(1000, size=len(ids))
    said = np.where(rng.random(len(ids)) < 0.7, y, rng.integers(1000, size=len(ids)))
    m = Monitor(classes=True, alerts=[Drop("f1", (0, 2 * DAY)), Drift((0, 2 * DAY))])
    m.write({"id": ids, "y_pred": said, "t": ids // 40_000 * DAY}, {"id": ids, "y_true": y})
    m.compact()
    assert m.evaluate().f1() == pytest.approx(metrics.f1_score(y, said, average="macro"))
    assert [alert["state"] for alert in m.alerts(include_quiet=True)] == ["ok", "ok"]
    registry = CollectorRegistry()
    registry.register(MonitorCollector(m, max_classes=20))
    text = generate_latest(registry).decode()
    assert text.count("streameval_class_recall{") == 20
    assert "streameval_f1{" in text
    assert not any(name in text for name in ("roc_auc", "flag_rate"))


def test_ties_missing_confidence_and_default_labels():
    m = Monitor(classes=["b", "a"], default_label="a", label_wait="1h")
    for id, y_pred in enumerate([{"a": 0.5, "b": 0.5}, [0.5, 0.5], "a", np.str_("a")]):
        m.log_prediction(id, y_pred, t=0)
    m.log_prediction(2, "a", t=0)
    m.log_prediction("late", "a", t=DAY)
    m.log_label(0, "b")
    assert m.evaluate().matrix(["a", "b"]).tolist() == [[2, 1], [0, 1]]
    assert (m.calibration().n, m.status()["duplicate"]) == (2, 1)


@pytest.mark.parametrize(
    "bad",
    [
        *(
            {"y_pred": y}
            for y in ("c", 0.5, None, {}, {"a": np.nan}, {"a": 0.9, "c": 0.1}, [1, 2, 3])
        ),
        *({"y_pred": y} for y in (se.UNKNOWN, {"a": "x"}, [np.nan, 1])),
        {"confidence": 7},
    ],
    ids=str,
)
def test_a_bad_prediction_is_named(bad):
    with pytest.raises(RowError) as error:
        Monitor(classes=["a", "b"]).write(
            [{"id": 1, "y_pred": "a"}, {"id": 2, "y_pred": "a"} | bad]
        )
    assert (error.value.row, [error.value.argument]) == (1, list(bad))


def test_learned_classes_are_of_one_form_and_declared_ones_can_grow(tmp_path):
    with Monitor(tmp_path / "m.db", classes=True) as one, Monitor(tmp_path / "m.db") as other:
        one.write([{"id": 1, "y_pred": 7}], [{"id": 1, "y_true": 7.0}])
        other.log_label(2, "7")
        with pytest.raises(se.EventsLost, match="mix text and numbers"):
            other.flush()
        assert (one.evaluate().classes, one.status()["refused"]) == ([7], 1)
    m = Monitor(classes=["a", "b"])
    m.configure(classes=["c", "b", "a"])
    m.write([{"id": 1, "y_pred": [0.1, 0.2, 0.7]}], [{"id": 1, "y_true": "c"}])
    assert m.evaluate().accuracy() == 1
    with pytest.raises(ValueError, match="must keep 'c'"):
        m.configure(classes=["a", "b"])
    with pytest.raises(ValueError, match="needs a monitor with `classes`"):
        Monitor().log_prediction(1, 0.5, confidence=0.5)


def test_one_score_is_refused_with_the_cure():
    with pytest.raises(ValueError, match="one score, but this monitor has many classes"):
        Monitor(classes=True).log_prediction(1, 0.7)
