"""The stored forms of confusion matrices, multiclass evaluators and groups."""

import datetime
import json
import random
from pathlib import Path

import pytest

import streameval as se
from streameval.storage import envelope

GOLDEN = Path(__file__).parents[1] / "golden"
LABELS = ["cat", "dog", "fox", "dog"]
SCORES = [[0.1, 0.7, 0.2], [0.1, 0.5, 0.4], [0.5, 0.2, 0.3], [0.25, 0.25, 0.5]]
WEIGHTS = [1, 2, 0.5, 1]


def matrix():
    cm = se.ConfusionMatrix()
    cm.update_many(LABELS, ["cat", "cat", "fox", "dog"], WEIGHTS)
    return cm


def multiclass():
    mc = se.MulticlassEvaluator(["fox", "cat", "dog"])
    mc.update_many(LABELS, SCORES, WEIGHTS)
    return mc


def one_class():
    return multiclass()["dog"]


def groups():
    g = se.Grouped(se.BinaryEvaluator(pos_label="yes"), max_groups=2)
    keys = ["DE", ("FR", datetime.date(2026, 3, 1)), ("US", None), "DE"]
    g.update_many(["no", "yes", "no", "yes"], [0.2, 0.4, 0.6, 0.8], WEIGHTS, key=keys)
    return g


MAKERS = [matrix, multiclass, one_class, groups]


@pytest.mark.parametrize("make", MAKERS)
def test_the_golden_files_open(make):
    state = make()
    stored = se.load(GOLDEN / f"{state.kind}.v1.sev")
    assert type(stored) is type(state)
    for old, new in (stored, state), (stored + state, state + state):
        was, now = old.summary(), new.summary()
        if make is multiclass:  # Version 0.1 did not keep what its calibration error needs.
            assert "version 0.1" in was["undefined"].pop("ece")
            now["ece"] = None
        assert was == now


def use(state):
    json.dumps(state.summary(), allow_nan=False)
    assert repr(state)
    assert se.from_bytes((state + state).to_bytes()).n == 2 * state.n


@pytest.mark.parametrize("make", MAKERS)
def test_truncated_or_flipped_bytes_are_refused(make):
    data = make().to_bytes()
    for at in range(len(data)):
        for damaged in data[:at], data[:at] + bytes([data[at] ^ 4]) + data[at + 1 :]:
            with pytest.raises(envelope.FormatError):
                se.from_bytes(damaged)


def variations(header, parts):
    """Damage that a checksum would not show, as from a faulty writer."""
    odd = [None, -1, 2**70, 0.5, "x", [], [None], ["cat"], ["cat", "cat", "dog"], [0, 1, 2], {}]
    odd += [[-1, -1], [float("nan"), 0], [[["x"]]], {"date": 3}, ["DE", "DE"]]
    for name in header.keys() - {"kind"}:
        yield {key: value for key, value in header.items() if key != name}, parts
        yield from ((header | {name: value}, parts) for value in odd)
    for at, part in enumerate(parts):
        yield header, parts[:at] + parts[at + 1 :]
        yield header, [*parts, part]
        yield from ((header, [*parts[:at], m().to_bytes(), *parts[at + 1 :]]) for m in MAKERS)
    rng = random.Random(0)
    for _ in range(300):
        at = rng.randrange(min(len(parts), 2))
        part = bytearray(parts[at])
        part[rng.randrange(len(part))] = rng.choice([0, 1, 2, 9, 127, 128, 255])
        yield header, [*parts[:at], bytes(part), *parts[at + 1 :]]


@pytest.mark.parametrize("make", [matrix, multiclass, groups])
def test_a_state_that_does_not_add_up_is_refused_or_else_works(make):
    header, *parts = map(bytes, envelope.unpack(make().to_bytes()))
    refused = 0
    for variation in variations(json.loads(header), parts):
        try:
            state = se.from_bytes(envelope.pack(*variation))
        except envelope.FormatError:
            refused += 1
        else:
            use(state)
    assert refused > 50
