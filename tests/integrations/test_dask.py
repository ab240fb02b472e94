import os
import runpy

import pytest

pytest.importorskip("distributed", reason="Dask is not installed: pip install 'streameval[dask]'")

import dask.array as da
import dask.dataframe as dd
import numpy as np
import pandas as pd
from distributed import Client, LocalCluster
from engines import EXAMPLES, FrameLaws, one_pass, predictions

import streameval as se
from streameval.integrations.dask import evaluate, evaluate_arrays


@pytest.fixture(scope="module", autouse=True)
def _cluster():
    settings = {"host": "127.0.0.1", "dashboard_address": None, "silence_logs": 100}
    with LocalCluster(n_workers=2, threads_per_worker=1, **settings) as cluster, Client(cluster):
        yield


@pytest.fixture
def frame_of():
    def frame(table):
        rows = table.to_pandas(types_mapper=pd.ArrowDtype)
        # Enough partitions for a tree of two levels. Those of a small table are mostly empty.
        parts = [rows.iloc[chosen] for chosen in np.array_split(np.arange(len(rows)), 11)]
        return dd.from_map(lambda at: parts[at], range(len(parts)), meta=rows[:0])

    return frame


class TestFrames(FrameLaws):
    evaluate = staticmethod(evaluate)


def test_numpy_and_categorical_columns():
    table = predictions()
    rows = table.to_pandas().astype({"y": bool, "country": "category", "w": "Int64"})
    result = evaluate(dd.from_pandas(rows, 3), "y", "p", "w", by="country")
    assert result == one_pass(se.Grouped(se.BinaryEvaluator()), table, "y", "p", "w", "country")


def test_a_worker_that_dies_loses_nothing_and_counts_nothing_twice(frame_of, tmp_path):
    def die_once(partition):
        if partition.index[0] > 30_000 and not (tmp_path / "died").exists():
            (tmp_path / "died").touch()
            os._exit(1)
        return partition

    table = predictions().select(["y", "p"])
    frame = frame_of(table)
    result = evaluate(frame.map_partitions(die_once, meta=frame._meta), "y", "p")
    assert (tmp_path / "died").exists()
    assert result.to_bytes() == one_pass(se.BinaryEvaluator(), table, "y", "p").to_bytes()


def test_arrays_that_are_chunked_differently():
    table = predictions()
    y, p, w, key = (table[name].to_numpy() for name in ["y", "p", "w", "animal"])
    result = evaluate_arrays(da.from_array(y, 7000), da.from_array(p, 25_000), w, by=key)
    assert result == one_pass(se.Grouped(se.BinaryEvaluator()), table, "y", "p", "w", "animal")


def test_a_column_for_each_class_even_if_chunks_split_them():
    rng = np.random.default_rng(0)
    y, scores = rng.integers(4, size=900), rng.random((900, 4))
    expected = se.MulticlassEvaluator()
    expected.update_many(y, scores)
    assert evaluate_arrays(da.from_array(y, 400), da.from_array(scores, (250, 3))) == expected


def test_filtered_arrays_and_series():
    table = predictions().select(["y", "p"])
    expected = one_pass(se.BinaryEvaluator(), table.filter(table["p"].to_numpy() > 0.5), "y", "p")
    y, p = (da.from_array(table[name].to_numpy(), 20_000) for name in "yp")
    assert evaluate_arrays(y[p > 0.5], p[p > 0.5]) == expected
    assert evaluate_arrays(y[p > 2], p[p > 2]) == se.BinaryEvaluator()
    frame = dd.from_pandas(table.to_pandas(), 3).query("p > 0.5")
    assert evaluate_arrays(frame.y, frame.p) == expected


@pytest.mark.parametrize("method", ["disk", "tasks", "p2p"])
def test_columns_that_would_be_shuffled_apart_are_refused(method):
    rows = pd.DataFrame({"id": range(100), "y": np.arange(100) % 2, "p": np.arange(100) % 2})
    labels, scores = (dd.from_pandas(rows[["id", name]], 3) for name in "yp")
    merged = scores.merge(labels, on="id", shuffle_method=method)
    for frame in merged, dd.from_pandas(rows, 3).shuffle("id", shuffle_method=method):
        with pytest.raises(ValueError, match=r"give the frame to evaluate\(\)"):
            evaluate_arrays(frame.y, frame.p)
    kept = merged.persist()
    assert evaluate(merged, "y", "p").roc_auc() == evaluate_arrays(kept.y, kept.p).roc_auc() == 1


def test_masks_with_an_axis_of_classes():
    rng = np.random.default_rng(0)
    y, scores = rng.integers(3, size=(6, 3, 3)), rng.random((6, 3, 3, 3))
    expected = se.MulticlassEvaluator()
    expected.update_many(y, scores, class_axis=1)
    assert evaluate_arrays(da.from_array(y, 2), da.from_array(scores, 2), class_axis=1) == expected


def test_bad_arrays_are_refused():
    with pytest.raises(ValueError, match="row 3 of y_pred: the score is NaN"):
        evaluate_arrays(da.ones(4, chunks=2), np.array([0.1, 0.2, 0.3, np.nan]))
    with pytest.raises(ValueError, match="y_true has 4, y_pred has 5"):
        evaluate_arrays(da.ones(4), da.ones(5))
    with pytest.raises(TypeError, match="use evaluate_arrays"):
        evaluate(da.ones(4), "y", "p")


def test_the_example(capsys):
    runpy.run_path(str(EXAMPLES / "dask_cluster.py"))["main"]()
    printed = capsys.readouterr().out
    assert "BinaryEvaluator: 400,000 samples" in printed
    assert "400,000 samples, 3 keys" in printed
