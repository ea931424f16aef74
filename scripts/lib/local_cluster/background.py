"""Work that goes on beside a `with` block. What it raises is raised when the block ends."""

import contextlib
import json
import socket
import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor

from local_cluster.control_plane import ControlPlane, Object


@contextlib.contextmanager
def _in_a_thread(work: Callable[[], None], stop: Callable[[], None]) -> Iterator[None]:
    with ThreadPoolExecutor(1) as pool:
        outcome = pool.submit(work)
        try:
            yield
        finally:
            stop()
        outcome.result()


def repeating(every: float, work: Callable[[int], None]) -> contextlib.AbstractContextManager[None]:
    """Calls `work` with 0, 1, 2 and so on, `every` so many seconds or as often as it can."""
    has_ended = threading.Event()

    def repeat() -> None:
        started, count = time.monotonic(), 0
        while not has_ended.wait(max(0, started + count * every - time.monotonic())):
            work(count)
            count += 1

    return _in_a_thread(repeat, has_ended.set)


def watching(
    plane: ControlPlane, path: str, on_change: Callable[[str, Object], None]
) -> contextlib.AbstractContextManager[None]:
    """Calls `on_change` with the type and the object of each change to a collection from now on.
    `path` must have a query."""
    version = plane.call("GET", f"{path}&limit=1")["metadata"]["resourceVersion"]
    connection = plane.connect()
    headers = {"Authorization": f"Bearer {plane.tokens['admin']}"}
    connection.request("GET", f"{path}&watch=1&resourceVersion={version}", headers=headers)
    response = connection.getresponse()
    # Shutting a copy of the socket down ends a read that is in progress in another thread.
    copy = socket.fromfd(connection.sock.fileno(), socket.AF_INET, socket.SOCK_STREAM)
    has_ended = threading.Event()

    def follow() -> None:
        with contextlib.closing(connection):
            try:
                while not has_ended.is_set():
                    change = json.loads(response.readline())
                    on_change(change["type"], change["object"])
            except Exception:
                if not has_ended.is_set():
                    raise

    def stop() -> None:
        has_ended.set()
        with copy:
            copy.shutdown(socket.SHUT_RDWR)

    return _in_a_thread(follow, stop)
