"""run and locate."""

import hashlib
import logging
import re
import time
from collections.abc import Iterator, Sequence
from concurrent.futures import as_completed
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass, replace
from functools import partial
from itertools import count
from pathlib import Path
from typing import TYPE_CHECKING, Any, Unpack

from playwright.sync_api import Page

from clickwise.browser.addresses import public, require_web
from clickwise.browser.camera import photograph
from clickwise.browser.pool import Browsers
from clickwise.browser.running.episodes import Episode, Player, deciding
from clickwise.browser.running.flows import flows_in
from clickwise.browser.running.miniwob import miniwob
from clickwise.browser.running.suite import Outcome, Suite, Task, scores, scores_by_group
from clickwise.browser.running.webvoyager import JUDGE_TOKENS, judged, webvoyager
from clickwise.browser.secrets import Secrets
from clickwise.browser.serving import pages_at
from clickwise.browser.viewport import Viewport
from clickwise.data import Source, write_steps
from clickwise.data.ledger import Ledger
from clickwise.errors import InputError
from clickwise.evaluation.folder import claimed, request_in, write_json
from clickwise.models.predictor import Predictor
from clickwise.models.requests import send_all
from clickwise.reporting.live import write_junit, write_outcomes, write_replay
from clickwise.scoring import Scores, as_json
from clickwise.steps import Point, Step
from clickwise.workflows.inference import ENDPOINT, ModelOptions, load, predict

if TYPE_CHECKING:
    from clickwise.models.endpoint import Endpoint

log = logging.getLogger(__name__)

_OUTCOMES = "outcomes.jsonl"
_SECONDS_TO_RESUME = 600
_MOST_UNANSWERED_IN_A_ROW = 10


@dataclass(frozen=True)
class Ran:
    suite: str
    is_benchmark: bool
    out: Path
    metrics: Scores
    breakdown: dict[str, Scores]
    episodes: list[Outcome]


def locate(model: Predictor, page: Page, instruction: str) -> Point:
    """Where the model would act on a Playwright page, in the CSS pixels that its mouse takes."""
    screenshot = photograph(page, Secrets()).screenshot
    reply = predict(model, screenshot.encoded()[0], instruction)
    if not (reply.action and reply.action.points):
        raise InputError(f"the model gave no point for {instruction!r}, but {reply.text[:200]!r}")
    (x, y), ratio = reply.action.points[0], screenshot.size[0] / page.evaluate("innerWidth")
    return x / ratio, y / ratio


def run(
    model: str | Path | Predictor,
    *,
    url: str | Path | None = None,
    task: str | None = None,
    suite: str | Path | None = None,
    out: str | Path | None = None,
    login: str | Path | None = None,
    allow: Sequence[str] = (),
    viewport: str | None = None,
    max_steps: int | None = None,
    seeds: str | None = None,
    judge: str | None = None,
    judge_url: str | None = None,
    dismiss_dialogs: bool = False,
    show: bool = False,
    workers: int | None = None,
    page_timeout: float = 30,
    **options: Unpack[ModelOptions],
) -> Ran:
    """Carry out one task at `url`, or a suite: FLOWS.yaml, miniwob[:TASKS] or webvoyager:FILE.

    After an interruption, the same call carries on. `out` is runs/NAME by default.
    """
    with ExitStack() as stack:
        chosen = stack.enter_context(_suite(str(url or ""), task, str(suite or ""), seeds))
        chosen = _adjusted(chosen, allow, viewport, max_steps)
        referee = _judge(chosen, judge, judge_url, options)
        browsers = Browsers(workers, show, page_timeout)
        if isinstance(model, Predictor) and options:
            raise InputError(f"the model is already loaded; give {', '.join(options)} to load()")
        loaded = model if isinstance(model, Predictor) else load(model, **options)
        folder = Path(out or Path("runs", f"live-{chosen.name}")).expanduser()
        request = _request(chosen, loaded, referee, [login and str(login), dismiss_dialogs])
        _set_aside(folder, chosen)
        stack.enter_context(claimed(folder, request, "run"))
        decide = stack.enter_context(deciding(loaded, 64 if loaded.is_remote else 1))
        player = Player(chosen, decide, Path(login) if login else None, not dismiss_dialogs)
        outcomes: dict[str, Outcome] = {}
        try:
            with browsers:
                _play(player, browsers, folder, outcomes)
        except InputError as error:  # what has been done is reported all the same
            if outcomes and not referee:
                rest = {
                    t.id: Outcome(t.id, t.group, "error", str(error), retry=True)
                    for t in chosen.tasks
                }
                _written(chosen, list((rest | outcomes).values()), folder, request)
            raise
        ordered = [outcomes[each.id] for each in chosen.tasks]
        return _written(
            chosen, _judged(ordered, referee, folder) if referee else ordered, folder, request
        )


