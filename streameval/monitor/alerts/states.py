"""From evidence to alerts that fire and resolve."""

import json
import math
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import Any, NamedTuple, TypeAlias

from streameval.inputs.times import parse_duration, parse_time
from streameval.monitor.alerts import evidence, obstacles
from streameval.monitor.alerts.evidence import CLEAR, Verdict, Verdicts
from streameval.monitor.alerts.obstacles import Obstacle
from streameval.monitor.alerts.rules import Drift, Drop, Floor, Rule, Silence, WindowRule
from streameval.monitor.alerts.windows import WINDOWS, Windows, last_heard
from streameval.monitor.calendar import stamp
from streameval.monitor.limits import MISSING
from streameval.monitor.reads.model import ModelView
from streameval.monitor.reads.problems import Problem
from streameval.monitor.reads.view import View
from streameval.monitor.store.cells import EVERYTHING, Key, Split
from streameval.monitor.store.sql import Connection, select

Alert: TypeAlias = dict[str, Any]

# The chance that a window raises any alert for an unchanged model. All rules and models share it.
FALSE_ALARM_RATE = 1 / 400
LISTED = ("firing", "unable", "ended", "resolved")  # by default
_ORDER = (*LISTED, "ok", "insufficient")
_BLANK = dict.fromkeys(("since", "resolved", "start", "end", "value", "baseline")) | {"n": 0}
_TOO_LITTLE = Obstacle("there is too little data in the latest window", lasting=False)


class Check(NamedTuple):
    """One rule on one slice, or on the whole. The obstacle is to a verdict on the latest window."""

    slice: dict[str, str] | None
    verdicts: list[Verdict]
    obstacle: Obstacle | None = None


def judge(
    view: View, rules: Sequence[Rule], slices: bool = True
) -> tuple[list[Alert], dict[str, Alert | None]]:
    """The state of every check, and the stored alerts to replace or, with None, to delete."""
    stored = dict(select(view.db, "key, json(json)", "alerts"))
    watched = [(rule, model) for rule in rules for model in _models(rule, view)]
    alerts, kept = [], {}
    for rule, model in watched:
        alerting = [
            a["slice"] for a in stored.values() if (a["rule"], a["model"]) == (rule.name, model)
        ]
        listed = _slices(rule, view, model, alerting)
        for check in _checks(rule, view, model, FALSE_ALARM_RATE / len(watched), listed, slices):
            key = json.dumps([rule.name, rule.identity, model, check.slice])
            alert = {"rule": rule.name, "kind": rule.kind, "model": model, "slice": check.slice}
            alert |= _state(check.verdicts, stored.get(key), _memory(rule, view))
            kept[key] = alert if alert["state"] in ("firing", "resolved") else None
            alerts.append(_qualified(alert, check.obstacle))
    own = {json.dumps([rule.name, rule.identity]): rule for rule in rules}
    for key in sorted(stored.keys() - kept.keys()):
        owner = own.get(json.dumps(json.loads(key)[:2]))
        if owner and _is_gone(owner, view, stored[key]["model"]):
            kept[key] = ended = _ended(stored[key], owner, view)
            alerts += [ended] if ended else []
    changes = {key: a for key, a in kept.items() if _course(a) != _course(stored.get(key))}
    return sorted(alerts, key=lambda alert: _ORDER.index(alert["state"])), changes


def problems(view: View, rules: Sequence[Rule]) -> Iterator[Problem]:
    for alert in judge(view, rules, slices=False)[0] if rules else ():
        if alert["state"] == "unable":
            model = f" model {alert['model']!r}" if alert["model"] else ""
            text = f"The rule {alert['rule']!r} cannot judge{model}: {alert['reason']}."
            yield Problem.of("cannot_judge", text, alert["model"])


def unable(alerts: list[Alert], cause: str) -> list[Alert]:
    """The same checks, when none of them can be judged."""
    return [_qualified(alert | _BLANK, Obstacle(cause)) for alert in alerts]


def store(db: Connection, changes: dict[str, Alert | None]) -> None:
    for key, alert in changes.items():
        db.execute("DELETE FROM alerts WHERE key = ?", (key,))
        if alert:
            db.execute("INSERT INTO alerts VALUES (?, ?)", (key, json.dumps(alert)))


def _course(alert: Alert | None) -> tuple[Any, ...] | None:
    return (alert["state"], alert["since"], alert["resolved"]) if alert else None


def _models(rule: Rule, view: View) -> list[str | None]:
    """Those that the rule watches and are still in use. With none, it is listed all the same."""
    if not isinstance(rule, WindowRule):
        return [rule.model]
    names = view.models if rule.model is None else [rule.model]
    return [name for name in names if not _is_gone(rule, view, name)] or [None]


