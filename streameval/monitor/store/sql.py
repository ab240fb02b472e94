"""Moving many values into and out of SQLite in few steps, since each step gives up the GIL."""

import json
import sqlite3
from collections.abc import Iterable, Sequence
from itertools import chain
from typing import Any, TypeAlias

import numpy as np

from streameval.metrics.scores import Ints

Connection: TypeAlias = sqlite3.Connection

AMONG = "IN (SELECT value FROM json_each(?))"  # any number of values, as one JSON array


def scalar(db: Connection, sql: str, *parameters: object) -> Any:
    """The first value of the first row, or None."""
    row = db.execute(sql, parameters).fetchone()
    return row[0] if row else None


def select(db: Connection, columns: str, source: str, *parameters: object) -> list[list[Any]]:
    """Rows of whole numbers and text, fetched in one step."""
    sql = f"SELECT json_group_array(json_array({columns})) FROM {source}"
    rows: list[list[Any]] = json.loads(scalar(db, sql, *parameters))
    return rows


def execute_rows(db: Connection, sql: str, rows: Sequence[Sequence[Any]], *after: object) -> None:
    """Run `sql` with `{rows}` standing for a VALUES list; `after` fills the later placeholders.

    `executemany` gives up the GIL at each row, and a busy thread then keeps it for 5 ms.
    """
    for first in range(0, len(rows), 500):
        part = rows[first : first + 500]
        values = "VALUES " + ",".join([f"({','.join('?' * len(part[0]))})"] * len(part))
        db.execute(sql.format(rows=values), (*chain.from_iterable(part), *after))


def json_object(keys: Iterable[object], values: Iterable[int]) -> str:
    """Two columns for `json_each`. A key is a number, or text that is already escaped.

    `json.dumps` of a large dict sets off a full garbage collection, which walks the caller's heap.
    """
    pairs = [f'"{key}":{value}' for key, value in zip(keys, values, strict=True)]
    return "{" + ",".join(pairs) + "}"


def integers(text: str | None) -> Ints:
    """The numbers that `group_concat` joined."""
    return np.fromstring(text or "", np.int64, sep=",")


def blobs(db: Connection, table: str, column: str, rows: Sequence[int]) -> list[bytes]:
    """A column's values in the rows with these numbers, fetched in one step."""
    joined = scalar(
        db,
        f"SELECT group_concat(hex({column})) FROM json_each(?) AS wanted "
        f"CROSS JOIN {table} ON {table}.rowid = wanted.value",
        json.dumps(rows),
    )
    return list(map(bytes.fromhex, joined.split(",")))
