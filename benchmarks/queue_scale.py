"""The queue on PostgreSQL (with fsync), Redis and Celery workers, all on this machine.

Each run sends 20 views to a stub agent. Three things are measured:

- From a submission to the agent's first message, on an idle worker: the median of five.
- 1,000 runs over four workers, one of which is sent SIGKILL and replaced every few seconds. A trigger
  records every write of a result, to detect duplicates.
- The queue's own cost: claiming a run and storing a real result with no replay between, as the 1,000 drain;
  and a worker's heartbeat and tick. The baseline is a whole run of the first kind.
"""

import logging
import os
import random
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor
from contextlib import ExitStack, contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from multiprocessing import get_context
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory
from threading import Thread
from typing import TYPE_CHECKING, Any

import pytest

import portal
from benchmarks.figure import QUICK, Figure, MissingPrerequisite
from tests.servers import Deployment, Postgres, Redis, wait_until

if TYPE_CHECKING:
    from portal.runs.models import Run

RUNS, WORKERS, TRIALS = (1, 2, 1) if QUICK else (1000, 4, 5)
KILL_EVERY_S = 0.5 if QUICK else 10
AUDIT = """
    CREATE TABLE stored (run bigint);
    CREATE FUNCTION note() RETURNS trigger LANGUAGE plpgsql AS
        $$ BEGIN INSERT INTO stored VALUES (NEW.id); RETURN NEW; END $$;
    CREATE TRIGGER note AFTER UPDATE OF result ON runs_run FOR EACH ROW EXECUTE FUNCTION note()"""

Submit = Callable[[int], "Run"]
arrival_times: list[float] = []


class StubHandler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"

    def do_POST(self) -> None:
        arrival_times.append(time.monotonic())
        self.rfile.read(int(self.headers["Content-Length"]))
        self.wfile.write(b"HTTP/1.1 200 OK\r\nContent-Length: 0\r\n\r\n")


def main() -> Iterator[Figure]:
    # Django can be set up only once per process, so this runs in a subprocess.
    with ProcessPoolExecutor(1, get_context("spawn")) as pool:
        yield from pool.submit(measure).result()


def measure() -> list[Figure]:
    try:
        with start_cluster() as deployment:
            submit = create_campaign()
            return [
                *measure_idle_latency(deployment, submit),
                *measure_worker_kills(deployment, submit),
                *measure_overhead(submit),
            ]
    except pytest.skip.Exception as error:
        raise MissingPrerequisite(str(error)) from None


@contextmanager
def start_cluster() -> Iterator[Deployment]:
    with ExitStack() as stack:
        home = stack.enter_context(TemporaryDirectory())
        postgres, redis = stack.enter_context(Postgres(durable=True)), stack.enter_context(Redis())
        env = {
            "DATABASE_URL": postgres.url,
            "REDIS_URL": redis.url,
            "NEWSARENA_AGENT_NETWORKS": "127.0.0.1",
        }
        os.environ.update(env, NEWSARENA_HOME=home, NEWSARENA_S3_BUCKET="")
        portal.setup()
        logging.disable(logging.INFO)
        yield stack.enter_context(Deployment(Path(home), **env))


def create_campaign() -> Submit:
    """Return a function that queues a run for one of eight teams, each with its own server."""
    from portal.agents.models import Agent
    from portal.campaigns.models import Campaign
    from portal.datasets.models import Dataset
    from portal.services import planning
    from portal.services.queue import enqueue_runs
    from portal.services.schema import migrate_database
    from portal.teams.models import Team
    from portal.worker import imports
    from runner.logs import generate

    migrate_database()
    imports.store_dataset_file(dataset := Dataset.objects.create(name="Synthetic log"), generate(2000))
    planning.save_campaign(campaign := Campaign(name="Queue", dataset=Dataset.objects.get(pk=dataset.pk)))
    imports.import_pending()
    settings = {"max_views": 20, "warmup": 0, "window_s": 1}
    track = campaign.tracks.create(name="quality", scenario="quality", settings=settings)
    agents = []
    for index in range(8):
        server = ThreadingHTTPServer(("127.0.0.1", 0), StubHandler)
        server.handle_error = lambda *_: None  # type: ignore[method-assign]  # Killed workers reset it.
        Thread(target=server.serve_forever, daemon=True).start()
        team = Team.objects.create(name=f"Team {index}", slug=f"team-{index}")
        agents.append(
            Agent.objects.create(
                team=team, name="Stub", kind="url", url=f"http://127.0.0.1:{server.server_port}"
            )
        )

    def submit(index: int) -> "Run":
        agent = agents[index % len(agents)]
        submission = campaign.submissions.create(agent=agent, team=agent.team, **agent.get_definition())
        return enqueue_runs(submission, track, campaign.practice)[0]

    return submit


