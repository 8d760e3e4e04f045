"""Leases and heartbeats, for runs and dataset imports alike.

A worker claims a row by setting its `lease_until`, and renews that with each heartbeat. Times are computed
on the database's clock, which all machines share.
"""

import logging
from collections.abc import Callable
from datetime import timedelta
from threading import Event, Thread

from django.conf import settings
from django.db import Error, close_old_connections, connection
from django.db.models import Expression, Q
from django.db.models.functions import Now

logger = logging.getLogger(__name__)

MAX_ATTEMPTS = 3
HEARTBEATS_PER_LEASE = 15
EXPIRED = Q(lease_until__lt=Now())


def get_lease_end() -> Expression:
    return Now() + timedelta(seconds=settings.LEASE_S)


def get_liveness_cutoff(lease_count: int = 1) -> Expression:
    """Return the time `lease_count` leases ago. A worker with no heartbeat since then is dead."""
    return Now() - timedelta(seconds=lease_count * settings.LEASE_S)


def get_heartbeat_interval_s() -> float:
    return settings.LEASE_S / HEARTBEATS_PER_LEASE


def start_periodic(
    action: Callable[[], object], interval_s: float, until: Event, delay_s: float = 0
) -> Thread:
    """Start a thread that calls `action` after `delay_s`, and then every `interval_s`."""

    def run_loop() -> None:
        until.wait(delay_s)
        while not until.is_set():
            until.wait(interval_s if call_and_log_errors(action) else max(interval_s, 1))
        connection.close()

    thread = Thread(target=run_loop, daemon=True, name=action.__name__)
    thread.start()
    return thread


def call_and_log_errors(action: Callable[[], object]) -> bool:
    try:
        close_old_connections()
        action()
    except Error as error:
        logger.warning("The database failed: %s", error)
    except Exception:
        logger.exception("The worker continues after an exception.")
    else:
        return True
    return False
