import io
import json
import math
import os
import pickle
import runpy
import socket
import subprocess
import sys
from pathlib import Path

import pytest

REASON = "pip install '.[test-torch]'"
for package in "torchmetrics", "pytorch_lightning", "tensorboard":
    pytest.importorskip(package, reason=f"{package} is not installed: {REASON}")

import torch  # noqa: E402
import torchmetrics  # noqa: E402
from sklearn import metrics as sk  # noqa: E402
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator  # noqa: E402

import streameval as se  # noqa: E402
from streameval.integrations.torch import Metric  # noqa: E402

SCRIPT = Path(__file__).with_name("lightning_run.py")
RUN = runpy.run_path(str(SCRIPT))
LABELS, SCORES = RUN["LABELS"], RUN["scores"]


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("lightning")
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = str(free.getsockname()[1])
    env = os.environ | {"MASTER_ADDR": "127.0.0.1", "MASTER_PORT": port, "WORLD_SIZE": "2"}
    env["GLOO_SOCKET_IFNAME"] = "lo0" if sys.platform == "darwin" else "lo"
    command = [sys.executable, "-W", "ignore", SCRIPT, folder]
    ranks = [subprocess.Popen(command, env=env | {"LOCAL_RANK": rank}) for rank in "01"]
    try:
        assert [rank.wait(180) for rank in ranks] == [0, 0]
    finally:
        for rank in ranks:
            rank.kill()
    return folder


@pytest.mark.parametrize("rank", [0, 1])
def test_lightning_logs_each_epoch_of_both_ranks_once_even_when_resumed(folder, rank):
    seen = json.loads((folder / f"rank-{rank}.json").read_text())
    assert len(seen["epochs"]) == 3
    for epoch, logged in enumerate(seen["epochs"]):
        auc, f1 = sk.roc_auc_score(LABELS, SCORES(epoch)), sk.f1_score(LABELS, SCORES(epoch) >= 0.3)
        names = "train/auc_epoch", "val/roc_auc", "f1", "val/n"
        assert [logged[name] for name in names] == pytest.approx([auc, auc, f1, len(LABELS)])
    assert seen["loaded"] == len(LABELS)


def test_tensorboard_gets_the_flat_metrics(folder):
    events = EventAccumulator(str(folder / "lightning_logs" / "version_0")).Reload()
    assert set(se.BinaryEvaluator().metrics("val/")) <= set(events.Tags()["scalars"])
    assert [event.value for event in events.Scalars("val/n")] == [len(LABELS)] * 3


def test_a_call_gives_the_batch_and_compute_gives_all():
    metric = Metric(se.BinaryEvaluator())
    for rows in slice(40), slice(40, None):
        value = metric(SCORES(1)[rows].requires_grad_(), LABELS[rows])
        assert value.item() == pytest.approx(sk.roc_auc_score(LABELS[rows], SCORES(1)[rows]))
    assert metric.compute().item() == pytest.approx(sk.roc_auc_score(LABELS, SCORES(1)))
    metric.reset()
    assert math.isnan(metric.metrics()["roc_auc"])


def test_it_travels_in_a_state_dict_a_pickle_and_a_clone():
    def model(**settings):
        return torch.nn.ModuleDict({"auc": Metric(se.BinaryEvaluator(**settings))})

    first, second, file = model(), model(), io.BytesIO()
    first["auc"](SCORES(1), LABELS)
    expected = first["auc"].compute()
    torch.save(first.half().state_dict(), file)
    state = torch.load(io.BytesIO(file.getvalue()), weights_only=True)
    second.load_state_dict(state)
    for twin in second["auc"], pickle.loads(pickle.dumps(first))["auc"], first["auc"].clone():
        assert twin.compute() == expected
        twin.update(SCORES(1), LABELS)
        assert (twin.evaluator.n, first["auc"].evaluator.n) == (2 * len(LABELS), len(LABELS))
    with pytest.raises(ValueError, match="different thresholds"):
        model(threshold=0.9).load_state_dict(state)


def test_in_a_collection_each_keeps_its_own_samples():
    template, predicted = se.ConfusionMatrix(), (SCORES(1) > 0.3).long()
    members = {"a": Metric(template), "f1": Metric(template, "f1", average="weighted")}
    collection = torchmetrics.MetricCollection(members)
    for rows in slice(40), slice(40, None):
        collection.update(predicted[rows], LABELS[rows])
    assert {name: x.item() for name, x in collection.compute().items()} == pytest.approx(
        {
            "a": sk.accuracy_score(LABELS, predicted),
            "f1": sk.f1_score(LABELS, predicted, average="weighted"),
        }
    )
    assert template.n == 0


def test_masks_of_logits_with_padding():
    generator = torch.Generator().manual_seed(0)
    logits = torch.randn(2, 3, 3, 3, generator=generator)
    masks = torch.randint(3, (2, 3, 3), generator=generator)
    masks[0, 0] = -100
    metric = Metric(se.MulticlassEvaluator(logits=True, ignore=-100), "iou")
    theirs = torchmetrics.JaccardIndex("multiclass", num_classes=3, ignore_index=-100)
    assert metric(logits, masks, class_axis=1).item() == pytest.approx(theirs(logits, masks).item())


def test_groups_take_their_keys():
    metric = Metric(se.Grouped(se.BinaryEvaluator()))
    metric(SCORES(1), LABELS, key=torch.arange(len(LABELS)) % 2)
    assert metric.compute().item() == pytest.approx(sk.roc_auc_score(LABELS, SCORES(1)))
    assert metric.metrics()["key_1/n"] == len(LABELS) / 2


def test_mistakes_are_refused_before_the_first_epoch():
    with pytest.raises(TypeError, match=r"write BinaryEvaluator\(\)"):
        Metric(se.BinaryEvaluator)
    with pytest.raises(ValueError, match="'auroc' is not a metric"):
        Metric(se.BinaryEvaluator(), "auroc")
    with pytest.raises(ValueError, match="average is 'mean'"):
        Metric(se.ConfusionMatrix(), "f1", average="mean")
