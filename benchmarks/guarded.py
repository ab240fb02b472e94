"""The figures that must keep holding, each beside its peers in one run.

    python benchmarks/guarded.py [WORD ...]

Given words, it runs only the rows whose names contain one of them. It exits with 3 if a figure
misses its target, or if a peer's answer differs from ours. To guard another figure, write a
function under `@guarded` that calls `compare` or `limit`.
"""

import argparse
import sys

import contests
import numpy as np
import polars as pl
import shapes
from harness import MISSED, compare, heading, limit, results, size, stream
from jobs import MILLION, listed, on_one_thread, predicted, scored
from memory import held_by, summarized
from pairs import batch_contest
from processes import file_auc, scratch_folder
from streams import saturated

import streameval as se

# How far an AUC may be from a peer's: the error that the manual allows us, without and with
# crowded bins.
AUC, CROWDED_AUC = 2e-5, 2e-4
ROWS = {}


def guarded(row):
    ROWS[row.__name__] = row
    return row


def beside(peer, contest):
    """The contest with one PyTorch peer, which also gets a turn on one thread.

    Its threads wait for each other when a core is taken, and that can cost it twenty times over.
    """
    ours, peers = contest
    return ours, {peer: peers[peer], f"{peer}, one thread": on_one_thread(peers[peer])}


@guarded
def binary_update():
    contest = contests.live_auc(listed(*stream(MILLION)))
    compare("`update`, 1 million samples", *contest, 10, MILLION, repeat=5, tolerance=AUC)


@guarded
def binary_update_and_auc():
    contest = contests.live_auc(listed(*stream(MILLION)), every=1)
    work = "`update` and `roc_auc()`, 1 million samples"
    compare(work, *contest, 3, MILLION, repeat=5, tolerance=AUC)


@guarded
def batch_ordinary():
    contest = contests.batch_auc(*stream(10 * MILLION))
    compare("`update_many` and AUC, 10 million rows", *contest, 15, repeat=5, tolerance=AUC)


@guarded
def batch_saturated():
    contest = contests.batch_auc(*saturated(np.random.default_rng(0), 3 * MILLION))
    work = "`update_many` and AUC, 3 million rows that saturate at 0.05 and 0.95"
    compare(work, *contest, 2, repeat=5, tolerance=CROWDED_AUC)


@guarded
def batch_comparison():
    work = "`Comparison` of two models and the AUC test, 10 million rows"
    compare(work, *batch_contest(10 * MILLION), 10, repeat=2, tolerance=AUC)


@guarded
def calls_of_32():
    labels, scores = stream(MILLION)
    ours, peers = contests.small_batches_auc(labels, scores.astype(np.float32), 32)
    work = "1 million rows in tensors of 32 and AUC, per call"
    for name, peer in peers.items():  # One keeps every row, and the other is bounded, as we are.
        compare(work, ours, {name: peer}, 15, MILLION // 32, tolerance=AUC)


@guarded
def confusion_update():
    contest = contests.live_confusion(listed(*predicted(MILLION, 10)))
    compare("`ConfusionMatrix.update`, 10 classes", *contest, 3, MILLION, repeat=5, tolerance=0)


@guarded
def confusion_tensors():
    contest = beside("torchmetrics", contests.tensor_confusion(*predicted(MILLION, 1000), 1000))
    work = "`ConfusionMatrix`, 1 million tensor rows of 1,000 classes"
    compare(work, *contest, 1, repeat=9, tolerance=0)


@guarded
def multiclass_whole():
    contest = beside("torchmetrics", contests.tensor_macro_auc(*scored(MILLION, 10)))
    compare("multiclass and macro AUC, 1 million × 10", *contest, 7, tolerance=AUC)


@guarded
def multiclass_batches():
    labels, scores = scored(200_000, 10)
    contest = beside(
        "TorchEval", contests.tensor_macro_auc(labels, scores.astype(np.float32), 1024)
    )
    work = "multiclass and macro AUC, 200,000 × 10 in tensors of 1,024"
    compare(work, *contest, 2, repeat=7, tolerance=AUC)


@guarded
def multilabel_batches():
    shapes.multilabel()


@guarded
def masks():
    shapes.masks()


def window(length, n=250_000):
    contest = contests.window_auc(listed(*stream(n, seed=4)), length, every=1)
    work = f"`Window` of {length:,} with AUC after each sample"
    compare(work, *contest, 4, n, repeat=5, tolerance=AUC)


@guarded
def window_short():
    window(1000)


@guarded
def window_long():
    window(100_000)


@guarded
def grouped():
    keys = np.random.default_rng(1).integers(1000, size=5 * MILLION)
    contest = contests.grouped_auc(*stream(len(keys)), keys)
    compare("`Grouped` and every AUC, 5 million rows, 1,000 keys", *contest, 8, tolerance=AUC)


def command(form, target):
    labels, scores = stream(10 * MILLION)
    kind = form.lower()
    with scratch_folder():
        getattr(pl.DataFrame({"label": labels, "score": scores}), f"write_{kind}")(f"log.{kind}")
        contest = file_auc(f"log.{kind}", f"read_{kind}('log.{kind}')")
        compare(f"the command, 10 million rows, {form}", *contest, target, repeat=5, tolerance=AUC)


@guarded
def command_parquet():
    command("Parquet", 3)


@guarded
def command_csv():
    command("CSV", 2)


@guarded
def memory_state():
    held = held_by(lambda: summarized(stream(MILLION, seed) for seed in range(100)))
    limit("the state after 100 million samples", held, 2e6, size)


@guarded
def memory_group(groups=5000):
    """The larger of two ways to fill the groups, without the table of their total."""
    labels, scores = stream(20 * groups)
    keys = np.arange(len(labels)) % groups

    def in_one_batch(grouped):
        grouped.update_many(labels, scores, key=keys)

    def singly(grouped):
        for label, score, key in zip(*listed(labels, scores, keys), strict=True):
            grouped.update(label, score, key=key)

    def filled(feed):
        grouped = se.Grouped(se.BinaryEvaluator())
        feed(grouped)
        grouped.table("roc_auc")
        return grouped

    total = held_by(lambda: summarized([(labels, scores)]))
    held = max(held_by(lambda: filled(feed)) for feed in (in_one_batch, singly))
    limit("a group of 20 samples", (held - total) / groups, 2e3, size)


def main(words=()):
    heading("Guarded figures" if se.COMPILED else "Guarded figures, **not compiled**")
    for name, row in ROWS.items():
        if not words or any(word in name for word in words):
            row()


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, epilog=f"Rows: {', '.join(ROWS)}.")
    parser.add_argument("words", nargs="*", metavar="WORD")
    words = parser.parse_args().words
    for word in words:
        if not any(word in name for name in ROWS):
            parser.error(f"no row has {word!r} in its name: choose from {', '.join(ROWS)}")
    main(words)
    sys.exit(0 if all(result.met for result in results) else MISSED)
