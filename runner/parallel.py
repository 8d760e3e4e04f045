"""Runs in-process replays on every core. Each worker process reads and indexes a log once."""

import signal
from concurrent.futures import Future
from functools import lru_cache
from pathlib import Path
from typing import Self

from loky import ProcessPoolExecutor

from runner.agents import Agent
from runner.errors import InputError
from runner.hosts import cores
from runner.logs import Dataset
from runner.result import Result
from runner.run import run
from runner.scenarios import Scenario
from runner.scoring.ground_truth import GroundTruth
from runner.stream.messages import MessageStream

SINGLE_THREADED = {"POLARS_MAX_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"}


class ReplayPool:
    """Unlike `multiprocessing`, loky does not import the caller's script again in each worker."""

    def __init__(self, max_workers: int | None = None) -> None:
        core_count = len(cores.get_available_cores())
        self.worker_count = min(max_workers or core_count, core_count)
        # Ctrl-C reaches the whole process group, and only the caller should react to it.
        self.executor = ProcessPoolExecutor(
            self.worker_count,
            initializer=signal.signal,
            initargs=(signal.SIGINT, signal.SIG_IGN),
            env=SINGLE_THREADED,
        )

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.executor.shutdown(kill_workers=True)

    def submit(self, dataset: Dataset, scenario: Scenario, agent: Agent) -> Future[Result]:
        future: Future[Result] = Future()
        try:
            portable_agent = agent.make_portable()
        except InputError:
            # A class that cannot be pickled can still run in the caller's process.
            future.set_result(run(dataset, scenario, agent, in_process=True))
        else:
            future = self.executor.submit(_replay, dataset.path, dataset.info.name, scenario, portable_agent)
        return future


def _replay(path: Path, name: str, scenario: Scenario, agent: Agent) -> Result:
    truth = _index_log(path, name, scenario)
    return run(truth.stream.dataset, scenario, agent, in_process=True, truth=truth)


@lru_cache(maxsize=1)
def _index_log(path: Path, name: str, scenario: Scenario) -> GroundTruth:
    return GroundTruth(MessageStream(Dataset(path, name), scenario), scenario.window_ms)
