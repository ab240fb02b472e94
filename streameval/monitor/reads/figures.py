"""What a monitor reports, as plain JSON-safe data. An undefined figure is None."""

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from streameval.evaluators.printing import or_none
from streameval.metrics import drift, uncertainty
from streameval.metrics.counts import ratio
from streameval.monitor.calendar import FAR, Periods
from streameval.monitor.reads.model import ModelView, Part, Totals
from streameval.monitor.reads.noted import without_strays
from streameval.monitor.store import cells, results
from streameval.monitor.store.cells import EVERYTHING, Key, Split
from streameval.monitor.store.classes import ClassResult
from streameval.monitor.store.layout import COUNTED, SCORES, UNKNOWNS, Series, Span
from streameval.monitor.store.results import Result, Tally

Row = dict[str, Any]

_MANY_PERIODS = 48  # from here on, the panes' summaries are fetched together


class Figures:
    """Rows of figures for one model: of all its classes, or of the class `label`."""

    def __init__(self, model: ModelView, label: Any = None) -> None:
        self._model, self._settings = model, model.view.settings
        if label is not None and not self._settings.classes:
            raise ValueError(
                f"label={label!r} names one of many classes, but this monitor is binary"
            )
        self._label = None if label is None else self._settings.labels.check(label)
        self._columns = results.columns(self._settings, self._label)
        self._nothing = results.figures(self._settings, model.empty(), self._label)

    def period(self, span: Span, split: Split, totals: Totals | None = None) -> Row:
        row = self._rows(span, split, totals or self._model.totals(span), [()])[()]
        return self._edges(span) | row

    def history(self, span: Span, periods: Periods, split: Split) -> list[Row]:
        model = self._model
        found = [
            (Span(max(own.first, span.first), min(own.stop, span.stop)), totals)
            for own, totals in model.periods(span, periods)
        ]
        single = [own.first for own, _ in found if own.stop - own.first == 1]
        tallies: dict[int, list[float] | None] = {}
        metrics: dict[int, list[float] | None] = {}
        if len(single) >= _MANY_PERIODS and split == EVERYTHING and self._label is None:
            reach = Span(single[0], single[-1] + 1)
            tallies = model.nodes.summaries(Series(model.id, SCORES), reach)
            for own in model.released(reach):
                metrics |= model.nodes.summaries(Series(model.id, COUNTED), own)
        rows = []
        for own, totals in found:
            tally, values = tallies.get(own.first), metrics.get(own.first, self._nothing)
            if tally and values and own.stop - own.first == 1 and not totals.strays:
                row = self._row(Tally(*tally), values, totals.unknown, totals, True, False)
                rows.append(self._edges(own) | row)
            else:
                rows.append(self.period(own, split, totals))
        return rows

    def slices(self, span: Span, split: Split) -> list[Row]:
        rows = self._rows(span, split, self._model.totals(span), None)
        values = cells.name_values(self._model.view.db, (id for ((_, id),) in rows))
        named = [
            {"tag": self._settings.slice_by[tag], "value": values[id], **row}
            for ((tag, id),), row in rows.items()
            if id != cells.UNRECORDED and row["predictions"]
        ]
        return sorted(named, key=lambda row: (row["tag"], row["value"]))

    def _edges(self, span: Span) -> Row:
        stamp = self._settings.calendar.stamp
        start, end = (stamp(pane) if abs(pane) < FAR else None for pane in span)
        return {"start": start, "end": end}

    def _rows(
        self, span: Span, split: Split, totals: Totals, keys: Iterable[Key] | None
    ) -> dict[Key, Row]:
        model, is_whole = self._model, split == EVERYTHING
        tallies = self._tallies(model.part(SCORES, span, split))
        metrics = self._metrics(model.part(COUNTED, span, split))
        unknown: dict[Key, Tally] = {(): Tally(totals.unknown)}
        if totals.unknown and not is_whole:
            unknown = model.tallies(model.part(UNKNOWNS, span, split))
        is_partial = model.partial(span, split)
        return {
            key: self._row(
                tallies.get(key, Tally()),
                metrics.get(key, self._nothing),
                unknown.get(key, Tally()).n,
                totals,
                is_whole,
                is_partial(key),
            )
            for key in (tallies if keys is None else keys)
        }

    def _row(
        self,
        tally: Tally,
        values: Sequence[float],
        unknown: float,
        totals: Totals,
        is_whole: bool,
        is_partial: bool,
    ) -> Row:
        metrics: Row = {
            name: value if value == value else None
            for name, value in zip(self._columns, values, strict=True)
        }
        for name in "n", "positives":
            metrics[name] = None if metrics[name] is None else int(metrics[name])
        coverage = None
        if is_whole:
            coverage = or_none(ratio(totals.labelled, totals.predictions))
        elif self._settings.default_label is None:
            coverage = or_none(ratio(metrics["n"], tally.n))
        return {
            "predictions": int(tally.n),
            "coverage": coverage,
            "flag_rate": or_none(ratio(tally.flagged, tally.weight)),
            "unknown": int(unknown),
            **metrics,
            "provisional": bool(totals.backfilled and self._model.is_backfilling),
            "approximate": bool(totals.approximate),
            "partial": is_partial,
        }

    def _tallies(self, part: Part) -> dict[Key, Tally]:
        """For one class, the predictions of it are the flagged ones."""
        model, label = self._model, self._label

        def compute() -> dict[Key, Tally]:
            return {key: _tally_of_class(own, label) for key, own in model.results(part).items()}

        return (
            model.tallies(part) if label is None else model.cached(("flags", label), part, compute)
        )

    def _metrics(self, part: Part) -> dict[Key, list[float]]:
        model = self._model

        def compute() -> dict[Key, list[float]]:
            found = model.results(part).items()
            return {
                key: results.figures(
                    self._settings,
                    without_strays(own) if model.overlooks_strays else own,
                    self._label,
                )
                for key, own in found
            }

        return model.cached(("metrics", self._label), part, compute) if part.nodes else {}

    def per_class(self, span: Span, split: Split) -> list[Row]:
        """A row for each class that occurs as a prediction, or as a label that counts."""
        model, settings = self._model, self._settings
        if not settings.classes:
            raise ValueError(
                "this monitor is binary: read its figures(), or create one with classes"
            )
        scores, counted = (model.result(kind, span, split) for kind in (SCORES, COUNTED))
        whole, shares = self.period(span, split), scores.shares()
        shared = {name: whole[name] for name in ("provisional", "partial")}
        rows = []
        for label in sorted({*shares, *counted.classes}):
            values = map(or_none, results.figures(settings, counted, label))
            metrics = dict(zip(results.columns(settings, label), values, strict=True))
            metrics |= {"n": counted.n, "positives": counted.positives(label)}
            rows.append({"class": label, "flag_rate": shares.get(label, 0.0), **metrics, **shared})
        return rows


