"""Finding predictions by id.

In a plain index, each random id dirties a page of its own once the file is large, on arrival and
again on folding. So hashes of ids go to a small recent level, and upkeep moves them to the large
level, and sweeps out those of folded panes, one range of hashes at a time.
"""

import json
import zlib
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from streameval.metrics.scores import Ints
from streameval.monitor.store import catalog
from streameval.monitor.store.database import Database
from streameval.monitor.store.layout import (
    FOLDED,
    NO_LABEL,
    ROW_BITS,
    Records,
    record_sql,
    record_type,
)
from streameval.monitor.store.sql import Connection, integers, json_object, scalar

RECENT_IDS = 400_000
DEAD_IDS = 10_000
_IDS_AT_ONCE = 500_000
_HASHES = 1 << 32


class Found(NamedTuple):
    """Stored predictions. `places` says which of the wanted ids each one has."""

    places: Ints
    rows: Ints
    models: Ints
    marks: Ints
    records: Records


def hashes(ids: Sequence[str]) -> Ints:
    return np.fromiter(map(zlib.crc32, map(str.encode, ids)), np.int64, len(ids))


def find(db: Connection, ids: Sequence[str], hashed: Ints, width: int) -> Found:
    """Each table is read in its own order, so that no page is fetched twice."""
    order = np.argsort(hashed)
    keys, rows = map(
        integers,
        db.execute(
            "SELECT group_concat(wanted.key), group_concat(row) FROM json_each(?) AS wanted "
            "CROSS JOIN ids ON level IN (0, 1) AND hash = wanted.value",
            (json.dumps(hashed[order].tolist()),),
        ).fetchone(),
    )
    by_row = np.argsort(rows)
    places, rows = order[keys[by_row]], rows[by_row]
    their_ids, data, *columns = db.execute(
        f"SELECT group_concat(p.id, char(10)), group_concat({record_sql(width)}, ''), "
        f"group_concat(wanted.key), group_concat(model), group_concat(coalesce(mark, {NO_LABEL})) "
        "FROM json_each(?) AS wanted CROSS JOIN predictions AS p ON p.row = wanted.value "
        "LEFT JOIN labels ON labels.row = p.row",
        (json.dumps(rows.tolist()),),
    ).fetchone()
    kept, models, marks = map(integers, columns)  # the rows of a folded pane are gone
    places, rows = places[kept], rows[kept]
    pairs = zip(places.tolist(), their_ids.split("\n") if their_ids else (), strict=True)
    same = np.array([ids[place] == id for place, id in pairs], bool)  # hashes collide
    records = np.frombuffer(bytes.fromhex(data or ""), record_type(width))
    return Found(places[same], rows[same], models[same], marks[same], records.compress(same))


def add(db: Connection, hashed: Ints, rows: Ints) -> None:
    order = np.argsort(hashed)
    db.execute(
        "INSERT INTO ids SELECT 0, value, CAST(key AS INTEGER) FROM json_each(?)",
        (json_object(rows[order].tolist(), hashed[order].tolist()),),
    )
    catalog.add_counters(db, {"ids": len(rows), "recent_ids": len(rows)})


def is_untidy(db: Connection) -> bool:
    return catalog.read_counter(db, "recent_ids") > RECENT_IDS or _needs_sweeping(db)


def tidy(database: Database) -> bool:
    """See to the next range of hashes, and tell whether more is due."""
    with database.write() as db:
        first = catalog.read_counter(db, "next_hash")
        stop = first + _HASHES // max(16, catalog.read_counter(db, "ids") // _IDS_AT_ONCE)
        span, swept = f"hash >= {first} AND hash < {stop}", 0
        db.execute(f"INSERT INTO ids SELECT 1, hash, row FROM ids WHERE level = 0 AND {span}")
        moved = db.execute(f"DELETE FROM ids WHERE level = 0 AND {span}").rowcount
        if _needs_sweeping(db):
            swept = db.execute(
                f"DELETE FROM ids WHERE level = 1 AND {span} AND row >> {ROW_BITS} NOT IN "
                f"(SELECT id FROM panes WHERE stage != {FOLDED})"
            ).rowcount
        catalog.add_counters(db, {"ids": -swept, "recent_ids": -moved})
        catalog.set_counter(db, "next_hash", stop if stop < _HASHES else 0)
        return is_untidy(db)


def _needs_sweeping(db: Connection) -> bool:
    live = scalar(db, f"SELECT total(predictions) FROM panes WHERE stage != {FOLDED}")
    return bool(catalog.read_counter(db, "ids") - live > live / 4 + DEAD_IDS)
