"""`Comparison`: its speed and size, its standard error, and how often it names a false winner.

    python benchmarks/comparison.py [speed] [errors] [looks] [power]

With no word it measures speed. Each of the others takes some minutes.
"""

import sys

import numpy as np
from harness import MISSED, compare, heading, limit, race, results, size
from jobs import MILLION, listed
from memory import held_by
from pairs import PAIRS, compared, delong, equal_models, first_verdicts, z_scores

import streameval as se

LENGTH, EVERY, RATES = 100_000, 100, (0.01, 0.3)


def percent(share):
    return f"{share:.1%}"


def speed():
    from river import metrics

    heading("Speed and memory, for two models")
    rng = np.random.default_rng(0)
    rows = list(zip(*listed(*PAIRS["retrained"](rng, 100_000)), strict=True))

    def ours():
        cmp = se.Comparison(dict.fromkeys("ab", se.BinaryEvaluator()))
        for label, a, b in rows:
            cmp.update(label, {"a": a, "b": b})

    def river():
        first, second = metrics.ROCAUC(), metrics.ROCAUC()
        for label, a, b in rows:
            first.update(label, a)
            second.update(label, b)

    compare("`update`", ours, {"two river `ROCAUC`s": river}, 2, len(rows))
    drawn = [draw(rng, MILLION) for draw in PAIRS.values()]
    stored = [compared(*pair).to_bytes() for pair in drawn]
    slowest = 0
    for data in stored:
        for metric in "roc_auc", "f1", "log_loss":
            unread = [se.from_bytes(data) for _ in range(5)]
            slowest = max(slowest, *race(lambda: unread.pop().test(metric), repeat=5))
    limit("`test`, the slowest of any pair and metric", slowest, 20e-3)

    def summarized(pair):
        cmp = compared(*pair)
        cmp.summary()
        return cmp

    limit("in memory", max(held_by(lambda: summarized(pair)) for pair in drawn), 12e6, size)
    limit("stored", max(map(len, stored)), 1e6, size)
    weighted = (compared(*pair, rng.lognormal(size=MILLION)).to_bytes() for pair in drawn)
    limit("stored, with weights", max(map(len, weighted)), 1e6, size)


def errors():
    heading("The AUC's standard error: its worst miss at 10⁵, 10⁶ and 10⁷ rows, in 1 or 100 shards")
    for name, draw in PAIRS.items():
        worst = 0
        for n in 100_000, MILLION, 10 * MILLION:
            pair = draw(np.random.default_rng(n), n)
            _, exact = delong(*pair)
            for shards in 1, 100:
                error = compared(*pair, shards=shards).test("roc_auc").standard_error
                worst = max(worst, abs(error / exact - 1))
        limit(name, worst, 0.05, percent)


def looks(count=1000):
    heading(f"Equal models that get a winner in {count:,} runs, each of {LENGTH // EVERY:,} looks")
    for positives in RATES:
        rng, winners = np.random.default_rng(0), {}
        for _ in range(count):
            pair = equal_models(rng, LENGTH, positives)
            z = z_scores(*pair, EVERY)
            found = first_verdicts(*pair, EVERY, screen=z)
            winners = {name: winners.get(name, 0) + (name in found) for name in z}
        for name, runs in winners.items():
            limit(f"{name}, {positives:.0%} positive", runs / count, 0.05, percent)


def power(count=100, aim=10_000):
    """For each metric, the challenger's lead is such that one look needs about `aim` samples."""
    heading("Samples until 80% of runs have had an anytime verdict, over those for a single look")
    for positives in RATES:
        rng = np.random.default_rng(0)
        pilot = z_scores(*equal_models(rng, 100 * aim, positives, 0.3), 100 * aim)
        for name, [z] in pilot.items():
            lead, rejected, firsts = 0.3 * (1.96 + 0.84) / (abs(z) / 10), 0, []
            for _ in range(count):
                pair = equal_models(rng, 5 * aim, positives, lead)
                screen = {name: z_scores(*pair, EVERY)[name]}
                rejected += abs(screen[name]) > 1.96
                firsts.append(first_verdicts(*pair, EVERY, screen).get(name, np.inf))
            once = EVERY * (np.count_nonzero(rejected < 0.8 * count) + 1)
            anytime = sorted(firsts)[int(0.8 * count) - 1]
            work = f"{name}, {positives:.0%} positive: {anytime:,} for {once:,}"
            limit(work, anytime / once, 3, lambda times: f"{times:.1f}×")


if __name__ == "__main__":
    parts = {part.__name__: part for part in (speed, errors, looks, power)}
    for name in sys.argv[1:] or ["speed"]:
        parts[name]()
    sys.exit(0 if all(result.met for result in results) else MISSED)
