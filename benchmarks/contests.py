"""The same work for streameval and for its peers, on any samples.

Each function returns our job and a dict of the peers' jobs, as `harness.compare` takes them.
A peer gets the same rows, in the form that it likes best, with its validation off.
"""

from functools import partial

import pandas as pd
import rapidstats
import torch
from jobs import fed, looped, torch_fed
from river import metrics as river
from river.utils import Rolling
from sklearn.metrics import roc_auc_score
from torcheval import metrics as torcheval
from torchmetrics import classification as torchmetrics

import streameval as se


def live_auc(columns, every=None, positive=None):
    """`update` with each row, and the AUC after `every` so many or at the end."""
    theirs = partial(river.ROCAUC, pos_val=True if positive is None else positive)
    makers = {"river": theirs, "river, decimals=3": partial(theirs, decimals=3)}
    ours = partial(se.BinaryEvaluator, pos_label=positive)
    return looped(ours, columns, se.BinaryEvaluator.roc_auc, every), {
        name: looped(make, columns, river.ROCAUC.get, every) for name, make in makers.items()
    }


def batch_auc(labels, scores):
    ours = fed(se.BinaryEvaluator, labels, scores, read=se.BinaryEvaluator.roc_auc)
    return ours, {"rapidstats": partial(rapidstats.metrics.roc_auc, labels, scores)}


def small_batches_auc(labels, scores, size, form=torch.as_tensor):
    """Batches of `size`, which we get in the given `form`, and one AUC at the end."""
    exact = partial(torchmetrics.BinaryAUROC, validate_args=False)
    makers = {"torchmetrics": exact, "torchmetrics, 200 thresholds": partial(exact, thresholds=200)}
    ev = se.BinaryEvaluator
    return fed(ev, form(labels), form(scores), read=ev.roc_auc, size=size), {
        name: torch_fed(make, labels, scores, size) for name, make in makers.items()
    }


def live_confusion(columns):
    def matrix(cm):
        return [[cm[true][predicted] for predicted in cm.classes] for true in cm.classes]

    ours = looped(se.ConfusionMatrix, columns, se.ConfusionMatrix.matrix)
    return ours, {"river": looped(river.ConfusionMatrix, columns, matrix)}


def tensor_confusion(labels, predictions, classes, size=None):
    makers = {
        "torchmetrics": partial(
            torchmetrics.MulticlassConfusionMatrix, classes, validate_args=False
        ),
        "TorchEval": partial(torcheval.MulticlassConfusionMatrix, classes),
    }
    tensors = map(torch.as_tensor, (labels, predictions))
    return fed(se.ConfusionMatrix, *tensors, read=se.ConfusionMatrix.matrix, size=size), {
        name: torch_fed(make, labels, predictions, size) for name, make in makers.items()
    }


def tensor_macro_auc(labels, scores, size=None):
    classes, mc = scores.shape[1], se.MulticlassEvaluator
    makers = {
        "torchmetrics": partial(torchmetrics.MulticlassAUROC, classes, validate_args=False),
        "TorchEval": partial(torcheval.MulticlassAUROC, num_classes=classes),
    }
    return fed(mc, *map(torch.as_tensor, (labels, scores)), read=mc.roc_auc, size=size), {
        name: torch_fed(make, labels, scores, size) for name, make in makers.items()
    }


def current_auc(window):
    return window.current().roc_auc()


def window_auc(columns, size, every=None):
    """A window of the last `size` rows, and its AUC after `every` so many or at the end."""
    ours = looped(lambda: se.Window(se.BinaryEvaluator(), size), columns, current_auc, every)
    rolling = partial(Rolling, river.ROCAUC, window_size=size)
    return ours, {"river": looped(rolling, columns, lambda metric: metric.get(), every)}


def grouped_auc(labels, scores, keys, size=None, key_columns=None):
    """The AUC of each key. pandas groups by the dict `key_columns`, if that suits it better."""
    key_columns = key_columns or {"key": keys}
    frame = pd.DataFrame({"y": labels, "s": scores, **key_columns})

    def every_auc(grouped):
        return [row["roc_auc"] for row in grouped.table("roc_auc")]

    def by_pandas():
        return [roc_auc_score(rows["y"], rows["s"]) for _, rows in frame.groupby([*key_columns])]

    make = partial(se.Grouped, se.BinaryEvaluator())
    ours = fed(make, labels, scores, key=keys, read=every_auc, size=size)
    return ours, {"pandas with scikit-learn": by_pandas}
