"""Reads a job from standard input, runs it, and writes reports as JSON lines."""

import signal
import sys
from pathlib import Path

import msgspec

from runner.errors import BenchFault, InputError
from runner.job import Job, JobFailed, JobFinished, JobRejected, Progress, Report, Sending
from runner.logs import Dataset
from runner.run import run
from runner.scenarios import create_scenario


def write_report(report: Report) -> None:
    sys.stdout.buffer.write(msgspec.json.encode(report) + b"\n")
    sys.stdout.buffer.flush()


def run_job(job: Job) -> Report:
    try:
        dataset, scenario = Dataset(Path(job.dataset)), create_scenario(job.scenario, job.settings)
    except InputError as error:
        return JobFailed(str(error))
    try:
        result = run(
            dataset,
            scenario,
            job.agent,
            job.hardware,
            progress=lambda *now: write_report(Progress(*now)),
            private_ids=job.private_ids,
            on_sending=lambda: write_report(Sending()),
        )
    except InputError as error:
        return JobRejected(str(error))
    except BenchFault as fault:
        return JobFailed(str(fault), fault.log)
    return JobFinished(result)


if __name__ == "__main__":
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(128 + signal.SIGTERM))
    write_report(run_job(msgspec.json.decode(sys.stdin.buffer.read(), type=Job)))
