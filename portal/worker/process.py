"""The worker, which claims runs, replays them and stores their results, under both `up` and Celery."""

import logging
import os
import socket
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from importlib.metadata import version
from pathlib import Path
from secrets import token_hex
from threading import Event, Lock

from django.conf import settings
from django.db import Error, close_old_connections
from django.db.models.functions import Now

from portal import leases
from portal.agents.kinds import UrlKind
from portal.campaigns.models import HardwareProfile
from portal.runs.models import Run, Worker
from portal.services import rounds
from portal.worker import attempts, child
from portal.worker.attempts import SENT_ONCE_MESSAGE, Attempt
from portal.worker.child import JobOutcome
from portal.worker.imports import import_pending
from portal.worker.results import get_result_fields
from runner.check import check
from runner.hosts import can_provide
from runner.job import Job, JobFailed, JobFinished, JobRejected, Progress, Sending

logger = logging.getLogger(__name__)

POLL_INTERVAL_S = 0.2


class Unreachable(JobRejected):
    """A URL could not be sent its round, and has received none of it. The run is retried."""


class WorkerProcess:
    """A worker. If `profile_names` is not empty, it offers only those hardware profiles."""

    def __init__(self, profile_names: Sequence[str] = ()) -> None:
        self.name = f"{socket.gethostname()}:{os.getpid()}:{token_hex(2)}"
        self.profile_names = profile_names
        self.heartbeat_s = leases.get_heartbeat_interval_s()
        self.attempt: Attempt | None = None
        self.consecutive_failures = 0
        self.stopping, self.woken = Event(), Event()
        self.working, self.importing = Lock(), Lock()

    @contextmanager
    def run_background_threads(self) -> Iterator[None]:
        """Run the heartbeat and polling threads. On exit, release the current run."""
        exiting = Event()
        heartbeat_thread = leases.start_periodic(self.send_heartbeat, self.heartbeat_s, until=exiting)
        if settings.REDIS_URL:
            # A wake-up message may be lost, so the queue is also polled.
            leases.start_periodic(self.process_queue, 5 * self.heartbeat_s, until=self.stopping)
        else:
            leases.start_periodic(self.process_queue, POLL_INTERVAL_S, until=self.stopping)
            leases.start_periodic(self.tick, 1, until=self.stopping)
            leases.start_periodic(self.import_logs, 1, until=self.stopping)
        try:
            yield
        finally:
            self.stopping.set()
            with self.working:
                exiting.set()
            heartbeat_thread.join()
            leases.call_and_log_errors(Worker.objects.filter(name=self.name).delete)

    def process_queue(self) -> None:
        """Execute runs until none is left. A concurrent call makes the active one check the queue again."""
        self.woken.set()
        while self.woken.is_set() and self.working.acquire(blocking=False):
            try:
                self.woken.clear()
                while not self.stopping.is_set() and self.claim_and_run():
                    # Exponential backoff keeps one broken worker from using up every queued run's attempts.
                    backoff_s = min(2**self.consecutive_failures - 1, 30) * self.heartbeat_s
                    self.stopping.wait(backoff_s)
            finally:
                self.working.release()

    def tick(self) -> None:
        attempts.requeue_expired_runs()
        rounds.advance_campaigns()
        Worker.objects.filter(name=self.name).update(ticked_at=Now())

    def import_logs(self) -> None:
        if self.importing.acquire(blocking=False):
            try:
                import_pending()
            finally:
                self.importing.release()

    def send_heartbeat(self) -> None:
        if attempt := self.attempt:
            attempt.renew()
        state = {"seen_at": Now(), "hardware": self.get_offered_profiles()}
        if not Worker.objects.filter(name=self.name).update(**state):
            Worker.objects.filter(seen_at__lt=leases.get_liveness_cutoff(100)).delete()
            Worker.objects.create(name=self.name, version=version("newsarena"), **state)
        attempts.requeue_expired_runs()  # The dead worker may be the one that ran the beat.
        if settings.HEARTBEAT_FILE:
            Path(settings.HEARTBEAT_FILE).touch()

    def get_offered_profiles(self) -> list[str]:
        profiles = HardwareProfile.objects.all()
        profiles = profiles.filter(name__in=self.profile_names) if self.profile_names else profiles
        return [profile.name for profile in profiles if can_provide(profile.get_limits())]

    def claim_and_run(self) -> bool:
        """Return `False` if there was no run to claim."""
        attempt = self.attempt = attempts.claim_run(self.name, self.get_offered_profiles())
        if attempt is None:
            return False
        run = attempt.run
        logger.info("%s started: %r on %r.", run, run.submission.agent.name, run.track.name)
        report: JobOutcome
        try:
            self.store_with_retry(attempt, report := self.replay(attempt))
        except Exception as error:
            logger.exception("%s raised an exception.", run)
            report = JobFailed("Its worker raised an exception.", repr(error))
            self.store_with_retry(attempt, report)
        finally:
            self.attempt = None
        has_failed = isinstance(report, JobFailed) and attempt.is_active
        self.consecutive_failures = self.consecutive_failures + 1 if has_failed else 0
        return True

    def replay(self, attempt: Attempt) -> JobOutcome:
        submission, track, split = attempt.run.submission, attempt.run.track, attempt.run.split
        hardware = track.hardware.get_limits() if track.hardware and submission.hosted else None
        dataset_path = str(split.dataset.open().path)
        # With new ids in each run, data that the agent has memorised matches nothing.
        private_ids = submission.traits.can_memorise
        job = Job(dataset_path, track.scenario, track.settings, submission.get_spec(), hardware, private_ids)
        is_sent_once, has_sent = submission.is_sent_once(split), False

        def should_stop() -> bool:
            # After the lease expires another worker may have the run, unless it may be sent only once.
            lease_expired = not is_sent_once and time.monotonic() - attempt.renewed_at > settings.LEASE_S
            return self.stopping.is_set() or not attempt.is_active or lease_expired

        def on_progress(report: Progress | Sending) -> None:
            nonlocal has_sent
            if isinstance(report, Progress):
                attempt.stage, attempt.progress = report.stage[:200], report.fraction
            elif not has_sent:
                has_sent = True
                leases.call_and_log_errors(lambda: attempt.mark_sent(True))

        if not is_sent_once:
            return child.run_job(job, on_progress, should_stop)
        attempt.stage = "Checking the connection"
        url = UrlKind().make_spec(submission.get_definition())
        findings = check(url, track.create_scenario().timeout_s).findings
        if errors := [finding.text for finding in findings if finding.level == "error"]:
            first_error = errors[0].replace("\0", "")
            return Unreachable(f"The connection check failed, so none of the round was sent. {first_error}")
        if should_stop():
            return JobFailed("It was stopped before it began.", "")
        # This is recorded before the child starts, so that it holds even if this worker dies.
        if not attempt.mark_round_sent():
            return JobRejected(f"Another run has sent this round to this URL. {SENT_ONCE_MESSAGE}")
        outcome = child.run_job(job, on_progress, should_stop)
        if has_sent:
            return outcome
        attempt.mark_sent(False)
        return Unreachable(outcome.reason) if isinstance(outcome, JobRejected) else outcome

    def store_with_retry(self, attempt: Attempt, report: JobOutcome) -> None:
        """Store the attempt's outcome, retrying for one lease duration while the database is unavailable."""
        deadline = time.monotonic() + settings.LEASE_S
        while True:
            try:
                close_old_connections()
                stored, description = self.store_outcome(attempt, report)
                break
            except Error as error:
                logger.warning("%s cannot be stored yet: %s", attempt.run, error)
                if time.monotonic() > deadline or self.stopping.wait(self.heartbeat_s):
                    raise
        description = description if stored else "lost its lease, so its result was discarded"
        logger.info("%s %s.", attempt.run, description)

    def store_outcome(self, attempt: Attempt, report: JobOutcome) -> tuple[bool, str]:
        result = report.result if isinstance(report, JobFinished) else None
        # A signal to the whole service also kills the agent, which must not count as its failure.
        if not (result and result.ended == "complete") and (self.stopping.is_set() or not attempt.is_active):
            return attempt.release_run("Its worker was stopped.", is_failure=False), "was stopped"
        if isinstance(report, Unreachable):
            return attempt.retry_or_fail(report.reason), "could not reach its URL"
        if isinstance(report, JobRejected):
            return attempt.end(Run.State.FAILED, reason=report.reason), "failed"
        if isinstance(report, JobFailed):
            reason, fields = report.reason, {"log": report.log}
        else:
            reason = report.result.invalid_reason or ""
            fields = get_result_fields(report.result, attempt.run.track.ranks_by)
            if report.result.valid:
                return attempt.end(Run.State.FINISHED, progress=1, **fields), "finished"
            del fields["reason"]
        description = f"hit an infrastructure failure: {reason.rstrip('.')}"
        return attempt.release_run(reason, is_failure=True, **fields), description
