"""Turning the models, classes and tag values of one write into numbers, learning new ones."""

from collections.abc import Sequence
from typing import Any, TypeVar

import numpy as np

from streameval.inputs.columns import RowError
from streameval.metrics.scores import Floats, Ints
from streameval.monitor.intake.events import Label, Prediction
from streameval.monitor.limits import MAX_MODELS
from streameval.monitor.settings import Settings
from streameval.monitor.store import catalog, cells
from streameval.monitor.store.layout import Records, record_type
from streameval.monitor.store.sql import Connection

Event = TypeVar("Event", Prediction, Label)


class Names:
    """Only the file can tell that there is no room for a model, or that a label clashes with one
    that another worker has logged. Such events are left out, each with an error in `refusals`."""

    def __init__(self, db: Connection, settings: Settings) -> None:
        self.refusals: list[RowError] = []
        self.settings = settings
        self._db = db
        self._values = cells.Values(db)
        self._models: dict[str, int] = {}

    @property
    def codes(self) -> dict[Any, int]:
        return self.settings.labels.codes

    def accept_predictions(self, events: Sequence[Prediction]) -> Sequence[Prediction]:
        models = [event[3] for event in events]
        self._models = catalog.add_models(self._db, distinct := dict.fromkeys(models))
        reason = f"it would take the monitor past the limit of {MAX_MODELS} models"
        over = dict.fromkeys(distinct.keys() - self._models.keys(), reason)
        events = self._without(events, "model", models, over)
        if not self.settings.classes:
            return events
        # A score comes from a worker that logged before another process created the file.
        kinds = [type(event[1]) for event in events]
        scored = dict.fromkeys({float} & set(kinds), "it is one score, but there are many classes")
        events = self._without(events, "y_pred", kinds, scored)
        classes = [event[1][0] for event in events]
        return self._without(events, "y_pred", classes, self._learn(classes))

    def accept_labels(self, events: Sequence[Label]) -> Sequence[Label]:
        labels = [event[1] for event in events]
        return self._without(events, "y_true", labels, self._learn(labels))

    def encode(self, events: Sequence[Prediction]) -> tuple[list[str], Ints, Floats, Records]:
        """The ids, models, times and records of accepted predictions."""
        # zip(*events) would make an iterator for each event, and set off full garbage collections.
        columns: list[list[Any]] = [[event[i] for event in events] for i in range(6)]
        ids, scores, times, models, tags, weights = columns
        records = np.zeros(len(ids), record_type(width := len(self.settings.slice_by)))
        if self.settings.classes:
            codes = self.codes
            records["predicted"] = [codes[name] for name, _ in scores]
            scores = [confidence for _, confidence in scores]
        records["score"], records["weight"] = scores, weights
        if width:
            places = {pairs: place for place, pairs in enumerate(dict.fromkeys(tags))}
            values = [
                self._values.ids(tag, [own[tag][1] if tag < len(own) else None for own in places])
                for tag in range(width)
            ]
            records["tags"] = np.array(values).T[list(map(places.__getitem__, tags))]
        return ids, np.array(list(map(self._models.__getitem__, models))), np.array(times), records

    def admit(self, models: Ints, starts: Ints, records: Records) -> None:
        """Hold the records that are to be stored to the limits on slices."""
        if self.settings.slice_by:
            cells.admit(self._db, models, self.settings.calendar.days(starts), records)
            self._values.store(records["tags"])

    def _learn(self, labels: list[Any]) -> dict[Any, str]:
        """Gives those that cannot be learned, with the reason."""
        codes, refused = self.codes, {}
        if new := [label for label in dict.fromkeys(labels) if label not in codes]:
            known = self.settings.new_labels()
            for label in new:
                try:
                    known.learn(label)
                except ValueError as error:
                    refused[label] = str(error)
            self.settings = self.settings.knowing(known)
            catalog.write_settings(self._db, self.settings)
        return refused

    def _without(
        self, events: Sequence[Event], field: str, values: list[Any], refused: dict[Any, str]
    ) -> Sequence[Event]:
        if not refused:
            return events
        self.refusals += [
            RowError(k, field, refused[x]) for k, x in enumerate(values) if x in refused
        ]
        return [event for event, value in zip(events, values, strict=True) if value not in refused]