def measure_idle_latency(deployment: Deployment, submit: Submit) -> Iterator[Figure]:
    from portal.runs.models import Run, Worker

    worker = deployment.start_worker("--beat")
    wait_until(Worker.objects.filter(ticked_at__isnull=False).exists)
    waits = []
    for index in range(TRIALS):
        arrival_times.clear()
        start = time.monotonic()
        run = submit(index)
        wait_until(Run.objects.filter(pk=run.pk, state="finished").exists, interval_s=0.2)
        waits.append(arrival_times[0] - start)
    worker.terminate()
    yield Figure(
        "submission to first message, idle worker", median(waits), "s", "under 2 s", median(waits) < 2
    )
    durations = [
        run.ended_at - run.started_at for run in Run.objects.all() if run.ended_at and run.started_at
    ]
    yield Figure(
        "a whole run of 20 views", 1000 * median(duration.total_seconds() for duration in durations), "ms"
    )


def measure_worker_kills(deployment: Deployment, submit: Submit) -> Iterator[Figure]:
    from django.db import connection

    from portal.runs.models import Run

    connection.cursor().execute(AUDIT)
    runs = Run.objects.filter(pk__in=[submit(index).pk for index in range(RUNS)])
    workers = [deployment.start_worker("--beat", NEWSARENA_LEASE_S="10") for _ in range(WORKERS)]
    rng, kills = random.Random(0), 0
    while runs.filter(ended_at=None).exists():
        time.sleep(KILL_EVERY_S)
        if runs.filter(state="queued").count() >= WORKERS:
            workers.pop(rng.randrange(WORKERS)).kill()
            workers.append(deployment.start_worker("--beat", NEWSARENA_LEASE_S="10"))
            kills += 1
    for worker in workers:
        worker.terminate()
        worker.wait()
    with connection.cursor() as cursor:
        cursor.execute("SELECT count(*), count(DISTINCT run) FROM stored")
        writes, stored = cursor.fetchone()
    yield Figure("workers killed", kills)
    yield Figure("runs taken over", runs.filter(failed_attempt_count__gt=0).count())
    yield Figure(f"runs lost, of {RUNS:,}", RUNS - stored, target="none", met=stored == RUNS)
    yield Figure("results stored twice", writes - stored, target="none", met=writes == stored)


def measure_overhead(submit: Submit) -> Iterator[Figure]:
    from portal.runs.models import Run
    from portal.worker import attempts
    from portal.worker.process import WorkerProcess
    from runner.job import JobFinished

    result, worker_process = Run.objects.earliest("pk").parsed_result, WorkerProcess()
    assert result
    for index in range(RUNS):
        submit(index)

    def claim_and_store() -> None:
        attempt = attempts.claim_run(worker_process.name, worker_process.get_offered_profiles())
        assert attempt
        worker_process.store_with_retry(attempt, JobFinished(result))

    yield Figure("the queue's overhead for each run", measure_mean_ms(claim_and_store, RUNS), "ms")
    submit(0)
    worker_process.attempt = attempts.claim_run(worker_process.name, [])
    yield Figure(
        "a busy worker's heartbeat, every 2 s", measure_mean_ms(worker_process.send_heartbeat, 100), "ms"
    )
    yield Figure("a worker's tick, every 5 s", measure_mean_ms(worker_process.tick, 100), "ms")


def measure_mean_ms(action: Callable[[], Any], repetitions: int) -> float:
    start = time.perf_counter()
    for _ in range(repetitions):
        action()
    return 1000 * (time.perf_counter() - start) / repetitions
