"""Work that is handed to the shared event loop."""

import asyncio
import threading

import pytest

from counterpoint.models.loop import in_thread, shared


def test_a_cancelled_caller_waits_until_the_work_has_tidied_up():
    started, tidied = threading.Event(), []

    async def work():
        try:
            started.set()
            await asyncio.Event().wait()
        finally:
            await asyncio.sleep(0.05)
            tidied.append(True)

    async def cancel():
        caller = asyncio.create_task(shared(work()))
        await in_thread(started.wait)
        caller.cancel()
        with pytest.raises(asyncio.CancelledError):
            await caller
        return list(tidied)

    assert asyncio.run(cancel()) == [True]
