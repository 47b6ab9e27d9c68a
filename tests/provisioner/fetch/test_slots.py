"""Who gets the next connection."""

import threading
import time

import pytest

from cuwheel.core.cancellation import StoppedError, stop_on
from cuwheel.fetch.slots import Slots


def test_the_lowest_rank_goes_first_and_one_that_stops_waiting_takes_no_slot():
    slots, order, stopped = Slots(1), [], threading.Event()

    def take(rank):
        with slots.one(rank):
            order.append(rank)

    def give_up():
        stop_on(stopped)
        with pytest.raises(StoppedError):
            take((-99, 0))

    ranks = [(-1, 0), (-9, 1), (), (-9, 0)]
    threads = [
        threading.Thread(target=give_up),
        *(threading.Thread(target=take, args=[each]) for each in ranks),
    ]
    with slots.one(()):
        for thread in threads:
            thread.start()
        while len(slots._waiting) < len(threads):
            time.sleep(0.01)
        stopped.set()
        threads[0].join()
    for thread in threads:
        thread.join()
    assert (order, slots._free) == (sorted(ranks), 1)
