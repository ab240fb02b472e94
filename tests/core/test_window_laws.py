from hypothesis import strategies as st
from laws import Laws, MergeLaws

import streameval as se

NAN = float("nan")
WEIGHTS = st.integers(0, 3)
SCORES = st.sampled_from([0.0, -0.0, 0.25, 0.5, 1.0]) | st.floats(0, 1)
NAMES = st.sampled_from(["cat", "dog", "fox", "owl"])


class Binary:
    template = se.BinaryEvaluator
    fields = (("y_true", st.integers(0, 1)), ("y_pred", SCORES | st.floats(-9, 9)))
    good, bad = (1, 0.5), ((2, 0.5), (None, 0.5), (0, NAN), (0, "high"))


class Text:
    fields = (("y_true", st.sampled_from(["ok", "fraud"])), ("y_pred", SCORES))
    good, bad = ("fraud", 0.5), ((1, 0.5), ("ok", NAN))

    def template(self):
        return se.BinaryEvaluator(pos_label="fraud", threshold=0.25, max_bins=4)


class Matrix:
    template = se.ConfusionMatrix
    fields = (("y_true", NAMES), ("y_pred", NAMES))
    good, bad = ("cat", "cat"), (("new", None), (NAN, "new"), ("new", 0.5))


class Multiclass:
    template = se.MulticlassEvaluator
    fields = (("y_true", NAMES), ("y_pred", st.dictionaries(NAMES, SCORES, min_size=1)))
    good, bad = ("cat", {"cat": 1.0}), (("new", {"cat": NAN}), (None, {"new": 0.5}))


class ByCount(Laws):
    when = ()

    @property
    def samples(self):
        return st.fixed_dictionaries({**dict(self.fields + self.when), "w": WEIGHTS})

    @property
    def bad_samples(self):
        rows = [(*sample, 1) for sample in self.bad] + [(*self.good, -1)]
        return [dict(zip(("y_true", "y_pred", "w"), row, strict=True)) for row in rows]

    def make(self):
        return se.Window(self.template(), size=7)

    def read(self, state):
        return state.current().summary()


class ByTime(ByCount):
    when = (("t", st.floats(-100, 100)),)

    @property
    def bad_samples(self):
        """A bad sample's time is one that would move the clock."""
        good = dict(zip(("y_true", "y_pred"), self.good, strict=True), w=1)
        return [{**sample, "t": 5000.0} for sample in super().bad_samples] + [
            {**good, "t": t} for t in (NAN, 1.7e12, 1e10, "noon")
        ]

    def make(self):
        return se.TimeWindow(self.template(), span=60, step=10)

    def read(self, state):
        return state.current().summary(), state.late, state.clock


class WithinOneSpan(ByTime, MergeLaws):
    """Which samples are late depends on their order, so here none is."""

    when = (("t", st.floats(-30, 29)),)


class TestBinaryWindow(Binary, ByCount): ...


class TestTextWindow(Text, ByCount): ...


class TestMatrixWindow(Matrix, ByCount): ...


class TestMulticlassWindow(Multiclass, ByCount): ...


class TestBinaryTimeWindow(Binary, ByTime): ...


class TestTextTimeWindow(Text, ByTime): ...


class TestMergedBinaryTimeWindow(Binary, WithinOneSpan): ...


class TestMergedMatrixTimeWindow(Matrix, WithinOneSpan): ...


class TestMergedMulticlassTimeWindow(Multiclass, WithinOneSpan): ...
