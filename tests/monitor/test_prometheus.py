import math
import shutil
import subprocess

import numpy as np
import pytest
from prometheus_client import CollectorRegistry, generate_latest
from prometheus_client.parser import text_string_to_metric_families

from streameval.integrations.prometheus import MonitorCollector
from streameval.monitor import Floor, Monitor

DAY = 86_400


def exposition(m, **options):
    registry = CollectorRegistry()
    registry.register(MonitorCollector(m, **options))
    return generate_latest(registry).decode()


def scrape(m, **options):
    return {
        (
            sample.name.removeprefix("streameval_"),
            *filter(None, sample.labels.values()),
        ): sample.value
        for family in text_string_to_metric_families(exposition(m, **options))
        for sample in family.samples
    }


def test_any_worker_exports_the_precision_of_all(tmp_path):
    one, two = Monitor(tmp_path / "m.db"), Monitor(tmp_path / "m.db")
    one.write({"id": [0], "y_pred": 0.9}, {"id": [0], "y_true": 1})
    two.write({"id": range(1, 10), "y_pred": 0.9}, {"id": range(1, 10), "y_true": [1] + [0] * 8})
    for worker in (one, two):
        values = scrape(worker)
        assert values["precision", "default"] == 0.2
        assert values["predictions_total", "default"] == values["rows", "default", "counted"] == 10


def test_with_a_default_label_metrics_come_from_where_results_begin():
    m = Monitor(default_label=0, label_wait="3d")
    m.write(
        {"id": range(5), "y_pred": [0.9, 0.9, 0.9, 0.9, 0.1], "t": [0, 0, 0, 3 * DAY, 3 * DAY]},
        {"id": [0, 3], "y_true": 1},
    )
    values = scrape(m, reference=(0, DAY))
    assert (values["precision", "default"], values["flag_rate", "default"]) == (1 / 3, 0.5)
    assert values["score_ks", "default"] == 0.5


def test_problems_are_in_words_and_every_series_is_described():
    m = Monitor(alerts=[Floor("recall", 0.5)])
    m.write({"id": [1, 2], "y_pred": 0.5, "t": 0}, {"id": [1, 2], "y_true": 1})
    values = scrape(m, reference=(0, DAY))
    assert (values["problems", "cannot_judge"], values["problems", "dropped"]) == (1, 0)
    assert {key[2] for key in values if key[0] == "problem"} == set(m.status()["problems"])
    collector = MonitorCollector(m, reference=(0, DAY))
    assert {f.name for f in collector.collect()} <= {f.name for f in collector.describe()}
    registry = CollectorRegistry()
    registry.register(collector)
    assert b"recall{" in generate_latest(registry.restricted_registry(["streameval_recall"]))


def busy(models, users):
    m = Monitor(slice_by="user", alerts=[Floor("recall", 0.9, min_positives=5)])
    rows = np.arange(users * 20)
    tags = [f'"{{\\{row % users}' for row in rows]
    for model in range(models):
        m.write({"id": rows, "y_pred": 0.1, "t": model * 3600, "user": tags, "model": f"v{model}"})
    m.write(labels={"id": rows, "y_true": 1})
    return m


def test_series_are_bounded_and_tags_stay_text():
    few, many = (scrape(busy(*size), max_models=2, max_slices=3) for size in [(3, 5), (6, 40)])
    assert len(few) == len(many)
    assert many["recall", "v5", "user", '"{\\0'] == 0
    assert math.isnan(many["roc_auc", "v5"])
    assert many["alerts_firing", "recall under 0.9"] == 6 * 41


@pytest.mark.skipif(not shutil.which("promtool"), reason="needs promtool")
@pytest.mark.parametrize("monitor", [Monitor, lambda: busy(2, 3)])
def test_promtool_accepts_it(monitor):
    text = exposition(monitor(), reference=(0, DAY))
    result = subprocess.run(
        ["promtool", "check", "metrics"], input=text, capture_output=True, text=True, check=False
    )
    assert (result.returncode, result.stderr) == (0, "")
