"""The comparison of models: its settings, its reads, merging and storing."""

from collections.abc import Iterable, Mapping
from typing import Any, Self

import numpy as np

from streameval.evaluators.classes.stored import pack_cells, unpack_cells
from streameval.evaluators.comparison.base import ComparisonBase
from streameval.evaluators.comparison.checker import model_columns
from streameval.evaluators.comparison.summary import LEVEL, comparison_layout
from streameval.evaluators.comparison.verdict import (
    BETTER,
    TESTED,
    UNKNOWN,
    WORSE,
    Verdict,
    paired_test,
)
from streameval.evaluators.printing import Layout, or_none
from streameval.evaluators.protocol import Evaluator, check_template
from streameval.histogram.histogram import UNLIMITED
from streameval.histogram.joint import JointTable
from streameval.inputs.binding import Bound, Names
from streameval.inputs.shapes import Given, axes_of
from streameval.inputs.values import listed
from streameval.metrics.paired import Pairs
from streameval.metrics.scores import Floats
from streameval.metrics.table import METRICS
from streameval.storage.states import check_same, from_bytes

MAX_MODELS = 8
_FEWEST_PAIRS = 4096
_SHARED = ("pos_label", "ignore")  # The settings that say what a label means.
_SIZES = ("n", "weighted", "positives", "positive_share")
_FIGURES = ("difference", "low", "high", "standard_error", "p_value")


