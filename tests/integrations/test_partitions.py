"""What the engines share, which needs none of them."""

import subprocess
import sys
from decimal import Decimal

import numpy as np
import pyarrow as pa
import pytest

import streameval as se
from streameval.integrations.partitions import Job


def count(columns, y_pred="p", w=None, by=None, evaluator=None):
    table = pa.table(columns)
    return Job(evaluator, "y", y_pred, w, by, table.column_names).count(table.to_batches(1000))


@pytest.mark.parametrize(
    ("module", "package", "requirement"),
    [
        ("spark", "pyspark", "streameval[spark]"),
        ("dask", "dask", "streameval[dask]"),
        ("torch", "torch", "torch"),
    ],
)
def test_a_missing_engine_says_what_to_install(module, package, requirement):
    code = f"import sys; sys.modules[{package!r}] = None; import streameval.integrations.{module}"
    error = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True).stderr
    assert error.endswith(f"Error: {package} is not installed: pip install '{requirement}'\n")
    assert error.count("Traceback") == 1


def test_a_long_partition_is_counted_in_several_batches():
    rng = np.random.default_rng(0)
    y, p = rng.integers(2, size=1_200_000), rng.random(1_200_000)
    expected = se.BinaryEvaluator()
    expected.update_many(y, p)
    assert count({"y": y, "p": p}) == expected


def test_decimals_become_the_nearest_floats():
    scores = [Decimal(at) / 1000 for at in range(1001)]
    ev = count({"y": [1] * 1001, "p": pa.array(scores, pa.decimal128(38, 18))})
    assert ev.score_table().scores.tolist() == list(map(float, scores))


@pytest.mark.parametrize(
    ("keys", "expected"),
    [(["1.50", "2.00"], [1.5, 2]), (["1" * 30, "1" * 29 + "2"], ["1" * 30, "1" * 29 + "2"])],
)
def test_decimal_keys_stay_apart(keys, expected):
    groups = count({"y": [0, 1], "p": [0.1, 0.9], "k": list(map(Decimal, keys))}, by="k")
    assert groups.keys() == expected


def test_arrays_hold_a_score_for_each_class():
    pairs = {"y": [0, 1], "p": [[0.9, 0.1], [0.2, 0.8]]}
    assert count(pairs).score_table().scores.tolist() == [0.1, 0.8]
    ev = count(pairs, evaluator=se.BinaryEvaluator(pos_label=0))
    assert ev.score_table().scores.tolist() == [0.2, 0.9]
    triples = {"y": [0, 1], "p": [[0.8, 0.1, 0.1], [0.1, 0.1, 0.8]]}
    assert count(triples, evaluator=se.MulticlassEvaluator()).accuracy() == 0.5
    with pytest.raises(ValueError, match=r"give evaluator=MulticlassEvaluator\(\)"):
        count(triples)


@pytest.mark.parametrize(
    ("columns", "message"),
    [
        ({"y": [None, 1]}, "column 'y' has missing values"),
        ({"w": [None, 1]}, "column 'w' has missing values"),
        ({"p": [0.1, np.nan]}, "column 'p': the score is NaN"),
        ({"p": ["0.1", "high"]}, "column 'p' is not all numbers: .*'high'"),
        ({"w": [1, -1]}, "column 'w': weight -1.0 is negative"),
        ({"k": [b"a", b"b"]}, "column 'k': key b'a' is not"),
    ],
)
def test_a_bad_value_names_its_column(columns, message):
    with pytest.raises(ValueError, match=message):
        count({"y": [0, 1], "p": [0.1, 0.9], "w": [1, 1], "k": [1, 2]} | columns, w="w", by="k")


@pytest.mark.parametrize(
    ("options", "error", "message"),
    [
        ({"evaluator": se.Window(se.BinaryEvaluator(), size=5)}, TypeError, "is a Window"),
        ({"evaluator": se.Grouped(se.BinaryEvaluator())}, ValueError, "what to group by"),
        ({"evaluator": se.BinaryEvaluator(), "y_pred": ["p"]}, ValueError, "takes one column"),
        ({"w": 2.0}, TypeError, "a float is not the name of a column"),
    ],
)
def test_bad_arguments_are_refused(options, error, message):
    with pytest.raises(error, match=message):
        count({"y": [1], "p": [0.9]}, **options)


def test_an_evaluator_with_samples_is_refused():
    used = count({"y": [1], "p": [0.9]})
    with pytest.raises(ValueError, match="every partition would count again"):
        count({"y": [1], "p": [0.9]}, evaluator=used)
