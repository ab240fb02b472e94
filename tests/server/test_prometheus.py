import json
import shutil
import socket
import subprocess
import time
from contextlib import closing, suppress
from http.client import HTTPConnection
from pathlib import Path
from urllib.parse import urlencode

import pytest
from sklearn import metrics

RULES = Path(__file__).parents[2] / "examples" / "prometheus_rules.yml"
TOKEN = "0123456789abcdef-secret"


def program(name):
    return shutil.which(name) or pytest.skip(f"there is no {name} on PATH")


def promtool(*arguments, text=None):
    run = subprocess.run(
        [program("promtool"), *arguments], input=text, text=True, capture_output=True
    )
    assert run.returncode == 0, run.stdout + run.stderr
    return run.stdout


@pytest.fixture(scope="module")
def query(filled, start_shared, tmp_path_factory):
    """Asks a real Prometheus, which scrapes a second server of `filled`'s file, with a token."""
    binary, folder = program("prometheus"), tmp_path_factory.mktemp("prometheus")
    server = start_shared("serve", filled.folder / "m.db", *filled.arguments[2:], token=TOKEN)
    job = {
        "job_name": "streameval",
        "authorization": {"credentials": TOKEN},
        "static_configs": [{"targets": [f"127.0.0.1:{server.port}"]}],
    }
    config = {
        "global": {"scrape_interval": "1s", "evaluation_interval": "200ms"},
        "rule_files": [str(RULES)],
        "scrape_configs": [job],
    }
    (folder / "prometheus.yml").write_text(json.dumps(config))
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]

    def ask(expression):
        """The series, once there are any."""
        deadline = time.monotonic() + 60
        while time.monotonic() < deadline:
            with suppress(OSError, ValueError), closing(HTTPConnection("127.0.0.1", port)) as api:
                api.request("GET", f"/api/v1/query?{urlencode({'query': expression})}")
                if found := json.load(api.getresponse())["data"]["result"]:
                    return [(series["metric"], float(series["value"][1])) for series in found]
            time.sleep(0.1)
        pytest.fail(f"Prometheus has nothing for {expression}")

    options = ["--config.file=prometheus.yml", "--storage.tsdb.path=data", "--log.level=warn"]
    command = [binary, *options, f"--web.listen-address=127.0.0.1:{port}"]
    with subprocess.Popen(command, cwd=folder) as process:
        yield ask
        process.kill()


def test_promtool_accepts_the_output_and_the_rules(filled):
    text = filled.ask("/metrics").text
    assert "streameval_score_psi{" in text
    promtool("check", "metrics", text=text)
    assert "5 rules found" in promtool("check", "rules", RULES)


@pytest.mark.parametrize(
    ("name", "recount"),
    [
        ("roc_auc", metrics.roc_auc_score),
        ("average_precision", metrics.average_precision_score),
        ("precision", lambda y, s: metrics.precision_score(y, s >= 0.5)),
        ("recall", lambda y, s: metrics.recall_score(y, s >= 0.5)),
        ("window_samples", lambda y, s: len(y)),
        ("window_positives", lambda y, s: y.sum()),
    ],
)
def test_scraped_values_equal_a_recount(query, week, name, recount):
    last_day = week.labelled & (week.t >= week.first + 6 * 86_400)
    rows = {"": last_day} | {shop: last_day & (week.shop == shop) for shop in set(week.shop)}
    found = {k.get("value", ""): v for k, v in query(f'streameval_{name}{{model="default"}}')}
    assert found == pytest.approx({k: recount(week.y[at], week.s[at]) for k, at in rows.items()})


def test_totals_equal_a_recount(query, week):
    found = {labels["model"]: value for labels, value in query("streameval_predictions_total")}
    assert found == {"default": 8400, "v2": 4200}
    assert query('streameval_events_total{outcome="labels_matched"}')[0][1] == week.labelled.sum()


def test_the_example_rules_pass_on_the_alert(query, week):
    [(labels, _)] = query('ALERTS{alertstate="firing"}')
    assert (labels["alertname"], labels["value"]) == ("ModelAlert", week.odd)
