"""A Celery worker. Its tasks call the methods that the embedded worker calls on a timer."""

from collections.abc import Callable

from celery import signals
from celery.beat import EmbeddedService

from portal.celery import app
from portal.leases import call_and_log_errors
from portal.worker.process import WorkerProcess


def run_celery_worker(worker_process: WorkerProcess, *, beat: bool) -> None:
    """Run the worker until SIGTERM or Ctrl-C."""
    for action in (worker_process.process_queue, worker_process.tick, worker_process.import_logs):
        _register_task(action)
    # Celery would wait for the run to end, which may take hours.
    signals.worker_shutting_down.connect(lambda **_: worker_process.stopping.set(), weak=False)
    if beat:
        # Celery's own `--beat` is a process, which outlives a worker that is killed.
        EmbeddedService(app, thread=True).start()
    with worker_process.run_background_threads():
        app.Worker(quiet=True, without_gossip=True, without_mingle=True, without_heartbeat=True).start()


def _register_task(action: Callable[[], None]) -> None:
    def task() -> None:
        call_and_log_errors(action)

    app.task(task, name=action.__name__)
