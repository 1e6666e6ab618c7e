"""UI tests written as plain instructions, with assertions between them."""

import re
from collections import Counter
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import partial
from pathlib import Path
from typing import Annotated, Any
from urllib.parse import urljoin

import yaml
from pydantic import AfterValidator, BaseModel, ConfigDict, Field, ValidationError

from clickwise.browser.addresses import origin, require_web
from clickwise.browser.running.agent import Agent, FailedError
from clickwise.browser.running.assertions import CHECKS, expect
from clickwise.browser.running.suite import Suite, Task
from clickwise.browser.serving import pages_at
from clickwise.browser.viewport import LAPTOP, Viewport
from clickwise.errors import InputError, explain, suggest


def _line(given: Any) -> tuple[str, str]:
    """Its kind and its text."""
    [(kind, text), *more] = given.items() if isinstance(given, dict) and given else [("do", given)]
    if kind not in ("do", "task", *CHECKS):
        hint = "put an instruction that has a colon in quotes" if " " in kind else None
        raise ValueError(f"unknown step {kind!r}; {hint or suggest(kind, ('task', *CHECKS))}")
    if more or not isinstance(text, str) or not text.strip():
        raise ValueError("a step is one instruction, or one key with its text")
    return kind, text.strip()


class _Flow(BaseModel):
    model_config = ConfigDict(extra="forbid")

    name: Annotated[str, Field(min_length=1)]
    url: str = ""
    viewport: Annotated[str, AfterValidator(Viewport.named)] | None = None
    signed_in: bool = True
    steps: list[Annotated[Any, AfterValidator(_line)]]


class _File(BaseModel):
    model_config = ConfigDict(extra="forbid")

    url: str | None = None
    viewport: str = str(LAPTOP)
    flows: Annotated[list[_Flow], Field(min_length=1)]


@contextmanager
def flows_in(path: Path, url: str | None) -> Iterator[Suite]:
    """`url` replaces the file's own."""
    file = _read(path)
    with ExitStack() as stack:
        own = file.url and (file.url if "://" in file.url else str(path.parent / file.url))
        base = stack.enter_context(pages_at(place))[0] if (place := url or own) else ""
        tasks = []
        for flow in file.flows:
            if not base and not origin(flow.url):
                raise InputError(f"{path}: {flow.name!r} has no address; add 'url', or give --url")
            tasks.append(
                Task(
                    flow.name,
                    require_web(flow.url if "//" in flow.url else urljoin(base, flow.url)),
                    partial(_perform, flow.steps),
                    viewport=flow.viewport,  # type: ignore[arg-type]
                    texts=tuple(text for _, text in flow.steps),
                    signed_in=flow.signed_in,
                    source=repr((place, flow)),
                )
            )
        yield Suite(path.stem, tasks, viewport=Viewport.named(file.viewport))


def _read(path: Path) -> _File:
    try:
        fields = yaml.load(path.read_bytes(), yaml.BaseLoader)  # so that 404 and "no" stay text
        _require_whole_lines(path)
        if not isinstance(fields, dict):
            raise InputError(f"{path}: write 'url:' and then 'flows:', each with a name and steps")
        file = _File.model_validate(fields)
    except (yaml.YAMLError, UnicodeError) as error:
        raise InputError(f"{path}: not YAML ({' '.join(str(error).split())}); correct it") from None
    except ValidationError as error:
        raise InputError(f"{path}: {explain(error, _File.model_fields)}") from None
    names = Counter(flow.name for flow in file.flows)
    for flow in file.flows:
        if names[flow.name] > 1:
            raise InputError(f"{path}: two flows are named {flow.name!r}; rename one")
        if not any(kind in CHECKS for kind, _ in flow.steps):
            raise InputError(f"{path}: {flow.name!r} checks nothing; add expect_text or expect_url")
    return file


def _require_whole_lines(path: Path) -> None:
    """To YAML, "Order #17" without quotes is "Order" and a comment."""
    lines = path.read_text(encoding="utf-8-sig").split("\n")
    for token in yaml.scan("\n".join(lines)):
        end = token.end_mark
        is_bare = isinstance(token, yaml.ScalarToken) and token.plain
        if is_bare and end and re.match(r" +#\S", lines[end.line][end.column :]):
            raise InputError(
                f"{path}, line {end.line + 1}: YAML drops all that follows ' #'; put the whole "
                "text in single quotes"
            )


def _perform(lines: list[tuple[str, str]], agent: Agent) -> None:
    for number, (kind, text) in enumerate(lines, 1):
        try:
            if kind == "do":
                agent.follow(text)
            elif kind == "task":
                agent.pursue(text)
            else:
                expect(agent.tab, kind, text)
        except FailedError as error:
            shown = text if kind == "do" else f"{kind}: {text}"
            raise FailedError(f"step {number} ({shown}): {error}") from None
