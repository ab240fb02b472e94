"""From evidence to alerts that fire and resolve."""

import json
from collections.abc import Iterator, Sequence
from typing import Any, TypeAlias

from streameval.accumulators.times import parse_duration, parse_time
from streameval.monitor import evidence
from streameval.monitor.evidence import CLEAR, WINDOWS, Verdict, Verdicts
from streameval.monitor.figures import stamp
from streameval.monitor.limits import MISSING
from streameval.monitor.rules import Drift, Drop, Floor, Rule, Silence, WindowRule
from streameval.monitor.sql import Connection, scalar, select
from streameval.monitor.view import Split, View

Alert: TypeAlias = dict[str, Any]

# The chance that a window raises any alert for an unchanged model. All rules and models share it.
FALSE_ALARM_RATE = 1 / 400
_ORDER = {"firing": 0, "resolved": 1, "ok": 2, "insufficient": 3}


def judge(view: View, rules: Sequence[Rule]) -> tuple[list[Alert], dict[str, Alert | None]]:
    """The state of every check, and the stored alerts to replace or, with None, to delete."""
    stored = dict(select(view.db, "key, json(json)", "alerts"))
    watched = [(rule, model) for rule in rules for model in _models(rule, view)]
    alerts, changes = [], {}
    for rule, model in watched:
        for slice, verdicts in _checks(rule, view, model, FALSE_ALARM_RATE / len(watched)):
            key = json.dumps([rule.name, rule.identity, model, slice])
            before = stored.get(key)
            alert = {"rule": rule.name, "kind": rule.kind, "model": model, "slice": slice}
            alert |= _state(verdicts, before, _memory(rule, view))
            alerts.append(alert)
            kept = alert if alert["state"] in ("firing", "resolved") else None
            if _course(kept) != _course(before):
                changes[key] = kept
    return sorted(alerts, key=lambda alert: _ORDER[alert["state"]]), changes


def store(db: Connection, changes: dict[str, Alert | None]) -> None:
    for key, alert in changes.items():
        db.execute("DELETE FROM alerts WHERE key = ?", (key,))
        if alert:
            db.execute("INSERT INTO alerts VALUES (?, ?)", (key, json.dumps(alert)))


def _course(alert: Alert | None) -> tuple[Any, ...] | None:
    return (alert["state"], alert["since"], alert["resolved"]) if alert else None


def _models(rule: Rule, view: View) -> list[str | None]:
    """The model named, or those still in use: a retired version's last alert should not linger."""
    if rule.model is not None or not isinstance(rule, WindowRule):
        return [rule.model]
    first = view.settings.pane(view.clock.newest - _memory(rule, view))
    in_use = "SELECT 1 FROM panes WHERE start >= ? AND model = ?"
    return [name for name, m in view.models.items() if scalar(view.db, in_use, first, m.id)]


def _memory(rule: Rule, view: View) -> float:
    """How long a resolved alert stays listed."""
    if isinstance(rule, Silence):
        return WINDOWS * parse_duration(rule.after)
    assert isinstance(rule, WindowRule)
    return WINDOWS * view.settings.panes_in(rule.window, "window") * view.settings.step


def _checks(
    rule: Rule, view: View, model: str | None, alpha: float
) -> Iterator[tuple[dict[str, str] | None, list[Verdict]]]:
    """Half of `alpha` is for the whole, and the slices share the rest (Bonferroni)."""
    listed, split = view.by_tag() if rule.slices else ([], None)
    yield None, _judge(rule, view, model, None, alpha / 2 if listed else alpha).get(0, [])
    if listed:
        verdicts = _judge(rule, view, model, split, alpha / 2 / len(listed))
        for key, (tag, value) in enumerate(listed):
            if not (value == MISSING and isinstance(rule, Silence)):  # that would be good news
                yield {tag: value}, verdicts.get(key, [])


def _judge(rule: Rule, view: View, model: str | None, split: Split, alpha: float) -> Verdicts:
    if isinstance(rule, Silence):
        return evidence.judge_silence(rule, view, split, alpha)
    if model not in view.models:
        return {}
    if isinstance(rule, Drift):
        return evidence.judge_drift(rule, view.model(model), split, alpha)
    assert isinstance(rule, Floor | Drop)
    return evidence.judge_metric(rule, view.model(model), split, alpha)


def _state(verdicts: list[Verdict], before: Alert | None, memory: float) -> Alert:
    """Replay the latest verdicts, since late labels change them; `before` stands for older ones."""
    if not verdicts:
        if before and before["state"] == "firing":
            return before
        blank = dict.fromkeys(("since", "resolved", "start", "end", "value", "baseline"))
        return {"state": "insufficient", **blank, "n": 0, "message": "there is too little data"}

    was_since, was_resolved = (
        parse_time(before[name]) if before and before[name] else None
        for name in ("since", "resolved")
    )
    last = verdicts[-1]
    since = resolved = None
    if was_since is not None and was_resolved is None and was_since <= verdicts[0].start:
        since = was_since
    for verdict in verdicts:
        firing = since is not None and resolved is None
        if not firing and verdict.evidence >= 1:
            since, resolved = verdict.start, None
        elif firing and verdict.evidence < CLEAR:
            resolved = verdict.end
    if since is None and was_since is not None:
        since, resolved = was_since, last.end if was_resolved is None else was_resolved
    if resolved is not None and last.end - resolved >= memory:
        since = resolved = None
    return {
        "state": "ok" if since is None else "firing" if resolved is None else "resolved",
        "since": None if since is None else stamp(since),
        "resolved": None if resolved is None else stamp(resolved),
        "start": stamp(last.start),
        "end": stamp(last.end),
        "value": last.value,
        "baseline": last.baseline,
        "n": last.n,
        "message": last.text,
    }
