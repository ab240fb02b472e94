import os
import runpy
import shutil
import sys

import pytest

pytest.importorskip("pyspark", reason="Spark is not installed: pip install 'streameval[spark]'")
if not (shutil.which("java") or os.environ.get("JAVA_HOME")):
    pytest.skip("Spark needs Java 17, and there is no java on PATH", allow_module_level=True)

import pyarrow as pa
import pyarrow.parquet as pq
from engines import EXAMPLES, FrameLaws, one_pass, predictions
from pyspark import TaskContext
from pyspark.errors import StreamingQueryException
from pyspark.sql import SparkSession

import streameval as se
from streameval.integrations.spark import evaluate

pytestmark = pytest.mark.filterwarnings("ignore:PySpark does not yet fully support pandas")


@pytest.fixture(scope="module")
def spark(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("PYSPARK_PYTHON", sys.executable)
        patch.setenv("SPARK_LOCAL_IP", "127.0.0.1")
        session = (
            SparkSession.builder.master("local[2,2]")  # Two threads, and two attempts at a task.
            .config("spark.driver.host", "127.0.0.1")
            .config("spark.ui.enabled", "false")
            .config("spark.log.level", "OFF")
            .config("spark.sql.warehouse.dir", str(tmp_path_factory.mktemp("warehouse")))
            .config("spark.driver.extraJavaOptions", "-XX:TieredStopAtLevel=1")  # Starts sooner.
            .getOrCreate()
        )
        with session:
            yield session


@pytest.fixture
def frame_of(spark, tmp_path):
    def frame(table):
        for at in range(2):
            half = -(-len(table) // 2)
            pq.write_table(table.slice(at * half, half), tmp_path / f"{at}.parquet")
        rows = spark.read.parquet(*(str(tmp_path / f"{at}.parquet") for at in range(2)))
        return rows.union(rows.where("rand() < 0"))  # With partitions that are empty.

    return frame


class TestFrames(FrameLaws):
    evaluate = staticmethod(evaluate)


def test_a_task_that_fails_midway_and_is_retried_counts_once(frame_of, tmp_path):
    def fail_once(batches):
        task = TaskContext.get()
        for batch in batches:
            yield batch
            if task.attemptNumber() == 0:
                (tmp_path / f"failed-{task.partitionId()}").touch()
                raise OSError("the disk is gone")

    table = predictions().select(["y", "p"])
    frame = frame_of(table)
    result = evaluate(frame.mapInArrow(fail_once, frame.schema), "y", "p")
    assert list(tmp_path.glob("failed-*"))
    assert result.to_bytes() == one_pass(se.BinaryEvaluator(), table, "y", "p").to_bytes()


def test_many_partitions_are_merged_before_they_reach_the_driver(frame_of, monkeypatch):
    table = predictions().select(["y", "p"])
    frame, received = frame_of(table).repartition(18), []

    collect = type(frame).collect
    monkeypatch.setattr(type(frame), "collect", lambda df: received.extend(collect(df)) or received)
    assert evaluate(frame, "y", "p") == one_pass(se.BinaryEvaluator(), table, "y", "p")
    assert 1 <= len(received) <= 2


def test_a_stream_is_refused_with_advice(spark):
    with pytest.raises(ValueError, match="foreachBatch"):
        evaluate(spark.readStream.format("rate").load(), "value", "value")


def test_a_replayed_batch_counts_once(spark, tmp_path):
    example = runpy.run_path(str(EXAMPLES / "spark_streaming.py"))
    inbox, checkpoint, seen = tmp_path / "inbox", tmp_path / "checkpoint", []
    table = predictions()
    table = pa.table({"label": table["y"].cast(pa.int32()), "score": table["p"]})
    inbox.mkdir()
    for at in range(3):
        pq.write_table(table.slice(20_000 * at, 20_000), inbox / f"{at}.parquet")

    def crash_once_after_saving(batch, batch_id):
        example["running_total"](checkpoint)(batch, batch_id)
        seen.append(batch_id)
        if seen == [0, 1]:
            raise OSError("the power is out")

    with pytest.raises(StreamingQueryException, match="the power is out"):
        example["follow"](spark, inbox, checkpoint, crash_once_after_saving)
    example["follow"](spark, inbox, checkpoint, crash_once_after_saving)
    assert seen == [0, 1, 1, 2]
    expected = one_pass(se.BinaryEvaluator(), table, "label", "score")
    assert (checkpoint / "latest.state").read_bytes() == expected.to_bytes()


@pytest.mark.usefixtures("spark")
def test_the_streaming_example(capsys):
    runpy.run_path(str(EXAMPLES / "spark_streaming.py"), run_name="__main__")
    assert "batch 1: 20,000 samples so far" in capsys.readouterr().out


@pytest.mark.usefixtures("spark")
def test_the_batch_example_reads_mllibs_vectors(capsys):
    scored = runpy.run_path(str(EXAMPLES / "spark_batch.py"))["predictions"]
    expected = se.Grouped(se.BinaryEvaluator())
    for label, vector, country in scored.select("label", "probability", "country").collect():
        expected.update(label, vector[1], key=country)
    assert capsys.readouterr().out == f"{expected}\n"
