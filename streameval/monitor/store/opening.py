"""Creating a monitor's file, or reopening one and holding the arguments against it."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from time import time
from typing import Any

from streameval.monitor.calendar import FAR
from streameval.monitor.limits import MAX_MODELS, check_name
from streameval.monitor.settings import Settings, check_setting
from streameval.monitor.store import catalog, schema
from streameval.monitor.store.database import Database
from streameval.monitor.store.sql import Connection


def open_file(
    database: Database,
    given: Mapping[str, Any],
    thresholds: Mapping[str, float | None],
    check: Callable[[Settings], None],
) -> Settings:
    """`check` refuses settings that do not suit the caller, such as its alert rules."""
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
        if settings.classes and thresholds:
            raise ValueError("a monitor of many classes has no thresholds: leave them out")
        check(settings)
        return settings

    def new_settings() -> Settings:
        return checked(Settings.create(given, in_memory=database.path is None))

    def fill(db: Connection) -> None:
        catalog.write_settings(db, new_settings())
        catalog.set_counter(db, "created", time())

    if database.path and not database.path.exists():
        new_settings()  # settings that are refused leave no file behind
        if not database.path.parent.is_dir():
            raise FileNotFoundError(f"cannot create {database.path}: its folder does not exist")
    try:
        schema.prepare(database, fill)
        with database.read() as db:
            settings = checked(catalog.read_settings(db))
            missing = _new_models(db, thresholds)
        if missing:
            with database.write() as db:
                settings = _add_models(db, {m: thresholds[m] for m in _new_models(db, thresholds)})
    except BaseException:
        database.disconnect()
        raise
    return settings


def _new_models(db: Connection, thresholds: Mapping[str, float | None]) -> list[str]:
    """Those that the file has yet to hear of. A threshold that another never had is refused."""
    settings = catalog.read_settings(db)
    known = {*catalog.read_models(db), *settings.own_thresholds}
    for name in known & thresholds.keys():
        own = [value for _, value in settings.timeline(name)]
        if thresholds[name] not in (*own, *settings.former.get(f"threshold of {name}", ())):
            raise ValueError(
                f"model {name!r} has the threshold {own[-1]}, not {thresholds[name]}: leave it "
                "out, or change it with set_threshold()"
            )
    return [name for name in thresholds if name not in known]


def _add_models(db: Connection, thresholds: Mapping[str, float | None]) -> Settings:
    if not thresholds.keys() <= catalog.add_models(db, thresholds).keys():
        raise ValueError(f"thresholds would take the monitor over {MAX_MODELS} models")
    settings = catalog.read_settings(db)
    timelines = settings.timelines | {name: [(-FAR, value)] for name, value in thresholds.items()}
    own = (*settings.own_thresholds, *thresholds)
    catalog.write_settings(
        db, settings := replace(settings, timelines=timelines, own_thresholds=own)
    )
    return settings
