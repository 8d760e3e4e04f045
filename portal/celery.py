"""The Celery app. Messages are broadcast to all workers as wake-up signals, and identify no run.

A lost, duplicated or prefetched message is therefore harmless, and Redis needs no persistence.
"""

from pathlib import Path
from typing import Any

from celery import Celery, signals
from django.conf import settings
from kombu.common import Broadcast

import portal

portal.setup()

broadcast: Any = Broadcast("newsarena")  # type: ignore[no-untyped-call]
app = Celery("newsarena", broker=settings.REDIS_URL)
app.conf.update(
    task_queues=[broadcast],
    task_default_queue=broadcast.alias,
    # Without `declare`, the exchange is treated as a direct one and no worker gets the message.
    task_routes={"*": {"queue": broadcast.alias, "declare": [broadcast.exchange]}},
    task_ignore_result=True,
    # Publishing fails fast so that a submission never blocks on Redis. Workers reconnect forever.
    task_publish_retry=False,
    broker_transport_options={"max_retries": 0, "socket_connect_timeout": 1, "socket_timeout": 5},
    broker_connection_max_retries=None,
    # There is one thread each for a run, an import, a tick and a wake-up. Replays are subprocesses.
    worker_pool="threads",
    worker_concurrency=4,
    worker_cancel_long_running_tasks_on_connection_loss=True,  # Celery warns if this is unset.
    worker_enable_remote_control=False,
    beat_scheduler="celery.beat:Scheduler",
    beat_schedule={
        name: {"task": name, "schedule": settings.LEASE_S / 6} for name in ("tick", "import_logs")
    },
)


@signals.setup_logging.connect  # type: ignore[untyped-decorator]
def disable_celery_logging(**_: Any) -> None:
    """Celery leaves logging alone when this signal has a receiver."""


@signals.after_task_publish.connect(sender="tick")  # type: ignore[untyped-decorator]
def touch_heartbeat_file(**_: Any) -> None:
    if settings.HEARTBEAT_FILE:
        Path(settings.HEARTBEAT_FILE).touch()
