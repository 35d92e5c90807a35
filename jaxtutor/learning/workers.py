"""Runs unlike jobs side by side, as many at a time as there are devices."""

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
        # A CPU device runs several threads' programs at once, and each other one would recompile.
        free.put(devices()[0] if device.platform == "cpu" else device)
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
