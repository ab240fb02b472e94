"""Rules on a class, on the top scores and on the mean over segments."""

import pytest
from command import COLUMNS, write_csv


@pytest.fixture
def check(cli):
    write_csv(
        "binary.csv",
        label=[0, 0, 1, 1, 0, 1, 0, 1, 0, 0],
        score=[0.1, 0.1, 0.9, 0.8, 0.2, 0.4, 0.6, 0.7, 0.1, 0.1],
        shop="aaaabbbbcc",
    )
    cli("evaluate", "binary.csv", *COLUMNS, "--by", "shop", "--save", "binary")
    write_csv(
        "classes.csv",
        label=["cat", "cat", "dog", "big fox"],
        pred=["cat", "dog", "dog", "dog"],
        grade=[1, 1, 2, 3],
        guess=[1, 2, 2, 2],
        shop="aabb",
        cat=[0.6, 0.3, 0.1, 0.3],
        dog=[0.3, 0.5, 0.8, 0.5],
        **{"big fox": [0.1, 0.2, 0.1, 0.2]},
    )
    for name, options in {
        "labels": ["--label", "label", "--pred", "pred", "--by", "shop"],
        "grades": ["--label", "grade", "--pred", "guess"],
        "scores": ["--label", "label", "--score", "cat", "--score", "dog", "--score", "big fox"],
    }.items():
        cli("evaluate", "classes.csv", *options, "--save", name)
    return lambda name, rule, *more: cli("check", name, "--require", rule, *more)


@pytest.mark.parametrize(
    ("name", "rule", "status", "evidence"),
    [
        ("binary", "gini>0.9", 0, "it is 0.916667"),
        ("binary", "iou>0.9", 1, "it is 0.6"),
        ("binary", "precision@4>=0.8", 1, "precision@4 >= 0.8: it is 0.75"),
        ("binary", "lift@20%>2", 0, "it is 2.5"),
        ("binary", "recall@fpr=0.1>0.7", 0, "it is 0.75"),
        ("binary", "mean_roc_auc>0.9", 1, "it is 0.875"),
        ("binary", "mean_precision@1>0.5", 0, "it is 0.8"),
        ("labels", "recall[cat]>=0.6", 1, "recall[cat] >= 0.6: it is 0.5"),
        ("labels", "precision[big fox]>0", 3, "undefined, as"),
        ("labels", "recall[cat, dog]>0.7", 0, "it is 0.75"),
        ("labels", "weighted_recall[cat,dog]>0.7", 1, "it is 0.666667"),
        ("labels", "micro_iou>0.3", 0, "it is 0.333333"),
        ("labels", "quadratic_kappa>0", 3, "no declared order"),
        ("grades", "quadratic_kappa>0.4", 0, "it is 0.428571"),
        ("grades", "specificity[2]>0.3", 0, "it is 0.333333"),
        ("scores", "roc_auc[dog]>0.9", 0, "it is 1"),
        ("scores", "precision@1[cat]>0.9", 0, "it is 1"),
        ("scores", "top_2_accuracy>0.8", 1, "it is 0.75"),
        ("scores", "top_7_accuracy>0.8", 0, "it is 1"),
        ("scores", "brier_score<0.6", 0, "it is 0.52"),
    ],
)
def test_verdicts(check, name, rule, status, evidence):
    run = check(name, rule)
    assert (run.status, run.err) == (status, "")
    assert evidence in run.out


def test_a_segment_without_the_class_is_undecidable_and_a_mean_is_judged_once(check):
    run = check("labels", "recall[cat]>=0.5", "--each-segment")
    assert run.status == 3
    assert "in b: undefined, as no sample has the class 'cat'" in run.out
    assert check("binary", "mean_roc_auc>0.8", "--each-segment").status == 0


@pytest.mark.parametrize(
    ("name", "rule", "advice"),
    [
        ("labels", "recall[cow]>0", "no class 'cow'; there are 'big fox', 'cat', 'dog'"),
        ("labels", "mcc[cat,dog]>0", "these have: precision, recall"),
        ("labels", "roc_auc[cat]>0", "no metric 'roc_auc'"),
        ("binary", "recall[1]>0", "no list of classes"),
        ("binary", "lift@0>0", "top is 0"),
        ("binary", "mean_n>0", "'n' is not a metric"),
        ("scores", "lift@5>0", "lift@5[CLASS]"),
        ("scores", "mean_f1>0", "--by"),
    ],
)
def test_a_rule_that_does_not_fit_the_result_is_bad_usage(check, name, rule, advice):
    assert advice in check(name, rule).refusal


def test_a_page_names_its_columns_once(cli, check, tmp_path):
    cli("evaluate", "binary.csv", *COLUMNS, "--by", "shop", "--html", "new.html")
    cli("show", "binary", "--html", "saved.html")
    for page in "new.html", "saved.html":
        text = (tmp_path / page).read_text()
        assert [text.count(x) for x in ("--label label", "--score score", "--by shop")] == [1] * 3
