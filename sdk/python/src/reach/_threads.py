"""Handing work between threads cheaply."""

from __future__ import annotations

import asyncio
import contextlib
import contextvars
import logging
import queue
import threading
from collections import deque
from collections.abc import Callable, Coroutine
from concurrent.futures import Future
from typing import Any, TypeVar

T = TypeVar("T")
log = logging.getLogger("reach")
_local = threading.local()


class Mailbox:
    """Runs functions on a loop, in order, waking it once for a whole burst."""

    def __init__(self, loop: asyncio.AbstractEventLoop) -> None:
        self.loop = loop
        self._letters: deque[tuple[Callable[..., object], tuple[Any, ...]]] = deque()
        self._awake = False

    def post(self, function: Callable[..., object], *args: Any) -> None:
        self._letters.append((function, args))
        if not self._awake:
            self._awake = True
            with contextlib.suppress(RuntimeError):  # Nobody waits on a closed loop.
                self.loop.call_soon_threadsafe(self._deliver, context=contextvars.Context())

    def _deliver(self) -> None:
        self._awake = False
        for _ in range(len(self._letters)):
            function, args = self._letters.popleft()
            try:
                function(*args)
            except Exception:
                log.exception("a callback failed")


def running_mailbox() -> Mailbox:
    """Return the mailbox of this thread's running loop."""
    loop = asyncio.get_running_loop()
    mailbox: Mailbox | None = getattr(_local, "mailbox", None)
    if mailbox is None or mailbox.loop is not loop:
        mailbox = _local.mailbox = Mailbox(loop)
    return mailbox


def in_event_loop() -> bool:
    try:
        asyncio.get_running_loop()
    except RuntimeError:
        return False
    return True


class LoopThread(Mailbox):
    """An event loop on a thread of its own."""

    def __init__(self, name: str) -> None:
        super().__init__(asyncio.new_event_loop())
        self._thread = threading.Thread(target=self._run, name=name, daemon=True)
        self._thread.start()

    def submit(self, coroutine: Coroutine[Any, Any, T]) -> Future[T]:
        return asyncio.run_coroutine_threadsafe(coroutine, self.loop)

    def stop(self) -> None:
        """Cancel what runs, and give it a moment to end."""
        self.post(self.loop.stop)
        self._thread.join(timeout=2)

    def _run(self) -> None:
        self.loop.run_forever()
        while tasks := asyncio.all_tasks(self.loop):
            for task in tasks:
                task.cancel()
            self.loop.run_until_complete(asyncio.wait(tasks))
        self.loop.run_until_complete(self.loop.shutdown_asyncgens())
        self.loop.close()


class Tasks:
    """Keeps background tasks alive until they end."""

    def __init__(self) -> None:
        self._tasks: set[asyncio.Task[Any]] = set()

    def spawn(self, coroutine: Coroutine[Any, Any, T]) -> asyncio.Task[T]:
        task = asyncio.create_task(coroutine)
        self._tasks.add(task)
        task.add_done_callback(self._tasks.discard)
        return task

    def cancel(self) -> None:
        for task in self._tasks:
            task.cancel()


class Workers:
    """Threads made on demand. Unlike an executor's, a stuck one does not keep the process from ending."""

    def __init__(self, name: str, limit: int) -> None:
        self._name, self._limit, self._count = name, limit, 0
        self._jobs: queue.SimpleQueue[Callable[[], object] | None] = queue.SimpleQueue()
        self._idle: deque[None] = deque()  # One item for each free thread: a counter that needs no lock.

    def submit(self, job: Callable[[], object]) -> None:
        """Run job, which must not raise. Only one thread may submit."""
        self._jobs.put(job)
        if self._idle:
            self._idle.pop()
        elif self._count < self._limit:
            self._count += 1
            threading.Thread(target=self._work, name=self._name, daemon=True).start()

    def stop(self) -> None:
        for _ in range(self._count):
            self._jobs.put(None)

    def _work(self) -> None:
        while job := self._jobs.get():
            job()
            if self._count < self._limit:
                self._idle.append(None)
