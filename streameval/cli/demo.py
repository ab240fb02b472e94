"""`streameval demo`: the live loop, then the same predictions as shards in worker processes."""

import multiprocessing
import time
from concurrent.futures import ProcessPoolExecutor
from typing import Any

from rich import box
from rich.console import Console
from rich.live import Live
from rich.table import Table

from streameval.evaluators import printing
from streameval.evaluators.binary.evaluator import BinaryEvaluator
from streameval.evaluators.comparison.evaluator import Comparison
from streameval.evaluators.state import merge
from streameval.metrics import table as metrics
from streameval.storage.states import from_bytes

SHARDS = 4
_COLUMNS = ("accuracy", "f1", "roc_auc")

Samples = list[tuple[bool, float]]


def run() -> None:
    console = Console(highlight=False, markup=False)
    console.print("1. The live loop", style="bold")
    console.print("Three river models learn to spot phishing sites, one site at a time.")
    console.print("Their scores go to a Comparison before they learn. It tests their AUCs so far")
    console.print("against the first model's, and may be read at any moment.")
    race, predictions = _learn(console)
    evaluators = {name: race[name] for name in race.models}

    console.print("2. Merging shards", style="bold")
    console.print(f"Worker processes evaluate the same predictions as {SHARDS} shards.")
    console.print("Only each shard's state comes back, and se.merge(states) adds them up.")
    agree = _merge_shards(console, evaluators, predictions)

    best = max(evaluators, key=lambda name: evaluators[name].roc_auc())
    console.print(f"3. print(ev), for {best}\n", style="bold")
    console.print(str(evaluators[best]))
    console.print("\nNext, on your own predictions:")
    console.print("  streameval evaluate FILE --label COLUMN --score COLUMN")
    if not agree:
        raise SystemExit("streameval: a merged state differs from the single pass")


def _learn(console: Console) -> tuple[Comparison, dict[str, Samples]]:
    from river import datasets, linear_model, naive_bayes, preprocessing, tree

    models: dict[str, Any] = {
        "logistic regression": preprocessing.StandardScaler() | linear_model.LogisticRegression(),
        "naive Bayes": naive_bayes.GaussianNB(),
        "Hoeffding tree": tree.HoeffdingTreeClassifier(grace_period=50),
    }
    race = Comparison({name: BinaryEvaluator() for name in models})
    verdicts: dict[str, str] = {}
    predictions: dict[str, Samples] = {name: [] for name in models}
    with Live(console=console, auto_refresh=False) as live:
        for seen, (features, label) in enumerate(datasets.Phishing(), 1):
            scores = {}
            for name, model in models.items():
                scores[name] = model.predict_proba_one(features).get(True, 0.0)
                predictions[name].append((label, scores[name]))
                model.learn_one(features, label)
            race.update(label, scores)
            if seen % 25 == 0:
                _note_verdicts(race, verdicts)
                if console.is_terminal:
                    live.update(_scoreboard(race, verdicts), refresh=True)
                    time.sleep(0.08)  # Otherwise it is over before anyone can watch.
        live.update(_scoreboard(race, verdicts))
    if not console.is_terminal:
        console.line()  # Only on a terminal does the live display end its last line.
    return race, predictions


def _note_verdicts(race: Comparison, verdicts: dict[str, str]) -> None:
    """Keep each challenger's present verdict, with the sample at which it came."""
    for name, tests in race.summary()["tests"].items():
        verdict = tests["roc_auc"]["verdict"]
        if not verdicts.get(name, "").startswith(verdict):
            verdicts[name] = (
                f"{verdict} since {race.n:,}" if tests["roc_auc"]["winner"] else verdict
            )


def _scoreboard(race: Comparison, verdicts: dict[str, str]) -> Table:
    table = _table("samples", *map(metrics.title, _COLUMNS), "verdict")
    for name, summary in race.summary()["models"].items():
        figures = (printing.figure(summary[key]) for key in _COLUMNS)
        table.add_row(name, f"{race.n:,}", *figures, verdicts.get(name, "the champion"))
    return table


def _merge_shards(
    console: Console, evaluators: dict[str, BinaryEvaluator], predictions: dict[str, Samples]
) -> bool:
    table = _table("mean of shards' AUCs", "merged", "single pass", "same bytes")
    agree = True
    with ProcessPoolExecutor(2, multiprocessing.get_context("spawn")) as workers:
        for name, samples in predictions.items():
            shards = [samples[start::SHARDS] for start in range(SHARDS)]
            states = [from_bytes(data) for data in workers.map(_evaluate_shard, shards)]
            merged, single = merge(states), evaluators[name]
            mean = sum(state.roc_auc() for state in states) / SHARDS
            figures = (f"{auc:.6f}" for auc in (mean, merged.roc_auc(), single.roc_auc()))
            table.add_row(name, *figures, "yes" if merged == single else "NO")
            agree &= merged == single
    console.print(table)
    return agree


def _evaluate_shard(samples: Samples) -> bytes:
    ev = BinaryEvaluator()
    ev.update_many(*zip(*samples, strict=True))
    return ev.to_bytes()


def _table(*titles: str) -> Table:
    table = Table("model", box=box.SIMPLE_HEAD, collapse_padding=True)
    for title in titles:
        table.add_column(title, justify="right")
    return table
