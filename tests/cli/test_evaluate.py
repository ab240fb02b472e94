import csv
import json
import sys
from importlib import metadata
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from command import COLUMNS, write_csv
from sklearn import metrics

import streameval as se

REAL = [
    ("fawcett_fig3.csv --label class --pos-label p --score score", {"roc_auc": 0.68}),
    (
        "fawcett_fig3.csv --label class --pos-label p --score score --threshold 0.8",
        {"fpr": 0, "recall": 0.2},
    ),
    ("proc_asah.csv --label outcome --pos-label Poor --score s100b", {"roc_auc": 0.731368563686}),
    ("proc_asah.csv --label outcome --pos-label Poor --score ndka", {"roc_auc": 0.611957994580}),
    ("proc_asah.csv --label outcome --pos-label Poor --score wfns", {"roc_auc": 0.823678861789}),
    (
        "yardstick_two_class_example.csv --label truth --pos-label Class1 --score Class1",
        {"roc_auc": 0.939313857390, "average_precision": 0.946557024, "recall": 227 / 258},
    ),
    (
        "yardstick_two_class_example.csv --label truth --pos-label Class1 --score Class1 "
        "--weight weight",
        {"roc_auc": 0.932440522293, "average_precision": 0.942203168241},
    ),
    (
        "modelimpact_churn.csv --label Churn --pos-label Yes --score Yes",
        {"roc_auc": 0.847336561743, "average_precision": 0.254895006062},
    ),
]


@pytest.mark.parametrize(("line", "figures"), REAL)
def test_real_logs_give_their_known_figures(cli, data, line, figures):
    name, *options = line.split()
    summary = cli("evaluate", data / name, *options, "--json").json
    assert {key: summary[key] for key in figures} == pytest.approx(figures, abs=1e-9)


def test_a_real_log_with_more_scores_than_bins(cli, data):
    file = data / "cleanlab_imdb.csv"
    summary = cli("evaluate", file, "--label", "label", "--score", "p1", "--json").json
    low, high = summary["roc_auc_bounds"]
    assert low <= 0.958049075200 <= high
    assert summary["roc_auc"] == pytest.approx(0.958049075200, abs=2e-5)
    assert summary["average_precision"] == pytest.approx(0.954901312477, abs=1e-3)


@pytest.mark.parametrize("scores", ["VF F M L", "L M VF F", ""])
def test_a_real_log_of_four_classes(cli, data, scores):
    options = [f"--score={name}" for name in scores.split()] or ["--pred", "pred"]
    run = cli("evaluate", data / "yardstick_hpc_cv.csv", "--label", "obs", *options, "--save", "s")
    assert run.status == 0
    state = se.load("s")
    assert state.precision(average="macro") == pytest.approx(0.631422002464, abs=1e-9)
    assert state.f1(average="macro") == pytest.approx(0.570451209073, abs=1e-9)
    assert (state.accuracy(), state.mcc()) == pytest.approx((0.708681857514, 0.51530814), abs=1e-8)
    if scores:
        assert state.roc_auc(average="macro") == pytest.approx(0.869263627712, abs=1e-9)
        assert state.roc_auc(average="weighted") == pytest.approx(0.868317867353, abs=1e-9)


@pytest.fixture
def frame():
    rng = np.random.default_rng(0)
    labels = rng.integers(2, size=2000)
    return pd.DataFrame(
        {
            "label": labels,
            "score": rng.beta(1 + labels, 2),
            "w": rng.integers(1, 4, 2000),
            "shop": rng.choice(["Köln", "a, b", "007"], 2000),
            "day": rng.integers(3, size=2000),
        }
    )


def test_every_format_gives_the_bytes_of_the_library(cli, frame):
    expected = se.BinaryEvaluator(threshold=0.3)
    expected.update_many(frame.label, frame.score, frame.w)
    frame.to_csv("log.csv.gz")
    frame.to_csv("log.tsv", sep="\t", quoting=csv.QUOTE_ALL)
    frame.to_csv("excel.txt", sep=";", decimal=",", encoding="utf-8-sig", lineterminator="\r\n")
    frame.to_parquet("log.parquet")
    Path("log.jsonl").write_text("\n".join(map(json.dumps, frame.to_dict("records"))))
    for name in "log.csv.gz", "log.tsv", "excel.txt", "log.parquet", "log.jsonl":
        options = "--weight", "w", "--threshold", 0.3, "--json", "--save", "s"
        assert cli("evaluate", name, *COLUMNS, *options).json == expected.summary()
        assert se.load("s") == expected
    assert cli("show", "s").out.startswith(str(expected))


@pytest.mark.parametrize("by", [["shop"], ["day"], ["shop", "day"]])
def test_segments_match_scikit_learn(cli, frame, by):
    frame.to_csv("log.csv")
    run = cli("evaluate", "log.csv", *COLUMNS, *(f"--by={name}" for name in by), "--save", "s")
    assert "Köln" in run.out or by == ["day"]
    state = se.load("s")
    for key, part in frame.groupby(by if len(by) > 1 else by[0]):
        assert state[key].roc_auc() == pytest.approx(metrics.roc_auc_score(part.label, part.score))