def _is_gone(rule: Rule, view: View, model: str | None) -> bool:
    """Whether the model has sent nothing for as long as the rule looks back."""
    if model is None or model not in view.models or not isinstance(rule, WindowRule):
        return False
    newest, present = last_heard(ModelView(view, model))
    return present - newest > _memory(rule, view) + view.settings.step


def _ended(before: Alert, rule: Rule, view: View) -> Alert | None:
    """What becomes of a stored alert whose model is gone."""
    newest, present = last_heard(ModelView(view, before["model"]))
    if before["state"] == "firing":
        reason = f"the model has sent no predictions since {stamp(newest // 1)}"
        message = f"{reason}, and had not recovered: {before['message']}"
        ending = {"state": "ended", "resolved": stamp(present // 1)}
        return before | ending | {"message": message, "reason": reason}
    age = present - parse_time(before["resolved"])
    return before if before["state"] == "ended" and age < _memory(rule, view) else None


def _memory(rule: Rule, view: View) -> float:
    """How long a resolved alert stays listed."""
    if isinstance(rule, Silence):
        return WINDOWS * parse_duration(rule.after)
    assert isinstance(rule, WindowRule)
    return WINDOWS * view.calendar.panes_in(rule.window, "window") * view.settings.step


def _slices(
    rule: Rule, view: View, model: str | None, alerting: list[Any]
) -> dict[Key, tuple[str, str]]:
    """The tag and value of each slice to watch: those in use lately, and those with an alert."""
    if not rule.slices:
        return {}
    names, lately = view.settings.slice_by, 2 * _memory(rule, view) + view.settings.label_wait
    since = -math.inf if isinstance(rule, Silence) else view.clock.newest - lately
    found = select(
        view.db,
        "tag, id, text, newest >= ?2",
        "(SELECT tag, id, tag_values.value AS text, max(newest) AS newest FROM traffic JOIN "
        "tag_values ON id = traffic.value WHERE ?1 IS NULL OR model = ?1 GROUP BY id)",
        model and view.models.get(model, -1),
        since,
    )
    return {
        ((tag, id),): (names[tag], value)
        for tag, id, value, is_recent in sorted(found, key=lambda own: (names[own[0]], own[2]))
        if is_recent or {names[tag]: value} in alerting
    }


def _checks(
    rule: Rule,
    view: View,
    model: str | None,
    alpha: float,
    listed: dict[Key, tuple[str, str]],
    slices: bool,
) -> Iterator[Check]:
    """Half of `alpha` is for the whole, and the slices share the rest (Bonferroni)."""
    alpha /= 2 if listed else 1
    test: Callable[[Split, float], Verdicts]
    if isinstance(rule, Silence):
        test, latest = partial(evidence.judge_silence, rule, view), view.now
        whole = Check(None, test(EVERYTHING, alpha)[()])
    else:
        assert isinstance(rule, Floor | Drop | Drift)
        if model is None or model not in view.models:
            yield Check(None, [], obstacles.no_model(rule, view))
            return
        windows = Windows(rule, ModelView(view, model))
        test, alpha = partial(evidence.judge_windows, rule, windows), alpha / windows.positions
        latest = view.calendar.time(windows.ended[-1].stop) if windows.ended else math.inf
        verdicts = test(EVERYTHING, alpha).get((), [])
        judged_until = verdicts[-1].end if verdicts else -math.inf
        whole = Check(None, verdicts, obstacles.of_whole(rule, windows, judged_until))
    yield whole
    if listed and slices:
        # Only the whole is ever "unable": a small slice with no verdict is no news.
        shared = whole.obstacle and whole.obstacle._replace(lasting=False)
        found = test(view.by_tag(), alpha / len(listed))
        for key, (tag, value) in listed.items():
            if not (value == MISSING and isinstance(rule, Silence)):  # that would be good news
                own = found.get(key, [])
                is_current = own and own[-1].end >= latest
                yield Check({tag: value}, own, shared or (None if is_current else _TOO_LITTLE))


def _qualified(alert: Alert, obstacle: Obstacle | None) -> Alert:
    """An alert that says so if its verdict is not of the latest window."""
    if obstacle is None:
        return alert | {"reason": None}
    state, message = alert["state"], obstacle.text
    if state != "firing" and obstacle.lasting:
        state = "unable"
    elif state == "ok":
        state = "insufficient"
    if alert["end"]:
        message += f". In the window to {alert['end']}, {alert['message']}"
    return alert | {"state": state, "message": message, "reason": obstacle.text}


def _state(verdicts: list[Verdict], before: Alert | None, memory: float) -> Alert:
    """Replay the latest verdicts, since late labels change them; `before` stands for older ones."""
    if not verdicts:
        if before and before["state"] == "firing":
            return before
        return {"state": "insufficient", **_BLANK, "message": _TOO_LITTLE.text}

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
