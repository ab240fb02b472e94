"""The command, as a whole process, beside the scripts that people would write instead.

python benchmarks/command.py [ROWS]    (10 million by default; needs about 3 GB of temporary disk)
"""

import gzip
import os
import shutil
import subprocess
import sys
from functools import partial

import numpy as np
import polars as pl
import pyarrow.parquet as pq
from harness import compare, heading, limit, race, stream
from processes import BINARY, COMMAND, POLARS, evaluate, file_auc, python, scratch_folder, shell

import streameval as se

ROWS = int(sys.argv[1]) if len(sys.argv) > 1 else 10_000_000
PANDAS = "import pandas as pd, sklearn.metrics as m; "


row = partial(compare, repeat=2)


def peak_memory(work, line):
    # Measured from a small process: a child's figure starts at the size of its parent.
    code = (
        "import resource, subprocess, sys;"
        "subprocess.run(sys.argv[1], shell=True, check=True, capture_output=True);"
        "print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)"
    )
    peak = int(subprocess.check_output([sys.executable, "-c", code, line]))
    megabytes = peak / (1e6 if sys.platform == "darwin" else 1e6 / 1024)
    limit(f"peak memory, {work}", megabytes, 400, show=lambda value: f"{value:.0f} MB")


def large_files(frame):
    frame.write_parquet("log.parquet")
    frame.write_csv("log.csv")
    ours, peer = file_auc("log.csv", "read_csv('log.csv')")
    pandas = python(PANDAS + "d = pd.read_csv('log.csv'); print(m.roc_auc_score(d.label, d.score))")
    row(f"{ROWS:,} rows, CSV", ours, {"pandas with scikit-learn": pandas})
    row("the same, with --save", evaluate(f"log.csv {BINARY} --save log.sev"), peer)
    contest = file_auc("-", "read_csv(sys.stdin.buffer.read())", feed="cat log.csv | ")
    row("the same, from a pipe", *contest)


def other_forms(frame):
    frame = frame[: ROWS // 2]
    size = f"{len(frame):,} rows"
    frame.write_ndjson("log.jsonl")
    row(f"{size}, JSON Lines", *file_auc("log.jsonl", "read_ndjson('log.jsonl')"))

    frame.write_csv("half.csv")
    with open("half.csv", "rb") as plain, gzip.open("log.csv.gz", "wb", 1) as packed:
        shutil.copyfileobj(plain, packed)
    row(f"{size}, gzip CSV", *file_auc("log.csv.gz", "read_csv('log.csv.gz')"))

    words = frame.with_columns(pl.col("label").replace_strict({0: "No", 1: "Yes"}))
    words.write_csv("eu.csv", separator=";", decimal_comma=True, line_terminator="\r\n")
    read = "read_csv('eu.csv', separator=';', decimal_comma=True)"
    contest = file_auc("eu.csv --pos-label Yes", read, "d['label'] == 'Yes'")
    row(f"{size}, CSV with Yes/No, decimal commas and CRLF", *contest)

    rng = np.random.default_rng(1)
    keys = pl.Series([f"shop {key}" for key in range(20)]).gather(rng.integers(20, size=len(frame)))
    frame.with_columns(shop=keys).write_parquet("shops.parquet")
    code = (
        "print([m.roc_auc(d['label'], d['score']) "
        "for _, d in pl.read_parquet('shops.parquet').group_by('shop')])"
    )
    peer = {"Polars with rapidstats": python(POLARS + code)}
    row(f"{size}, Parquet, 20 segments", evaluate(f"shops.parquet {BINARY} --by shop"), peer)

    scores = pl.DataFrame(rng.dirichlet(np.ones(5), ROWS // 10), list("abcde"))
    labels = pl.Series(list("abcde")).gather(rng.integers(5, size=len(scores)))
    scores.with_columns(label=labels).write_csv("classes.csv")
    code = (
        "d = pl.read_csv('classes.csv'); print([m.roc_auc(d['label'] == c, d[c]) for c in 'abcde'])"
    )
    ours = evaluate("classes.csv --label label " + " ".join(f"--score {c}" for c in "abcde"))
    peer = {"Polars with rapidstats": python(POLARS + code)}
    row(f"{len(scores):,} rows, CSV, 5 classes", ours, peer)


def memory(frame):
    peak_memory(f"{ROWS:,} rows, Parquet", f"{COMMAND} evaluate log.parquet {BINARY}")
    peak_memory(f"{ROWS:,} rows, CSV", f"{COMMAND} evaluate log.csv {BINARY}")
    table = frame.to_arrow()
    with pq.ParquetWriter("huge.parquet", table.schema, use_dictionary=["label"]) as writer:
        for _ in range(10):
            writer.write_table(table, row_group_size=ROWS)
    peak_memory(f"{10 * ROWS:,} rows, Parquet", f"{COMMAND} evaluate huge.parquet {BINARY}")
    os.remove("huge.parquet")
    feed = "(cat log.csv" + "; tail -n +2 log.csv" * 9 + ") | "
    peak_memory(f"{10 * ROWS:,} rows, CSV from a pipe", f"{feed}{COMMAND} evaluate - {BINARY}")


def small_jobs(frame):
    os.mkdir("shards")
    for shard in range(1000):
        ev = se.BinaryEvaluator()
        ev.update_many(*stream(40_000, seed=shard))
        ev.save(f"shards/{shard}.sev")
    merge = shell(f"{COMMAND} merge shards/*.sev --expect-shards 1000 --save all.sev")
    limit("merging 1,000 full states", race(merge, repeat=2)[0], 2)
    frame[:100].write_csv("small.csv")
    limit("a 100-row file", race(evaluate(f"small.csv {BINARY}"), repeat=5)[0], 0.6)
    limit("`--help`", race(shell(f"{COMMAND} --help"), repeat=5)[0], 0.3)


if __name__ == "__main__":
    heading("The command, whole process")
    labels, scores = stream(ROWS)
    frame = pl.DataFrame({"label": labels, "score": scores})
    with scratch_folder():
        for part in large_files, memory, small_jobs, other_forms:
            part(frame)
