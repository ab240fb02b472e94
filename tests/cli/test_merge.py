import itertools
import os
import shutil
from pathlib import Path

import numpy as np
import pytest
from command import COLUMNS, write_csv

import streameval as se
from streameval.storage import envelope

GOLDEN = Path(__file__).parents[1] / "golden" / "shards-v1.sev"


@pytest.fixture
def shard(cli):
    """Evaluate a small file that depends on `seed`, and save it as `name`."""

    def shard(name, seed, *options, file="part.csv", rows=20):
        rng = np.random.default_rng(seed)
        scores = rng.random(rows)
        labels = ["", *rng.integers(2, size=rows - 1)]
        write_csv(file, label=labels, score=scores, other=1 - scores)
        columns = COLUMNS[:2] if "--score" in options else COLUMNS
        assert cli("evaluate", file, *columns, *options, "--save", name).status == 0
        return name

    return shard


def test_any_merge_tree_gives_the_bytes_of_one_pass(cli, shard):
    names = [shard(f"{seed}.sev", seed, file=f"{seed}.csv", rows=9000) for seed in range(4)]
    cli("evaluate", *(f"{seed}.csv" for seed in range(4)), *COLUMNS, "--save", "files")
    whole = se.BinaryEvaluator()
    for seed in range(4):
        whole.update_many(*np.loadtxt(f"{seed}.csv", delimiter=",", skiprows=2).T[:2])
    cli("merge", *names, names[1], "--save", "flat")
    cli("merge", names[3], names[0], "--save", "left")
    cli("merge", names[2], names[1], "--save", "right")
    run = cli("merge", "right", "left", "--expect-shards", 4, "--save", "tree")
    assert se.load("tree") == se.load("files") == whole
    assert Path("tree").read_bytes() == Path("flat").read_bytes()
    for note in "Merged from 4 shards", "Skipped 4 rows", "--label label --score score":
        assert note in run.out
        assert note in cli("show", "tree").out


def test_ten_files_with_one_missing_and_one_retried(cli, shard):
    names = [shard(f"{seed}.sev", seed) for seed in range(9)]  # All are read from part.csv.
    names.append(shard("retry.sev", 3, file="elsewhere.csv"))
    message = cli("merge", *names, "--expect-shards", 10, "--save", "all").refusal
    assert "expected 10 shards, but found 9" in message
    assert not os.path.exists("all")
    run = cli("merge", *names, "--json")
    assert run.json["n"] == 9 * 19
    assert "1 repeat: retry.sev" in run.err
    assert "Skipped 9 rows" in run.err


def test_a_shard_inside_a_merged_file_counts_once_in_any_order(cli, shard):
    a, b, c = shard("a", 1), shard("b", 2), shard("c", 3)
    cli("merge", a, b, "--save", "ab")
    for order in itertools.permutations([a, "ab", c]):
        assert cli("merge", *order, "--json").json["n"] == 3 * 19
    cli("merge", b, c, "--save", "bc")
    assert "already counted" in cli("merge", "ab", "bc").refusal


def test_ids_decide_what_is_a_repeat(cli, shard):
    first = shard("first", 1, "--shard-id", "eu")
    assert cli("merge", first, shard("twin", 1, "--shard-id", "us"), "--json").json["n"] == 38
    message = cli("merge", first, shard("stale", 2, "--shard-id", "eu")).refusal
    assert "stale: shard 'eu' came before with other contents" in message
    assert "would count twice" in cli("merge", first, shard("unnamed", 1)).refusal
    header, *rows = Path("part.csv").read_text().splitlines(keepends=True)
    Path("part.csv").write_text("".join([header, *reversed(rows)]))
    cli("evaluate", "part.csv", *COLUMNS, "--shard-id", "eu", "--save", "reordered")
    assert cli("merge", first, "reordered", "--json").json["n"] == 19


def test_a_file_read_by_two_shards_is_refused(cli, shard):
    shard("a", 1, file="a.csv"), shard("b", 2, file="b.csv")
    cli("evaluate", "a.csv", "b.csv", *COLUMNS, "--save", "both")
    assert "read the same file" in cli("merge", "a", "both").refusal


def test_empty_shards_are_not_repeats_of_each_other(cli, shard):
    for name in "ab":
        cli("evaluate", write_csv(f"{name}.csv", label=[], score=[]), *COLUMNS, "--save", name)
    assert cli("merge", "a", "b", shard("c", 1), "--expect-shards", 3, "--json").json["n"] == 19


