import subprocess
import sys
from pathlib import Path

import pytest

EXAMPLES = Path(__file__).parents[1] / "examples"


@pytest.mark.parametrize(
    ("script", "expected"),
    [
        ("live_loop.py", "BinaryEvaluator: 1,250 samples, 548 positive"),
        ("merge_shards.py", "Same bytes as one pass:   True"),
    ],
)
def test_example(script, expected, tmp_path):
    command = [sys.executable, EXAMPLES / script]
    assert expected in subprocess.check_output(command, cwd=tmp_path, text=True)
