"""The `Evaluator` protocol. Groups, windows, engines and the report use nothing else."""

from __future__ import annotations

import math
from typing import Any, Self

from streameval.evaluators import printing
from streameval.evaluators.state import State
from streameval.inputs.batch import Batch
from streameval.inputs.binding import Bound, Column, Names, one
from streameval.inputs.checker import Checker, Sample
from streameval.inputs.columns import RowError
from streameval.inputs.ignoring import IGNORED, NOTHING, Ignoring
from streameval.inputs.shapes import Given, is_column, refuse_class_axis
from streameval.metrics.cancellation import JUST_UNDER

_NOTHING = NOTHING  # Quicker to reach from C.
_NONE: tuple[str, ...] = ()


class Evaluator(State):
    """The base of every kind of evaluator.

    A kind sets `kind` and `headline`, and defines `n`, `check`, `add`, `remove`, `clear`, `absorb`,
    `pack` and `unpack`; and `settings` if it has any. It inherits `update`, `update_many`,
    `revert`, `merge`, `save` and printing. A kind with labels to learn also gives a `checker`.
    """

    headline = _NONE  # The metrics that a table of groups shows.

    def __init__(self, checker: Checker | None = None, ignore: Any = None) -> None:
        super().__init__()
        self.checker = checker or Checker()
        self._ignoring = _NOTHING if ignore is None else Ignoring.of(ignore)

    @property
    def n(self) -> int:
        """The number of samples, not counting those of weight 0."""
        raise NotImplementedError

    @property
    def ignored(self) -> int:
        """How many samples were left out for having a label that `ignore` names."""
        return self._ignoring.samples

    @property
    def ignores(self) -> bool:
        """Whether `ignore` names any label."""
        return self._may_ignore()

    def count_ignored(self, samples: int) -> None:
        """Note so many more of those, or fewer if `samples` is negative."""
        self._ignoring = self._ignoring.plus(samples)

    def _may_ignore(self) -> bool:
        return self._ignoring is not _NOTHING

    def settings(self) -> dict[str, Any]:
        """The constructor's arguments."""
        return self._ignoring.settings()

    def empty(self) -> Self:
        """An evaluator with the same settings and no samples."""
        return type(self)(**self.settings())

    def for_window(self, samples: int, *, exact: bool) -> Self:
        """An `empty` one that can remove any of so many samples. If `exact`, it rounds none."""
        return self.empty()

    def bind_labels(self, y_true: Names) -> Bound:
        """What the named columns of labels hold, for the command and the engines."""
        return Column(one(y_true, self.kind, "y_true"), "label")

    def bind(self, y_pred: Names) -> Bound:
        """The same, for the columns of predictions."""
        return Column(one(y_pred, self.kind))

    def flatten(self, y_true: Any, y_pred: Any, class_axis: int | None) -> Given:
        """Labels and predictions as columns. A kind that takes other shapes defines this."""
        refuse_class_axis(class_axis)
        return Given(y_true, y_pred)

    def arrange(self, y_true: Any, y_pred: Any, w: Any, class_axis: int | None) -> Given:
        """The arguments of `update_many` as columns for `check`, less the ignored samples."""
        given = self.flatten(y_true, y_pred, class_axis)
        given.w = None if w is None else given.spread(w, "w")
        if self._may_ignore():
            given.leave_out(self._ignored_among(given))
        return given

    def _ignored_among(self, given: Given) -> Any:
        return self._ignoring.mask(given.y_true)

    def check(self, y_true: Any, y_pred: Any, w: Any) -> Batch:
        """Refuse a batch, naming its first bad row, or return it. This changes nothing."""
        return self.checker.check(y_true, y_pred, w)

    def add(self, batch: Batch) -> None:
        """Count samples that any evaluator with these settings has checked. None weighs 0."""
        raise NotImplementedError

    def remove(self, batch: Batch) -> None:
        """Take out samples; or raise a `ValueError`, and change nothing."""
        raise NotImplementedError

    def check_sample(self, y_true: Any, y_pred: Any, w: Any) -> Sample:
        """`check`, for one sample. One that is ignored becomes `IGNORED`, which weighs 0."""
        if self._may_ignore() and self._ignoring.has(y_true):
            return IGNORED
        sample = self.checker.known_sample(y_true, y_pred, w)
        if sample is not None:
            return sample
        try:
            return self._check_odd_sample(y_true, y_pred, w)
        except (TypeError, ValueError) as error:
            if "update_many" in str(error) or not is_column(y_true):
                raise
            raise type(error)(f"{error}; for a batch, use update_many()") from None

    def _check_odd_sample(self, y_true: Any, y_pred: Any, w: Any) -> Sample:
        sample = self.checker.check_sample(y_true, y_pred, w)
        if sample is not None:
            return sample
        try:
            y_true, y_pred, w = self.check([y_true], [y_pred], [w]).values()
        except RowError as error:
            raise ValueError(error.reason) from None
        return y_true, y_pred, w

    def add_sample(self, y_true: Any, y_pred: Any, w: float) -> None:
        """`add`, for what `check_sample` returned."""
        self.add(self.check([y_true], [y_pred], [w]))

    def check_removal(self, y_true: Any, y_pred: Any, w: float) -> None:
        """Raise the refusal that `remove_sample` would, if that can be told beforehand."""

    def check_revert(self, y_true: Any, y_pred: Any, w: float) -> None:
        """`check_removal`, which also tells when only the weight is in the way."""
        try:
            self.check_removal(y_true, y_pred, w)
        except ValueError as refusal:
            try:
                self.check_removal(y_true, y_pred, w * JUST_UNDER)
            except ValueError:
                raise refusal from None
            raise ValueError(
                f"cannot revert weight {w!r}: it is nearly all of a sum that other samples share, "
                "so their weights were lost in rounding if it was added; a Window keeps them"
            ) from None

    def remove_sample(self, y_true: Any, y_pred: Any, w: float) -> None:
        """`remove`, for what `check_sample` returned."""
        self.remove(self.check([y_true], [y_pred], [w]))

    def update(self, y_true: Any, y_pred: Any, w: float = 1.0) -> None:
        """Count one sample: its label, what the model gave for it, and its weight."""
        self.guard.enter()
        try:
            sample = self.check_sample(y_true, y_pred, w)
            if sample[2]:
                self._add_samples([sample])
            elif sample is IGNORED:
                self._apply(self.count_ignored, (1,), False)
        finally:
            self.guard.exit()

    def _add_samples(self, samples: list[Sample]) -> None:
        is_sound = self.is_atomic and len(samples) == 1
        self.guard.begin(self.is_atomic)
        try:
            for y_true, y_pred, weight in samples:
                self.add_sample(y_true, y_pred, weight)
            is_sound = True
        finally:
            self.guard.end(is_sound)

    def update_many(
        self, y_true: Any, y_pred: Any, w: Any = None, *, class_axis: int | None = None
    ) -> None:
        """Count a batch given as lists, NumPy, pandas, Polars or Arrow arrays, or tensors.

        The result is that of calling `update` on each row. If a row is bad, none is counted.
        Labels may have any shape. `class_axis` says where the scores have their classes, if the
        shapes leave a doubt.
        """
        self.guard.enter()
        try:
            if class_axis is None and not self._may_ignore():
                samples = self.checker.known_samples(y_true, y_pred, w)
                if samples is not None:
                    self._add_samples(samples)
                    return
            if w is None and class_axis is None and self._add_repeats(y_true, y_pred):
                return
            given = self.arrange(y_true, y_pred, w, class_axis)
            batch, ignoring = given.check(self.check).counted(), self._ignoring.plus(given.ignored)
            if len(batch):
                self._apply(self.add, (batch,), self.is_atomic)
            self._ignoring = ignoring
        finally:
            self.guard.exit()

    def _add_repeats(self, y_true: Any, y_pred: Any) -> bool:
        """Count a sound batch by its few distinct samples, if this kind can; and say if it did."""
        return False

    def revert(self, y_true: Any, y_pred: Any, w: float = 1.0) -> None:
        """Undo an `update`. With scores, this is possible only while they are held exactly."""
        self.guard.enter()
        try:
            sample = self.check_sample(y_true, y_pred, w)
            if sample is IGNORED:
                self._apply(self.count_ignored, (-1,), False)
            elif sample[2]:
                try:
                    self._apply(self.remove_sample, sample, self.is_atomic)
                except ValueError:
                    self.check_revert(*sample)
                    raise
                self.has_shrunk = True
        finally:
            self.guard.exit()

    def summary(self) -> dict[str, Any]:
        """Every metric in a JSON-safe dict. One that is None has its reason under "undefined"."""
        with self.guard:
            values = self.headlines()
            reason = "the samples do not define it" if self.n else "there are no samples"
            return {
                "n": self.n,
                **{name: printing.or_none(value) for name, value in values.items()},
                "undefined": {name: reason for name, value in values.items() if math.isnan(value)},
            }

    def headlines(self) -> dict[str, Any]:
        """Its row in a table of groups: numbers or words, each under a "name" or "part/name"."""
        return {name: getattr(self, name)() for name in self.headline}

    def layout(self) -> printing.Layout:
        return printing.plain_layout(self.kind, self.summary(), self.headline)


