"""Creating a monitor's file, or reopening one and holding the arguments against it."""

from collections.abc import Mapping, Sequence
from time import time
from typing import Any

from streameval.inputs.times import Duration
from streameval.monitor import catalog, schema
from streameval.monitor.database import Database
from streameval.monitor.limits import MAX_MODELS, check_name
from streameval.monitor.settings import Settings, check_setting
from streameval.monitor.sql import Connection, scalar


def open_file(
    database: Database,
    given: Mapping[str, Any],
    thresholds: Mapping[str, float | None],
    windows: Sequence[Duration | None],
) -> Settings:
    """`windows` are those of alert rules, which must fit the step."""
    given = {name: check_setting(name, value) for name, value in given.items()}
    if not isinstance(thresholds, Mapping):
        raise TypeError(
            f"thresholds={thresholds!r}: expected a dict by model, as in {{'v2': 0.7}}. "
            "For all models, use threshold="
        )
    thresholds = {
        check_name("model", name): check_setting("threshold", value)
        for name, value in thresholds.items()
    }

    def checked(settings: Settings) -> Settings:
        settings.require(given, database.path)
        for window in windows:
            settings.panes_in(window, "window")
        return settings

    def new_settings() -> Settings:
        return checked(Settings.create(given, in_memory=database.path is None))

    def fill(db: Connection) -> None:
        db.execute("INSERT INTO settings VALUES (?)", (new_settings().to_json(),))
        catalog.set_counter(db, "created", time())

    if database.path and not database.path.exists():
        new_settings()  # settings that are refused leave no file behind
        if not database.path.parent.is_dir():
            raise FileNotFoundError(f"cannot create {database.path}: its folder does not exist")
    try:
        schema.prepare(database, fill)
        with database.read() as db:
            settings = checked(Settings.from_json(scalar(db, "SELECT json FROM settings")))
            missing = _check_thresholds(db, thresholds)
        if missing:
            with database.write() as db:
                catalog.add_models(db, thresholds)
                if _check_thresholds(db, thresholds):
                    raise ValueError(f"thresholds would take the monitor over {MAX_MODELS} models")
    except BaseException:
        database.disconnect()
        raise
    return settings


def _check_thresholds(db: Connection, thresholds: Mapping[str, float | None]) -> bool:
    """Refuse a change of threshold, and tell whether any of the models is new."""
    models = catalog.read_models(db)
    for name, threshold in thresholds.items():
        if name in models and models[name].threshold != threshold:
            raise ValueError(
                f"model {name!r} has the threshold {models[name].threshold}, not {threshold}: "
                "log it under a new name to change that"
            )
    return not thresholds.keys() <= models.keys()