class Comparison(ComparisonBase):
    """Evaluates two to eight models on the same samples, and tests each against the first.

    `models` has an empty evaluator for each name, all of one kind and each with its own settings.
    `anytime` chooses the usual test: one that holds however often it is read, or the classical one.

    >>> from streameval import BinaryEvaluator
    >>> cmp = Comparison({"old": BinaryEvaluator(), "new": BinaryEvaluator(threshold=0.6)})
    >>> for _ in range(50):
    ...     cmp.update(1, {"old": 0.4, "new": 0.9})
    ...     cmp.update(0, {"old": 0.3, "new": 0.5})
    >>> cmp["new"].accuracy(), cmp.test("accuracy").difference, cmp.test("accuracy").winner
    (1.0, 0.5, 'new')
    """

    __slots__ = ("_anytime", "_removable")
    __iter__ = None  # Or Python would iterate by asking for models 0, 1, 2...
    kind = "Comparison"

    def __init__(
        self,
        models: Mapping[str, Evaluator] | Iterable[tuple[str, Evaluator]],
        *,
        anytime: bool = True,
    ) -> None:
        super().__init__(_check_models(models))
        self._anytime, self._removable = bool(anytime), 0
        self.clear()

    @property
    def models(self) -> list[str]:
        """The names of the models. The first is the baseline."""
        return list(self._models)

    @property
    def anytime(self) -> bool:
        return self._anytime

    @property
    def _baseline(self) -> Any:
        return next(iter(self._models.values()))

    @property
    def n(self) -> int:
        """The number of samples, not counting those of weight 0."""
        with self.guard:
            return int(self._baseline.n)

    def bind(self, y_pred: Names) -> Bound:
        if isinstance(y_pred, str) or set(y_pred) != set(self._models):
            given = y_pred if isinstance(y_pred, str) else list(y_pred)
            raise ValueError(
                f"y_pred is {given!r}: expected a list of the columns that are named after the "
                f"models, {self.models!r}"
            )
        columns: dict[str, Any] = {x: model.bind(y_pred[x]) for x, model in self._models.items()}
        return columns

    def _check_name(self, name: str) -> str:
        if name not in self._models:
            raise KeyError(f"there is no model {name!r}: the models are {listed(self._models)}")
        return name

    def __getitem__(self, name: str) -> Any:
        """A copy of one model's evaluator."""
        with self.guard:
            twin = self._models[self._check_name(name)].copy()
            twin.count_ignored(self.ignored)
            return self.pass_on(twin)

    def __contains__(self, name: object) -> bool:
        return name in self._models

    def test(
        self,
        metric: str,
        model: str | None = None,
        *,
        level: float = LEVEL,
        anytime: bool | None = None,
    ) -> Verdict:
        """The paired test of `model` against the first. With two models, it need not be named.

        Unless `anytime` says otherwise, the test is the one that the comparison was made with.
        """
        tested, challengers = TESTED[self._baseline.kind], self.models[1:]
        if metric not in tested:
            raise ValueError(f"there is no test for {metric!r}: expected {', '.join(tested)}")
        model = challengers[0] if model is None and len(challengers) == 1 else model
        if model not in challengers:
            raise ValueError(
                f"model is {model!r}: expected one to test against {self.models[0]!r}, "
                f"out of {listed(challengers)}"
            )
        anytime = self._anytime if anytime is None else anytime
        with self.guard:
            if anytime:
                self.check_growing()
            return self._verdicts([metric], model, level, anytime)[0]

    def _verdicts(
        self, metrics: Iterable[str], model: str, level: float, anytime: bool
    ) -> list[Verdict]:
        pairs = Pairs.of(_sorted_rows(self._joints[self.models.index(model) - 1]))
        both = {name: self._models[name] for name in (self.models[0], model)}
        count = len(self._joints)
        return [
            paired_test(
                METRICS[metric], both, pairs, level=level, anytime=anytime, challengers=count
            )
            for metric in metrics
        ]

    def _tests(self, metrics: Iterable[str], model: str) -> dict[str, dict[str, Any]]:
        """Tests as plain data. After a removal they are classical, and give no verdict."""
        tests = {}
        for test in self._verdicts(metrics, model, LEVEL, self._anytime and not self.has_shrunk):
            words = {model: BETTER, test.baseline: WORSE, None: UNKNOWN}
            tests[test.metric] = {
                **{name: or_none(getattr(test, name)) for name in _FIGURES},
                "winner": None if self.has_shrunk else test.winner,
                "verdict": None if self.has_shrunk else words[test.winner],
            }
        return tests

    def summary(self) -> dict[str, Any]:
        """A JSON-safe dict: each of the "models", and the "tests" by model and then metric."""
        with self.guard:
            tested = TESTED[self._baseline.kind]
            models = {name: model.summary() for name, model in self._models.items()}
            first = models[self.models[0]]
            return {
                **{name: first[name] for name in _SIZES if name in first},
                "ignored": self.ignored,
                "baseline": self.models[0],
                "level": LEVEL,
                "anytime": self._anytime and not self.has_shrunk,
                "has_shrunk": self.has_shrunk,
                "models": models,
                "tests": {name: self._tests(tested, name) for name in self.models[1:]},
                "undefined": {
                    metric: reason
                    for model in models.values()
                    for metric, reason in model["undefined"].items()
                    if metric in tested
                },
            }

    def headlines(self) -> dict[str, Any]:
        """Each model's leading metric, and each challenger's difference and verdict in it."""
        lead, row = TESTED[self._baseline.kind][0], {}
        for name, model in self._models.items():
            row[f"{name}/{lead}"] = getattr(model, lead)()
            if model is not self._baseline:
                test = self._tests([lead], name)[lead]
                row[f"{name}/difference"] = row[f"{name}/{lead}"] - next(iter(row.values()))
                row[f"{name}/verdict"] = test["verdict"] or "no verdict"
        return row

    def layout(self) -> Layout:
        return comparison_layout(self.summary())

    def settings(self) -> dict[str, Any]:
        models = [(name, model.empty()) for name, model in self._models.items()]
        return {"models": models, "anytime": self._anytime}

    def flatten(self, y_true: Any, y_pred: Any, class_axis: int | None) -> Given:
        if axes_of(y_true) < 2 and class_axis is None:
            return Given(y_true, y_pred)
        columns = model_columns(self.models, y_pred)
        for name, model in self._models.items():
            given: Given = model.flatten(y_true, columns[name], class_axis)
            columns[name] = given.y_pred
        return Given(given.y_true, columns, given.shape)

    def for_window(self, samples: int, *, exact: bool) -> Self:
        twin: Self = self.empty()
        for name, model in self._models.items():
            twin._models[name] = model.for_window(samples, exact=exact)
        twin._removable = samples
        twin.clear()
        return twin

    def _budget(self) -> int:
        """How many pairs a joint table holds exactly: as many scores as any model does."""
        sizes = (getattr(model, "max_bins", None) or UNLIMITED for model in self._models.values())
        return max(*sizes, self._removable, _FEWEST_PAIRS)

    def clear(self) -> None:
        for model in self._models.values():
            model.clear()
        self.count_ignored(-self.ignored)
        self._joints = [JointTable(self._budget()) for _ in self.models[1:]]

    def absorb(self, other: Self) -> None:
        """For each model, the smaller `max_bins` holds."""
        check_same("models", self.models, other.models)
        check_same("settings of anytime", self._anytime, other.anytime)
        for name, model in self._models.items():
            trial, theirs = model.empty(), other._models[name]
            trial.check_kind(theirs)
            trial.absorb(theirs.empty())
            trial.checker.learn_labels(model.checker.labels())
            trial.checker.learn_labels(theirs.checker.labels())
        with self.guard.change():
            for name, model in self._models.items():
                model.absorb(other._models[name])
            for joint, its_joint in zip(self._joints, other._joints, strict=True):
                joint.budget = self._budget()
                joint.merge(its_joint)
            self.count_ignored(other.ignored)

    def pack(self) -> tuple[dict[str, Any], list[bytes]]:
        """Each model's state. Then, of each joint table, its scores as f64 and its sums."""
        parts = [model.to_bytes() for model in self._models.values()]
        for rows in map(_sorted_rows, self._joints if self.n else []):
            indices = rows[:, 0].astype(np.int64) * len(rows) + np.arange(len(rows))
            parts += rows[:, 1:3].astype("<f8").tobytes(), pack_cells(indices, rows[:, 3:])
        thinned = [joint.is_thinned for joint in self._joints]
        header = {"models": self.models, "anytime": self._anytime, "thinned": thinned}
        return header | self._ignoring.header(), parts

    @classmethod
    def unpack(cls, header: dict[str, Any], parts: list[memoryview]) -> Self:
        count = len(header["models"])
        models = dict(zip(header["models"], map(from_bytes, parts[:count]), strict=True))
        self = cls({name: x.empty() for name, x in models.items()}, anytime=header["anytime"])
        self._models.update(models)
        self._ignoring = self._ignoring.loaded(header)
        sizes = {model.n for model in models.values()}
        tables = self._joints, header["thinned"], parts[count::2], parts[count + 1 :: 2]
        for joint, is_thinned, pairs, sums in zip(*tables, strict=True) if self.n else ():
            scores = np.frombuffer(pairs, "<f8").reshape(-1, 2)
            indices, mass = unpack_cells(sums, 8 * len(scores))
            if np.isnan(scores).any():
                raise ValueError("a joint table has a score that is not a number")
            rows = np.column_stack([indices // len(scores), scores, mass])
            joint.fill(np.ascontiguousarray(rows), bool(is_thinned))
            sizes.add(mass[:, 0].sum())
        if len(sizes) > 1:
            raise ValueError("its models and joint tables do not hold the same samples")
        return self


def _sorted_rows(joint: JointTable) -> Floats:
    """In one order, so that equal tables give equal bytes and equal sums."""
    rows = joint.rows()
    return rows[np.lexsort((rows[:, 2], rows[:, 1], rows[:, 0].astype(np.uint8)))]


def _check_models(given: Any) -> dict[str, Any]:
    try:
        pairs = [(name, x) for name, x in (given.items() if hasattr(given, "items") else given)]
    except (TypeError, ValueError):
        raise TypeError(
            "expected an evaluator for each model's name, as in "
            "Comparison({'champion': BinaryEvaluator(), 'challenger': BinaryEvaluator()})"
        ) from None
    for name, _ in pairs:
        if not isinstance(name, str):
            raise TypeError(f"a model is called {name!r}: expected its name as text")
    models = {str(name): check_template(model, "compare") for name, model in pairs}
    if not 2 <= len(models) == len(pairs) <= MAX_MODELS:
        raise ValueError(
            f"the models are [{listed([name for name, _ in pairs])}]: expected 2 to {MAX_MODELS}, "
            "none repeated"
        )
    kinds = list(dict.fromkeys(model.kind for model in models.values()))
    if len(kinds) > 1 or kinds[0] not in TESTED:
        raise TypeError(
            f"cannot compare a {' with a '.join(kinds)}: expected models of one kind, out of "
            f"{', '.join(TESTED)}"
        )
    for setting in _SHARED:
        first, *rest = (model.settings().get(setting) for model in models.values())
        if any(value != first for value in rest):
            raise ValueError(
                f"the models differ in {setting}, which is {listed([first, *rest])}: a paired test "
                "needs them to read each label alike, so give them all the same"
            )
    return models
