"""Where jobs run: in this process, in one process per GPU, or on a Dask cluster."""

import multiprocessing
import os
import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import FIRST_COMPLETED, BrokenExecutor, Future, ProcessPoolExecutor, wait
from contextlib import contextmanager
from typing import Any, TypeVar

from explainer import jobs
from xaistudy.errors import UserError

T = TypeVar("T")


class Workers:
    """This process alone. The other kinds override all of it."""

    place = "this machine"

    def __init__(self) -> None:
        self._job: jobs.Job | None = None

    @property
    def count(self) -> int:
        return 1

    @property
    def busy(self) -> int:
        return int(self._job is not None)

    def call(self, function: Callable[..., T], *arguments: Any) -> T:
        """Run a function on some worker and wait for it."""
        return function(*arguments)

    def start(self, job: jobs.Job) -> None:
        self._job = job

    def outcomes(self, progress: Callable[[int, int], None]) -> Iterator[jobs.Outcome]:
        """Work or wait for a while, and yield what is finished."""
        job, self._job = self._job, None
        if job:
            yield from jobs.run(job, progress)

    def close(self) -> None: ...


class RemoteWorkers(Workers):
    def __init__(self) -> None:
        self._running: dict[Future[list[jobs.Outcome]], jobs.Job] = {}

    def submit(self, function: Callable[..., T], *arguments: Any) -> Future[T]:
        raise NotImplementedError

    @property
    def busy(self) -> int:
        return len(self._running)

    def call(self, function: Callable[..., T], *arguments: Any) -> T:
        return self.submit(function, *arguments).result()

    def start(self, job: jobs.Job) -> None:
        self._running[self.submit(jobs.run_whole, job)] = job

    def outcomes(self, progress: Callable[[int, int], None]) -> Iterator[jobs.Outcome]:
        for future in wait(self._running, timeout=1, return_when=FIRST_COMPLETED).done:
            job = self._running.pop(future)
            try:
                outcomes = future.result()
            except Exception as error:  # the worker died
                outcomes = [(task.key, jobs.describe(error)) for task in job.tasks]
            yield from outcomes


class GpuWorkers(RemoteWorkers):
    def __init__(self, gpus: Sequence[str]) -> None:
        super().__init__()
        self.place = f"{len(gpus)} GPUs"
        self._pools = {gpu: self._pool_on(gpu) for gpu in gpus}
        self._latest: dict[str, Future[Any]] = {}

    @property
    def count(self) -> int:
        return len(self._pools)

    def submit(self, function: Callable[..., T], *arguments: Any) -> Future[T]:
        gpu = next(gpu for gpu in self._pools if gpu not in self._latest or self._latest[gpu].done())
        try:
            self._latest[gpu] = self._pools[gpu].submit(function, *arguments)
        except BrokenExecutor:  # its last job killed it
            self._pools[gpu] = self._pool_on(gpu)
            self._latest[gpu] = self._pools[gpu].submit(function, *arguments)
        return self._latest[gpu]

    def close(self) -> None:
        for pool in self._pools.values():
            pool.shutdown(wait=False, cancel_futures=True)

    @staticmethod
    def _pool_on(gpu: str) -> ProcessPoolExecutor:
        return ProcessPoolExecutor(1, multiprocessing.get_context("spawn"), _take_gpu, (gpu,))


def _take_gpu(gpu: str) -> None:
    os.environ["CUDA_VISIBLE_DEVICES"] = gpu

    def exit_with_parent() -> None:  # or a killed command would leave the GPU taken
        if parent := multiprocessing.parent_process():
            parent.join()
            os._exit(1)

    threading.Thread(target=exit_with_parent, daemon=True).start()


class DaskWorkers(RemoteWorkers):
    def __init__(self, address: str) -> None:
        super().__init__()
        self.place = f"the Dask cluster at {address}"
        try:
            from distributed import Client

            self._client = Client(address, set_as_default=False)
        except ImportError:
            raise UserError('--scheduler needs Dask: in xaistudy\'s folder, run `pip install ".[dask]"`') from None
        except (OSError, ValueError) as error:
            raise UserError(f"no Dask scheduler answers at {address}: {error}") from None
        self._executor = self._client.get_executor(pure=False)

    @property
    def count(self) -> int:
        return max(1, len(self._client.nthreads()))

    def submit(self, function: Callable[..., T], *arguments: Any) -> Future[T]:
        future: Future[T] = self._executor.submit(function, *arguments)
        return future

    def close(self) -> None:
        self._client.close()


@contextmanager
def open_workers(scheduler: str | None) -> Iterator[Workers]:
    workers: Workers
    if scheduler:
        workers = DaskWorkers(scheduler)
    else:
        workers = GpuWorkers(gpus) if len(gpus := visible_gpus()) > 1 else Workers()
    try:
        yield workers
    finally:
        workers.close()


def visible_gpus() -> list[str]:
    """Each GPU, as CUDA_VISIBLE_DEVICES would name it."""
    import torch

    count = torch.cuda.device_count()
    listed = os.environ.get("CUDA_VISIBLE_DEVICES")
    return listed.split(",")[:count] if listed else [str(index) for index in range(count)]
