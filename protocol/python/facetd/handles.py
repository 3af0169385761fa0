"""Objects that stand for something in the daemon: a job, a world, a canvas."""

from __future__ import annotations

import math
import threading
import time
from collections.abc import Callable
from typing import TYPE_CHECKING, Any, TypeVar

from .errors import Error
from .results import Result

if TYPE_CHECKING:
    from .client import Client

LONGEST_POLL = 20.0  # within the timeouts of proxies
PROGRESS_POLL = 0.2


class Lazy(dict[str, Any]):
    """A job that has not run. Pass it as a mesh or an array: its result then never leaves the device."""

    def field(self, name: str) -> Lazy:
        """Stands for one column of a job that has several."""
        return Lazy(self, field=name)


class Job:
    """An asynchronous job. It outlives this process: `Job(client, id)` finds it again."""

    def __init__(self, client: Client, id: str) -> None:
        self.client = client
        self.id = id

    def __repr__(self) -> str:
        return f"Job({self.id!r})"

    @property
    def state(self) -> str:
        """One of queued, running, done, failed and cancelled."""
        return str(self.client.get_job(self.id).state)

    @property
    def progress(self) -> float:
        """From 0 to 1."""
        return float(self.client.get_job(self.id).progress)

    def wait(self, timeout: float | None = None, progress: Callable[[float], object] | None = None) -> Result:
        """Gives the job's record once it has ended, or raises TimeoutError and leaves it running.

        `progress` is called a few times a second, with a number from 0 to 1.
        """
        deadline = time.monotonic() + (math.inf if timeout is None else timeout)
        longest = min(PROGRESS_POLL if progress else LONGEST_POLL, (self.client.timeout or math.inf) / 2)
        while True:
            record = self.client.get_job(self.id, wait=min(max(deadline - time.monotonic(), 0), longest))
            if progress:
                progress(record.progress)
            if record.state not in ("queued", "running"):
                return record
            if time.monotonic() >= deadline:
                raise TimeoutError(f"job {self.id} is still {record.state}")

    def result(
        self, timeout: float | None = None, progress: Callable[[float], object] | None = None
    ) -> Result:
        """Waits, and then returns or raises what the synchronous call would have."""
        self.wait(timeout, progress)
        return self.client.get_job_result(self.id)

    def cancel(self) -> None:
        """Cancels the job or, if it has ended, deletes it with its result."""
        self.client.delete_job(self.id)


class Session:
    """Leaving a `with` block deletes it from the daemon."""

    def __init__(self, client: Client, name: str, delete: Callable[[str], object]) -> None:
        self.client = client
        self.name = name
        self._delete = delete

    def __enter__(self: AnySession) -> AnySession:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        try:
            self._delete(self.name)
        except Error as error:
            if error.status != 404:
                raise


AnySession = TypeVar("AnySession", bound=Session)


class World(Session):
    """A broadphase that reports the pairs that began and ended since its last step."""

    def __init__(self, client: Client, name: str) -> None:
        super().__init__(client, name, client.delete_world)
        self._token: str | None = None
        self._lock = threading.Lock()

    def step(self, boxes: Any = None, **params: Any) -> Result:
        """As Client.worlds_step, with `since` kept here.

        A 409 means that the daemon lost the world, or that another client stepped it. Forget the pairs that
        you know, since the next step starts afresh and reports all of them as added.
        """
        with self._lock:
            try:
                result = self.client.worlds_step(self.name, boxes=boxes, since=self._token, **params)
            except Error as error:
                self._token = None if error.status == 409 else self._token
                raise
            self._token = result.step
            return result


class Canvas(Session):
    """Particles that follow camera frames."""

    def __init__(self, client: Client, name: str, **settings: Any) -> None:
        super().__init__(client, name, client.delete_canvas)
        client.canvases(name, **settings)

    def step(self, frame: Any = None, **params: Any) -> Result:
        """As Client.canvases_step."""
        return self.client.canvases_step(self.name, frame=frame, **params)
