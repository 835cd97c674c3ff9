"""One background event loop, so that logic is written once, as async, and serves sync callers too.

HTTP clients, queues and rate limits live on it, which lets every thread and every other loop share them.
"""

import asyncio
import os
import threading
from collections.abc import Callable, Coroutine, Iterable
from concurrent.futures import Future
from contextvars import copy_context
from functools import partial, wraps
from queue import SimpleQueue
from typing import Any, ParamSpec, TypeVar

from ..debate.errors import InputError

T = TypeVar("T")
P = ParamSpec("P")
_Jobs = SimpleQueue[Callable[[], None]]

_AT_ONCE = 16
_THREAD = "counterpoint-loop"
_loops: dict[int, asyncio.AbstractEventLoop] = {}
_idle_threads: dict[int, list[_Jobs]] = {}
_starting = threading.Lock()


def _loop() -> asyncio.AbstractEventLoop:
    # By process id, because a forked child inherits the loop but not its thread.
    if (process := os.getpid()) not in _loops:
        with _starting:
            if process not in _loops:
                loop = asyncio.new_event_loop()
                threading.Thread(target=loop.run_forever, name=_THREAD, daemon=True).start()
                _loops[process] = loop
    return _loops[process]


def on_shared_loop() -> bool:
    return asyncio.get_running_loop() is _loops.get(os.getpid())


def wait_for(work: Coroutine[Any, Any, T]) -> T:
    """Run on the shared loop, from sync code."""
    if threading.current_thread().name == _THREAD:
        work.close()
        raise InputError("A debate cannot be started from an `on_event` callback. Start it from another thread.")
    future = asyncio.run_coroutine_threadsafe(work, _loop())
    try:
        return future.result()
    finally:
        future.cancel()


def blocking(work: Callable[P, Coroutine[Any, Any, T]]) -> Callable[P, T]:
    """An async function's twin for sync code, with the same signature and docstring."""

    @wraps(work)
    def twin(*args: P.args, **options: P.kwargs) -> T:
        return wait_for(work(*args, **options))

    return twin


async def shared(work: Coroutine[Any, Any, T]) -> T:
    """Run on the shared loop, from any loop."""
    if on_shared_loop():
        return await work
    loop = _loops.get(os.getpid()) or await in_thread(_loop)
    ended: Future[None] = Future()
    ended.set_running_or_notify_cancel()

    async def run() -> T:
        try:
            return await work
        finally:
            ended.set_result(None)

    try:
        return await asyncio.wrap_future(asyncio.run_coroutine_threadsafe(run(), loop))
    except asyncio.CancelledError:
        # Cancelled work still writes to the journal and the stream, which the caller is about to close.
        await asyncio.wrap_future(ended)
        raise


async def in_thread(function: Callable[..., T], *args: Any) -> T:
    """Like `asyncio.to_thread`, but with no pool to fill up, and a call that hangs cannot hold up the exit."""
    future: Future[T] = Future()
    future.set_running_or_notify_cancel()

    def run() -> None:
        try:
            future.set_result(function(*args))
        except StopIteration as error:  # asyncio cannot pass it on, and would wait for ever
            future.set_exception(RuntimeError(f"{function} raised {error!r}"))
        except BaseException as error:
            future.set_exception(error)

    idle = _idle_threads.setdefault(os.getpid(), [])
    try:
        jobs = idle.pop()
    except IndexError:  # starting a thread blocks the loop until that thread has run, so each is used again
        jobs = _Jobs()
        threading.Thread(target=_work, args=(jobs, idle), daemon=True).start()
    jobs.put(partial(copy_context().run, run))
    return await asyncio.wrap_future(future)


def _work(jobs: _Jobs, idle: list[_Jobs]) -> None:
    while True:
        jobs.get()()
        idle.append(jobs)


async def all_of(work: Iterable[Coroutine[Any, Any, T]], at_once: int = _AT_ONCE) -> list[T]:
    """Run several at a time. After a failure nothing new starts, but calls under way finish and are kept."""
    slots, errors = asyncio.Semaphore(at_once), list[Exception]()

    async def guarded(one: Coroutine[Any, Any, T]) -> Any:
        try:
            async with slots:
                return None if errors else await one
        except Exception as error:
            errors.append(error)
        finally:
            one.close()

    results = await asyncio.gather(*map(guarded, work))
    if errors:
        raise errors[0]
    return results
