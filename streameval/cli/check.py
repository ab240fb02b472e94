"""`streameval check`: judge a saved result by rules, and answer with the exit status."""

import math
import operator
import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from streameval.cli.figures import Figure, classes_named, model_named, of_all, of_classes
from streameval.cli.output import describe
from streameval.cli.saved import read_result
from streameval.cli.terminal import for_shell, plural, printable
from streameval.evaluators.comparison.summary import TOO_FEW, promise
from streameval.evaluators.printing import name_of
from streameval.metrics.table import METRICS
from streameval.report.states import current, overall

PASSED, FAILED, UNDECIDABLE = "passed", "FAILED", "UNDECIDABLE"
# In order of precedence: one sure failure settles the matter, whatever else is unknown.
_STATUS = {FAILED: 1, UNDECIDABLE: 3, PASSED: 0}
_DOUBTS = ("partial", "provisional")  # What a monitor may say of its result.
_COMPARISONS = {">=": operator.ge, "<=": operator.le, ">": operator.gt, "<": operator.lt}
_SUBJECT = r"\s*(\w+(?:@[\w=.%-]+)?)(?:\[(.+)\])?"
_SIZE = r"(?:\d+\.?\d*|\.\d+)(?:[eE][+-]?\d+)?"
_RULE = re.compile(rf"{_SUBJECT}\s*([<>]=?)\s*([+-]?{_SIZE})\s*")
_GATE = re.compile(rf"{_SUBJECT}\s+(?:better|no worse (?:than by|than|by) ({_SIZE}))\s*")


@dataclass(frozen=True)
class Rule:
    metric: str
    classes: str | None
    comparison: str
    limit: str

    @classmethod
    def parse(cls, text: str) -> "Rule":
        if match := _GATE.fullmatch(text):
            return Gate(
                match[1], match[2], "no worse than by" if match[3] else "better", match[3] or ""
            )
        if not (match := _RULE.fullmatch(text)):
            raise ValueError(
                f"--require {text!r} is not a rule: expected a metric, one of >= > <= <, and a "
                "number, in quotes so that the shell leaves it alone, as in 'roc_auc>=0.88'; or, "
                "for a comparison, 'roc_auc better' or 'roc_auc no worse than by 0.002'"
            )
        return cls(*match.groups())

    def __str__(self) -> str:
        classes = "" if self.classes is None else f"[{self.classes}]"
        return f"{self.metric}{classes} {self.comparison} {self.limit}".rstrip()

    def is_mean(self, summary: dict[str, Any]) -> bool:
        """Whether it is about the mean over segments, as "mean_roc_auc" is."""
        return self.metric.startswith("mean_") and self.metric not in summary and not self.classes

    def read(self, ev: Any, summary: dict[str, Any], total: Any) -> Figure:
        """From an evaluator and its summary. `total` has the classes of all segments."""
        if ev.kind == "Comparison" and (self.classes or self.metric not in summary):
            name = model_named(self.classes, ev.models, self.metric)
            return of_all(ev[name], summary["models"][name], self.metric)
        if self.classes is None:
            return of_all(ev, summary, self.metric)
        return of_classes(ev, classes_named(self.classes, total), self.metric)

    def read_mean(self, state: Any, ev: Any, summary: dict[str, Any]) -> Figure:
        if state.kind != "Grouped":
            raise ValueError(f"{self.metric} is a mean over segments: evaluate with --by")
        metric = self.metric.removeprefix("mean_")
        of_all(ev, summary, metric)  # Which refuses what is not one number.
        return Figure(state.mean(metric), state.mean_reason())

    def decide(self, figure: Figure) -> tuple[str, str]:
        """The verdict, and the evidence for it."""
        value, reason, bounds = figure
        if value is None or math.isnan(value):
            return UNDECIDABLE, f"undefined, as {reason}" if reason else "undefined"
        low, high = bounds or (value, value)
        holds = [_COMPARISONS[self.comparison](bound, float(self.limit)) for bound in (low, high)]
        if any(holds) != all(holds):
            return (
                UNDECIDABLE,
                f"scores are binned; it is from {self._show(low)} to {self._show(high)}",
            )
        return PASSED if all(holds) else FAILED, f"it is {self._show(value)}"

    def _show(self, value: float) -> str:
        short = f"{value:,}" if isinstance(value, int) else f"{value:.6g}"
        looks_equal = isinstance(value, float) and float(short) == float(self.limit)
        return repr(value) if looks_equal else short


