"""What every engine must do with a frame, whichever engine it is."""

from datetime import date
from decimal import Decimal
from functools import cache
from pathlib import Path

import numpy as np
import pyarrow as pa
import pytest

import streameval as se

EXAMPLES = Path(__file__).resolve().parents[1] / "examples"
ROWS = 60_000  # Enough for scores to be rounded.


@cache
def predictions():
    rng = np.random.default_rng(0)
    y = rng.random(ROWS) < 0.3
    p = 1 / (1 + np.exp(1 - 1.5 * y - rng.normal(size=ROWS)))
    return pa.table(
        {
            "y": y.astype(np.int64),
            "p": p,
            "w": rng.integers(4, size=ROWS),
            "country": pa.array(rng.choice(["DE", "FR", None], ROWS), pa.string()),
            "day": pa.array(rng.choice([date(2026, 1, 1), date(2026, 1, 2)], ROWS)),
            "animal": np.where(y, "cat", "dog"),
            "guess": np.where(p > 0.5, "cat", "dog"),
            "cat": p,
            "dog": 1 - p,
        }
    )


def one_pass(state, table, y_true, y_pred, w=None, by=None):
    """From plain lists, so that it shares no conversion with the engines."""
    columns = table.to_pydict()
    scores = columns[y_pred] if isinstance(y_pred, str) else {x: columns[x] for x in y_pred}
    key = {"key": columns[by] if isinstance(by, str) else tuple(map(columns.get, by))} if by else {}
    state.update_many(columns[y_true], scores, columns.get(w), **key)
    return state


class FrameLaws:
    """A subclass gives `evaluate`, and a fixture `frame_of(table)` with several partitions."""

    def test_same_bytes_as_one_pass(self, frame_of):
        table = predictions()
        expected = one_pass(se.BinaryEvaluator(), table, "y", "p")
        assert len(expected.score_table().scores) < ROWS
        assert self.evaluate(frame_of(table), "y", "p").to_bytes() == expected.to_bytes()

    def test_a_comparison_takes_a_column_for_each_model(self, frame_of):
        table, names = predictions(), ["dog", "p"]
        template = se.Comparison({"p": se.BinaryEvaluator(), "dog": se.BinaryEvaluator()})
        result = self.evaluate(frame_of(table), "y", names, "w", evaluator=template)
        expected = one_pass(template.copy(), table, "y", names, "w")
        assert result["dog"] == expected["dog"]
        assert result.test("f1").low == pytest.approx(expected.test("f1").low, rel=1e-12)
        assert result.test("roc_auc").low == pytest.approx(expected.test("roc_auc").low, abs=1e-4)
        with pytest.raises(ValueError, match="named after the models"):
            self.evaluate(frame_of(table), "y", ["cat", "p"], evaluator=template)

    def test_settings_weights_and_segments(self, frame_of):
        table, by = predictions(), ["country", "day"]
        template = se.BinaryEvaluator(pos_label="cat", threshold=0.3)
        result = self.evaluate(frame_of(table), "animal", "p", "w", by=by, evaluator=template)
        assert result == one_pass(se.Grouped(template), table, "animal", "p", "w", by)
        assert (None, date(2026, 1, 2)) in result
        assert template.n == 0

    def test_score_columns_are_bound_by_name(self, frame_of):
        table = predictions()
        result = self.evaluate(frame_of(table), "animal", ["dog", "cat"])
        assert result == one_pass(se.MulticlassEvaluator(), table, "animal", ["cat", "dog"])

    def test_predicted_labels(self, frame_of):
        table, groups = predictions(), se.Grouped(se.ConfusionMatrix(), max_groups=2)
        result = self.evaluate(frame_of(table), "animal", "guess", by="country", evaluator=groups)
        assert result == one_pass(groups, table, "animal", "guess", by="country")

    def test_many_labels_as_columns_or_lists(self, frame_of):
        columns = {"a": [1, 0, None], "b": [1, 1, 0], "pa": [0.9, 0.6, 0.2], "pb": [0.8, 0.3, 0.1]}
        lists = {"tags": [["a", "b"], ["b"], []], "ps": [[0.9, 0.8], [0.6, 0.3], [0.2, 0.1]]}
        frame = frame_of(pa.table(columns | lists))
        for y_true, y_pred, ignore in (["a", "b"], ["pa", "pb"], [None]), ("tags", "ps", None):
            ml = se.MultilabelEvaluator(["a", "b"], ignore=ignore)
            result = self.evaluate(frame, y_true, y_pred, evaluator=ml)
            ml.update_many([[1, 1], [0, 1], [None if ignore else 0, 0]], lists["ps"])
            assert result == ml
        assert self.evaluate(frame, ["b"], ["pb"])["b"].recall() == 0.5

    def test_ignored_rows_are_counted_and_need_no_score(self, frame_of):
        table = pa.table({"y": [1, -100, 0, None], "z": [3.0, None, -2.0, 1.0], "k": list("abaa")})
        ev = se.BinaryEvaluator(logits=True, ignore=[-100, None])
        result = self.evaluate(frame_of(table), "y", "z", by="k", evaluator=ev)
        assert result == one_pass(se.Grouped(ev), table, "y", "z", by="k")
        assert (result.n, result.ignored, result["a"].accuracy()) == (2, 2, 1)

    def test_decimals_text_and_empty_partitions(self, frame_of):
        table = pa.table(
            {
                "the label": pa.array([Decimal(1), Decimal(0), Decimal(1)], pa.decimal128(38, 0)),
                "model.p": pa.array(map(Decimal, ["0.7", "0.3", "0.57"]), pa.decimal128(38, 18)),
                "w`": ["1", " 2", "3.0"],
                "id": [2**60 + 1, None, 2**60 + 2],
            }
        )
        expected = se.Grouped(se.BinaryEvaluator())
        expected.update_many([1, 0, 1], [0.7, 0.3, 0.57], [1, 2, 3], key=table["id"].to_pylist())
        assert self.evaluate(frame_of(table), "the label", "model.p", "w`", by="id") == expected

    def test_an_empty_frame_gives_an_empty_state(self, frame_of):
        result = self.evaluate(frame_of(predictions()[:0]), "y", "p", by="country")
        assert result == se.Grouped(se.BinaryEvaluator())

    @pytest.mark.parametrize(
        ("y", "p", "message"),
        [
            ([0, 1], [0.1, None], r"^column 'p' has missing values: .*dropna\(subset=\['p'\]\)$"),
            (["no", "no"], [0.1, 0.9], r"^column 'y': label 'no' is not 0/1.*pos_label='no'$"),
            ([0, -1], [0.1, 0.9], r"label (0|-1) is a third one"),
        ],
    )
    def test_a_bad_value_is_a_plain_error(self, frame_of, y, p, message):
        with pytest.raises(ValueError, match=message):
            self.evaluate(frame_of(pa.table({"y": y, "p": p})), "y", "p")

    def test_a_wrong_column_lists_those_there_are(self, frame_of):
        with pytest.raises(ValueError, match="no column 'score'; the columns are 'y', 'p'"):
            self.evaluate(frame_of(pa.table({"y": [1], "p": [0.5]})), "y", "score")
