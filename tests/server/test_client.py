import http.server
import json
import logging
import math
import os
import ssl
import subprocess
import sys
import threading
import time
from pathlib import Path

import pyarrow as pa
import pytest
import trustme

import streameval as se
from streameval.server.client import Client

TOKEN = "0123456789abcdef-secret"


@pytest.fixture(scope="module")
def server(start_shared):
    return start_shared("serve", "m.db", "--slice-by", "os", token=TOKEN)


@pytest.fixture
def stand_in(request, tmp_path, monkeypatch):
    """Answers with `replies` in turn, and then acknowledges. It waits while `open` is cleared."""

    class Handler(http.server.BaseHTTPRequestHandler):
        protocol_version = "HTTP/1.1"
        disable_nagle_algorithm = True

        def do_POST(self):
            site.asked.append((self.client_address, time.monotonic()))
            rows = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            site.open.wait()
            if site.replies:
                status, text, *headers = site.replies.pop(0)
            else:
                status, text, headers = 200, json.dumps({"received": len(rows)}), []
                site.stored += [(self.path, row["id"]) for row in rows]
            self.send_response(status)
            for header in [("Content-Length", len(text)), *headers]:
                self.send_header(*header)
            self.end_headers()
            self.wfile.write(text.encode())

        def do_PUT(self):
            self.send_response(204)
            self.end_headers()

        def log_message(self, *arguments):
            pass

    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), Handler) as site:
        site.replies, site.stored, site.asked, site.open = [], [], [], threading.Event()
        site.url = f"http://127.0.0.1:{site.server_port}"
        if getattr(request, "param", None) == "https":
            authority, context = trustme.CA(), ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
            authority.issue_cert("127.0.0.1").configure_cert(context)
            authority.cert_pem.write_to_path(tmp_path / "ca.pem")
            monkeypatch.setenv("SSL_CERT_FILE", str(tmp_path / "ca.pem"))
            site.socket = context.wrap_socket(site.socket, server_side=True)
            site.url = site.url.replace("http", "https")
        site.open.set()
        threading.Thread(target=site.serve_forever, args=(0.01,)).start()
        yield site
        site.open.set()
        site.shutdown()


def test_it_gives_what_a_local_monitor_does(server, week):
    def log(logger):
        logger.log_prediction("inf", math.inf, model="a", w=2.5, tags={"os": 7, "other": "x"})
        logger.log_prediction("dict", {True: 0.25, False: 0.75}, model="a", tags={"os": None})
        logger.log_labels([{"id": "inf", "y_true": True}, {"id": "dict", "y_true": 1}])
        logger.log_label("dict", 0)
        ids = range(len(week.s))
        logger.log_predictions(
            {"id": ids, "y_pred": week.s, "t": week.t, "model": "a", "os": week.shop}
        )
        logger.log_labels({"id": ids, "y_true": week.y})

    with (
        Client(server.url, token=TOKEN, slice_by="os") as client,
        se.Monitor(slice_by="os") as local,
    ):
        log(client), log(local)
        client.flush()
        remote = se.Monitor(server.folder / "m.db")
        assert remote.evaluate(model="a") == local.evaluate(model="a")
        assert remote.slices(model="a") == local.slices(model="a")
        assert (client.buffered, client.dropped) == (0, 0)


def test_it_sends_in_the_background(server):
    with Client(server.url, token=TOKEN) as client:
        client.log_prediction(1, 0.5, model="unflushed")
        deadline = time.monotonic() + 30
        while "unflushed" not in server.json("/v1/status")["models"]:
            assert time.monotonic() < deadline
            time.sleep(0.05)


def test_events_that_the_server_refuses_do_not_cost_the_rest(server, caplog):
    client = Client(server.url, token=TOKEN)
    for i in range(300):
        client.log_prediction(f"b{i}", 0.5, model="b")
        client.log_label(f"b{i}", "yes" if i % 3 == 0 else f"typo{i}" if i in (7, 8) else 1)
    with pytest.raises(se.EventsLost, match="102 events"):
        client.close()
    assert (server.json("/v1/summary?model=b")["n"], client.dropped) == (198, 102)
    assert "label 'yes' is not one of" in caplog.text