class Gate(Rule):
    """That a challenger is better than the first model, or no worse than it by `limit`."""

    def is_mean(self, summary: dict[str, Any]) -> bool:
        return False

    def read(self, ev: Any, summary: dict[str, Any], total: Any) -> Figure:
        """The difference, with its interval as the bounds."""
        if ev.kind != "Comparison":
            raise ValueError(f"'{self}' needs a comparison: save one with `streameval compare`")
        tests = summary["tests"][model_named(self.classes, ev.models[1:], self.metric)]
        if self.metric not in tests:
            raise ValueError(f"there is no test for {self.metric!r}; there are {', '.join(tests)}")
        test = tests[self.metric]
        if ev.has_shrunk:
            return Figure(None, "the samples come from a window or have had a revert")
        if test["low"] is None:
            return Figure(None, summary["undefined"].get(self.metric, TOO_FEW))
        return Figure(test["difference"], None, (test["low"], test["high"]))

    def decide(self, figure: Figure) -> tuple[str, str]:
        if figure.value is None or figure.bounds is None:
            return super().decide(figure)
        sign = 1 if METRICS[self.metric].is_gain else -1
        holds = [sign * bound > -float(self.limit or 0) for bound in figure.bounds]
        low, high = figure.bounds
        evidence = f"it differs by {figure.value:+.4g} (95% interval {low:+.4g} to {high:+.4g})"
        return PASSED if all(holds) else UNDECIDABLE if any(holds) else FAILED, evidence


def run(
    path: str,
    selection: dict[str, Any],
    texts: Sequence[str],
    *,
    each_segment: bool,
    min_positives: int,
) -> int:
    rules = [Rule.parse(text) for text in texts]
    result = read_result(path, selection)
    state, notes = current(result.state), describe(result)
    if each_segment and state.kind != "Grouped":
        raise ValueError(f"{path} has no segments: evaluate with --by, or drop --each-segment")
    ev = overall(state)
    total = ev.summary()
    if min_positives and "positives" not in total:
        raise ValueError(f"--min-positives needs a binary result, and {path} is not one")

    if "tests" in total:
        notes.append(for_shell(promise(total)))

    findings = []
    for rule in rules:
        is_mean = rule.is_mean(total)
        figure = rule.read_mean(state, ev, total) if is_mean else rule.read(ev, total, ev)
        findings.append((*rule.decide(figure), f"{rule}"))
    if total.get("positives", 0) < min_positives:
        evidence = f"only {plural(total['positives'], 'positive')}, of the {min_positives:,} needed"
        findings = [(UNDECIDABLE, evidence, f"{rule}") for rule in rules]
    if doubt := next((name for name in _DOUBTS if total.get(name)), None):
        findings = [(UNDECIDABLE, f"{why}, but that is {doubt}", rule) for _, why, rule in findings]
    if each_segment and (others := [rule for rule in rules if not rule.is_mean(total)]):
        findings += _decide_segments(state, ev, others, min_positives, notes)

    for verdict, evidence, subject in findings:
        print(printable(f"{verdict:<11}  {subject}: {evidence}"))
    verdicts = {verdict for verdict, _, _ in findings}
    outcome = next(verdict for verdict in _STATUS if verdict in verdicts)
    print("", *map(printable, notes), f"Result: {outcome}", sep="\n")
    return _STATUS[outcome]


def _decide_segments(
    state: Any, total: Any, rules: Sequence[Rule], min_positives: int, notes: list[str]
) -> list[tuple[str, str, str]]:
    findings, small = [], []
    for key, segment in state.items():
        summary = segment.summary()
        if summary.get("positives", 0) < min_positives:
            small.append(name_of(key))
        elif key is state.OVERFLOW:
            evidence = f"those past the first {state.max_groups:,} are pooled"
            findings.append((UNDECIDABLE, evidence, "each segment"))
        else:
            for rule in rules:
                figure = rule.read(segment, summary, total)
                findings.append((*rule.decide(figure), f"{rule} in {name_of(key)}"))
    if small:
        few = f"fewer than {plural(min_positives, 'positive')}"
        notes.append(f"Left out {plural(len(small), 'segment')} with {few}: {', '.join(small)}.")
    return findings or [(UNDECIDABLE, "there is none to judge", "each segment")]
