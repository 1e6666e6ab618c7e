"""Ctrl-C and SIGTERM, put off until there is a checkpoint."""

import logging
import signal
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager

log = logging.getLogger(__name__)


@contextmanager
def stops_deferred() -> Iterator[Callable[[], int]]:
    """Gives a function that says which signal has come, or 0. A second Ctrl-C acts at once."""
    came = 0

    def note(number: int, _: object) -> None:
        nonlocal came
        if came == number == signal.SIGINT:
            raise KeyboardInterrupt
        came = number
        log.warning("stopping after this step; Ctrl-C again stops at once")

    is_main = threading.current_thread() is threading.main_thread()
    wanted = [each for each in (signal.SIGINT, signal.SIGTERM) if is_main]
    before = {n: signal.signal(n, note) for n in wanted if signal.getsignal(n) != signal.SIG_IGN}
    try:
        yield lambda: came
    finally:
        for number, handler in before.items():
            signal.signal(number, handler)


def stop(number: int) -> None:
    """End as the signal would have ended the program."""
    raise KeyboardInterrupt if number == signal.SIGINT else SystemExit(128 + number)
