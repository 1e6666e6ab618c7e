"""Many requests to one server, several at a time."""

from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor, as_completed
from threading import Event
from typing import TypeVar

from clickwise.errors import InputError

T = TypeVar("T")

_MOST_FAILURES_IN_A_ROW = 20


class ServerDownError(InputError):
    """So many requests failed in a row that the rest were not sent."""


def require_sound(concurrency: int, timeout: float, retries: int) -> None:
    if not (1 <= concurrency <= 1024 and 0 < timeout <= 86_400 and retries >= 0):
        raise InputError("make concurrency 1 to 1024, timeout up to a day and retries 0 or more")


def send_all(
    send: Callable[[T], str | None], requests: Iterable[T], concurrency: int, server: str
) -> None:
    """`send` keeps its own result, and returns what is wrong with the server, if anything.

    However this ends, a request that has been sent is waited for.
    """
    stopped, failures = Event(), 0

    def unless_stopped(request: T) -> str | None:
        return None if stopped.is_set() else send(request)

    with ThreadPoolExecutor(concurrency) as pool:
        try:
            for done in as_completed([pool.submit(unless_stopped, each) for each in requests]):
                failures = failures + 1 if done.result() else 0
                if failures == _MOST_FAILURES_IN_A_ROW:
                    raise ServerDownError(
                        f"{server}: {failures} requests in a row failed "
                        f"({done.result()}); check the server, and repeat the command"
                    )
        finally:
            stopped.set()
