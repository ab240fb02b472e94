"""The less usual metrics against torchmetrics, which takes no weights."""

import pytest

tm = pytest.importorskip("torchmetrics.functional.classification", reason="pip install '.[torch]'")

import torch  # noqa: E402

import streameval as se  # noqa: E402

GENERATOR = torch.Generator().manual_seed(0)
LOGITS = 2 * torch.randn(3000, 6, generator=GENERATOR, dtype=torch.float64)
ROWS = LOGITS.softmax(1)
CLASSES = torch.multinomial((LOGITS / 2).softmax(1), 1, generator=GENERATOR)[:, 0]


def close(tensor, tolerance=1e-6):
    return pytest.approx(tensor.tolist(), abs=tolerance)


def test_two_classes():
    scores, labels, ev = ROWS[:, 0], (CLASSES == 0).long(), se.BinaryEvaluator()
    ev.update_many(labels, scores)
    assert ev.iou() == close(tm.binary_jaccard_index(scores, labels))
    assert ev.gini() == close(2 * tm.binary_auroc(scores, labels) - 1)
    recall, _ = tm.binary_sensitivity_at_specificity(scores, labels, min_specificity=0.95)
    assert ev.recall_at_fpr(0.05) == close(recall)


@pytest.mark.parametrize("logits", [None, True])
def test_many_classes(logits):
    mc, given = se.MulticlassEvaluator(logits=logits), (ROWS, CLASSES, 6)
    mc.update_many(CLASSES, LOGITS if logits else ROWS)
    for n_bins in 10, 15:
        assert mc.ece(n_bins) == close(tm.multiclass_calibration_error(*given, n_bins))
    assert mc.brier_score() == close((ROWS - torch.eye(6)[CLASSES]).square().sum(1).mean())
    for average in "macro", "weighted", "micro":
        assert mc.iou(average) == close(tm.multiclass_jaccard_index(*given, average))
    for weights in "linear", "quadratic":
        assert mc.cohen_kappa(weights) == close(tm.multiclass_cohen_kappa(*given, weights))
    assert mc.f1(labels=[1, 4]) == close(tm.multiclass_f1_score(*given, None)[[1, 4]].mean())