def test_a_batch_of_large_events_is_split(server):
    tags = {f"tag{k}": "é" * 128 for k in range(32)}
    with Client(server.url, token=TOKEN) as client:
        client.log_predictions({"id": range(400), "y_pred": 0.5, "model": "c", "tags": tags})
    assert server.json("/v1/status")["models"]["c"]["predictions"] == 400


def test_a_wrong_token_loses_nothing_until_close(server):
    client = Client(server.url, token="x" * 16)
    client.log_prediction(1, 0.5)
    with pytest.raises(OSError, match=r"401.*token"):
        client.flush()
    assert (client.buffered, client.dropped) == (1, 0)
    with pytest.raises(OSError, match="401"):
        client.close()
    assert (client.buffered, client.dropped) == (0, 1)


def test_a_server_that_hangs_holds_up_no_call(stand_in):
    stand_in.open.clear()
    client = Client(stand_in.url, max_buffer=100, timeout=60)
    for i in range(1000):
        client.log_prediction(i, 0.5)
    assert (client.buffered, client.dropped) == (100, 900)
    stand_in.open.set()
    with pytest.raises(se.EventsLost, match="900 events"):
        client.close()
    assert len(stand_in.stored) == 100


def test_what_is_dropped_while_the_server_is_down_shows_in_its_status(start):
    server = start("serve", "m.db")
    server.kill()
    client = Client(server.url, max_buffer=100, timeout=60)
    for i in range(250):
        client.log_prediction(i, 0.5)
    server.start()
    with pytest.raises(se.EventsLost, match="150 events"):
        client.close()
    status = server.json("/v1/status")
    assert (status["predictions"], status["dropped"], client.dropped) == (100, 150, 150)
    assert 'streameval_events_total{outcome="dropped"} 150' in server.ask("/metrics").text


def test_flush_sits_out_a_proxy_with_no_server_behind_it(stand_in):
    stand_in.replies += [(502, "Bad gateway"), (503, "{}")]
    with Client(f"{stand_in.url}/under/") as client:
        client.log_label("a", 1)
    assert stand_in.stored == [("/under/v1/labels", "a")]


def test_a_batch_far_larger_than_the_buffer_is_all_stored(server):
    with Client(server.url, token=TOKEN, max_buffer=500) as client:
        client.log_predictions({"id": range(20_000), "y_pred": 0.5, "model": "backfill"})
    assert server.json("/v1/status")["models"]["backfill"]["predictions"] == 20_000


def test_write_answers_as_a_monitor_does_and_a_bad_row_stores_nothing(server):
    ids = [f"w{k}" for k in range(4500)]
    rows = {"id": [*ids, "w0", "w1"], "y_pred": [0.5] * 4501 + [0.6], "model": "written"}
    with Client(server.url, token=TOKEN) as client, se.Monitor() as local:
        with pytest.raises(ValueError, match=r"row 4499 of y_true: label 'yes'"):
            client.write(rows, {"id": ids, "y_true": [1] * 4499 + ["yes"]})
        assert "written" not in server.json("/v1/status")["models"]
        labels = {"id": ["w0", "nobody"], "y_true": 1}
        expected = {"duplicate": 1, "conflicting": 1, "too_late": 0, "unmatched": 1, "held_back": 0}
        assert client.write(rows, labels) == local.write(rows, labels) == expected
        assert server.json("/v1/status")["models"]["written"]["predictions"] == 4500


@pytest.mark.parametrize("status", [408, 429])
def test_close_sits_out_a_server_that_asks_for_a_pause(stand_in, status):
    stand_in.replies += [(200, '{"received": 1}'), (status, "", ("Retry-After", 1))]
    with Client(stand_in.url) as client:
        client.log_predictions([{"id": "a", "y_pred": 0.5}])
        client.log_label("a", 1)
    assert stand_in.stored == [("/v1/labels", "a")], "the prediction is not sent again"
    assert stand_in.asked[2][1] - stand_in.asked[1][1] >= 1