@pytest.mark.parametrize("seed", [1, 2], ids=["same file", "another file"])
@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--score", "other"], "different --score columns: ['score'] and ['other']"),
        (["--weight", "other"], "different --weight columns"),
        (["--threshold", "0.8"], "different thresholds: None and 0.8"),
        (["--pos-label", "0"], "different positive labels"),
    ],
)
def test_unlike_shards_are_refused_through_merges(cli, shard, seed, options, message):
    cli("merge", shard("a", 1), shard("b", 3), "--save", "ab")
    assert message in cli("merge", "ab", shard("odd", seed, *options)).refusal


def test_files_saved_from_python(cli, shard):
    ev = se.BinaryEvaluator()
    ev.update_many([0, 1], [0.2, 0.4])
    ev.save("plain")
    shutil.copy("plain", "copy")
    assert cli("show", "plain", "--json").json == ev.summary()
    run = cli("merge", "plain", shard("a", 1), "copy", "--save", "all")
    assert "1 repeat: copy" in run.out
    assert se.load("all") == ev + se.load("a")
    assert "--score columns" in cli("merge", "all", shard("b", 2, "--score", "other")).refusal


def test_equal_confusion_matrices_from_python_are_different_shards(cli, shard):
    matrix = se.ConfusionMatrix()
    matrix.update_many(["cat", "dog"], ["cat", "cat"])
    matrix.save("a"), matrix.save("b")
    assert cli("merge", "a", "b", "a", "--json").json["n"] == 4
    assert "cannot merge a BinaryEvaluator" in cli("merge", "a", shard("c", 1)).refusal


def test_damaged_files_are_named(cli, shard):
    good = Path(shard("good", 1)).read_bytes()
    for data, message in [
        (good[:-9], "truncated"),
        (good.replace(b'"skipped":1', b'"skipped":2'), "checksum"),
        (b"label,score\n0,0.1\n1,0.9\n", "not a streameval state"),
        (envelope.pack({"kind": "BinaryEvaluator", "provenance": {"shards": [1]}}), "corrupted"),
    ]:
        Path("bad").write_bytes(data)
        refusal = cli("merge", "good", "bad").refusal
        assert refusal.startswith("streameval: bad: ")
        assert message in refusal


def test_the_golden_file_opens(cli):
    assert se.load(GOLDEN).roc_auc() == 0.75
    stored = cli("show", GOLDEN, "--shards", "--json").json
    assert [(shard["id"], shard["skipped"]) for shard in stored["shards"]] == [
        ("east", 1),
        ("west", 0),
    ]
    write_csv("east.csv", label=[0, 1, ""], score=[0.2, 0.4, 0.5])
    cli("evaluate", "east.csv", *COLUMNS, "--shard-id", "east", "--save", "east")
    assert cli("merge", GOLDEN, "east", "--expect-shards", 2, "--json").json["n"] == 4


@pytest.mark.parametrize("by", [[], ["--by", "day"]])
@pytest.mark.parametrize("classes", [[1, 2, 10], ["true", "FALSE", 2]])
def test_shards_of_numbers_and_of_words_merge_as_one_pass_reads_them(cli, classes, by):
    a, b, c = classes
    write_csv("1", y=[a, b, c], q=[a, c, c], day=[1, 1, 2])
    write_csv("2", y=[c, b], q=[a, b], day=[2, 3])
    write_csv("3", y=[a, "x"], q=[b, "x"], day=[1, 2])
    options = "--label", "y", "--pred", "q", *by
    cli("evaluate", *"123", *options, "--save", "whole")
    for name in "123":
        cli("evaluate", name, *options, "--save", f"{name}.sev")
    for order in itertools.permutations(["1.sev", "2.sev", "3.sev"]):
        assert cli("merge", *order[:2], "--save", "pair").status == 0
        assert cli("merge", "pair", order[2], "--save", "all").status == 0
        assert se.load("all").to_bytes() == se.load("whole").to_bytes()


def test_classes_that_one_pass_would_have_kept_apart_are_refused(cli):
    for name, labels in {"a": [1, "true"], "b": [1, "x"]}.items():
        write_csv("log.csv", y=labels, q=labels)
        cli("evaluate", "log.csv", "--label", "y", "--pred", "q", "--save", name)
    assert "evaluate the files together" in cli("merge", "a", "b").refusal


def test_a_saved_window_says_what_it_covers(cli):
    se.Window(se.BinaryEvaluator(), 100).save("count")
    se.TimeWindow(se.BinaryEvaluator(), span="1h").save("time")
    assert "Window of the last 100 samples." in cli("show", "count").out
    assert "TimeWindow of 1h in steps of 1m." in cli("show", "time", "--json").err
