import numpy as np
import pytest
from command import COLUMNS, write_csv

import streameval as se


@pytest.fixture
def check(cli):
    """AUC is 1 in segment a, 0.75 in b and undefined in c; overall it is 0.95."""
    write_csv(
        "log.csv",
        label=[0, 0, 1, 1, 0, 1, 0, 1, 0, 0],
        score=[0.1, 0.1, 0.9, 0.9, 0.2, 0.4, 0.6, 0.9, 0.1, ""],
        shop="aaaabbbbcc",
    )
    cli("evaluate", "log.csv", *COLUMNS, "--by", "shop", "--save", "s")
    return lambda line: cli("check", "s", *line.split())


@pytest.mark.parametrize(
    ("line", "status", "evidence"),
    [
        ("--require roc_auc>=0.95", 0, "it is 0.95"),
        ("--require roc_auc>0.95", 1, "it is 0.95"),
        ("--require roc_auc>=0.9 --require fpr<=0.1", 1, "fpr <= 0.1: it is 0.2"),
        ("--require n>=9 --require log_loss<1e0", 0, "Skipped 1 row"),
        ("--require roc_auc>=0.7 --each-segment", 3, "in c: undefined, as no sample has"),
        ("--require roc_auc<2 --each-segment", 3, "in c: undefined"),
        ("--require roc_auc>=0.8 --each-segment", 1, "in b: it is 0.75"),
        ("--require roc_auc>=0.7 --each-segment --min-positives 2", 0, "Left out 1 segment"),
        ("--require roc_auc>=0.7 --each-segment --min-positives 3", 3, "none to judge"),
        ("--require roc_auc>=0.7 --min-positives 5", 3, "only 4 positives"),
    ],
)
def test_verdicts(check, line, status, evidence):
    run = check(line)
    assert run.status == status
    assert evidence in run.out


@pytest.mark.parametrize(
    "rule", ["roc_auc", "roc_auc=1", "roc_auc>=nan", "auc>=0.5", "confusion>0"]
)
def test_a_bad_rule_is_bad_usage(check, rule):
    assert "roc_auc" in check(f"--require {rule}").refusal


def test_bad_usage_is_never_a_verdict(cli):
    se.BinaryEvaluator().save("empty")
    assert cli("check", "empty").status == 2
    assert "No such file" in cli("check", "missing", "--require", "n>0").refusal
    assert "no segments" in cli("check", "empty", "--require", "n>0", "--each-segment").refusal
    assert cli("check", "empty", "--require", "roc_auc>=0").status == 3


def test_a_limit_inside_the_bounds_is_undecidable(cli):
    rng = np.random.default_rng(0)
    ev = se.BinaryEvaluator(max_bins=100)
    ev.update_many(rng.integers(2, size=3000), rng.random(3000))
    ev.save("s")
    low, high = ev.roc_auc_bounds()
    for limit, status in (low, 0), (ev.roc_auc(), 3), (high, 3), (high + 1e-9, 1):
        assert cli("check", "s", "--require", f"roc_auc >= {limit}").status == status


def test_many_classes_are_judged_by_macro_averages(cli):
    write_csv("log.csv", y="aab", a=[0.9, 0.8, 0.7], b=[0.1, 0.2, 0.3])
    cli("evaluate", "log.csv", "--label", "y", "--score", "a", "--score", "b", "--save", "s")
    assert cli("check", "s", "--require", "roc_auc>=1", "--require", "recall<=0.5").status == 0
    assert cli("check", "s", "--require", "recall>0.5").status == 1


def test_pooled_segments_cannot_pass(cli):
    groups = se.Grouped(se.BinaryEvaluator(), max_groups=1)
    groups.update_many([1, 1, 1], [0.9, 0.9, 0.1], key=["a", "b", "c"])
    groups.save("s")
    assert cli("check", "s", "--require", "recall>=0.5", "--each-segment").status == 3


def test_a_saved_window_is_read_as_its_current_samples(cli):
    window = se.Window(se.BinaryEvaluator(), size=2)
    window.update_many([0, 0, 1], [0.9, 0.1, 0.8])
    window.save("s")
    assert cli("check", "s", "--require", "accuracy>=1").status == 0
    assert cli("show", "s", "--json", "--html", "page.html").json["n"] == 2
