"""A model's answers on disk, so that none is asked for twice."""

import hashlib
import json
from pathlib import Path
from typing import Any

from clickwise.data.ledger import Ledger
from clickwise.models.predictor import Answer, Predictor
from clickwise.steps import Query


class Journal:
    """An answer is kept under a digest of the model, its settings and the query."""

    def __init__(self, path: Path, model: Predictor) -> None:
        self._ledger = Ledger(path, _answer, vars)
        self._model = json.dumps([model.identity(), model.description()])
        self.answers = self._ledger.entries
        self.used: list[Answer] = []  # one for each query so far

    def key(self, query: Query) -> str:
        asked = (query.instruction, query.history, query.goal, query.choices, query.script)
        text = json.dumps([self._model, query.screenshot.digest, query.is_question, asked])
        return hashlib.sha256(text.encode()).hexdigest()[:32]

    def add(self, answers: dict[str, Answer]) -> None:
        """A failure is not written, so that the next run tries it again."""
        self._ledger.add({key: each for key, each in answers.items() if not each.failure})
        self.answers.update(answers)


def _answer(entry: dict[str, Any]) -> Answer:
    return Answer(seen=tuple(entry.pop("seen")), **entry)
