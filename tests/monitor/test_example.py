import re
import subprocess
import sys
from pathlib import Path

import pytest


def test_the_service_counts_every_payment_and_alerts_on_the_day_of_the_drop():
    pytest.importorskip("gunicorn")
    script = Path(__file__).parents[2] / "examples" / "monitor_service.py"
    output = subprocess.check_output([sys.executable, script], text=True, timeout=120)
    days = re.findall(r"^\d{4}-\d\d-\d\d", output, re.MULTILINE)
    assert "40,800 counted, 7,200 pending" in output
    assert f"firing since {days[12]}, overall" in output
    assert output.count("held back") == 3
