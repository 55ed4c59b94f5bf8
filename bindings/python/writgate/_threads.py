"""Blocking work for async callers.

A whole write runs in one thread, from `decide` to `complete`, where no cancellation can reach it.
"""

import asyncio
import concurrent.futures
import contextvars
import functools
import os
from collections.abc import Awaitable, Callable
from typing import Any, TypeVar

import anyio

T = TypeVar("T")
MAX_THREADS = 64


# Not the loop's own pool: an async function that needs that pool would wait for its own caller.
@functools.cache
def _pool() -> concurrent.futures.ThreadPoolExecutor:
    return concurrent.futures.ThreadPoolExecutor(MAX_THREADS, "writgate")


os.register_at_fork(after_in_child=_pool.cache_clear)


async def to_end(work: Callable[..., T], *arguments: Any) -> T:
    """Runs `work` in a thread. Once it has started, a cancellation waits for it to end."""
    job = _pool().submit(contextvars.copy_context().run, work, *arguments)
    future = asyncio.wrap_future(job)
    try:
        return await asyncio.shield(future)
    except asyncio.CancelledError:
        # The caller's database session, for one, must outlive the write that uses it.
        if not job.cancel():
            with anyio.CancelScope(shield=True):
                await asyncio.wait([future])
        raise


async def _awaited(awaitable: Awaitable[T]) -> T:
    return await awaitable


def on_loop(loop: asyncio.AbstractEventLoop | None, awaitable: Awaitable[T]) -> T:
    """Awaits from a thread: on `loop`, or without one on a loop of its own."""
    if loop is None:
        return asyncio.run(_awaited(awaitable))
    future = asyncio.run_coroutine_threadsafe(_awaited(awaitable), loop)
    while not concurrent.futures.wait([future], timeout=1).done:
        if future.cancelled() or loop.is_closed():
            raise concurrent.futures.CancelledError("the event loop has stopped")
    return future.result()


def refuse_to_block(advice: str) -> None:
    try:
        asyncio.get_running_loop()
    except RuntimeError:
        return
    raise RuntimeError(f"this call would wait for the event loop that it blocks; {advice}")
