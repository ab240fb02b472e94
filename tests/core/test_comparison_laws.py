from core import test_window_laws as windows
from hypothesis import strategies as st
from laws import MergeLaws, RevertLaws

import streameval as se

NAMES, NAN = windows.NAMES, windows.NAN


def by_model(predictions):
    return st.fixed_dictionaries(dict.fromkeys("abc", predictions))


class Binary:
    fields = (("y_true", st.integers(0, 1)), ("y_pred", by_model(windows.SCORES)))
    good = 1, dict.fromkeys("abc", 0.5)
    bad = (2, good[1]), (1, {"a": 0.5, "b": 0.5}), (0, good[1] | {"c": NAN}), (0, 0.5)

    def template(self):
        thresholds = {"a": None, "b": 0.25, "c": 0.5}
        return se.Comparison({x: se.BinaryEvaluator(threshold=t) for x, t in thresholds.items()})


class Multiclass:
    scores = st.dictionaries(st.integers(0, 3), windows.SCORES.map(lambda x: x / 4), min_size=1)
    fields = (("y_true", st.integers(0, 3)), ("y_pred", by_model(scores)))
    good = 0, dict.fromkeys("abc", {0: 1.0})  # noqa: RUF024
    bad = ((9, good[1] | {"b": {}}),)

    def template(self):
        return se.Comparison(dict.fromkeys("abc", se.MulticlassEvaluator()))


class Matrix:
    fields = (("y_true", NAMES), ("y_pred", by_model(NAMES)))
    good = "cat", dict.fromkeys("abc", "cat")
    bad = (("new", good[1] | {"c": None}),)

    def template(self):
        return se.Comparison(dict.fromkeys("abc", se.ConfusionMatrix()))


class Plain(windows.ByCount, MergeLaws, RevertLaws):
    def make(self):
        return self.template()

    def read(self, state):
        """A revert withdraws the verdicts, so this reads the classical tests."""
        names = state.summary()["tests"]["b"]
        return [repr(state.test(name, "c", anytime=False)) for name in names]


class TestBinary(Binary, Plain): ...


class TestMulticlass(Multiclass, Plain): ...


class TestMatrix(Matrix, Plain): ...


class TestWindow(Multiclass, windows.ByCount): ...


class TestTimeWindow(Binary, windows.WithinOneSpan): ...