@contextmanager
def _suite(url: str, task: str | None, name: str, seeds: str | None) -> Iterator[Suite]:
    kind, _, rest = name.partition(":")
    is_flows = Path(name).suffix.lower() in (".yaml", ".yml")
    if seeds and kind.lower() != "miniwob":
        raise InputError("--seeds is for --suite miniwob; leave it out")
    if url and task and task.strip() and not name:
        with pages_at(url) as pages:
            only = Task(
                "task", pages[0], lambda agent: agent.pursue(task), texts=(task,), source=url
            )
            yield Suite("task", [only])
    elif not name or task or (url and not is_flows):
        raise InputError("give --url and --task, or else a --suite; only flows take a --url too")
    elif is_flows:
        with flows_in(Path(name).expanduser(), url) as suite:
            yield suite
    elif kind.lower() == "miniwob":
        with miniwob(rest, seeds) as suite:
            yield suite
    elif kind.lower() == "webvoyager" and rest:
        yield webvoyager(Path(rest).expanduser())
    else:
        raise InputError(f"unknown suite {name!r}; use FLOWS.yaml, miniwob or webvoyager:FILE")


def _adjusted(suite: Suite, allow: Sequence[str], viewport: str | None, steps: int | None) -> Suite:
    if steps is not None and not 1 <= steps <= 1000:
        raise InputError("make max_steps 1 to 1,000")
    Secrets(text for task in suite.tasks for text in task.texts)  # to fail before any is begun
    return replace(
        suite,
        sites=tuple(require_web(each if "://" in each else f"https://{each}") for each in allow),
        viewport=Viewport.named(viewport) if viewport else suite.viewport,
        most_steps=steps or suite.most_steps,
    )


def _judge(suite: Suite, name: str | None, url: str | None, own: ModelOptions) -> "Endpoint | None":
    if not suite.is_judged:
        if name or url:
            raise InputError("a judge is for --suite webvoyager:FILE; leave it out")
        return None
    if not (name and name.startswith(ENDPOINT) and url):
        raise InputError("WebVoyager needs a judge; add --judge openai:NAME and --judge-url")
    from clickwise.models.endpoint import Endpoint

    name = name.removeprefix(ENDPOINT)
    return Endpoint(name, url, dialect="native", max_reply_tokens=JUDGE_TOKENS)


def _request(
    suite: Suite, model: Predictor, judge: Predictor | None, rest: list[object]
) -> dict[str, Any]:
    """A folder of pages has another port each time, so a task is known by what its suite says."""
    tasks = [(each.id, each.source, each.texts, each.viewport) for each in suite.tasks]
    return {
        "model": [model.identity(), model.description()],
        "suite": suite.name,
        "tasks": hashlib.sha256(repr(tasks).encode()).hexdigest()[:32],
        "judge": judge and judge.identity(),
        "options": [str(suite.viewport), suite.most_steps, list(map(public, suite.sites)), *rest],
    }


