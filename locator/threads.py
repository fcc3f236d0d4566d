"""Spreading compiled work over the cores that this process may use."""

from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

import torch

Item = TypeVar("Item")
Result = TypeVar("Result")


def map_on_cores(
    work: Callable[[Item], Result], items: Iterable[Item], at_once: int | None = None
) -> Iterator[Result]:
    """Results in order, from as many threads as torch is set to use (OMP_NUM_THREADS).

    With fewer items `at_once`, torch spreads each over its part of those threads.
    """
    threads = torch.get_num_threads()
    if (at_once := at_once or threads) == 1:
        yield from map(work, items)
        return
    pool = ThreadPoolExecutor(
        at_once, initializer=torch.set_num_threads, initargs=(threads // at_once,)
    )
    try:
        yield from pool.map(work, items)
    finally:
        pool.shutdown(cancel_futures=True)
        torch.set_num_threads(threads)
