"""Window, TimeWindow and the river metrics beside river's own, and a check for drift."""

import math
from datetime import UTC, datetime, timedelta

import contests
import numpy as np
import pandas as pd
import torch
from contests import current_auc
from harness import compare, heading, limit, stream
from jobs import looped
from river import metrics, utils
from sklearn.metrics import roc_auc_score
from torcheval.metrics import WindowedBinaryAUROC

import streameval as se
from streameval.integrations import river as adapters

N = 250_000
Y, S = stream(N, seed=4)
LABELS, SCORES = Y.tolist(), S.tolist()
PREDICTED = (S >= 0.5).tolist()
WEIGHTS = np.random.default_rng(4).uniform(0.1, 3, N).tolist()
DICTS = [{False: 1 - score, True: score} for score in SCORES]
NAMES = ["fraud" if label else "ok" for label in LABELS]
CLASSES = np.random.default_rng(5).integers(10, size=(2, N))


def window(size, template=None):
    return lambda: se.Window(se.BinaryEvaluator() if template is None else template, size)


def rolling(size, metric=metrics.ROCAUC, **settings):
    return lambda: utils.Rolling(metric, window_size=size, **settings)


def get(metric):
    return metric.get()


def timed_loop(make, times, read=None, every=1, columns=(LABELS, SCORES)):
    rows = list(zip(*columns, times, strict=False))
    runs = [rows[start : start + every] for start in range(0, len(rows), every)] if read else [rows]

    def job():
        state = make()
        for run in runs:
            for y, s, t in run:
                state.update(y, s, t=t)
            if read:
                read(state)

    return job


def batches(make, rows, read, y=Y, s=S, times=None):
    def job():
        state = make()
        for start in range(0, N, rows):
            part = slice(start, start + rows)
            state.update_many(y[part], s[part], **({} if times is None else {"t": times[part]}))
            read(state)

    return job


def torcheval_batches(size, rows):
    y, s = torch.from_numpy(Y), torch.from_numpy(S)

    def job():
        metric = WindowedBinaryAUROC(max_num_samples=size)
        for start in range(0, N, rows):
            metric.update(s[start : start + rows], y[start : start + rows])
            metric.compute()

    return job


def row(work, ours, theirs, peer="river", per=N):
    compare(work, ours, {peer: theirs}, per=per, repeat=2)


def count_windows():
    heading("Window, for each sample, against river's Rolling")

    def auc_row(name, columns, size, every):
        work = f"{name}: AUC after every {every:,}" if every else f"{name}: update"
        compare(work, *contests.window_auc(columns, size, every), per=N, repeat=2)

    plain = LABELS, SCORES
    for size in 1000, 100_000:
        for every in None, 10, 100, 10_000:
            auc_row(f"{size:,}", plain, size, every)
    for name, columns in {
        "weights": (LABELS, SCORES, WEIGHTS),
        "dicts": (LABELS, DICTS),
        "NumPy scalars": (list(Y), list(S.astype(np.float32))),
        "tied scores": (LABELS, S.round(2).tolist()),
    }.items():
        for every in None, 1:
            auc_row(f"1,000, {name}", columns, 1000, every)
    ours = window(1000, se.BinaryEvaluator(pos_label="fraud"))
    jobs = looped(ours, (NAMES, SCORES)), looped(rolling(1000, pos_val="fraud"), (NAMES, SCORES))
    row("1,000, text labels: update", *jobs)
    ours = looped(window(1000), plain, lambda state: state.current().f1(), 1)
    row(
        "1,000: F1 after every 1",
        ours,
        looped(rolling(1000, metrics.F1), (LABELS, PREDICTED), get, 1),
    )
    for size, rows in (1000, 32), (1000, 10_000), (100_000, 1000):
        peers = {"river": looped(rolling(size), plain, get, rows)}
        peers["torcheval"] = torcheval_batches(size, rows) if size * N / rows < 2e7 else None
        peers = {name: job for name, job in peers.items() if job}
        work = f"{size:,}: batches of {rows:,}, AUC after each"
        compare(work, batches(window(size), rows, current_auc), peers, per=N, repeat=2)


def class_windows():
    heading("Windows over 10 classes, for each sample, against river's Rolling and TimeRolling")
    labels = CLASSES.tolist()
    ours = window(1000, se.ConfusionMatrix())
    row(
        "ConfusionMatrix: update",
        looped(ours, labels),
        looped(rolling(1000, metrics.ConfusionMatrix), labels),
    )
    mine = looped(ours, labels, lambda state: state.current().accuracy(), 1)
    row(
        "ConfusionMatrix: accuracy after every 1",
        mine,
        looped(rolling(1000, metrics.Accuracy), labels, get, 1),
    )
    mine = batches(ours, 500, lambda state: state.current().accuracy(), *CLASSES)
    row(
        "ConfusionMatrix: batches of 500",
        mine,
        looped(rolling(1000, metrics.Accuracy), labels, get, 500),
    )
    times = [datetime(2024, 1, 1) + timedelta(seconds=index / 10) for index in range(N)]
    mine = timed_loop(lambda: se.TimeWindow(se.ConfusionMatrix(), "1h"), times, columns=labels)
    theirs = timed_loop(
        lambda: utils.TimeRolling(metrics.ConfusionMatrix, period=timedelta(hours=1)),
        times,
        columns=labels,
    )
    row("ConfusionMatrix: TimeWindow.update", mine, theirs)
    scores = np.random.default_rng(8).dirichlet(np.ones(10), 50_000).tolist()
    columns = labels[0], [dict(enumerate(sample)) for sample in scores]
    mine = looped(window(1000, se.MulticlassEvaluator()), columns)
    theirs = looped(rolling(1000, metrics.CrossEntropy), columns)
    row("MulticlassEvaluator: update", mine, theirs, "river's CrossEntropy", len(scores))


