"""Spark, Dask and PyTorch, each beside its usual way to an AUC.

Optional arguments: the rows, and the seconds after which MLlib is stopped, as it can take minutes.
"""

import os
import sys
import tempfile
import threading
import time
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from harness import compare, heading, limit, race, stream, versus

ROWS = int(sys.argv[1]) if len(sys.argv) > 1 else 20_000_000
PATIENCE = float(sys.argv[2]) if len(sys.argv) > 2 else 60
SMALL, SEGMENTED = min(ROWS, 100_000), min(ROWS, 2_000_000)


def write(folder, rows, files):
    labels, scores = stream(rows)
    segments = np.random.default_rng(1).integers(100, size=rows)
    table = pa.table({"label": labels, "score": scores, "segment": segments})
    folder.mkdir()
    for at in range(files):
        part = table[at * rows // files : (at + 1) * rows // files]
        pq.write_table(part, folder / f"{at}.parquet", use_dictionary=["label", "segment"])
    return str(folder)


def exact_auc(labels, scores):
    from rapidstats.metrics import roc_auc

    return roc_auc(np.asarray(labels), np.asarray(scores))


def frame_auc(rows):
    return exact_auc(rows["label"], rows["score"])


def spark_rows(large, small, segmented):
    from pyspark.ml.evaluation import BinaryClassificationEvaluator
    from pyspark.sql import SparkSession

    from streameval.integrations.spark import evaluate

    os.environ.update(PYSPARK_PYTHON=sys.executable, SPARK_LOCAL_IP="127.0.0.1")
    exact, began = frame_auc(pq.read_table(large)), time.perf_counter()
    settings = {"driver.host": "127.0.0.1", "ui.enabled": "false", "driver.memory": "6g"}
    settings |= {"ui.showConsoleProgress": "false", "log.level": "ERROR"}
    builder = SparkSession.builder.master("local[*]")
    with builder.config(map={f"spark.{k}": v for k, v in settings.items()}).getOrCreate() as spark:
        large, small, segmented = map(spark.read.parquet, (large, small, segmented))
        start = time.perf_counter() - began
        mllib, aucs = BinaryClassificationEvaluator(rawPredictionCol="score"), []
        # One run each, with ours first: it pays for warming the JVM up.
        [ours] = race(lambda: aucs.append(evaluate(large, "label", "score").roc_auc()), repeat=1)
        compare(
            f"Spark, {SMALL:,} rows",
            lambda: evaluate(small, "label", "score").roc_auc(),
            {"MLlib": lambda: mllib.evaluate(small)},
        )
        by_segment = segmented.groupBy("segment").applyInArrow(
            lambda rows: pa.table({"auc": [frame_auc(rows)]}), "auc double"
        )
        compare(
            f"Spark, {SEGMENTED:,} rows in 100 segments",
            lambda: evaluate(segmented, "label", "score", by="segment").table("roc_auc"),
            {"applyInArrow with rapidstats": lambda: by_segment.select("auc").collect()},
            repeat=8,  # Both sides keep getting faster for several turns, as the JVM warms up.
        )
        timer = threading.Timer(PATIENCE, spark.sparkContext.cancelAllJobs)
        peer, began = "MLlib", time.perf_counter()
        timer.start()
        try:
            aucs.append(mllib.evaluate(large))
        except Exception as error:
            if "cancel" not in str(error):
                raise
            peer = "MLlib, stopped unfinished"
        finally:
            timer.cancel()
        theirs = time.perf_counter() - began
        versus(f"Spark, {ROWS:,} rows", ours, {peer: theirs})
        versus("the same, with starting Spark", start + ours, {peer: start + theirs})
        rows = ROWS
        if len(aucs) == 1:  # Errors can only be compared where MLlib finishes.
            rows, exact = SMALL, frame_auc(small.toArrow())
            aucs = [evaluate(small, "label", "score").roc_auc(), mllib.evaluate(small)]
        errors = [abs(auc - exact) for auc in aucs]
        limit(f"AUC error on {rows:,} rows, against MLlib's", *errors, show="{:.1e}".format)


def dask_rows(large, small, segmented):
    """Dask has no AUC of its own, so the peer brings the rows together."""
    import dask
    import dask.dataframe as dd
    from distributed import Client

    from streameval.integrations.dask import evaluate, evaluate_arrays

    with Client(threads_per_worker=1, host="127.0.0.1", dashboard_address=None) as client:
        for folder, rows in (small, SMALL), (large, ROWS):
            frame = dd.read_parquet(folder, columns=["label", "score"])
            compare(
                f"Dask DataFrame, {rows:,} rows",
                lambda frame=frame: evaluate(frame, "label", "score").roc_auc(),
                {"compute, then rapidstats": lambda frame=frame: frame_auc(frame.compute())},
                repeat=3 if rows == SMALL else 1,
            )
        frame = frame.persist()
        arrays = client.persist([frame[name].to_dask_array(lengths=True) for name in frame.columns])
        compare(
            f"Dask arrays, {ROWS:,} rows",
            lambda: evaluate_arrays(*arrays).roc_auc(),
            {"compute, then rapidstats": lambda: exact_auc(*dask.compute(*arrays))},
            repeat=1,
        )
        frame = dd.read_parquet(segmented)
        by_segment = frame.groupby("segment").apply(frame_auc, meta=("auc", float))
        compare(
            f"Dask, {SEGMENTED:,} rows in 100 segments",
            lambda: evaluate(frame, "label", "score", by="segment").table("roc_auc"),
            {"groupby with rapidstats": by_segment.compute},
        )


def torch_rank(rank, meeting):
    import torch
    from torchmetrics.classification import BinaryAUROC

    import streameval as se
    from streameval.integrations.torch import gather

    torch.set_num_threads(1)
    torch.distributed.init_process_group("gloo", meeting, rank=rank, world_size=2)
    labels, scores = map(torch.from_numpy, stream(SEGMENTED // 2, seed=rank))
    batches = list(zip(labels.split(1024), scores.float().split(1024), strict=True))

    def ours():
        ev = se.BinaryEvaluator()
        for labels, scores in batches:
            ev.update_many(labels, scores)
        return gather(ev).roc_auc()

    def theirs():
        metric = BinaryAUROC(validate_args=False)
        for labels, scores in batches:
            metric.update(scores, labels)
        return metric.compute()

    mine, peer = race(ours, theirs)
    if rank == 0:
        versus(f"PyTorch, {SEGMENTED:,} rows on two ranks", mine, {"torchmetrics": peer})
    torch.distributed.destroy_process_group()


def torch_rows(folder):
    from torch.multiprocessing import spawn

    os.environ["GLOO_SOCKET_IFNAME"] = "lo0" if sys.platform == "darwin" else "lo"
    spawn(torch_rank, ((folder / "meeting").as_uri(),), nprocs=2)


if __name__ == "__main__":
    heading("Engines")
    with tempfile.TemporaryDirectory() as name:
        sizes = {"large": (ROWS, 8), "small": (SMALL, 2), "segmented": (SEGMENTED, 2)}
        folders = [write(Path(name, size), *shape) for size, shape in sizes.items()]
        spark_rows(*folders)
        dask_rows(*folders)
        torch_rows(Path(name))
