"""What the tests of the command share."""

import sys

COMMAND = [sys.executable, "-m", "streameval"]
COLUMNS = ["--label", "label", "--score", "score"]


def write_csv(path, **columns):
    rows = [columns, *zip(*columns.values(), strict=True)]
    with open(path, "w", encoding="utf-8") as file:
        file.writelines(",".join(map(str, row)) + "\n" for row in rows)
    return path