def time_windows():
    heading("TimeWindow of an hour in minutes, for each sample, against river's TimeRolling")

    def ours():
        return se.TimeWindow(se.BinaryEvaluator(), "1h", "1m")

    def theirs():
        return utils.TimeRolling(metrics.ROCAUC, period=timedelta(hours=1))

    def dates(seconds, zone=None):
        return [datetime.fromtimestamp(t, UTC).replace(tzinfo=zone) for t in seconds.tolist()]

    seconds = 1.7e9 + np.arange(N) / 10
    jumbled = dates(seconds - np.random.default_rng(6).exponential(300, N))
    plain, stamps = dates(seconds), list(pd.to_datetime(seconds[:50_000], unit="s"))
    row("update, Unix seconds", timed_loop(ours, seconds.tolist()), timed_loop(theirs, plain))
    for name, times in [
        ("datetimes", plain),
        ("datetimes with a zone", dates(seconds, UTC)),
        ("datetimes out of order", jumbled),
        ("pandas Timestamps", stamps),
        ("one sample a minute", dates(1.6e9 + np.arange(N) * 60)),
    ]:
        accepted = plain if times[0].tzinfo else times  # river refuses times that have a zone.
        jobs = timed_loop(ours, times), timed_loop(theirs, accepted)
        row(f"update, {name}", *jobs, per=len(times))
    for every in 1, 10, 100, 10_000:
        jobs = timed_loop(ours, plain, current_auc, every), timed_loop(theirs, plain, get, every)
        row(f"10 a second: AUC after every {every:,}", *jobs)
    for rate in 0.01, 1, 100:
        times = dates(1.6e9 + np.arange(N) / rate)
        jobs = timed_loop(ours, times, current_auc), timed_loop(theirs, times, get)
        row(f"{rate} a second: AUC after every 1", *jobs)
    busy, times = (
        (LABELS * 4, stream(4 * N, seed=9)[1].tolist()),
        dates(1.6e9 + np.arange(4 * N) / 150),
    )
    jobs = timed_loop(ours, times, current_auc, 1, busy), timed_loop(theirs, times, get, 1, busy)
    row("150 a second, in folded panes: AUC after every 1", *jobs, per=4 * N)
    for rows in 32, 10_000:
        ours_job = batches(ours, rows, current_auc, times=(seconds * 1e6).astype("datetime64[us]"))
        row(
            f"batches of {rows:,}, AUC after each",
            ours_job,
            timed_loop(theirs, plain, get, rows),
        )


def river_metrics():
    heading("river metrics, for each sample, against river's own")
    for name, columns in ("scores", (LABELS, SCORES)), ("dicts", (LABELS, DICTS)):
        jobs = looped(adapters.ROCAUC, columns), looped(metrics.ROCAUC, columns)
        row(f"ROCAUC.update, {name}", *jobs)
    for rows in 10_000, N:
        columns = LABELS[:rows], DICTS
        jobs = looped(adapters.ROCAUC, columns, get, 1), looped(metrics.ROCAUC, columns, get, 1)
        row(f"ROCAUC, get after every 1 of {rows:,}", *jobs, per=rows)
    columns = LABELS, DICTS
    jobs = looped(rolling(1000, adapters.ROCAUC), columns), looped(rolling(1000), columns)
    row("ROCAUC.update in Rolling", *jobs)
    jobs = looped(adapters.AveragePrecision, columns), looped(metrics.ROCAUC, columns)
    row("AveragePrecision.update", *jobs, peer="river's ROCAUC")
    columns = LABELS[:5000], DICTS
    ours = looped(adapters.AveragePrecision, columns, get, 1)
    theirs = looped(lambda: metrics.RollingPRAUC(5000), columns, get, 1)
    row("AveragePrecision, get after every 1 of 5,000", ours, theirs, "RollingPRAUC", 5000)
    columns = LABELS, PREDICTED
    for name in "F1", "Precision", "Recall":
        ours, theirs = getattr(adapters, name), getattr(metrics, name)
        row(f"{name}.update", looped(ours, columns), looped(theirs, columns))
        row(
            f"{name}, get after every 1",
            looped(ours, columns, get, 1),
            looped(theirs, columns, get, 1),
        )


def drift(total=100_000_000, size=100_000, rows=20_000):
    """Every sample is added to the evaluator and later subtracted, since reads are frequent."""
    heading("Drift")
    rng = np.random.default_rng(7)
    y, s = stream(1_000_000, seed=7)
    s, w = s.round(3), rng.lognormal(sigma=3, size=len(y))
    state, recent = se.Window(se.BinaryEvaluator(), size), []
    for start in rng.integers(len(y) - rows, size=total // rows):
        part = slice(start, start + rows)
        recent = [*recent, (y[part], s[part], w[part] * rng.uniform(0.5, 2))][-size // rows :]
        state.update_many(*recent[-1])
        state.current()
    y, s, w = map(np.concatenate, zip(*recent, strict=True))
    auc_gap = abs(current_auc(state) - roc_auc_score(y, s, sample_weight=w))
    tp_gap = abs(state.current().confusion().tp / math.fsum(w[(y == 1) & (s >= 0.5)]) - 1)
    for name, gap in ("AUC", auc_gap), ("true positives, relative", tp_gap):
        limit(f"error in {name}, after {total:,} weighted samples", gap, 1e-12, "{:.0e}".format)


if __name__ == "__main__":
    count_windows()
    class_windows()
    time_windows()
    river_metrics()
    drift()
