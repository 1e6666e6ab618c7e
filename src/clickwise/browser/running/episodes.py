"""One task, from a fresh profile to its outcome."""

import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field, replace
from pathlib import Path

from clickwise.browser.chromium import Chromium, PageError
from clickwise.browser.guard import Guard, OnSites
from clickwise.browser.login import Login
from clickwise.browser.running.agent import Agent, Decide, FailedError, Turn
from clickwise.browser.running.suite import Outcome, Suite, Task
from clickwise.browser.secrets import Secrets
from clickwise.browser.tab import Profile, open_tab
from clickwise.dialects import Reply
from clickwise.models.predictor import Predictor
from clickwise.steps import Query, Screenshot, Step


class UnansweredError(Exception):
    """A request to the model failed."""


@dataclass(frozen=True)
class Episode:
    outcome: Outcome
    turns: list[Turn] = field(default_factory=list)
    steps: list[Step] = field(default_factory=list)
    last: Screenshot | None = None  # after the last action


@dataclass(frozen=True)
class Player:
    suite: Suite
    decide: Decide
    login: Path | None = None
    accept_dialogs: bool = True

    def play(self, task: Task, chromium: Chromium) -> Episode:
        suite, start = self.suite, time.monotonic()
        login = None
        if self.login and task.signed_in:  # for each task, since one may sign out
            login = Login.read(self.login, suite.tasks[0].url, chromium)
        profile = Profile(task.viewport or suite.viewport, login, (task.url,), self.accept_dialogs)
        guard = Guard(OnSites((task.url, *suite.sites)))
        secrets = None if suite.is_made_up else Secrets(task.texts)
        outcome, agent, last = Outcome(task.id, task.group, "passed"), None, None
        try:
            with open_tab(chromium, profile, guard, secrets) as tab:
                agent = Agent(tab, self.decide, suite.most_steps)
                tab.go(task.url)
                try:
                    outcome = replace(outcome, answer=task.perform(agent))
                except FailedError as error:
                    outcome = replace(outcome, status="failed", reason=str(error))
                with suppress(PageError):
                    last = tab.photograph().screenshot
        except (PageError, UnansweredError) as error:
            retry = isinstance(error, UnansweredError)
            outcome = replace(outcome, status="error", reason=str(error), retry=retry)
        if not agent:
            return Episode(outcome)
        outcome = replace(
            outcome,
            reason=outcome.reason and agent.tab.redacted(outcome.reason),
            answer=outcome.answer and agent.tab.hidden(outcome.answer),
            steps=len(agent.turns),
            seconds=round(time.monotonic() - start, 2),
        )
        tags = {"task": task.group or task.id}
        return Episode(outcome, agent.public_turns(), agent.steps(task.id, tags), last)


@contextmanager
def deciding(model: Predictor) -> Iterator[Decide]:
    """Each query is asked alone, so that no reply depends on what ran beside it."""

    def decide(query: Query) -> Reply:
        if model.is_remote:  # in the browser's own thread, which Ctrl-C does not wait for
            answer = model.answer_one(query)
        else:
            answer = one.submit(model.answer_one, query).result()
        if answer.failure:
            raise UnansweredError(f"the model's request failed ({answer.failure})")
        return model.dialect.reply(query, answer.text, model.view(query))

    with ThreadPoolExecutor(1) as one:
        yield decide
