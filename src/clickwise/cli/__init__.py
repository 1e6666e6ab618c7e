"""The command line: arguments in, a workflow called, text out."""

import logging
import os
import sys

from clickwise.cli.output import printable
from clickwise.cli.verbs import app
from clickwise.errors import InputError


class _Printable(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        return printable(super().format(record))


def main() -> None:
    log = logging.getLogger("clickwise")
    log.addHandler(handler := logging.StreamHandler(sys.stderr))
    handler.setFormatter(_Printable())
    log.setLevel(logging.INFO)
    is_shared = os.environ.get("WORLD_SIZE") and sys.argv[1:2] in (["train"], ["eval"], ["compare"])
    if is_shared and os.environ.get("RANK", "0") != "0":
        log.setLevel(logging.ERROR)  # the first rank speaks for all
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    try:
        app(prog_name="clickwise")
    except InputError as error:
        _fail(str(error))
    except OSError as error:
        _fail(f"{error.filename}: {error.strerror}" if error.filename else str(error))


def _fail(message: str) -> None:
    print(f"error: {printable(message)}", file=sys.stderr)
    sys.exit(2)
