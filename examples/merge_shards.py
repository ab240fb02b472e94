"""Evaluate shards in worker processes, and merge their states into the answer of one pass."""

from concurrent.futures import ProcessPoolExecutor

import numpy as np

import streameval as se

SHARDS = range(4)


def predictions(shard):
    """Made-up labels and scores. Positives are more common in later shards."""
    rng = np.random.default_rng(shard)
    scores = rng.beta(1 + shard, 4, 250_000)
    return rng.random(len(scores)) < scores, scores


def evaluate(*shards):
    ev = se.BinaryEvaluator()
    for shard in shards:
        ev.update_many(*predictions(shard))
    return ev


if __name__ == "__main__":
    with ProcessPoolExecutor(2) as pool:
        states = list(pool.map(evaluate, SHARDS))
    total = se.merge(states)

    print(f"Mean of the shards' AUCs: {np.mean([ev.roc_auc() for ev in states]):.4f} (misleading)")
    print(f"AUC of the merged state:  {total.roc_auc():.4f}, from {len(total.to_bytes()):,} bytes")
    print(f"Same bytes as one pass:   {total == evaluate(*SHARDS)}")
