"""The reading methods of a monitor."""

import warnings
from collections.abc import Callable
from contextlib import AbstractContextManager
from typing import Any, TypeVar

from streameval.evaluators.binary.evaluator import BinaryEvaluator
from streameval.inputs.times import Duration, Time
from streameval.monitor.errors import NoSuchValue, PartialResult
from streameval.monitor.process import off_main_thread
from streameval.monitor.reads.figures import Figures, Row, compare_scores
from streameval.monitor.reads.model import ModelView
from streameval.monitor.reads.noted import NOTES, noted
from streameval.monitor.reads.view import View, Where
from streameval.monitor.reference import Past, Reference, Trailing, as_result, check_reference
from streameval.monitor.store.cells import Split
from streameval.monitor.store.classes import ClassResult
from streameval.monitor.store.layout import COUNTED, SCORES, UNKNOWNS, Span

T = TypeVar("T")


class Reader:
    """Each method reads the predictions made from `start` up to `end`, widened to stored edges.

    `where` selects by tags: `{"country": "DE"}` or `{"country": ["DE", "AT"]}`. With many classes,
    `label` gives the figures of one class against the rest.
    """

    def _view(self, now: Time = None) -> AbstractContextManager[View]:
        raise NotImplementedError

    def evaluate(
        self, start: Time = None, end: Time = None, model: str = "default", where: Where = None
    ) -> Any:
        """A new `BinaryEvaluator` or, with many classes, a `ConfusionMatrix`."""
        return self._evaluate(start, end, model, where, ClassResult.matrix)

    def calibration(
        self, start: Time = None, end: Time = None, model: str = "default", where: Where = None
    ) -> BinaryEvaluator:
        """With many classes, an evaluator of the confidence, whose positives are the predictions
        that were right. Its `ece` and `calibration_curve` say how far to trust the confidence."""
        ev: BinaryEvaluator = self._evaluate(start, end, model, where, lambda own: own.confidence)
        return ev

    def figures(
        self,
        start: Time = None,
        end: Time = None,
        model: str = "default",
        where: Where = None,
        *,
        label: Any = None,
    ) -> Row:
        """One flat row of figures for the whole period."""
        return self._read(
            start,
            end,
            model,
            where,
            lambda own, span, split: Figures(own, label).period(span, split),
        )

    def history(
        self,
        every: Duration | None = None,
        start: Time = None,
        end: Time = None,
        model: str = "default",
        where: Where = None,
        *,
        tz: str | None = None,
        label: Any = None,
    ) -> list[Row]:
        """A row like that of `figures` for each period with predictions.

        `every` is a day by default; "1w" is weeks from Monday, and "1mo" months. They are those of
        `tz`, or else of the monitor's zone.
        """

        def read(own: ModelView, span: Span, split: Split) -> list[Row]:
            return Figures(own, label).history(span, own.view.calendar.periods(every, tz), split)

        return self._read(start, end, model, where, read)

    def slices(
        self,
        start: Time = None,
        end: Time = None,
        model: str = "default",
        where: Where = None,
        *,
        label: Any = None,
    ) -> list[Row]:
        """A row like that of `figures` for each `tag` and `value` that has predictions."""

        def read(own: ModelView, span: Span, split: Split) -> list[Row]:
            return Figures(own, label).slices(span, own.view.by_tag(split))

        return self._read(start, end, model, where, read)

    def per_class(
        self, start: Time = None, end: Time = None, model: str = "default", where: Where = None
    ) -> list[Row]:
        """With many classes, a row of figures for each `class` against the rest."""
        return self._read(
            start, end, model, where, lambda own, span, split: Figures(own).per_class(span, split)
        )

    def drift(
        self,
        reference: Reference | None = None,
        start: Time = None,
        end: Time = None,
        model: str = "default",
        where: Where = None,
    ) -> Row:
        """The distribution of all scores, labelled or not, their flag rate, and PSI and KS.

        With many classes the scores are the confidences, and the mix of classes is added.
        `reference` is an evaluator, the path of a saved one, a period `(start, end)` or a
        `Trailing` one.
        """
        base = None if reference is None else check_reference(reference)
        if isinstance(base, Trailing) and start is None:
            raise ValueError("a reference that trails ends where the period starts: give a start")

        def read(own: ModelView, span: Span, split: Split) -> Row:
            is_partial = own.partial(span, split)(())
            if isinstance(base, Past):
                source, past = own.reference(base, span.first)
                is_partial |= source.partial(past, split)(())
                before = source.result(SCORES, past, split)
            else:
                before = None if base is None else as_result(base, own.view.settings)
            return compare_scores(own.result(SCORES, span, split), before) | {"partial": is_partial}

        return self._read(start, end, model, where, read)

    def hints(self, where: Where) -> list[str]:
        """A sentence for each value in `where` that its tag has never had, with those like it."""
        return self._read_view(lambda view: (view.matching(where), view.hints)[1])

    def _evaluate(
        self,
        start: Time,
        end: Time,
        model: str,
        where: Where,
        of_classes: Callable[[ClassResult], Any],
    ) -> Any:
        def read(own: ModelView, span: Span, split: Split) -> Any:
            result, totals = own.result(COUNTED, span, split), own.totals(span)
            notes = {
                "provisional": own.provisional(span),
                "partial": own.partial(span, split)(()),
                "approximate": totals.approximate,
                "unknown": totals.unknown and own.tallies(own.part(UNKNOWNS, span, split)),
                "strays": totals.strays and own.overlooks_strays,
            }
            ev = of_classes(result) if isinstance(result, ClassResult) else result
            return noted(ev, tuple(name for name, holds in notes.items() if holds))

        ev = self._read(start, end, model, where, read, depth=4)
        if "partial" in getattr(ev, "notes", ()):  # A bare metric has nowhere else to say so.
            warnings.warn(NOTES["partial"], PartialResult, stacklevel=3)
        return ev

    def _read(
        self,
        start: Time,
        end: Time,
        model: str,
        where: Where,
        read: Callable[[ModelView, Span, Split], T],
        depth: int = 3,
    ) -> T:
        def work(view: View) -> tuple[T, list[str]]:
            own = ModelView(view, model)
            return read(own, own.span(start, end), view.matching(where)), view.hints

        answer, hints = self._read_view(work)
        for hint in hints:
            warnings.warn(hint, NoSuchValue, stacklevel=depth)
        return answer

    @off_main_thread
    def _read_view(self, read: Callable[[View], T]) -> T:
        with self._view() as view:
            return read(view)
