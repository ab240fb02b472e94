"""Many classes, unknown outcomes, changes and repair over HTTP, and who may do which."""

import urllib.request

import numpy as np
import pytest

import streameval as se

TOKENS = {name: f"{name}-0123456789abcdef" for name in ("", "READ_", "WRITE_", "ADMIN_")}
ROW = [{"id": 1, "y_pred": 0.6, "t": "2026-03-01"}]
ADMIN = [
    ("/v1/admin/threshold", {"threshold": 0.7, "since": "2026-03-01"}, "PUT"),
    ("/v1/admin/settings", {"slice_by": ["k"], "retain": None}, "PATCH"),
    ("/v1/admin/predictions?end=2026-01-01", None, "DELETE"),
]


def test_each_token_has_only_its_own_rights(start, monkeypatch, tmp_path):
    for name, token in TOKENS.items():
        monkeypatch.setenv(f"STREAMEVAL_{name}TOKEN", token)
    server = start("serve", "m.db", token=TOKENS[""])

    def statuses(*request):
        return [server.ask(*request, Authorization=f"Bearer {t}").status for t in TOKENS.values()]

    assert statuses("/v1/predictions", ROW) == [200, 403, 200, 200]
    for path in "/v1/summary", "/v1/status", "/v1/settings", "/metrics", "/dashboard.json":
        assert statuses(path) == [200, 200, 403, 200]
    for request in ADMIN:
        assert statuses(*request) == [403, 403, 403, 200]
    for name in "", "READ_", "WRITE_":
        assert server.ask("/v1/admin/backup", Authorization=f"Bearer {TOKENS[name]}").status == 403

    with se.Client(server.url) as client:  # with the token that cannot read
        client.write([{"id": 2, "y_pred": 0.8, "tags": {"k": "x"}}], {"id": [1, 2], "y_true": 1})
    assert server.json("/v1/summary")["recall"] == 0.5
    assert server.json("/v1/summary?where=k:x")["partial"]
    assert "'x'" in server.ask("/v1/history?where=k:X").headers["Streameval-Hint"]

    admin = {"Authorization": f"Bearer {TOKENS['ADMIN_']}"}
    request = urllib.request.Request(f"{server.url}/v1/admin/backup", headers=admin)
    with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(request) as reply:
        (tmp_path / "copy.db").write_bytes(reply.read())
    assert server.ask("/v1/admin/predictions", None, "DELETE", **admin).status == 422
    assert server.ask("/v1/admin/predictions?model=default", None, "DELETE", **admin).json == {
        "deleted": 2
    }
    with se.Monitor(tmp_path / "copy.db") as copy:
        assert copy.evaluate().n == 2


def test_nothing_is_deleted_or_configured_on_a_server_with_no_admin_token(filled):
    for request in ADMIN:
        reply = filled.ask(*request)
        assert (reply.status, "STREAMEVAL_ADMIN_TOKEN" in reply.text) == (403, True)


@pytest.mark.parametrize("names", [["b", "a", "c"], [2, 0, 1]])
def test_many_classes_mean_the_same_through_a_client_and_over_http(names, start):
    server = start("serve", "m.db", *(f"--class={name}" for name in names))
    rng, ids, direct = np.random.default_rng(0), np.arange(200), se.Monitor(classes=names)
    scores, y = rng.dirichlet([1, 1, 1], 200), [names[k] for k in rng.integers(3, size=200)]
    with se.Client(server.url, classes=names) as client:
        for logger in direct, client:
            logger.write({"id": ids, "y_pred": scores, "t": 0}, {"id": ids, "y_true": y})
            logger.log_prediction("bare", names[0], t=0)
            logger.log_prediction("sure", names[1], t=0, confidence=0.75)
            logger.log_labels({"id": ["bare", "sure", 0], "y_true": [*names[:2], se.UNKNOWN]})
    rows = [{"id": "dict", "y_pred": {names[0]: 0.2, names[2]: 0.8}, "t": 0}]
    labels = [{"id": "dict", "y_true": names[2]}, {"id": 1, "y_true": {"unknown": True}}]
    server.json("/v1/predictions", rows), server.json("/v1/labels", labels)
    direct.write(rows, [labels[0], {"id": 1, "y_true": se.UNKNOWN}])

    assert server.json("/v1/per_class") == direct.per_class()
    assert server.json("/v1/figures") == direct.figures()
    query = f"every=1mo&tz=Asia/Kolkata&label={names[0]}"
    assert server.json(f"/v1/history?{query}") == direct.history(
        "1mo", tz="Asia/Kolkata", label=names[0]
    )
    assert server.json("/v1/summary")["calibration"]["ece"] == direct.calibration().ece()
    assert server.json("/v1/status")["unknown"] == 2
    assert server.ask("/v1/labels", [{"id": 1, "y_true": None}]).status == 422
