"""A made-up fraud model, live: every few minutes it goes wrong in one country, and recovers."""

import threading
import time
from pathlib import Path

import numpy as np

from streameval.monitor import Drift, Drop, Monitor, Period

WINDOW = "10s"
TROUBLED = "Brazil"

# Each country's share of the traffic, and how far apart the model puts its two classes.
_COUNTRIES = {
    "United States": (0.26, 2.5),
    TROUBLED: (0.24, 2.4),
    "Germany": (0.2, 2.6),
    "India": (0.16, 2.25),
    "Japan": (0.14, 2.3),
}
_DEVICES = ("android", "ios", "web")
_RATE = 500  # predictions a second
_PAST = 180  # seconds of healthy history to start with
_ONSET, _RAMP, _SPELL, _CYCLE = 3, 25, 90, 240  # seconds


class Demo:
    def __init__(self, path: Path, now: float) -> None:
        self._origin = now
        self._until = now - _PAST
        self._random = np.random.default_rng(0)
        self._sent = 0
        self._late = np.empty((0, 3))  # labels on their way: id, label, time of arrival
        self.reference = reference = Period(now - _PAST, now - 60)
        self.monitor = Monitor(
            path,
            step="5s",
            label_wait="1m",
            grace=0,
            retain="1d",
            slice_by=["country", "device"],
            pos_label="fraud",
            neg_label="ok",
            alerts=[
                Drop("roc_auc", reference, by=0.1, window=WINDOW),
                Drift(reference, window=WINDOW),
            ],
        )
        self.advance(now)

    def run(self, stop: threading.Event) -> None:
        while not stop.wait(0.5):
            self.advance(time.time())

    def advance(self, now: float) -> None:
        """Log what has happened up to `now`. Most labels come, each a few seconds late."""
        since = max(self._until, now - _PAST)  # the machine may have slept
        count, random = max(int((now - since) * _RATE), 0), self._random
        t, ids = np.linspace(since, now, count, endpoint=False), self._sent + np.arange(count)
        self._until, self._sent = now, self._sent + count

        shares, gaps = np.array(list(_COUNTRIES.values())).T
        at = random.choice(len(shares), count, p=shares)
        countries, fraud = np.array(list(_COUNTRIES))[at], random.random(count) < 0.2
        trouble = self._trouble(t) * (countries == TROUBLED)
        logits = random.normal(-1.9 + 1.3 * trouble + fraud * gaps[at] * (1 - 0.8 * trouble))
        predictions = {
            "id": ids,
            "y_pred": 1 / (1 + np.exp(-logits)),
            "t": t,
            "model": "fraud-v3",
            "country": countries,
            "device": random.choice(_DEVICES, count),
        }

        labels = np.column_stack([ids, fraud, t + random.uniform(0, 6, count)])
        labels = np.vstack([self._late, labels[random.random(count) < 0.9]])
        due, self._late = labels[labels[:, 2] <= now], labels[labels[:, 2] > now]
        truths = {"id": due[:, 0].astype(int), "y_true": np.where(due[:, 1], "fraud", "ok")}
        self.monitor.write(predictions, truths)

    def _trouble(self, t: np.ndarray) -> np.ndarray:
        """From 0 for healthy to 1."""
        corners = np.cumsum([_ONSET, _RAMP, _SPELL, _RAMP])
        phase = np.maximum(t - self._origin, 0) % _CYCLE
        return np.asarray(np.interp(phase, corners, [0, 1, 1, 0]))