class CompiledEvaluator(Evaluator):
    """A kind whose steps are compiled. It defines `remove_sample` in place of `remove`."""

    def __init__(self, checker: Checker, ignore: Any = None) -> None:
        super().__init__(checker, ignore)
        self.is_atomic = True

    def remove(self, batch: Batch) -> None:
        remove_each(self, batch)


def remove_each(evaluator: Any, batch: Batch) -> None:
    """`remove`, for a kind that defines `remove_sample`."""
    values, done = batch.values(), 0
    try:
        while done < len(batch):
            evaluator.remove_sample(values[3 * done], values[3 * done + 1], values[3 * done + 2])
            done += 1
    except ValueError:
        evaluator.add(batch[:done])
        raise


class NoSuchSampleError(ValueError):
    def __str__(self) -> str:  # Put off, since `repr` lets signal handlers run.
        y_true, y_pred, w = self.args
        return (
            f"cannot revert label {y_true!r} with prediction {y_pred!r:.200} and weight {w!r}: "
            "no such sample was added"
        )


def no_such_sample(y_true: Any, y_pred: Any, w: float) -> ValueError:
    return NoSuchSampleError(y_true, y_pred, w)


def check_template(template: Any, verb: str, advice: str = "") -> Evaluator:
    """An empty twin of an evaluator that is to be grouped, windowed or run on an engine."""
    if isinstance(template, type) and issubclass(template, Evaluator):
        raise TypeError(f"expected an evaluator, not its class: write {template.__name__}()")
    if not issubclass(template.__class__, Evaluator):
        raise TypeError(
            f"cannot {verb} a {type(template).__name__}: expected an evaluator, such as "
            f"BinaryEvaluator(){advice}"
        )
    if template.n:
        raise ValueError(
            f"expected an evaluator with no samples, as it is only a template, but n is "
            f"{template.n:,}: give an empty one"
        )
    twin: Evaluator = template.empty()
    return twin
