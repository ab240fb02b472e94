"""Keep a running result under Structured Streaming. Needs the `spark` extra and Java 17.

After a crash, Spark replays its last batch under the same id. So each batch saves the total up to
itself, made from the total before it: a replay then replaces that file, and counts nothing twice.
"""

import tempfile
from pathlib import Path

from pyspark.sql import SparkSession

import streameval as se
from streameval.integrations.spark import evaluate


def running_total(checkpoint):
    """A function for foreachBatch. The totals live in the checkpoint, since its ids name them."""

    def add_batch(batch, batch_id):
        total = evaluate(batch, "label", "score")
        if batch_id > 0:
            total.merge(se.load(checkpoint / f"total-{batch_id - 1}.state"))
        total.save(checkpoint / f"total-{batch_id}.state")
        total.save(checkpoint / "latest.state")
        (checkpoint / f"total-{batch_id - 2}.state").unlink(missing_ok=True)
        print(f"batch {batch_id}: {total.n:,} samples so far, ROC AUC {total.roc_auc():.4f}")

    return add_batch


def follow(spark, inbox, checkpoint, add_batch):
    """Take in the files that have arrived, one a batch. Without the trigger, it keeps watching."""
    stream = spark.readStream.schema("label int, score double").option("maxFilesPerTrigger", 1)
    (
        stream.parquet(str(inbox))
        .writeStream.foreachBatch(add_batch)
        .option("checkpointLocation", str(checkpoint))
        .trigger(availableNow=True)
        .start()
        .awaitTermination()
    )


if __name__ == "__main__":
    spark = (
        SparkSession.builder.master("local[2]")
        .config("spark.driver.host", "127.0.0.1")
        .config("spark.ui.enabled", "false")
        .getOrCreate()
    )
    with tempfile.TemporaryDirectory() as folder:
        inbox, checkpoint = Path(folder, "inbox"), Path(folder, "checkpoint")
        labels = spark.range(0, 20_000, numPartitions=2).selectExpr("int(rand(1) < 0.3) AS label")
        scored = labels.selectExpr("label", "1 / (1 + exp(1 - 1.5 * label - randn(2))) AS score")
        scored.write.parquet(str(inbox))
        follow(spark, inbox, checkpoint, running_total(checkpoint))
        print(se.load(checkpoint / "latest.state"))
