"""Every request goes to 127.0.0.1. Other names and origins appear in headers only."""

import socket

import pytest

pytest.importorskip("fastapi", reason="the server extra is not installed")

from streameval.server import running
from streameval.server.protocol import check_token

TOKEN = "0123456789abcdef-secret"
ROWS = [{"id": 1, "y_pred": 0.5}]
READS = ["/v1/summary", "/v1/history", "/v1/status", "/v1/alerts", "/metrics", "/dashboard.json"]


@pytest.fixture(scope="module")
def locked(start_shared):
    return start_shared("serve", "m.db", token=TOKEN)


@pytest.fixture
def binds(monkeypatch):
    """The addresses that would have been bound. None is."""
    asked = []

    def create_server(address, **options):
        asked.append(address[0])
        raise OSError(0, "not in a test")

    monkeypatch.setattr(socket, "create_server", create_server)
    return asked


@pytest.mark.parametrize("host", ["0.0.0.0", "::", "", "0", "192.0.2.1", "127.0.0.1.invalid"])
def test_other_addresses_need_a_token(binds, host):
    with pytest.raises(ValueError, match="set STREAMEVAL_TOKEN"):
        running.listen(host, 0, {})
    assert binds == []
    with pytest.raises(OSError, match="not in a test"):
        running.listen(host, 0, {"STREAMEVAL_TOKEN": TOKEN})
    assert binds == [host]


@pytest.mark.parametrize("token", [None, "", " \n"])
def test_the_command_refuses_before_it_makes_a_file(binds, monkeypatch, tmp_path, token):
    from streameval.cli.serve import run

    if token is not None:
        monkeypatch.setenv("STREAMEVAL_TOKEN", token)
    (tmp_path / "m.toml").write_text('host = "0.0.0.0"')
    for config, options in (None, {"host": "0.0.0.0"}), (tmp_path / "m.toml", {}):
        with pytest.raises(ValueError, match="set STREAMEVAL_TOKEN"):
            run(str(tmp_path / "m.db"), config, options)
    assert (binds, (tmp_path / "m.db").exists()) == ([], False)


def test_a_weak_token_is_refused_and_not_shown():
    assert check_token(f"{TOKEN}\r\n") == TOKEN
    for token in "hunter2", "hunter2" * 3 + "é", "hunter2\n" * 3:
        with pytest.raises(ValueError, match="16 or more") as caught:
            check_token(token)
        assert "hunter2" not in str(caught.value)


@pytest.mark.parametrize(
    "given", [None, "Bearer", f"Bearer {TOKEN[:-1]}", f"Bearer {TOKEN}x", "Bearer é", TOKEN]
)
def test_reading_and_writing_need_the_token(locked, given):
    for path in *READS, "/openapi.json", "/static/../v1/status", f"/v1/status?token={TOKEN}":
        assert locked.ask(path, Authorization=given).status == 401
    for path in "/v1/predictions", "/v1/labels":
        assert locked.ask(path, ROWS, Authorization=given).status == 401
    assert locked.ask("/v1/dropped/a?total=1", method="PUT", Authorization=given).status == 401
    assert locked.json("/v1/status")["predictions"] == 0


def test_with_the_token_any_name_will_do(locked):
    for path in READS:
        assert locked.ask(path, Host="monitor.invalid").status == 200
    assert locked.json("/openapi.json")["paths"]["/v1/labels"]["post"]["security"]
    assert TOKEN not in (locked.folder / "server.log").read_text()


def test_only_what_holds_no_data_is_open(locked):
    for path in "/", "/healthz", "/static/dashboard.js":
        assert locked.ask(path, Authorization=None).status == 200


@pytest.mark.parametrize(
    "host", ["rebound.invalid:8350", "localhost.invalid", "127.0.0.1.invalid", "0.0.0.0", "["]
)
def test_with_no_token_other_names_are_refused(filled, host):
    for path in "/", *READS:
        assert filled.ask(path, Host=host).status == 403
    assert filled.ask("/v1/labels", [], Host=host, Origin=f"http://{host}").status == 403


@pytest.mark.parametrize("host", ["localhost:9000", "LOCALHOST", "[::1]:8350", "127.0.0.1"])
def test_loopback_names_are_served(filled, host):
    assert filled.ask("/v1/labels", [], Host=host, Origin=f"http://{host}").status == 200


@pytest.mark.parametrize(
    "headers",
    [
        {"Origin": "http://127.0.0.1:1"},
        {"Origin": "https://site.invalid"},
        {"Origin": "null"},
        {"Sec_Fetch_Site": "same-site"},
        {"Sec_Fetch_Site": "cross-site", "Sec_Fetch_Dest": "iframe"},
    ],
)
def test_other_origins_are_refused(filled, locked, headers):
    for server in filled, locked:
        for method, body in ("GET", None), ("POST", []), ("OPTIONS", None):
            reply = server.ask(
                "/v1/status" if body is None else "/v1/labels", body, method, **headers
            )
            assert reply.status == 403
            assert "Access-Control-Allow-Origin" not in reply.headers


def test_a_link_from_elsewhere_opens_but_a_form_does_not_post(filled):
    headers = {"Sec_Fetch_Site": "cross-site", "Sec_Fetch_Dest": "document"}
    assert filled.ask("/v1/status", **headers).status == 200
    assert filled.ask("/v1/labels", [], **headers).status == 403


@pytest.mark.parametrize(
    "kind", [None, "text/plain; application/json", "application/x-www-form-urlencoded"]
)
def test_the_types_that_need_no_preflight_are_refused(filled, kind):
    assert filled.ask("/v1/labels", [], Content_Type=kind).status == 415


def test_there_are_no_pages_that_load_from_the_network(filled):
    assert [filled.ask(path).status for path in ("/docs", "/redoc")] == [404, 404]
    assert "default-src 'self'" in filled.ask("/").headers["Content-Security-Policy"]
