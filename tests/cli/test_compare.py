import numpy as np
import pytest
from command import write_csv
from pairs import PAIRS, compared

import streameval as se

MODELS = ["--label", "y", "--score", "a", "--score", "b"]


@pytest.fixture
def log(tmp_path):
    """Model b is a little worse than a, and much worse at its threshold in FR."""
    y, a, b = PAIRS["retrained"](np.random.default_rng(0), 4000)
    country = np.where(np.arange(4000) % 2, "DE", "FR")
    b = np.where(country == "FR", b * 0.9, b)
    write_csv(tmp_path / "log.csv", y=y * 1, a=a, b=b, country=country)
    return y, a, b


def test_a_file_is_one_look_and_gets_the_published_test(cli, data):
    options = ["--label", "outcome", "--pos-label", "Poor", "--score", "s100b", "--score", "wfns"]
    run = cli("compare", data / "proc_asah.csv", *options, "--json")
    test = run.json["tests"]["wfns"]["roc_auc"]
    assert test["p_value"] == pytest.approx(0.0271757822291882)
    assert (test["winner"], run.json["anytime"]) == ("wfns", False)
    assert "single look" in cli("compare", data / "proc_asah.csv", *options).out
    anytime = cli("compare", data / "proc_asah.csv", *options, "--anytime").out
    assert "not yet known" in anytime
    assert "however often" in anytime


def test_each_model_has_its_threshold_and_shards_merge(cli, log):
    thresholds = ["--threshold", "0.3", "--threshold", "b=0.6"]
    write_csv("more.csv", y=[1, 0, 1], a=[0.9, 0.2, 0.5], b=[0.8, 0.1, ""])
    assert cli("compare", "log.csv", *MODELS, *thresholds, "--save", "1.sev").status == 0
    assert (
        "Skipped 1 row" in cli("compare", "more.csv", *MODELS, *thresholds, "--save", "2.sev").out
    )
    merged = cli("merge", "1.sev", "2.sev", "--json").json
    models = {"a": se.BinaryEvaluator(threshold=0.3), "b": se.BinaryEvaluator(threshold=0.6)}
    expected = se.Comparison(models, anytime=False)
    expected.update_many(log[0], {"a": log[1], "b": log[2]})
    expected.update_many([1, 0], {"a": [0.9, 0.2], "b": [0.8, 0.1]})
    assert merged == expected.summary()
    cli("compare", "more.csv", *MODELS, *thresholds, "--anytime", "--save", "3.sev")
    assert "--anytime" in cli("merge", "1.sev", "3.sev").refusal


def test_segments_have_tests_of_their_own(cli, log):
    groups = cli("compare", "log.csv", *MODELS, "--by", "country", "--json").json["groups"]
    expected = compared(*(column[::2] for column in log)).test("recall", anytime=False)
    assert (groups[1]["key"], groups[1]["tests"]["b"]["recall"]["low"]) == ("FR", expected.low)
    printed = cli("compare", "log.csv", *MODELS, "--by", "country").out
    assert all(
        text in printed for text in ("FR", "b ROC AUC   difference", "Brier score", "single look")
    )


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (MODELS[:4], "2 to 8 models"),
        ([*MODELS, "--score", "a"], "a different column"),
        ([*MODELS, "--threshold", "c=0.5"], "the models are 'a', 'b'"),
        ([*MODELS, "--threshold", "a=0.5", "--threshold", "a=0.6"], "twice"),
        ([*MODELS, "--score", "country"], "column 'country'"),
    ],
)
def test_bad_options_are_refused(cli, log, options, message):
    assert message in cli("compare", "log.csv", *options).refusal


@pytest.mark.parametrize("more", [[], ["--threshold", "0.5"]])
def test_evaluate_points_here(cli, log, more):
    assert "streameval compare" in cli("evaluate", "log.csv", *MODELS, *more).refusal


@pytest.mark.parametrize(
    ("rule", "status"),
    [
        ("roc_auc better", 1),
        ("specificity[b] better", 0),
        ("log_loss better", 3),
        ("roc_auc no worse than by 0.02", 0),
        ("roc_auc no worse than by 0.01", 3),
        ("log_loss no worse than by 0.05", 0),
        ("recall no worse than by 0.001", 1),
        ("roc_auc[b] > 0.8", 0),
        ("n >= 5000", 1),
        ("roc_auc > 0.8", 2),
        ("roc_auc[a] better", 2),
        ("mcc better", 2),
    ],
)
def test_check_gates_a_release_on_a_verdict(cli, log, rule, status):
    cli("compare", "log.csv", *MODELS, "--save", "c.sev")
    run = cli("check", "c.sev", "--require", rule)
    assert run.status == status, run
    assert ("single look" in run.out) == (status != 2)


def test_check_takes_segments_and_cannot_decide_after_a_revert(cli, log):
    cli("compare", "log.csv", *MODELS, "--by", "country", "--save", "c.sev", "--html", "c.html")
    rule = ["--require", "recall no worse than by 0.09"]
    assert cli("check", "c.sev", *rule).status == 0
    assert cli("check", "c.sev", *rule, "--each-segment").status != 0
    cmp = compared(*log)
    cmp.revert(log[0][0], {"a": log[1][0], "b": log[2][0]})
    cmp.save("reverted.sev")
    assert cli("check", "reverted.sev", *rule).status == 3
    cmp["a"].save("one.sev")
    assert "needs a comparison" in cli("check", "one.sev", *rule).refusal
