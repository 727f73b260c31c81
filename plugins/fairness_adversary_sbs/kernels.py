"""Compiles the hot loops, and spreads them over the cores.

Kernels release the GIL and run on ordinary threads. Numba's own threading layers are avoided:
OpenMP kills a forked child, and the work queue aborts when two threads call it at once.
"""

import os
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor, wait
from functools import cache
from typing import TypeVar

import numba

import fairness_adversary as fa

Function = TypeVar("Function", bound=Callable[..., object])

#: Waking a thread costs about as much as this many table look-ups.
WORK_PER_THREAD = 250_000


def kernel(function: Function) -> Function:
    """Compile a loop whose arithmetic is exactly as written, however its range is cut up."""
    return fa.compiled(function, error_model="numpy")


def reordering_kernel(function: Function) -> Function:
    """Compile a loop whose sums may be regrouped and fused, so as to use vector instructions.

    The range of such a sum must not depend on the number of threads.
    """
    return fa.compiled(function, error_model="numpy", fastmath={"reassoc", "contract"})


def thread_count() -> int:
    """NUMBA_NUM_THREADS, which defaults to the cores that this process may use."""
    return int(vars(numba.config)["NUMBA_NUM_THREADS"])


def in_parallel(task: Callable[..., None], *arguments: object, items: int, work: int) -> None:
    """Call `task(*arguments, start, stop)` on ranges that partition `range(items)`.

    Each item must write its own output, so that no result depends on the partition.
    """
    parts = max(1, min(thread_count(), items, work // WORK_PER_THREAD))
    if parts == 1:
        task(*arguments, 0, items)
        return
    cuts = [items * part // parts for part in range(parts + 1)]
    others = [
        _pool(os.getpid()).submit(task, *arguments, cuts[part], cuts[part + 1])
        for part in range(1, parts)
    ]
    try:
        task(*arguments, cuts[0], cuts[1])
    finally:
        wait(others)
    for other in others:
        other.result()


@cache
def _pool(process: int) -> ThreadPoolExecutor:
    """One pool for each process, because a forked child inherits no threads."""
    return ThreadPoolExecutor(thread_count(), thread_name_prefix="sbs")
