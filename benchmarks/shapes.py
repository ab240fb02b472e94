"""Logits, tokens with padding, masks and many labels, beside the PyTorch libraries.

    python benchmarks/shapes.py

The multilabel batches and the masks are among the guarded figures.
"""

from functools import partial

import numpy as np
import torch
from harness import compare, heading, limit, race, stream
from jobs import MILLION, fed, listed, looped, on_one_thread, scored
from river.metrics import F1, multioutput
from sklearn.metrics import average_precision_score
from torcheval import metrics as torcheval
from torchmetrics import classification as torchmetrics

import streameval as se


def peer(makers, batches, prepare=lambda y, s: (s, y)):
    """A job that feeds each of some PyTorch metrics, and returns their means."""

    def job():
        metrics = [make() for make in makers]
        for batch in batches:
            prepared = prepare(*batch)
            for metric in metrics:
                metric.update(*prepared)
        return [metric.compute().mean().item() for metric in metrics]

    return job


def race_with(work, make, read, batches, peers, target, tolerance):
    """Each peer also gets a turn on one thread."""

    def ours():
        state = make()
        for batch in batches:
            state.update_many(*batch)
        return read(state)

    peers |= {f"{name}, one thread": on_one_thread(job) for name, job in peers.items()}
    compare(work, ours, peers, target, tolerance=tolerance)


def tagged(n, labels):
    y, s = stream(n * labels, positives=0.1)
    return y.reshape(n, labels), s.reshape(n, labels).astype(np.float32)


def multilabel(n=200_000, labels=50):
    y, s = (torch.as_tensor(x).split(1000) for x in tagged(n, labels))
    batches = list(zip(y, s, strict=True))
    kinds = torchmetrics.MultilabelAUROC, torchmetrics.MultilabelF1Score
    makers = [partial(kind, labels, validate_args=False) for kind in kinds]
    auc = peer([partial(torcheval.BinaryAUROC, num_tasks=labels)], batches, lambda y, s: (s.T, y.T))
    f1 = peer(makers[1:], batches)  # TorchEval has no F1 of many labels.
    peers = {"torchmetrics": peer(makers, batches), "TorchEval": lambda: auc() + f1()}
    work = "multilabel, macro AUC and F1, 200,000 × 50 in tensors of 1,000"
    race_with(work, se.MultilabelEvaluator, auc_and_f1, batches, peers, 4, 2e-5)


def auc_and_f1(state):
    return [state.roc_auc(), state.f1()]


def mask(classes, size=256):
    """Eight pictures of square regions, and predictions that are wrong at a tenth of the pixels."""
    y = torch.randint(classes, (8, size // 16, size // 16))
    y = y.repeat_interleave(16, 1).repeat_interleave(16, 2)
    return y, torch.where(torch.rand(y.shape) < 0.9, y, torch.randint(classes, y.shape))


def masks(classes=21):
    torch.manual_seed(0)
    batches = [mask(classes) for _ in range(10)] * 5

    class Iou(torcheval.MulticlassConfusionMatrix):
        def compute(self):
            matrix = super().compute()
            return matrix.diag() / (matrix.sum(0) + matrix.sum(1) - matrix.diag())

    jaccard = partial(torchmetrics.MulticlassJaccardIndex, classes, validate_args=False)
    peers = {
        "torchmetrics": peer([jaccard], batches),
        "TorchEval": peer([partial(Iou, classes)], batches, lambda y, s: (s.ravel(), y.ravel())),
    }
    work = "mean IoU of 50 batches of 8 × 256 × 256 predicted labels, 21 classes"
    race_with(work, se.ConfusionMatrix, lambda cm: [cm.iou()], batches, peers, 2, 1e-6)


def tokens(classes=17):
    torch.manual_seed(0)
    batches = []
    for y in torch.randint(classes, (200, 32, 128)):
        logits = torch.randn(*y.shape, classes) + 2 * torch.eye(classes)[y]
        y[torch.arange(128) >= torch.randint(32, 129, (32, 1))] = -100
        batches.append((y, logits))
    options = {"ignore_index": -100, "validate_args": False}
    kinds = torchmetrics.MulticlassAUROC, torchmetrics.MulticlassF1Score
    makers = [partial(kind, classes, **options) for kind in kinds]
    kinds = torcheval.MulticlassAUROC, torcheval.MulticlassF1Score
    others = [partial(kind, num_classes=classes, average="macro") for kind in kinds]
    peers = {
        "torchmetrics": peer(makers, batches, lambda y, s: (s.flatten(0, 1), y.ravel())),
        "TorchEval": peer(others, batches, lambda y, s: (s[y >= 0].softmax(1), y[y >= 0])),
    }
    make = partial(se.MulticlassEvaluator, logits=True, ignore=-100)
    work = "F1 and AUC of 200 batches of 32 × 128 × 17 logits with padding"
    race_with(work, make, auc_and_f1, batches, peers, 2, 2e-5)


def logits():
    jobs = [
        ("binary, 10 million rows", se.BinaryEvaluator, stream(10 * MILLION), 100_000),
        ("multilabel, 200,000 × 50", se.MultilabelEvaluator, tagged(200_000, 50), 1000),
        ("multiclass, 1 million × 10", se.MulticlassEvaluator, scored(MILLION, 10), 1024),
        ("multiclass, 20,000 × 1,000", se.MulticlassEvaluator, scored(20_000, 1000), 256),
    ]
    for work, kind, (y, p), size in jobs:
        z = np.log(p if kind is se.MulticlassEvaluator else p / (1 - p))
        plain, converted = race(
            fed(kind, y, p, read=auc_and_f1, size=size),
            fed(partial(kind, logits=True), y, z, read=auc_and_f1, size=size),
        )
        limit(
            f"time with `logits=True` over that without, {work}",
            converted / plain,
            2,
            "{:.2f}".format,
        )


def precision_of_many_classes(n=50_000, classes=1000):
    rng = np.random.default_rng(0)
    y, z = rng.integers(classes, size=n), 2 * rng.standard_normal((n, classes), np.float32)
    z[np.arange(n), y] += 8
    z += 3 * rng.standard_normal((n, 1), np.float32)
    make = partial(se.MulticlassEvaluator, logits=True)
    ours = fed(make, y, z, read=lambda mc: list(mc.average_precision(None).values()), size=1000)()
    p = torch.as_tensor(z).double().softmax(1).numpy()
    gaps = ours - np.array([average_precision_score(y == at, p[:, at]) for at in range(classes)])
    work = "error in average precision, 50,000 × 1,000 logits"
    limit(f"{work}, macro", abs(gaps.mean()), 5e-4, "{:.1e}".format)
    limit(f"{work}, worst class", abs(gaps).max(), 0.02, "{:.1e}".format)


def live_multilabel(n=10_000, labels=14):
    y, s = tagged(n, labels)
    columns = [[dict(enumerate(row)) for row in x] for x in listed(y == 1, s >= 0.5)]
    ours = looped(se.MultilabelEvaluator, columns, se.MultilabelEvaluator.f1)
    theirs = looped(lambda: multioutput.MacroAverage(F1()), columns, lambda metric: metric.get())
    compare(
        "multilabel `update` with 14 labels, and F1", ours, {"river": theirs}, per=n, tolerance=1e-9
    )


if __name__ == "__main__":
    heading("Logits, tokens and many labels")
    tokens()
    logits()
    precision_of_many_classes()
    live_multilabel()
