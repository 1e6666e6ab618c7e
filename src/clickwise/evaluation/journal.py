"""A model's answers on disk, so that none is asked for twice."""

import hashlib
import json
from dataclasses import replace
from pathlib import Path
from typing import Any

from clickwise.data.ledger import Ledger
from clickwise.models.predictor import Answer, Predictor
from clickwise.steps import Query


class Journal:
    """An answer is kept under a digest of the model, its settings and the query.

    With `any_limit`, a higher limit on a reply's tokens asks again only for those cut off.
    """

    def __init__(
        self, path: Path, model: Predictor, any_limit: bool = False, writes: bool = True
    ) -> None:
        self._writes = writes
        self._ledger, self._limit = Ledger(path, _answer, vars), model.max_reply_tokens
        settings = model.description() | ({"max_reply_tokens": None} if any_limit else {})
        self._model = json.dumps([model.identity(), settings])
        self.answers = {
            key: each
            for key, each in self._ledger.entries.items()
            if not (each.cut_off and each.limit and each.limit < self._limit)
        }
        self.used: list[Answer] = []  # one for each query so far

    def key(self, query: Query) -> str:
        asked = (query.instruction, query.history, query.goal, query.choices, query.script)
        text = json.dumps([self._model, query.screenshot.digest, query.is_question, asked])
        return hashlib.sha256(text.encode()).hexdigest()[:32]

    def add(self, answers: dict[str, Answer]) -> None:
        """A failure is not written, so that the next run tries it again."""
        kept = {key: replace(a, limit=self._limit) for key, a in answers.items() if not a.failure}
        if self._writes:
            self._ledger.add(kept)
        self.answers.update(answers)


def _answer(entry: dict[str, Any]) -> Answer:
    return Answer(seen=tuple(entry.pop("seen")), **entry)
