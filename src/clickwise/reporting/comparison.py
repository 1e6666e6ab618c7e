"""A study's results, as one table for each test."""

from dataclasses import dataclass
from pathlib import Path
from statistics import fmean

from clickwise.reporting.pages import write_page


@dataclass(frozen=True)
class Row:
    by_seed: list[float]
    mean: float
    difference: float | None = None  # from the baseline
    interval: tuple[float, float] | None = None  # of that difference


@dataclass(frozen=True)
class Effort:
    learning_rate: float
    seconds: list[float]  # of training, for each seed
    seconds_to_target: list[float | None]  # None where validation never reached it


@dataclass(frozen=True)
class Comparison:
    baseline: str
    tests: dict[str, dict[str, Row]]  # by test, then by recipe
    efforts: dict[str, Effort]
    target: float | None = None

    def markdown(self) -> str:
        lines = []
        for test in self.tests:
            headers, *rows = self.table(test)
            table = headers, ["---"] * len(headers), *rows
            lines += [f"## {test}", "", *(f"| {' | '.join(row)} |" for row in table), ""]
        return "\n".join(lines)

    def write_page(self, path: Path, name: str) -> None:
        write_page(path, "study.html", title=f"Study {name}", comparison=self)

    def table(self, test: str) -> list[list[str]]:
        headers = ["Recipe", "Mean", "Seeds", f"Against {self.baseline}", "95% interval"]
        headers += ["Learning rate", "Seconds"]
        headers += [f"Seconds to {self.target:.0%}"] if self.target else []
        rows = ([*self._cells(*each), "", "", ""] for each in self.tests[test].items())
        return [headers, *(row[: len(headers)] for row in rows)]

    def _cells(self, name: str, row: Row) -> list[str]:
        cells = [name, f"{row.mean:.1%}", ", ".join(f"{100 * each:.1f}" for each in row.by_seed)]
        if row.difference is None or not row.interval:
            cells += ["", ""]
        else:
            low, high = row.interval
            cells += [f"{100 * row.difference:+.1f}", f"{100 * low:+.1f} to {100 * high:+.1f}"]
        if effort := self.efforts.get(name):
            times = [each for each in effort.seconds_to_target if each is not None]
            share = f"{len(times)} of {len(effort.seconds)} seeds"
            reached = f"{fmean(times):.0f} ({share})" if times else "never"
            cells += [f"{effort.learning_rate:g}", f"{fmean(effort.seconds):.0f}", reached]
        return cells
