"""Values that must reach no model, dataset, log or report."""

import os
import re
from collections.abc import Iterable
from dataclasses import replace
from typing import TypeVar
from urllib.parse import quote, quote_plus, unquote

from clickwise.browser.addresses import MASK, public
from clickwise.errors import InputError
from clickwise.steps import Action, Query, Step

Q = TypeVar("Q", bound=Query)

PASSWORD = "${PASSWORD}"
SECRET_NAME = re.compile("pass|secret|token|key|auth|session|jwt", re.IGNORECASE)
_VARIABLE = re.compile(r"\$\{([A-Za-z_][A-Za-z0-9_]*)\}")
_PIECE = re.compile(r"[\w.~+/=%-]{8,}")
_SHORT = 8  # a shorter value is hidden only as a whole word


class Secrets:
    """Each value, with what is written in its place."""

    def __init__(self, texts: Iterable[str] = ()) -> None:
        """Only the variables that these texts name, as ${NAME}, can ever be typed."""
        self._variables: dict[str, str] = {}
        self._stand_ins: dict[str, str] = {}
        self._pattern: re.Pattern[str] | None = None
        for variable in (each for text in texts for each in _VARIABLE.finditer(text)):
            if not (value := os.environ.get(variable[1])):
                raise InputError(f"{variable[0]} is to be typed; set that environment variable")
            self._variables[variable[0]] = value
            self.add(value, variable[0])

    def add(self, value: str, stand_in: str = PASSWORD) -> None:
        if value.strip() and value not in self._stand_ins:
            for form in (value, " ".join(value.split()), quote(value, safe=""), quote_plus(value)):
                self._stand_ins.setdefault(form, stand_in)
            self._pattern = None

    def add_tokens(self, stored: Iterable[str], are_suspect: bool) -> None:
        """The parts of stored values that look like tokens, and not like settings."""
        for piece in (each for value in stored for each in _PIECE.findall(unquote(value))):
            is_mixed = re.search(r"\d", piece) and re.search("[A-Za-z]", piece)
            if (is_mixed and (are_suspect or len(piece) >= 20)) or (
                are_suspect and len(piece) >= 24
            ):
                self.add(piece, MASK)

    def allow(self, value: str) -> None:
        """A password that is also the user's name would be given away by hiding that name."""
        self._stand_ins.setdefault(value, value)

    def filled(self, text: str) -> str:
        """As it is to be typed."""
        return _VARIABLE.sub(lambda each: self._variables.get(each[0], each[0]), text)

    def hidden(self, text: str) -> str:
        if not self._stand_ins:
            return text
        if not self._pattern:
            values = sorted(self._stand_ins, key=len, reverse=True)
            forms = (
                re.escape(each) if len(each) >= _SHORT else rf"(?<!\w){re.escape(each)}(?!\w)"
                for each in values
            )
            self._pattern = re.compile("|".join([_VARIABLE.pattern, *forms]))
        return self._pattern.sub(lambda each: self._stand_ins.get(each[0], each[0]), text)

    def are_in(self, text: str) -> bool:
        return self.hidden(text) != text

    def redacted(self, text: str) -> str:
        """As it may be written down: with no known secret, and nothing that looks like a token."""
        return public(self.hidden(text))

    def is_public(self, text: str) -> bool:
        return self.redacted(text) == text

    def hidden_in(self, step: Step) -> Step:
        """A password may be learnt only after the steps that mention it."""
        return replace(self.hidden_in_query(step), action=self.hidden_in_action(step.action))

    def hidden_in_query(self, query: Q) -> Q:
        history = tuple(map(self.hidden, query.history))
        return replace(query, instruction=self.hidden(query.instruction), history=history)

    def hidden_in_action(self, action: Action) -> Action:
        return replace(action, text=action.text and self.hidden(action.text))