def _tally_of_class(result: ClassResult, label: Any) -> Tally:
    return Tally(result.n, result.weight(), result.weight() * result.shares().get(label, 0.0))


def flag_rate(result: Result, threshold: float | None) -> float:
    if isinstance(result, ClassResult):
        return float("nan")
    counts = result.confusion(threshold)
    return ratio(counts.tp + counts.fp, counts.tp + counts.fp + counts.tn + counts.fn)


def scores_of(result: Result) -> Any:
    """The evaluator that has its scores, or with many classes its confidences."""
    return result.confidence if isinstance(result, ClassResult) else result


def mix_change(reference: ClassResult, current: ClassResult, alpha: float) -> tuple[float, float]:
    """As `uncertainty.mix_change`, of the predicted classes."""
    was, now = reference.shares(), current.shares()
    labels = list(was | now)
    before, after = (np.array([own.get(label, 0.0) for label in labels]) for own in (was, now))
    sizes = reference.effective_n(), current.effective_n()
    return uncertainty.mix_change(before, after, sizes, alpha)


def compare_scores(current: Result, reference: Result | None) -> Row:
    sides = [current] if reference is None else [current, reference]
    tables = [scores_of(side).score_table() for side in sides]
    edges, shares = drift.histograms(tables)
    threshold, described = scores_of(current).threshold, []
    for side, own in zip(sides, shares, strict=True):
        row = {
            "n": side.n,
            "flag_rate": or_none(flag_rate(side, threshold)),
            "shares": own.tolist(),
        }
        if isinstance(side, ClassResult):
            row["classes"] = [{"class": name, "share": s} for name, s in side.shares().items() if s]
        described.append(row)
    result = {**described[0], "edges": edges.tolist(), "psi": None, "ks": None, "reference": None}
    if reference is not None:
        pair = drift.aligned(*tables[::-1])
        psi, ks = or_none(drift.psi(*pair)), or_none(drift.ks(*pair))
        result |= {"psi": psi, "ks": ks, "reference": described[1]}
    if isinstance(current, ClassResult):
        moved = isinstance(reference, ClassResult) and mix_change(reference, current, 0.05)
        result["class_psi"] = or_none(moved[0]) if moved else None
    return result
