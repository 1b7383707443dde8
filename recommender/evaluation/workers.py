"""Running jobs in worker processes."""

import signal
from collections.abc import Callable, Sequence
from concurrent.futures import FIRST_COMPLETED, BrokenExecutor, Future, wait
from contextlib import ExitStack
from dataclasses import dataclass
from typing import Any

from recommender.errors import RecommenderError

ProgressCallback = Callable[[str, float], None]  # takes a stage's name and its completed fraction

IDLE_TIMEOUT = 60  # seconds, after which the workers of a killed process exit
WORKER_ENVIRONMENT = {"OPENBLAS_NUM_THREADS": "1", "MKL_NUM_THREADS": "1"}


@dataclass(frozen=True)
class WorkerPool:
    """With a `worker_count` of zero, every job runs in the calling process."""

    worker_count: int
    progress: ProgressCallback

    def run[T](
        self, stage: str, jobs: Sequence[Callable[[], T]], *, isolated: bool = False
    ) -> list[T]:
        """Return the results of `jobs`, in order. If `isolated`, no two jobs share a process."""
        self.progress(stage, 0)
        results: dict[int, T] = {}

        def store_result(index: int, result: T) -> None:
            results[index] = result
            self.progress(stage, len(results) / len(jobs))

        if len(jobs) == 1 or self.worker_count < (1 if isolated else 2):
            for index, job in enumerate(jobs):
                store_result(index, job())
        else:
            try:
                self._run_in_workers(jobs, store_result, isolated)
            except BrokenExecutor as error:
                raise RecommenderError(
                    "A worker process terminated before it finished. "
                    "If memory ran out, use --workers 1."
                ) from error
        return [results[index] for index in range(len(jobs))]

    def _run_in_workers[T](
        self, jobs: Sequence[Callable[[], T]], on_result: Callable[[int, T], None], isolated: bool
    ) -> None:
        pending = list(enumerate(jobs))
        running: dict[Future[T], tuple[int, Any]] = {}
        idle_executors: list[Any] = []
        with ExitStack() as stack:
            while pending or running:
                while pending and len(running) < self.worker_count:
                    executor = idle_executors.pop() if idle_executors else _start_executor(stack)
                    index, job = pending.pop(0)
                    running[executor.submit(job)] = index, executor
                for future in wait(running, return_when=FIRST_COMPLETED).done:
                    index, executor = running.pop(future)
                    on_result(index, future.result())
                    if isolated:
                        executor.shutdown(kill_workers=True)
                    else:
                        idle_executors.append(executor)


def _start_executor(stack: ExitStack) -> Any:
    """Return an executor of one process, which `stack` kills on exit.

    loky neither forks, which is unsafe with threads, nor runs the caller's script again.
    """
    from loky import ProcessPoolExecutor

    executor = ProcessPoolExecutor(
        max_workers=1,
        timeout=IDLE_TIMEOUT,
        env=WORKER_ENVIRONMENT,
        initializer=signal.signal,  # Ctrl-C also reaches the parent, which kills its workers.
        initargs=(signal.SIGINT, signal.SIG_IGN),
    )
    stack.callback(executor.shutdown, kill_workers=True)
    return executor
