"""The steps of `newsarena up`: bind the port, prepare the database, and serve."""

import os
import secrets
import socket
import sys
import time
from contextlib import nullcontext

from django.conf import settings
from django.contrib.auth.models import User
from django.core.management import call_command
from django.db import connection

from portal.services.schema import migrate_database
from portal.worker.process import WorkerProcess
from recommenders.errors import InputError
from runner.errors import BenchFault
from runner.hosts import processes


def bind_port(host: str, port: int) -> socket.socket:
    """Bind without listening, so that a port in use fails early and clients connect only when ready."""
    listener = socket.socket(socket.AF_INET6 if ":" in host else socket.AF_INET)
    listener.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
    try:
        listener.bind((host, port))
    except OSError as error:
        listener.close()
        message = f"Cannot listen on {host}:{port} ({error.strerror}): change --port or --host."
        raise InputError(message) from None
    return listener


def prepare_database(*, demo: bool) -> None:
    migrate_database()
    # The admin is created last, so that an interrupted first start is repeated in full.
    if not User.objects.exists():
        if demo:
            call_command("demo", verbosity=0)
        password = secrets.token_urlsafe(12)
        User.objects.create_superuser("admin", password=password)
        print(f"Sign in as admin, with this password, which is shown only once: {password}", flush=True)
    connection.close()


def serve(listener: socket.socket) -> None:
    """Serve until an exception, such as `KeyboardInterrupt`, and stop all subprocesses before raising."""
    host, port = listener.getsockname()[:2]
    address = settings.PUBLIC_URL or (f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}")
    options = "--threads=8 --graceful-timeout=3 --log-level=warning --no-control-socket"
    web = processes.spawn(
        [
            sys.executable,
            "-P",
            "-m",
            "gunicorn",
            *options.split(),
            f"--bind=fd://{listener.fileno()}",
            "portal.wsgi",
        ],
        pass_fds=[listener.fileno()],
        # Gunicorn imports from its working directory, and loads any `gunicorn.conf.py` there.
        cwd=settings.HOME,
        env=os.environ | {"NEWSARENA_HOME": str(settings.HOME)},
        start_new_session=True,
    )
    try:
        listener.listen()
        print(f"newsarena is up at {address}/ with its data in {settings.HOME}. Ctrl-C stops it.", flush=True)
        with nullcontext() if settings.REDIS_URL else WorkerProcess().run_background_threads():
            # `wait()` would ignore Ctrl-C, because Polars' signal handler restarts blocked system calls.
            while web.poll() is None:
                time.sleep(0.1)
            raise BenchFault(f"The web server ended with status {web.returncode}.")
    finally:
        processes.stop(web)
