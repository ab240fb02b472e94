import json
import os
import pickle
import struct
import tracemalloc
import zlib
from pathlib import Path

import numpy as np
import pytest
from samples import evaluated

import streameval as se
from streameval.storage import envelope

GOLDEN = Path(__file__).parents[1] / "golden"


def golden_samples():
    """A weighted stream that gets rounded, and then crowds a bin."""
    steps = np.arange(6000)
    scores = np.where(steps < 4000, steps * 617 % 3001 / 3001, 0.3701 + steps % 50 / 1e9)
    return np.where(steps * 7 % 10 < scores * 10, "yes", "no"), scores, steps % 4 / 2 + 0.5


@pytest.fixture
def stored():
    return evaluated([0, 1, 1], [0.1, 0.7, 0.3], [1, 2, 0.5]).to_bytes()


def resealed(data):
    return bytes(data[:-4]) + struct.pack("<I", zlib.crc32(data[:-4]))


def test_the_golden_file_opens():
    ev = se.load(GOLDEN / "BinaryEvaluator.v1.sev")
    exact = evaluated(*golden_samples(), threshold=0.4, pos_label="yes")
    assert (ev.n, ev.threshold, ev.pos_label, ev.max_bins) == (6000, 0.4, "yes", 1000)
    assert ev.confusion() == exact.confusion()
    assert ev.interval("f1") == exact.interval("f1")
    assert ev.roc_auc_bounds()[0] < exact.roc_auc() < ev.roc_auc_bounds()[1]
    assert ev.roc_auc() == pytest.approx(exact.roc_auc(), abs=1e-3)


def test_a_pickle_from_the_first_release_opens():
    stored = pickle.loads((GOLDEN / "BinaryEvaluator.v1.pickle").read_bytes())
    assert stored == evaluated([0, 0, 1, 1], [0.1, 0.4, 0.35, 0.8])


def test_every_truncation_and_flipped_bit_is_refused(stored):
    for length in range(len(stored)):
        with pytest.raises(ValueError, match="truncated"):
            se.from_bytes(stored[:length])
    for bit in range(8 * len(stored)):
        damaged = bytearray(stored)
        damaged[bit // 8] ^= 1 << bit % 8
        with pytest.raises(envelope.FormatError):
            se.from_bytes(damaged)
    with pytest.raises(ValueError, match="after its end"):
        se.from_bytes(stored + b"\0")


def test_a_newer_version_says_to_upgrade(stored):
    with pytest.raises(ValueError, match=r"version 2.*upgrade"):
        se.from_bytes(resealed(stored[:4] + b"\2" + stored[5:]))


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
def test_damage_under_a_good_checksum_is_refused_or_harmless(stored):
    refused = 0
    for at in range(14, len(stored) - 4):
        for value in 0, 49, 0x7F, 0xC1, 0xFF:
            try:
                ev = se.from_bytes(resealed(stored[:at] + bytes([value]) + stored[at + 1 :]))
            except envelope.FormatError:
                refused += 1
            else:
                assert (ev + ev).summary()["n"] == 6
    assert refused > 1000


def test_huge_claims_allocate_nothing(stored, tmp_path):
    header, table = map(bytes, envelope.unpack(stored))
    boastful = envelope.pack(json.loads(header), [b"\xff\xff\xff\xff" + table[4:]])
    log, padded = tmp_path / "log.csv", tmp_path / "padded.sev"
    for path, start in (log, b"label,score\n0,0.5\n"), (padded, stored):
        path.write_bytes(start)
        os.truncate(path, 10**9)
    tracemalloc.start()
    with pytest.raises(ValueError, match="4,294,967,295 entries"):
        se.from_bytes(boastful)
    with pytest.raises(ValueError, match="too large"):
        se.from_bytes(stored[:6] + struct.pack("<Q", 2**60) + stored[14:])
    with pytest.raises(ValueError, match=r"log\.csv: not a streameval state"):
        se.load(log)
    with pytest.raises(ValueError, match="after its end"):
        se.load(padded)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 1e6


def test_a_failed_save_leaves_the_old_file(stored, tmp_path, monkeypatch):
    path = tmp_path / "state.sev"
    se.from_bytes(stored).save(path)

    def full(descriptor):
        raise OSError(28, "No space left on device")

    monkeypatch.setattr(os, "fsync", full)
    with pytest.raises(OSError, match=r"No space.*state\.sev"):
        se.BinaryEvaluator().save(path)
    assert list(tmp_path.iterdir()) == [path]
    assert se.load(path).to_bytes() == stored