def test_a_blank_segment_is_one_of_its_own(cli):
    write_csv("log.csv", label=[0, 1, 1], score=[0.1, 0.2, 0.3], day=[1, "", ""])
    assert cli("evaluate", "log.csv", *COLUMNS, "--by", "day", "--save", "s").status == 0
    assert (se.load("s")[1].n, se.load("s")[None].n) == (1, 2)


def test_score_columns_can_be_bound_to_classes(cli):
    write_csv("log.csv", y=[0, 1, 2], p2=[0.1, 0.1, 0.8], p0=[0.8, 0.1, 0.1], p1=[0.1, 0.8, 0.1])
    scores = "--score", "2=p2", "--score", "0=p0", "--score", "1=p1"
    assert cli("evaluate", "log.csv", "--label", "y", *scores, "--json").json["accuracy"] == 1


@pytest.mark.parametrize("options", ["--pred p", "--score 1=a --score 2=b --score 3+=c"])
def test_classes_that_mix_numbers_and_words_are_all_text(cli, options):
    write_csv("early", y=[1, 2], p=[1, 1], a=[1, 1], b=[0, 0], c=[0, 0])
    write_csv("late", y=["3+", 1.0], p=["3+", 2], a=[0, 0], b=[0, 1], c=[1, 0])
    summary = cli("evaluate", "early", "late", "--label", "y", *options.split(), "--json").json
    assert summary["classes"] == ["1", "2", "3+"]
    assert summary["matrix"] == [[1, 1, 0], [1, 0, 0], [0, 0, 1]]


def test_a_fraction_after_30000_whole_scores_is_not_rounded(cli):
    write_csv("log.csv", label=[0] * 30_000 + [1], score=[0] * 30_000 + [0.4])
    assert cli("evaluate", "log.csv", *COLUMNS, "--json").json["roc_auc"] == 1


@pytest.mark.parametrize(
    ("labels", "option"),
    [("No Yes", "Yes"), ("2 1", "1"), ("1 0", "0"), ("FALSE True", None), ("-1 1.0", None)],
)
def test_labels(cli, labels, option):
    write_csv("log.csv", label=labels.split(), score=[0.1, 0.9])
    options = ["--pos-label", option] if option else []
    assert cli("evaluate", "log.csv", *COLUMNS, *options, "--json").json["accuracy"] == 1


def test_skipped_rows_are_reported_in_every_form(cli):
    write_csv("log.csv", label=[0, 1, "", 1], score=[0.1, 0.9, 0.5, ""])
    note = "Skipped 2 rows with a blank label or score."
    assert note in cli("evaluate", "log.csv", *COLUMNS, "--html", "page.html").out
    assert note in Path("page.html").read_text()
    run = cli("evaluate", "log.csv", *COLUMNS, "--json")
    assert (run.json["n"], run.json["recall"], run.err) == (2, 1, note + "\n")


def test_several_files_add_up_and_a_copy_counts_once(cli):
    for name, scores in {"a": [0.2, 0.4], "b": [0.6, 0.9], "copy": [0.2, 0.4]}.items():
        write_csv(name, label=[0, 1], score=scores)
    run = cli("evaluate", "a", "b", "copy", *COLUMNS, "--json")
    assert (run.json["n"], run.json["roc_auc"]) == (4, 0.75)
    assert "1 repeat: copy" in run.err


@pytest.mark.parametrize(
    ("row", "options", "message"),
    [
        ("2,0.5,1", "--score s", "log.csv, row 5, column 'y': label 2 is a third one"),
        ("NA,0.5,1", "--score s", "row 5, column 'y': 'NA' looks like a missing value"),
        ("null,0.5,1", "--score 0=s --score 1=w", "'null' looks like a missing value"),
        ("1,0.5,1", "--label s --score y", "'0.1' looks like a score, not a label: swap --label"),
        ("1,NaN,1", "--score s", "log.csv, row 5, column 's': the score is NaN"),
        ("1,0.5,-1", "--score s --weight w", "log.csv, row 5, column 'w': weight -1.0"),
        ("1,0.5,NaN", "--score 0=s --score 1=w", "log.csv, row 5, column 'w': "),
        ("7,0.5,1", "--score 0=s --score 1=w", "log.csv, row 5, column 'y': "),
        ("nan,0.5,1", "--pred w", "log.csv, row 5, column 'y': NaN is not a label"),
        ("1,0.5,1", "--pred s", "row 2, column 's': this looks like a score"),
        ("1,0.5,1", "--score p", "log.csv: there is no column 'p'; the columns are 'y', 's', 'w'"),
        ("1,0.5,1", "--score y", "--label and --score both name the column 'y'"),
        ("1,0.5,1", "--score 0=s --score 1=y", "--label and --score both name"),
        ("1,0.5,1", "--score Y", "'y' and 'Y' both name the column 'y'"),
        ("1,0.5,1", "--pred y", "--label and --pred both name"),
        ("1,0.5,1", "", "give either --score"),
        ("1,0.5,1", "--pred w --threshold 0.3", "go with a single --score"),
        ("1,0.5,1", "--score s --score s", "names the class 's' twice"),
        ("1,0.5,1", "--score s --threshold nan", "threshold"),
        ("1,0.5,1", "--score s --encoding hex", "--encoding 'hex' is not known"),
        ("1,0.5,1", "--score s --shard-id=", "--shard-id is empty"),
        ("1,0.5,1", "--score s missing.csv", "missing.csv: No such file"),
        ("1,0.5,1", "--score s .", "is a folder"),
        ("1,0.5,1", "--score s --html no/page.html", "its folder does not exist"),
        ("1,0.5,1", "--score s --html log.csv", "would overwrite"),
        ("1,0.5,1", "--score s --save log.csv", "would overwrite"),
    ],
)
def test_a_refusal_names_the_cause_and_writes_nothing(cli, row, options, message):
    text = f"y,s,w\n0,0.1,1\n,0.2,1\n1,0.3,1\n{row}\n"
    Path("log.csv").write_text(text)
    run = cli("evaluate", "log.csv", "--label", "y", "--save", "s", *options.split())
    assert message in run.refusal
    assert {path.name: path.read_text() for path in Path().iterdir()} == {"log.csv": text}


