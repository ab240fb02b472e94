import dataclasses
import signal
import subprocess
import time
from pathlib import Path

import pytest
from command import COMMAND

pytest.importorskip("fastapi", reason="the server extra is not installed")

import streameval as se
from streameval.cli.serve import run
from streameval.server.config import read_config
from streameval.server.demo import TROUBLED, Demo

EXAMPLE = Path(__file__).parents[2] / "examples" / "server.toml"


def test_the_example_file_and_options_together(start):
    server = start(
        *("serve", "m.db", "--config", EXAMPLE, "--threshold", "0.8", "--threshold", "a=b=0.1"),
        *("--step", "5m", "--label-wait", "2d", "--retain", "forever", "--grace", "0"),
        *("--pos-label", "2", "--neg-label", "ok", "--default-label", "ok", "--max-bins", "512"),
        *("--window", "1h", "--alert", "floor metric=f1 value=0.5 slices=false name='low F1'"),
    )
    with se.Monitor(server.folder / "m.db") as monitor:
        assert dataclasses.astuple(monitor.settings)[:10] == (
            0.8,
            300,
            172_800,
            "ok",
            None,
            ("country", "device"),
            2,
            "ok",
            0,
            512,
        )
    models = server.json("/v1/status")["models"]
    assert {name: own["threshold"] for name, own in models.items()} == {"fraud-v2": 0.7, "a=b": 0.1}
    assert server.json("/dashboard.json")["rules"] == [
        "roc_auc drop over 1h",
        "recall under 0.6 over 1h",
        "score drift over 1h",
        "no predictions for 30m",
        "low F1",
    ]


def test_a_file_from_notepad_with_a_reference_beside_it(tmp_path):
    ev = se.BinaryEvaluator()
    ev.update_many([0, 1], [0.2, 0.7])
    ev.save(tmp_path / "test.sev")
    text = '\ufeff[[alerts]]\r\nkind = "drift"\r\nreference = "test.sev"\r\n'
    (tmp_path / "m.toml").write_bytes(text.encode())
    assert read_config(tmp_path / "m.toml", {}).reference == ev


@pytest.mark.parametrize(
    ("text", "options", "cause"),
    [
        ("stepp = 1", {}, "no setting 'stepp'"),
        ("step = ", {}, "not TOML"),
        ('token = "x"', {}, "STREAMEVAL_TOKEN"),
        ('[alerts]\nkind = "drift"', {}, r"\[\[alerts\]\]"),
        ('[[alerts]]\nkind = "drift"', {}, "needs 'reference'"),
        ("thresholds = 0.5", {}, "thresholds is 0.5"),
        ("host = 127", {}, "host is 127"),
        ("pos_label = [1]", {}, "pos_label="),
        ("slice_by = 3", {}, "slice_by"),
        ("reference = 3", {}, "the reference is"),
        ('port = "80"', {"port": None}, "port='80'"),
        ("", {"window": "90m"}, "not a multiple of step"),
        ("", {"threshold": ["high"]}, "--threshold 'high'"),
        ("", {"alert": ["floor recall"]}, "--alert 'floor recall'"),
        ("", {"alert": ["floor name='open"]}, "--alert"),
        ("", {"alert": ["recall<0.6"]}, "kind is one of"),
        ("", {"reference": "2026-02-01..2026-01-01"}, "a later end"),
    ],
)
def test_bad_settings_are_named_and_leave_no_file(tmp_path, text, options, cause):
    (tmp_path / "m.toml").write_text(text)
    with pytest.raises(ValueError, match=cause):
        run(str(tmp_path / "m.db"), tmp_path / "m.toml", {"port": 0, **options})
    assert not (tmp_path / "m.db").exists()


def test_a_port_in_use_is_one_line(filled, tmp_path):
    command = [*COMMAND, "serve", "m.db", "--port", str(filled.port)]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, timeout=60)
    assert (done.returncode, done.stderr.count("\n")) == (2, 1)
    assert f"cannot listen on 127.0.0.1 port {filled.port}" in done.stderr


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM])
def test_the_demo_streams_and_cleans_up(start, stop):
    server = start("demo", "--serve")
    before = server.json("/dashboard.json")["total"]["predictions"]
    while server.json("/v1/status")["predictions"] <= before:
        time.sleep(0.1)
    server.process.send_signal(stop)
    assert server.process.wait(30) == 0
    assert [path.name for path in server.folder.iterdir()] == ["server.log"]


@pytest.mark.parametrize("phase", [0, 9])
def test_the_demo_alerts_within_forty_seconds_and_recovers(tmp_path, phase):
    origin = time.time() // 10 * 10 - 600 + phase
    demo = Demo(tmp_path / "m.db", origin)

    def alerts_after(seconds):
        demo.advance(origin + seconds)
        return demo.monitor.alerts(now=origin + seconds)

    with demo.monitor:
        assert alerts_after(0) == []
        firing = [alert for alert in alerts_after(40) if alert["slice"] == {"country": TROUBLED}]
        assert [alert["state"] for alert in firing] == ["firing", "firing"]
        assert {alert["state"] for alert in alerts_after(170)} == {"resolved"}
