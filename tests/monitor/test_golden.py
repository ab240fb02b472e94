"""A file of each schema version must open for good. Run this file to write the current one."""

import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest
from sklearn.metrics import confusion_matrix, roc_auc_score

import streameval as se
from streameval.monitor import Floor, Monitor
from streameval.monitor.store.schema import SCHEMA_VERSION

GOLDEN = Path(__file__).parents[1] / "golden"
T0, DAY = 1_700_006_400, 86_400
RULE = Floor("recall", 0.95, slices=False)

# Rows 0 to 199 are folded, 200 to 209 are labelled and still open, and 210 to 219 are pending.
IDS = range(220)
SCORES = [id * 37 % 100 / 100 for id in IDS]
LABELS = [int(id * 37 % 100 + id % 60 > 80) for id in IDS]
COUNTRIES = ["DE" if id % 3 else "FR" for id in IDS]
TIMES = [T0 + (id >= 200) * 5 * DAY for id in IDS]


def write(path):
    settings = {"threshold": 0.7, "label_wait": "2d", "slice_by": "country", "grace": 0}
    with Monitor(path, **settings) as m:
        m.log_predictions({"id": IDS, "y_pred": SCORES, "t": TIMES, "country": COUNTRIES})
        m.log_labels({"id": [*IDS[:210], "early"], "y_true": [*LABELS[:210], 1], "t": TIMES[-1]})
        m.compact()
        m.alerts([RULE])
    with closing(sqlite3.connect(path)) as db:
        db.executescript("PRAGMA journal_mode = DELETE; PRAGMA page_size = 512; VACUUM")
        db.execute("PRAGMA journal_mode = WAL")


@pytest.mark.parametrize("version", range(1, SCHEMA_VERSION + 1))
def test_it_opens_and_carries_on(version, tmp_path):
    with Monitor(shutil.copy(GOLDEN / f"monitor.v{version}.db", tmp_path), threshold=0.7) as m:
        assert m.evaluate().roc_auc() == pytest.approx(roc_auc_score(LABELS[:210], SCORES[:210]))
        assert m.evaluate(where={"country": "FR"}).n == 70
        assert [alert["since"] for alert in m.alerts([RULE])] == ["2023-11-15T00:00:00Z"]
        m.log_labels({"id": IDS[200:], "y_true": LABELS[200:]})
        m.log_prediction("early", 0.9, t=TIMES[-1])
        m.compact()
        assert m.evaluate().roc_auc() == pytest.approx(roc_auc_score([*LABELS, 1], [*SCORES, 0.9]))
        assert [m.status()[name] for name in ("counted", "pending", "duplicate")] == [221, 0, 10]


def across_a_change():
    """The first 100 rows are counted at 0.7, and the rest at 0.4."""
    with Monitor(threshold=0.7) as m:
        m.set_threshold(0.4, since=T0 + DAY)
        times = [T0 + (id >= 100) * DAY for id in IDS]
        m.write({"id": IDS, "y_pred": SCORES, "t": times}, {"id": IDS, "y_true": LABELS})
        return m.evaluate()


def test_a_stored_result_with_mixed_thresholds_opens():
    ev = se.load(GOLDEN / "MixedThresholds.v1.sev")
    flagged = [score >= (0.7 if id < 100 else 0.4) for id, score in enumerate(SCORES)]
    assert (type(ev), ev.threshold) == (se.MixedThresholds, None)
    counts = ev.confusion()
    expected = confusion_matrix(LABELS, flagged).tolist()
    assert [[counts.tn, counts.fp], [counts.fn, counts.tp]] == expected
    assert ev.roc_auc() == pytest.approx(roc_auc_score(LABELS, SCORES))
    assert ev == across_a_change()


if __name__ == "__main__":
    write(GOLDEN / f"monitor.v{SCHEMA_VERSION}.db")