def test_advice_is_put_in_terms_of_options(cli):
    write_csv("log.csv", label=[0, 1, 2], score=[0, 5, 9], other=[0, 0, 0])
    advice = "give a --score for each class\n"
    assert cli("evaluate", "log.csv", *COLUMNS).refusal.endswith(advice)
    two = "--score", "0=score", "--score", "1=other"
    assert cli("evaluate", "log.csv", "--label", "label", *two).refusal.endswith("a --score\n")
    assert "and --pos-label 'a'" in cli("evaluate", "log.csv", *COLUMNS, "--pos-label=a").refusal
    write_csv("log.csv", label=[0, 1], score=[0, 5])
    assert "--threshold must be given" in cli("evaluate", "log.csv", *COLUMNS).out
    assert "use --json" in cli("evaluate", "log.csv", *COLUMNS, "--by", "label").out
    write_csv("log.csv", label=[0, 1] * 20, score=[0.5] * 40, many=range(40))
    for options in [*COLUMNS, "--by", "many"], ["--label", "label", "--pred", "many"]:
        assert "--json has them all" in cli("evaluate", "log.csv", *options).out


def test_the_first_fault_is_the_one_reported(cli, monkeypatch):
    monkeypatch.setattr("streameval.readers.source.BLOCK_BYTES", 12)
    write_csv("log.csv", label=[0, 1, 2, 1, 1], score=[0.1, 0.2, 0.3, 0.4, "x"])
    assert "row 4, column 'label'" in cli("evaluate", "log.csv", *COLUMNS).refusal


def test_text_labels_ask_for_the_option(cli):
    write_csv("log.csv", label=["No", "Yes"], score=[0.1, 0.9])
    assert cli("evaluate", "log.csv", *COLUMNS).refusal.endswith("as in --pos-label 'No'\n")


def test_text_from_files_cannot_steer_the_terminal(cli):
    odd = "[red]a\x1b[2J\x07\u202eb"
    write_csv(odd, label=[odd, "b"], score=[0.9, 0.1], shop=[odd, "c"])
    by_shop = *COLUMNS, "--pos-label", odd, "--by", "shop"
    for arguments in (
        ["evaluate", odd, odd, *by_shop, "--save", "s", "--shard-id", odd],
        ["evaluate", odd, "--label", "label", "--pred", "shop"],
        ["evaluate", odd, *COLUMNS],
        ["show", "s", "--shards"],
        ["check", "s", "--require", "n>0", "--each-segment"],
    ):
        run = cli(*arguments)
        assert "[red]a" in run.out + run.err
        assert (run.out + run.err).replace("\n", "").isprintable()


def test_a_missing_extra_says_what_to_install(cli, monkeypatch):
    monkeypatch.setitem(sys.modules, "uvicorn", None)
    monkeypatch.setattr("streameval.cli.demo.run", lambda: __import__("uvicorn"))
    assert "pip install 'streameval[server]'" in cli("demo").refusal


def test_a_saved_result_is_sent_to_the_commands_that_read_it(cli):
    se.BinaryEvaluator().save("1.sev")
    assert "`streameval show` or `streameval merge`" in cli("evaluate", "1.sev", *COLUMNS).refusal


def test_the_version_whether_or_not_the_package_is_installed(cli, monkeypatch):
    monkeypatch.setattr(metadata, "version", {"streameval": "1.2.3"}.get)
    run = cli("--version")
    assert (run.status, run.out) == (0, "streameval 1.2.3\n")
    monkeypatch.setattr(metadata, "version", lambda name: metadata.distribution("not-" + name))
    run = cli("--version")
    assert (run.status, "not installed" in run.out) == (0, True)
