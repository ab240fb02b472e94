"""Creating the tables of a monitor's file, and bringing those of an older version up to date."""

import dataclasses
from collections import Counter
from collections.abc import Callable
from importlib.resources import files

import numpy as np

from streameval.monitor import holding, strays
from streameval.monitor.database import Database
from streameval.monitor.layout import FAR, RECORD, Series, split_node
from streameval.monitor.settings import Settings, default_grace
from streameval.monitor.sql import Connection, scalar

APPLICATION_ID = 0x5345564D  # "SEVM"
SCHEMA_VERSION = 2

_SINCE_VERSION_1 = """
ALTER TABLE models ADD COLUMN backfill_matched REAL NOT NULL DEFAULT 0;
ALTER TABLE panes ADD COLUMN lateness INTEGER NOT NULL DEFAULT 0;
ALTER TABLE panes ADD COLUMN hold INTEGER NOT NULL DEFAULT 0;
ALTER TABLE panes ADD COLUMN strays INTEGER NOT NULL DEFAULT 0;
CREATE INDEX held_panes ON panes (hold, start) WHERE hold > 0;
CREATE INDEX panes_with_strays ON panes (model, start) WHERE strays > 0;
"""


def prepare(database: Database, fill: Callable[[Connection], None]) -> None:
    """Create the tables and call `fill`, or migrate them. Either is one transaction."""
    with database.read() as db:
        version = _version(db, database)
    database.claim()
    if version == SCHEMA_VERSION:
        return
    with database.write() as db:
        version = _version(db, database)  # another process may have won the race
        if version == 0:
            _run(db, files(__package__).joinpath("schema.sql").read_text("utf-8"))
            db.execute(f"PRAGMA application_id = {APPLICATION_ID}")
            fill(db)
        elif version == 1:
            _migrate_version_1(db)
        db.execute(f"PRAGMA user_version = {SCHEMA_VERSION}")


def _version(db: Connection, database: Database) -> int:
    """0 for an empty file."""
    if not scalar(db, "SELECT count(*) FROM sqlite_master"):
        return 0
    if scalar(db, "PRAGMA application_id") != APPLICATION_ID:
        raise ValueError(f"{database.path} is a database, but not a monitor's: use another path")
    version: int = scalar(db, "PRAGMA user_version")
    if not 0 < version <= SCHEMA_VERSION:
        raise ValueError(
            f"{database.path} has schema version {version}, and this streameval reads up to "
            f"version {SCHEMA_VERSION}: upgrade streameval"
        )
    return version


def _run(db: Connection, script: str) -> None:
    for statement in script.split(";\n"):  # `executescript` would commit first
        db.execute(statement)


def _migrate_version_1(db: Connection) -> None:
    _run(db, _SINCE_VERSION_1)
    settings = Settings.from_json(scalar(db, "SELECT json FROM settings"))
    if settings.grace == default_grace(settings.label_wait, short=True):
        settings = dataclasses.replace(settings, grace=default_grace(settings.label_wait))
        db.execute("UPDATE settings SET json = ?", (settings.to_json(),))
    holding.infer(db, settings)
    for (model,) in db.execute("SELECT id FROM models WHERE threshold IS NULL").fetchall():
        db.executemany(
            "UPDATE panes SET strays = ? WHERE start = ? AND model = ?",
            [(count, split_node(node)[1], model) for node, count in _strays(db, model).items()],
        )


def _strays(db: Connection, model: int) -> Counter[int]:
    """By node, from the series that holds every score of each pane."""
    series, found = Series(model, counted=False, sliced=False), Counter[int]()
    keys, within = (series.node(-FAR), series.node(FAR)), "node BETWEEN ? AND ?"
    sql = f"SELECT node, state FROM states WHERE {within} AND flagged IS NULL"
    for node, state in db.execute(sql, keys):
        found[node] += strays.count_in_state(state)
    for node, records in db.execute(f"SELECT node, records FROM tails WHERE {within}", keys):
        found[node] += int(strays.are_strays(np.frombuffer(records, RECORD)).sum())
    return +found
