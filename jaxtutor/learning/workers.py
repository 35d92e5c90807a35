"""Runs unlike jobs side by side, each on a device of its own."""

import contextlib
import queue
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Any

import jax

from jaxtutor.learning.sweep import devices, watched

Submit = Callable[..., Future]


@contextlib.contextmanager
def workers() -> Iterator[Submit]:
    """Gives `submit(fn, *args)`. Jobs start in that order, so one may wait for an earlier one.

    Leaving the block stops every job at its next compiled call.
    """
    free: queue.SimpleQueue = queue.SimpleQueue()
    for device in devices():
        free.put(device)
    stop = threading.Event()

    def work(fn: Callable[..., Any], *args: Any) -> Any:
        device = free.get()
        try:
            with jax.default_device(device), watched(stop):
                return fn(*args)
        finally:
            free.put(device)

    pool = ThreadPoolExecutor(len(devices()))
    try:
        yield lambda *job: pool.submit(work, *job)
    finally:
        stop.set()
        pool.shutdown(cancel_futures=True)