@pytest.mark.parametrize("stand_in", ["http", "https"], indirect=True)
def test_one_connection_is_kept_and_requests_are_not_logged(stand_in, caplog):
    caplog.set_level(logging.INFO)
    with Client(stand_in.url) as client:
        for id in range(5):
            client.log_label(id, 1)
            client.flush()
    assert (len(stand_in.stored), len({address for address, _ in stand_in.asked})) == (5, 1)
    assert caplog.text == ""


def test_a_redirect_is_followed(stand_in):
    stand_in.replies += [(308, "", ("Location", "/moved/v1/labels"))]
    with Client(stand_in.url) as client:
        client.log_label("a", 1)
    assert stand_in.stored == [("/moved/v1/labels", "a")]


def test_the_environments_proxy_is_used_but_not_for_loopback(stand_in, monkeypatch):
    monkeypatch.setenv("http_proxy", stand_in.url)
    monkeypatch.setenv("no_proxy", "")
    for url in "http://monitor.invalid", stand_in.url:
        with Client(url) as client:
            client.log_label("a", 1)
    paths = [path for path, _ in stand_in.stored]
    assert paths == ["http://monitor.invalid/v1/labels", "/v1/labels"]


@pytest.mark.parametrize("reply", [(200, "<h1>Log in</h1>"), (200, "[]"), (302, ""), (404, "{}")])
def test_only_a_receipt_is_an_acknowledgement(stand_in, reply):
    stand_in.replies += [reply] * 1000
    with Client(stand_in.url) as client:
        client.log_label("a", 1)
        with pytest.raises(OSError, match=f"answered {reply[0]}"):
            client.flush()
        stand_in.replies.clear()
    assert len(stand_in.stored) == 1


def test_a_column_that_may_be_a_tag_is_not_dropped_unnoticed(stand_in):
    frame = pa.table({"id": ["a"], "y_pred": [0.5], "y_true": [1], "os": ["ios"]})
    with Client(stand_in.url) as client:
        for form in frame, frame.to_pydict():
            with pytest.raises(ValueError, match=r"'os' is a tag.*slice_by"):
                client.log_predictions(form)
        client.log_predictions(frame.drop_columns("os"))
    assert len(stand_in.stored) == 1


def test_a_bad_call_raises_as_with_a_monitor(stand_in):
    with Client(stand_in.url) as client, pytest.raises(ValueError, match="row 1 of y_pred"):
        client.log_predictions({"id": [1, 2], "y_pred": [0.5, math.nan]})
    assert stand_in.stored == []


@pytest.mark.parametrize("url", ["127.0.0.1:8350", "ftp://127.0.0.1", "http://a:b@127.0.0.1"])
def test_a_bad_url(url):
    with pytest.raises(ValueError, match="url"):
        Client(url)


@pytest.mark.skipif(not hasattr(os, "fork"), reason="there is no fork")
def test_the_manuals_example_and_then_a_fork(server):
    manual = (Path(__file__).parents[2] / "docs" / "server.md").read_text("utf-8")
    example = manual.split("```py\n")[1].split("```")[0]
    assert "http://127.0.0.1:8350" in example
    program = (
        example.replace("http://127.0.0.1:8350", server.url)
        + """
import os
if child := os.fork():
    os.waitpid(child, 0)
else:
    client.log_prediction("order-2", 0.1, model="v2")
"""
    )
    environment = {**os.environ, "STREAMEVAL_TOKEN": TOKEN}
    subprocess.run([sys.executable, "-c", program], env=environment, check=True, timeout=60)
    model = server.json("/v1/status")["models"]["v2"]
    assert (model["predictions"], model["labelled"]) == (2, 1)


def test_with_no_extra_it_sends_at_exit_with_the_environments_token(server):
    program = f"""
import sys
sys.modules.update(dict.fromkeys(["fastapi", "uvicorn", "starlette", "pydantic", "anyio"]))
from streameval.server.client import Client
Client({server.url!r}).log_prediction(1, 0.5, model="plain")
"""
    environment = {**os.environ, "STREAMEVAL_TOKEN": TOKEN}
    subprocess.run([sys.executable, "-c", program], env=environment, check=True, timeout=60)
    assert server.json("/v1/status")["models"]["plain"]["predictions"] == 1