def _set_aside(folder: Path, suite: Suite) -> None:
    """A finished or old test says nothing of the app as it is now, so its folder makes way."""
    ledger = folder / _OUTCOMES
    is_old = ledger.exists() and time.time() - ledger.stat().st_mtime > _SECONDS_TO_RESUME
    is_same_suite = (request_in(folder) or {}).get("suite") == suite.name
    if is_same_suite and not suite.is_benchmark and (is_old or (folder / "result.json").exists()):
        whole = folder.resolve()
        names = (whole.with_name(f"{whole.name}.{number}") for number in count(1))
        log.info(
            "the run before is now in %s", whole.rename(next(n for n in names if not n.exists()))
        )


def _play(player: Player, browsers: Browsers, folder: Path, outcomes: dict[str, Outcome]) -> None:
    ledger, tasks = _ledger(folder / _OUTCOMES), player.suite.tasks
    outcomes |= ledger.entries
    if outcomes:
        log.info("resuming: %d of %d tasks are already done", len(outcomes), len(tasks))
    waiting = (browsers.submit(partial(player.play, t)) for t in tasks if t.id not in outcomes)
    unanswered = 0
    for future in as_completed(waiting):
        outcome = _stored(future.result(), folder)
        outcomes[outcome.id] = outcome
        if not outcome.retry:
            ledger.add({outcome.id: outcome})
        said = "done" if outcome.status == "passed" else f"{outcome.status}: {outcome.reason}"
        log.info("%d/%d %s: %s", len(outcomes), len(tasks), outcome.id, said)
        if (unanswered := unanswered + 1 if outcome.retry else 0) == _MOST_UNANSWERED_IN_A_ROW:
            raise InputError(f"{outcome.reason}; check the server, and repeat the command")


def _ledger(path: Path) -> Ledger[Outcome]:
    return Ledger(path, lambda entry: Outcome(**entry), vars)


def _stored(episode: Episode, folder: Path) -> Outcome:
    name = episode.outcome.id
    slug = re.sub(r"[^a-z0-9]+", "-", name.lower()).strip("-")[:60]
    suffix = "" if slug == name else f"-{hashlib.sha256(name.encode()).hexdigest()[:6]}"
    place = f"episodes/{slug}{suffix}"
    write_steps(episode.steps, folder / place / "steps.jsonl")
    write_replay(folder / place / "replay.html", episode)
    return replace(episode.outcome, folder=place)


def _steps_of(outcome: Outcome, folder: Path) -> list[Step]:
    with suppress(InputError):  # it has none
        return list(Source.named(folder / str(outcome.folder) / "steps.jsonl").steps())
    return []


def _judged(outcomes: list[Outcome], judge: "Endpoint", folder: Path) -> list[Outcome]:
    ledger = _ledger(folder / "verdicts.jsonl")
    final = {each.id: each for each in outcomes} | ledger.entries

    def ask(outcome: Outcome) -> str | None:
        final[outcome.id], reply = judged(outcome, _steps_of(outcome, folder), judge)
        if final[outcome.id].retry:
            return final[outcome.id].reason
        (folder / str(outcome.folder) / "verdict.txt").write_text(reply, encoding="utf-8")
        ledger.add({outcome.id: final[outcome.id]})
        return None

    due = [each for each in outcomes if each.status == "passed" and each.id not in ledger.entries]
    send_all(ask, due, 4, judge.identity())
    return list(final.values())


def _written(suite: Suite, outcomes: list[Outcome], folder: Path, request: dict[str, Any]) -> Ran:
    groups = scores_by_group(outcomes)
    result = Ran(suite.name, suite.is_benchmark, folder, scores(outcomes), groups, outcomes)
    passed = (each for each in outcomes if each.status == "passed")
    write_steps((s for each in passed for s in _steps_of(each, folder)), folder / "passed.jsonl")
    write_junit(folder / "junit.xml", suite.name, outcomes)
    write_outcomes(folder / "report.html", f"Live run of {suite.name}", outcomes)
    record = as_json(result) | {"out": str(folder), "episodes": list(map(vars, outcomes))}
    write_json(folder / "result.json", {"version": 1, "request": request} | record)
    return result
