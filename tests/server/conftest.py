import json
import os
import re
import subprocess
import time
from contextlib import closing
from http.client import HTTPConnection
from types import SimpleNamespace

import numpy as np
import pytest
from command import COMMAND

DAY = 86_400


class Server:
    """The command in a process of its own, on 127.0.0.1."""

    def __init__(self, folder, *arguments, token=None):
        pytest.importorskip("fastapi", reason="the server extra is not installed")
        self.folder, self.arguments, self.token, self.port = folder, arguments, token, 0
        self.start()

    def start(self):
        """After the first time, on the same port."""
        log = self.folder / "server.log"
        with log.open("w") as file:
            self.process = subprocess.Popen(
                [*COMMAND, *map(str, self.arguments), "--port", str(self.port)],
                cwd=self.folder,
                env={**os.environ, "STREAMEVAL_TOKEN": self.token or "", "TMPDIR": self.folder},
                stderr=file,
            )
        while not (found := re.search(r"http://127\.0\.0\.1:(\d+) ", log.read_text())):
            assert self.process.poll() is None, log.read_text()
            time.sleep(0.01)
        self.port, self.url = int(found[1]), found[0].strip()

    def stop(self):
        self.process.terminate()
        self.process.wait()
        assert "Traceback" not in (self.folder / "server.log").read_text()

    def kill(self):
        self.process.kill()
        self.process.wait()

    def ask(self, path, body=None, method=None, **headers):
        """A GET or, with a body, a POST. Headers have _ for -, and None leaves one out."""
        if isinstance(body, list | dict):
            body = json.dumps(body).encode()
        usual = {
            "Content_Type": body is not None and "application/json",
            "Authorization": self.token and f"Bearer {self.token}",
        }
        sent = {name.replace("_", "-"): v for name, v in (usual | headers).items() if v}
        with closing(HTTPConnection("127.0.0.1", self.port, timeout=60)) as connection:
            connection.request(method or ("GET" if body is None else "POST"), path, body, sent)
            response = connection.getresponse()
            text = response.read().decode()
        data = json.loads(text) if text and "json" in response.headers["Content-Type"] else None
        return SimpleNamespace(
            status=response.status, headers=response.headers, text=text, json=data
        )

    def json(self, path, body=None):
        reply = self.ask(path, body)
        assert reply.status == 200, reply.text
        return reply.json


@pytest.fixture(autouse=True)
def no_token(monkeypatch):
    for name in "", "READ_", "WRITE_", "ADMIN_":
        monkeypatch.delenv(f"STREAMEVAL_{name}TOKEN", raising=False)


def _starting(tmp_path_factory):
    started = []

    def start(*arguments, token=None):
        started.append(Server(tmp_path_factory.mktemp("server"), *arguments, token=token))
        return started[-1]

    yield start
    for server in started:
        server.process.terminate()
    for server in started:
        server.stop()


@pytest.fixture
def start(tmp_path_factory):
    """Starts a server, with the given arguments of the command, for one test."""
    yield from _starting(tmp_path_factory)


@pytest.fixture(scope="session")
def start_shared(tmp_path_factory):
    yield from _starting(tmp_path_factory)


@pytest.fixture(scope="session")
def week():
    """Seven whole days up to last midnight. From the sixth, the model is useless in one shop."""
    rng, n = np.random.default_rng(0), 8400
    first = time.time() // DAY * DAY - 7 * DAY
    t = first + np.arange(n) * (7 * DAY / n)
    odd = '<img src=x onerror="hacked=1">\\ a:b {{7*7}} é'
    shop = np.array(["north", "south", odd])[np.arange(n) % 3]
    y = (rng.random(n) < 0.4).astype(int)
    gap = np.where((shop == odd) & (t >= first + 5 * DAY), 0, 2)
    s = np.round(1 / (1 + np.exp(1 - gap * y - rng.normal(size=n))), 2)
    return SimpleNamespace(
        t=t, shop=shop, y=y, s=s, labelled=rng.random(n) < 0.8, first=first, odd=odd
    )


@pytest.fixture(scope="session")
def filled(start_shared, week):
    """A server that holds `week`, and a model "v2" with the scores reversed. Only read it."""
    server = start_shared(
        *("serve", "m.db", "--slice-by", "shop", "--threshold", "v2=0.3"),
        *("--pos-label", "<b>bad</b>", "--neg-label", "good"),
        *("--reference", f"{week.first}..{week.first + 4 * DAY}"),
        *("--alert", "drop metric=roc_auc model=default by=0.2", "--alert", "silence after=30d"),
    )
    columns = enumerate(zip(week.s.tolist(), week.t.tolist(), week.shop.tolist(), strict=True))
    rows = [{"id": i, "y_pred": s, "t": t, "tags": {"shop": shop}} for i, (s, t, shop) in columns]
    server.json("/v1/predictions", rows)
    server.json("/v1/predictions", [r | {"model": "v2", "y_pred": -r["y_pred"]} for r in rows[::2]])
    names, known = ["good", "<b>bad</b>"], np.flatnonzero(week.labelled).tolist()
    server.json("/v1/labels", [{"id": i, "y_true": names[week.y[i]]} for i in known])
    return server
