"""How much memory a state holds."""

import gc
import tracemalloc

import streameval as se


def held_by(job):
    """The bytes that are freed with the state that `job` returns."""
    tracemalloc.start()
    state = job()
    gc.collect()
    before = tracemalloc.get_traced_memory()[0]
    del state
    gc.collect()
    after = tracemalloc.get_traced_memory()[0]
    tracemalloc.stop()
    return before - after


def summarized(batches):
    """An evaluator of the batches, with whatever a read leaves behind."""
    ev = se.BinaryEvaluator()
    for batch in batches:
        ev.update_many(*batch)
    ev.summary()
    return ev
