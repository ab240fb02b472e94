"""Scores outside 0 to 1, from a model with no named threshold.

One such score leaves an evaluator with no threshold. A deployed model sends the odd sentinel, so
while they are rare the monitor goes on counting at 0.5, and reports them.
"""

import json
import struct
import zlib
from typing import Any

import numpy as np
from numpy.typing import NDArray

from streameval.evaluators.binary.evaluator import BinaryEvaluator
from streameval.metrics.scores import ScoreTable
from streameval.monitor.layout import Records
from streameval.storage.states import from_bytes

THRESHOLD = 0.5
MAX_SHARE = 0.01  # of a model's scores; from here on they are not probabilities
TOO_MANY = (
    "1% or more of the scores are outside 0 to 1, so they are not probabilities and need a "
    "threshold. Log the model under a new name, and give that one in `thresholds`"
)

# The start of a stored state, as docs/formats.md gives it: magic number and version, the length
# of the whole, and the length of the JSON part.
_ENVELOPE = struct.Struct("<6sQI")


def are_strays(records: Records) -> NDArray[np.bool_]:
    scores = records["score"]
    outside: NDArray[np.bool_] = ((scores < 0) | (scores > 1)) & (records["weight"] > 0)
    return outside


def without_strays(table: ScoreTable) -> ScoreTable:
    kept = (table.thresholds >= 0) & (table.thresholds <= 1)
    columns = table.scores, table.thresholds, table.negatives, table.positives
    return ScoreTable(*(column[kept] for column in columns))


def count_in_state(state: bytes) -> int:
    return int(_split(state)[1]["outside"])


def with_threshold(ev: BinaryEvaluator) -> BinaryEvaluator:
    """The same samples with `THRESHOLD` named. Exact, since they were counted at it all along."""
    start, header, rest = _split(ev.to_bytes())
    header["settings"]["threshold"] = THRESHOLD
    text = json.dumps(header).encode()
    body = (
        _ENVELOPE.pack(start, _ENVELOPE.size + len(text) + len(rest) + 4, len(text)) + text + rest
    )
    named: BinaryEvaluator = from_bytes(body + zlib.crc32(body).to_bytes(4, "little"))
    return named


def _split(state: bytes) -> tuple[bytes, Any, bytes]:
    start, _, size = _ENVELOPE.unpack_from(state)
    end = _ENVELOPE.size + size
    return start, json.loads(state[_ENVELOPE.size : end]), state[end:-4]
