import inspect
import json
from urllib.parse import urlencode

import numpy as np
import pytest
from sklearn.metrics import precision_score, roc_auc_score

import streameval as se
from streameval.inputs.times import format_time

DAY = 86_400


def get(server, path, **filters):
    return server.json(f"{path}?{urlencode(filters, doseq=True)}")


def test_summary_is_the_evaluators(filled, week):
    ev = se.BinaryEvaluator()
    ev.update_many(week.y[week.labelled], week.s[week.labelled])
    assert filled.json("/v1/summary") == json.loads(json.dumps(ev.summary()))


def test_summary_by_model_period_and_slice(filled, week):
    start, end = week.first + 2 * DAY, week.first + 6 * DAY
    where = ["shop:north", f"shop:{week.odd}"]
    found = get(filled, "/v1/summary", model="v2", start=start, end=format_time(end), where=where)
    rows = week.labelled & (week.t >= start) & (week.t < end) & (week.shop != "south")
    rows[1::2] = False
    assert (found["n"], found["threshold"]) == (rows.sum(), 0.3)
    assert found["roc_auc"] == pytest.approx(roc_auc_score(week.y[rows], -week.s[rows]))


def test_history(filled, week):
    found = get(filled, "/v1/history", where="shop:south", start=week.first + DAY)
    assert len(found) == 6
    for day, row in enumerate(found, 1):
        rows = week.labelled & (week.shop == "south") & ((week.t - week.first) // DAY == day)
        assert row["start"] == format_time(week.first + day * DAY)
        assert row["precision"] == pytest.approx(precision_score(week.y[rows], week.s[rows] >= 0.5))
        assert row["precision_low"] < row["precision"] < row["precision_high"]
    assert len(get(filled, "/v1/history", every="6h")) == 28


def test_status(filled, week):
    status = filled.json("/v1/status")
    assert status["models"]["default"]["labelled"] == week.labelled.sum()
    assert (status["predictions"], "selected" in status) == (12_600, False)
    found = get(filled, "/v1/status", where="shop:north", end=week.first + DAY)["selected"]
    labelled = week.labelled[:1200:3]
    counts = {"predictions": 400, "counted": labelled.sum(), "coverage": labelled.mean()}
    assert found == counts | {"unknown": 0, "partial": False}


def test_alerts(filled, week):
    [alert] = filled.json("/v1/alerts")
    assert (alert["state"], alert["slice"]) == ("firing", {"shop": week.odd})
    assert alert["since"] == format_time(week.first + 5 * DAY)
    for filters in {"model": "default"}, {"where": f"shop:{week.odd}"}, {"start": week.t[-1]}:
        assert get(filled, "/v1/alerts", **filters) == [alert]
    for filters in {"model": "v2"}, {"where": "shop:north"}, {"end": week.first + 5 * DAY}:
        assert get(filled, "/v1/alerts", **filters) == []
    quiet = get(filled, "/v1/alerts", include_quiet="true", where="shop:north")
    assert [alert["state"] for alert in quiet] == ["ok", "ok"]


@pytest.mark.parametrize("path", ["/v1/summary", "/v1/history", "/v1/status", "/v1/alerts"])
@pytest.mark.parametrize(
    ("query", "cause"),
    [
        ("shop=north", "shop: no such filter"),
        ("where=shoe:north", "a tag in ['shop']"),
        ("where=shop", "TAG:VALUE"),
        ("model=v3", "no model is named 'v3'"),
        ("start=yesterday", "start: time 'yesterday' is not ISO 8601"),
        ("end=1800000000000", "not milliseconds"),
        ("start=nan", "start: "),
        ("start=2026-02-01&end=2026-01-01", "is after"),
    ],
)
def test_a_bad_filter_is_named(filled, path, query, cause):
    reply = filled.ask(f"{path}?{query}")
    assert reply.status == 422
    assert cause in reply.json["detail"]


def test_a_zone_whose_plus_was_not_escaped(filled, week):
    day = format_time(week.first + DAY)[:10]
    assert filled.json(f"/v1/summary?end={day}T02:00:00+02:00")["n"] == week.labelled[:1200].sum()


def test_every_point_of_the_slider_equals_a_recount(filled, week):
    points = get(filled, "/dashboard.json", where="shop:north")["points"]
    rows = week.labelled & (week.shop == "north")
    assert len(points) > 50
    for point in points:
        cells = np.bincount(2 * week.y[rows] + (week.s[rows] >= point["threshold"]), minlength=4)
        assert [point[name] for name in ("tn", "fp", "fn", "tp")] == cells.tolist()


def test_the_schema_describes_every_endpoint(filled):
    paths = filled.json("/openapi.json")["paths"]
    reads = ["/v1/summary", "/v1/history", "/v1/status", "/v1/alerts"]
    reads += ["/v1/figures", "/v1/per_class"]
    writes = ["/v1/predictions", "/v1/labels", "/v1/dropped/{sender}"]
    writes += [f"/v1/admin/{name}" for name in ("threshold", "settings", "predictions", "backup")]
    assert paths.keys() == {*reads, *writes, "/v1/classes", "/v1/settings", "/metrics", "/healthz"}
    for path in reads:
        names = {parameter["name"] for parameter in paths[path]["get"]["parameters"]}
        assert names >= {"model", "start", "end", "where"}
    for path, method in (
        ("predictions", se.Monitor.log_prediction),
        ("labels", se.Monitor.log_label),
    ):
        body = paths[f"/v1/{path}"]["post"]["requestBody"]["content"]["application/json"]
        arguments = tuple(inspect.signature(method).parameters)[1:]
        assert tuple(body["schema"]["items"]["properties"]) == arguments
