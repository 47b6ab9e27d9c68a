"""Smaller wheels wait for a core, and no longer than they must."""

import random
import threading
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import ExitStack, contextmanager, nullcontext

import pytest

from cuwheel import cores
from cuwheel.cancellation import POLL_SECONDS, StoppedError, checkpoint, stop_on
from cuwheel.cores import leaving_core, sharing_cores

PATIENCE = 30


@pytest.fixture
def pool(monkeypatch):
    monkeypatch.setattr(cores, "CORES", 2)
    with ThreadPoolExecutor(16) as threads:
        yield threads
        cores.CORES = 100  # So that a deadlock fails its test and does not hang the run.


@contextmanager
def running(pool, *sizes, inside=nullcontext):
    """Work of each size, which goes on until the block ends."""
    started, end = threading.Barrier(len(sizes) + 1), threading.Event()

    def work(size):
        with sharing_cores(size), inside():
            started.wait(PATIENCE)
            end.wait()

    futures = [pool.submit(work, size) for size in sizes]
    try:
        started.wait(PATIENCE)
        yield
    finally:
        end.set()
        for future in futures:
            future.result(PATIENCE)


def step(size, stop=None):
    stop_on(stop or threading.Event())
    with sharing_cores(size):
        checkpoint()
    return "done"


def is_waiting(future):
    return not wait([future], 2 * POLL_SECONDS).done


def test_smaller_work_waits_until_a_core_is_free(pool):
    with running(pool, 300):
        with running(pool, 200):
            assert is_waiting(small := pool.submit(step, 100))
        assert small.result(PATIENCE) == "done"


@pytest.mark.parametrize("others", [(300,), (300, 99, 98), (100, 100, 100)])
def test_work_with_fewer_larger_ones_than_cores_goes_on(pool, others):
    with running(pool, *others):
        assert pool.submit(step, 100).result(PATIENCE) == "done"


def test_work_that_waits_for_its_download_takes_no_core(pool):
    with running(pool, 300, 200, inside=leaving_core):
        assert pool.submit(step, 100).result(PATIENCE) == "done"


def test_work_takes_its_core_again_after_a_wait(pool):
    @contextmanager
    def after_a_wait():
        with leaving_core():
            pass
        yield

    with running(pool, 300, 200, inside=after_a_wait):
        assert is_waiting(small := pool.submit(step, 100))
    assert small.result(PATIENCE) == "done"


def test_waiting_work_can_be_cancelled(pool):
    stop = threading.Event()
    with running(pool, 300, 200):
        assert is_waiting(small := pool.submit(step, 100, stop))
        stop.set()
        assert isinstance(small.exception(PATIENCE), StoppedError)


def test_work_that_fails_frees_its_core(pool):
    with pytest.raises(OSError, match="disk"), sharing_cores(300):
        raise OSError("disk")
    with running(pool, 200):
        assert pool.submit(step, 100).result(PATIENCE) == "done"


def test_work_does_not_wait_for_a_larger_part_of_itself(pool):
    def work():
        with sharing_cores(1), sharing_cores(300):
            checkpoint()
        return "done"

    with running(pool, 200):
        assert pool.submit(work).result(PATIENCE) == "done"


def test_a_thread_does_not_wait_after_its_work(pool):
    def work():
        with sharing_cores(1):
            pass
        checkpoint()
        return "done"

    with running(pool, 300, 200):
        assert pool.submit(work).result(PATIENCE) == "done"


@pytest.mark.parametrize("seed", range(5))
def test_any_mix_of_work_ends(pool, monkeypatch, seed):
    chance = random.Random(seed)
    monkeypatch.setattr(cores, "CORES", chance.randint(1, 3))

    def work(sizes):
        with ExitStack() as nested:
            for size in sizes:
                nested.enter_context(sharing_cores(size))
                checkpoint()
                with leaving_core():
                    threading.Event().wait(0.001)
        return sizes

    works = [[chance.randrange(6) for _ in range(chance.randint(1, 4))] for _ in range(40)]
    assert list(pool.map(work, works, timeout=PATIENCE)) == works
