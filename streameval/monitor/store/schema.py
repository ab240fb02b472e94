"""Creating the tables of a monitor's file, and bringing those of an older version up to date."""

from collections.abc import Callable
from importlib.resources import files

from streameval.monitor.store import cells, migration
from streameval.monitor.store.database import Database
from streameval.monitor.store.sql import Connection, scalar

APPLICATION_ID = 0x5345564D  # "SEVM"
SCHEMA_VERSION = 2


def prepare(database: Database, fill: Callable[[Connection], None]) -> None:
    """Create the tables and call `fill`, or migrate them. Either is one transaction."""
    version = version_of(database)
    if version == SCHEMA_VERSION:
        database.claim()
    elif version and not database.is_writable():
        with database.replaced_by_copy():
            _bring_up_to_date(database, fill)
    else:
        _bring_up_to_date(database, fill)


def version_of(database: Database) -> int:
    """0 for an empty file."""
    with database.read() as db:
        return _version(db, database)


def _bring_up_to_date(database: Database, fill: Callable[[Connection], None]) -> None:
    database.claim()
    with database.write() as db:
        version = _version(db, database)
        if version == SCHEMA_VERSION:  # another process has won the race
            return
        if version:
            migration.set_aside(db)
        script = files(__package__).joinpath("schema.sql").read_text("utf-8")
        for statement in script.split(";\n"):  # `executescript` would commit first
            db.execute(statement)
        cells.reserve_ids(db)
        (migration.carry_over if version else fill)(db)
        db.execute(f"PRAGMA application_id = {APPLICATION_ID}")
        db.execute(f"PRAGMA user_version = {SCHEMA_VERSION}")


def _version(db: Connection, database: Database) -> int:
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
