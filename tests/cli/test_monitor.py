"""The command on a monitor's file."""

import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

from streameval.monitor import Monitor

GOLDEN = Path(__file__).parents[1] / "golden"


@pytest.fixture
def m(tmp_path):
    """It stays open, as a worker's would."""
    with Monitor(tmp_path / "m.db", slice_by="k") as m:
        days = ["2026-03-01", "2026-03-01", "2026-03-02", "2026-03-02"]
        rows = {"id": range(4), "y_pred": [0.9, 0.1, 0.4, 0.6], "t": days, "k": "DE", "model": "v1"}
        m.write(rows, {"id": range(4), "y_true": [1, 0, 1, 0]})
        yield m


def test_show_and_check_take_a_period(cli, m):
    assert cli("show", "m.db", "--json").json["accuracy"] == 0.5
    assert (
        cli("show", "m.db", "--end", "2026-03-02", "--where", "k:DE", "--json").json["accuracy"]
        == 1
    )
    assert cli("show", "m.db", "--html", "report.html").status == 0
    gate = ("check", "m.db", "--require", "recall>0.9")
    assert [cli(*gate, side, "2026-03-02").status for side in ("--end", "--start")] == [0, 1]
    assert "did you mean 'DE'" in cli(*gate, "--where", "k:de").refusal


def test_configure_delete_backup_and_status(cli, m):
    change = ("--threshold", 0.3, "--since", "2026-03-02", "--slice-by", "os", "--retain", "900d")
    assert "from 2026-03-02T00:00:00Z" in cli("monitor", "m.db", "configure", *change).out
    assert (m.evaluate(model="v1").recall(), m.settings.slice_by) == (1, ("k", "os"))
    assert "threshold" in cli("show", "m.db", "--html", "report.html").out
    assert (
        "shorter"
        in cli("monitor", "m.db", "configure", "--threshold", 0.1, "--retain", "1h").refusal
    )
    m.write([{"id": 9, "y_pred": 0.9, "model": "v1", "os": "ios"}], [{"id": 9, "y_true": 1}])
    assert cli("check", "m.db", "--require", "recall>0.9", "--where", "os:ios").status == 3

    assert cli("monitor", "m.db", "backup", "copy.db").status == 0
    assert "new name" in cli("monitor", "m.db", "backup", "copy.db").refusal
    assert "say what" in cli("monitor", "m.db", "delete").refusal
    assert "2 predictions" in cli("monitor", "m.db", "delete", "--end", "2026-03-02").out
    found = [cli("monitor", name, "status", "--json").json for name in ("m.db", "copy.db")]
    assert [(own["counted"], own["models"]["v1"]["threshold"]) for own in found] == [
        (3, 0.3),
        (5, 0.3),
    ]
    assert "v1" in cli("monitor", "m.db", "status").out


def test_a_mistyped_path_creates_no_file(cli, tmp_path):
    verbs = [
        ["status"],
        ["backup", "x.db"],
        ["delete", "--model", "v1"],
        ["configure", "--grace", "1d"],
    ]
    for arguments in [["show", "typo.db"], *(["monitor", "typo.db", *verb] for verb in verbs)]:
        assert "typo.db: No such file" in cli(*arguments).refusal
    assert not list(tmp_path.iterdir())


def test_a_backup_does_not_migrate(cli, tmp_path):
    shutil.copy(GOLDEN / "monitor.v1.db", "old.db")
    assert cli("monitor", "old.db", "backup", "copy.db").status == 0
    for name in "old.db", "copy.db":
        with closing(sqlite3.connect(name)) as db:
            assert db.execute("PRAGMA user_version").fetchone() == (1,)


def test_status_shows_settings_that_are_zero(cli):
    Monitor("zero.db", threshold=0, default_label=0).close()
    lines = [line.split() for line in cli("monitor", "zero.db", "status").out.splitlines()]
    assert ["threshold", "0.0"] in lines
    assert ["default_label", "0"] in lines
    assert not any("classes" in line for line in lines)
