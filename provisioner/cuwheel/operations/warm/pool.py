"""Run the jobs of one GPU in as many processes as cores, memory and the GPU's memory allow."""

import json
import os
import subprocess
import sys
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import Any, NamedTuple

import cuwheel
from cuwheel.core.process import child_process
from cuwheel.operations.warm.jobs import JitJob

_PROCESS_MEMORY = 400 << 20
_MEMORY_PER_PTX_BYTE = 60
"""With driver 580, a process took 120 MiB and then 50 bytes for each of PTX."""
_SECONDS_TO_DIE = 10
_CONTEXT_MEMORY = 1 << 30
"""GPU memory for each process. A context takes about half of this."""
_START_WORKER = (
    "import runpy, sys; sys.path.insert(0, sys.argv.pop(1));"
    "runpy.run_module('cuwheel.operations.warm.worker', run_name='__main__')"
)


class JitResult(NamedTuple):
    job: JitJob
    error: str | None


class _Worker:
    def __init__(self, device: int, running: ExitStack) -> None:
        home = Path(cuwheel.__file__).parent.parent
        process = child_process(
            [sys.executable, "-I", "-c", _START_WORKER, home, str(device)],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            # With lazy loading the driver may put off the very work that is wanted.
            env=os.environ | {"CUDA_MODULE_LOADING": "EAGER"},
            bufsize=0,
        )
        self._child = running.enter_context(process)
        self._status: dict[str, Any] | None = None

    def status(self) -> dict[str, Any]:
        if self._status is None:
            self._status = self._answer()
        return self._status

    def load(self, job: JitJob) -> JitResult:
        if error := self.status().get("error"):
            return JitResult(job, error)
        assert self._child.stdin
        with suppress(OSError):
            self._child.stdin.write(json.dumps([str(job.library), *job.span]).encode() + b"\n")
        return JitResult(job, self._answer().get("error"))

    def stop(self) -> None:
        self._child.kill()

    def join(self) -> None:
        with suppress(subprocess.TimeoutExpired):
            self._child.wait(_SECONDS_TO_DIE)

    def _answer(self) -> dict[str, Any]:
        assert self._child.stdout
        for line in self._child.stdout:
            if line.startswith(b"{"):
                return dict(json.loads(line))
        return {"error": f"the compiling process died with status {self._child.wait()}"}


def memory_for(job: JitJob) -> int:
    return _PROCESS_MEMORY + _MEMORY_PER_PTX_BYTE * job.ptx_size


def run_jobs(jobs: Sequence[JitJob], *, processes: int, memory: int) -> Iterator[JitResult]:
    """Start the jobs in order, and yield each as it ends. One that is too large for `memory` runs alone."""
    waiting = deque(jobs)
    running: dict[Future[JitResult], tuple[JitJob, _Worker]] = {}
    with ThreadPoolExecutor(processes) as threads, _worker_pool(jobs[0].device) as start_worker:
        idle = [start_worker()]
        processes = min(processes, 1 + idle[0].status().get("free", 0) // _CONTEXT_MEMORY)
        while waiting or running:
            while waiting and _has_room([job for job, _ in running.values()], waiting[0], processes, memory):
                job, worker = waiting.popleft(), idle.pop() if idle else start_worker()
                running[threads.submit(worker.load, job)] = job, worker
            # The timeout lets Windows deliver Ctrl-C.
            for future in wait(running, timeout=1, return_when=FIRST_COMPLETED).done:
                _, worker = running.pop(future)
                # An error may have spoilt the process's context, and an idle process holds on to memory.
                if future.result().error or not waiting:
                    worker.stop()
                else:
                    idle.append(worker)
                yield future.result()


@contextmanager
def _worker_pool(device: int) -> Iterator[Callable[[], _Worker]]:
    """Yield a function that starts a worker. All have ended, and freed the GPU, when the block does."""
    workers: list[_Worker] = []

    def start_worker() -> _Worker:
        workers.append(_Worker(device, running))
        return workers[-1]

    with ExitStack() as running:
        try:
            yield start_worker
        finally:
            for worker in workers:
                worker.stop()
            for worker in workers:
                worker.join()


def _has_room(running: list[JitJob], job: JitJob, processes: int, memory: int) -> bool:
    return not running or (len(running) < processes and sum(map(memory_for, [*running, job])) <= memory)
