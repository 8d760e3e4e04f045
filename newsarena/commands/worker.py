"""Start a Celery worker for a portal that has REDIS_URL set. It does one run at a time."""

from typing import Annotated

import typer

import portal
from recommenders.errors import InputError


def command(
    beat: Annotated[bool, typer.Option("--beat", help="Also drive the schedules and the imports.")] = False,
    hardware: Annotated[
        list[str] | None,
        typer.Option(metavar="NAME", help="Offer only this profile; repeatable. [default: all that fit]"),
    ] = None,
) -> None:
    portal.setup()
    from django.conf import settings

    if not settings.REDIS_URL:
        raise InputError(
            "REDIS_URL is not set: set it, or use `newsarena up`, which has a worker of its own."
        )
    from portal.worker.process import WorkerProcess
    from portal.worker.tasks import run_celery_worker

    run_celery_worker(WorkerProcess(profile_names=hardware or ()), beat=beat)
