"""DATA as users name it: a native file or FORMAT:LOCATION, then ?key=value options."""

import inspect
import logging
import re
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path

from clickwise.data.records import Fault, Record, Skip
from clickwise.data.screenagent import read_screenagent
from clickwise.data.store import read_native
from clickwise.errors import InputError, choose, suggest
from clickwise.steps import Step

log = logging.getLogger(__name__)

Reader = Callable[..., Iterator[Record]]  # takes the location, and its options as keywords
_DEMO = Path(__file__).parent / "demo"


def read_demo(split: Path) -> Iterator[Record]:
    """The MiniWoB++ screens that come with the package: demo:train, demo:val and demo:test."""
    return read_native(
        choose("demo split", split.name, {p.stem: p for p in _DEMO.glob("*.parquet")})
    )


FORMATS: dict[str, Reader] = {"demo": read_demo, "screenagent": read_screenagent}


@dataclass(frozen=True)
class Source:
    name: str
    reader: Reader
    location: Path
    options: dict[str, str]

    @classmethod
    def named(cls, data: str | Path) -> "Source":
        name = str(data)
        if Path(name).exists():
            return cls(name, read_native, Path(name), {})
        location, _, query = name.partition("?")
        reader: Reader = read_native
        if prefix := re.match(r"([\w-]{2,}):", location):  # one letter is a Windows drive
            reader, location = choose("format", prefix[1], FORMATS), location[prefix.end() :]
        options = dict(option.partition("=")[::2] for option in query.split("&") if option)
        known = list(inspect.signature(reader).parameters)[1:]
        for key in options.keys() - known:
            raise InputError(f"{name}: unknown option {key!r}; {suggest(key, known)}")
        path = Path(location).expanduser()
        if reader is not read_demo and not path.exists():
            raise InputError(f"{location}: no such file or folder; correct the path")
        return cls(name, reader, path, options)

    def is_for_testing(self, step: Step) -> bool:
        """Whether a step is from the part of a published dataset on which scores are reported."""
        split = step.tags.get("split", self.location.name)
        return self.reader is not read_native and split.lower() == "test"

    def records(self) -> Iterator[Record]:
        return self.reader(self.location, **self.options)

    def steps(self) -> Iterator[Step]:
        """Every step. A fault stops the reading; skipped records are counted in the log."""
        skipped: Counter[str] = Counter()
        empty = True
        for record in self.records():
            if isinstance(record, Fault):
                raise InputError(str(record))
            if isinstance(record, Skip):
                skipped[record.reason] += 1
            else:
                empty = False
                yield record
        for reason, count in skipped.items():
            log.warning("%s: skipped %d: %s", self.name, count, reason)
        if empty:
            raise InputError(f"{self.name}: there are no steps; add some, or name other data")
