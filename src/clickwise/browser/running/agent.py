"""The loop: look, decide, act, wait."""

import re
from collections.abc import Callable
from dataclasses import dataclass, field, replace

from clickwise.browser.addresses import speaks_of_login
from clickwise.browser.chromium import PageError
from clickwise.browser.running.acting import CannotActError, act
from clickwise.browser.tab import Tab
from clickwise.dialects import Reply
from clickwise.steps import Action, Query, Step

Decide = Callable[[Query], Reply]

_ENDINGS = ("done", "answer", "refuse")


class FailedError(Exception):
    """The task was not achieved, for this reason."""


@dataclass(frozen=True)
class Turn:
    query: Query
    page: str
    reply: str
    action: Action | None
    fault: str | None = None  # why it was not carried out
    events: tuple[str, ...] = ()

    def __str__(self) -> str:
        """As a line of history."""
        notes = [f"failed: {self.fault}"] if self.fault else self.events
        return f"{self.action}" + (f" ({', '.join(notes)})" if notes else "")


@dataclass
class Agent:
    tab: Tab
    decide: Decide
    most_steps: int  # for one goal or instruction
    turns: list[Turn] = field(default_factory=list)

    def pursue(self, goal: str, is_over: Callable[[], bool] = lambda: False) -> str | None:
        """Act until the model says that it is done, and give its answer, if it has one."""
        start = len(self.turns)
        for _step in range(self.most_steps):
            action = self._turn(goal, tuple(map(str, self.turns[start:])))
            if action.type in _ENDINGS or is_over():
                return action.text if action.type in _ENDINGS else None
        raise FailedError(f"not done after {self.most_steps} steps")

    def follow(self, instruction: str) -> None:
        """Take one action. A scroll or a wait that was not asked for only leads up to it."""
        for _step in range(self.most_steps):
            action = self._turn(instruction, ())
            if fault := self.turns[-1].fault:
                raise FailedError(f"{action}: {fault}")
            if action.type in _ENDINGS:
                raise FailedError(f"the model said {action.type}, and did nothing")
            is_asked = re.match(rf"\W*{action.type}\b", instruction, re.IGNORECASE)
            if action.type not in ("scroll", "wait") or is_asked:
                return
        raise FailedError(f"still looking after {self.most_steps} steps")

    def steps(self, episode: str, tags: dict[str, str]) -> list[Step]:
        """What was carried out, to be trained on."""
        return [
            Step(
                turn.query.screenshot,
                turn.query.instruction,
                turn.action,
                history=turn.query.history,
                id=f"{episode}-{index}",
                episode=episode,
                tags=tags | {"page": turn.page},
            )
            for index, turn in enumerate(self.public_turns())
            if turn.action and not turn.fault
        ]

    def public_turns(self) -> list[Turn]:
        if not (secrets := self.tab.secrets):
            return self.turns
        return [
            replace(
                turn,
                query=secrets.hidden_in_query(turn.query),
                page=secrets.hidden(turn.page),
                reply=secrets.hidden(turn.reply),
                action=turn.action and secrets.hidden_in_action(turn.action),
                fault=turn.fault and secrets.hidden(turn.fault),
                events=tuple(map(secrets.hidden, turn.events)),
            )
            for turn in self.turns
        ]

    def _require_login(self, turn: Turn) -> None:
        """Being sent to sign in is an expiry, unless that is what the task has asked for."""
        asked = " ".join(each.query.instruction + each.page for each in self.turns)
        is_expected = speaks_of_login(asked) or self.tab.address() == turn.page
        if (login := self.tab.profile.login) and not is_expected and self.tab.is_turned_away():
            raise login.expired(self.tab.address())

    def _turn(self, instruction: str, history: tuple[str, ...]) -> Action:
        tab = self.tab
        if tab.barrier() == "verification":
            raise PageError("the page asks for human verification")
        page, address = tab.page, tab.address()
        query = Query(tab.photograph().screenshot, instruction, history=history)
        reply = self.decide(query)
        action = reply.action and reply.action.without_stray_points()
        turn = Turn(query, address, reply.text, action, _fault(reply, action))
        self.turns.append(turn)
        if not action:
            raise FailedError(f"the reply has no action ({reply.error})")
        if action.type == "refuse":
            raise FailedError("the model refused")
        if not turn.fault and action.type not in _ENDINGS:
            try:
                act(tab, page, action)
            except CannotActError as error:
                turn = replace(turn, fault=str(error))
            self._require_login(turn)
        self.turns[-1] = replace(turn, events=tuple(map(tab.redacted, tab.news())))
        return action


def _fault(reply: Reply, action: Action | None) -> str | None:
    if not action:
        return reply.error
    width, height = reply.view.screen
    if not all(0 <= x <= width and 0 <= y <= height for x, y in action.points):
        return "that point is off the screen"
    return action.fault
