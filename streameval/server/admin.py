"""The endpoints that change or copy the monitor itself. They need the admin token."""

import shutil
import tempfile
from pathlib import Path
from typing import Annotated, Any

from fastapi import APIRouter, Query
from fastapi.responses import FileResponse
from starlette.background import BackgroundTask

from streameval.monitor import Monitor
from streameval.server.schema import Changes, Deletion, NewThreshold


def routes(monitor: Monitor) -> APIRouter:
    router = APIRouter(prefix="/v1/admin")

    @router.put("/threshold")
    def set_threshold(new: NewThreshold) -> dict[str, str | None]:
        """Monitor.set_threshold. The reply says when it takes effect; null is for all time."""
        return {"since": monitor.set_threshold(new.threshold, model=new.model, since=new.since)}

    @router.patch("/settings")
    def configure(changes: Changes) -> dict[str, Any]:
        """Monitor.configure. The reply has the settings that are now in force."""
        monitor.configure(**changes.model_dump(exclude_unset=True))
        return monitor.settings.described()

    @router.delete("/predictions")
    def delete(chosen: Annotated[Deletion, Query()]) -> dict[str, int]:
        """Monitor.delete: a model, a period or both."""
        return {"deleted": monitor.delete(**dict(chosen))}

    @router.get("/backup", response_class=FileResponse)
    def backup() -> FileResponse:
        """A consistent copy of the file, with the ids that it holds."""
        folder = tempfile.mkdtemp(prefix="streameval-")
        try:
            monitor.backup(copy := Path(folder, "backup.db"))
        except BaseException:
            shutil.rmtree(folder)
            raise
        cleaning = BackgroundTask(shutil.rmtree, folder)
        return FileResponse(copy, media_type="application/vnd.sqlite3", background=cleaning)

    return router
