"""Supervised fine-tuning: cross-entropy on each step's right reply."""

import torch
from torch import Tensor

from clickwise.dialects.grammars import native, uiloop
from clickwise.errors import InputError
from clickwise.models.policy import Policy
from clickwise.steps import Step
from clickwise.training.learner import Learner
from clickwise.training.outcome import Outcome
from clickwise.training.recipe import Recipe
from clickwise.training.schedule import Batch


class Sft:
    def __init__(self, policy: Policy, learner: Learner, recipe: Recipe) -> None:
        self._policy, self._learner, self._recipe = policy, learner, recipe
        self._digits = policy.chat.digits() if recipe.label_spread else []
        dialect = policy.dialect
        if self._digits and (dialect.grammar not in (native, uiloop) or dialect.frame.decimals):
            raise InputError("label_spread needs the fixed digits of native or uiloop; set it to 0")

    def step(self, batch: Batch) -> Outcome:
        policy, steps = self._policy, batch.steps
        replies, labels = zip(*map(self._target, steps), strict=True)
        lengths = [len(reply) for reply in replies]
        total = 0.0
        for pack in policy.packs(steps, lengths, self._recipe.micro_batch_tokens):
            groups = [[replies[index]] for index in pack]
            log_probs = policy.log_probs([steps[i] for i in pack], groups, also=self._digits)
            shares = torch.cat([labels[index] for index in pack]).to(log_probs.device)
            loss = -(shares * log_probs).sum() / sum(lengths)
            loss.backward()
            total += loss.item()
        return Outcome({"loss": total, "grad_norm": self._learner.update(batch.learning_rate)})

    def _target(self, step: Step) -> tuple[list[int], Tensor]:
        """The reply's tokens, and at each the label's share for that token, then for each digit."""
        dialect, chat, view = self._policy.dialect, self._policy.chat, self._policy.view(step)
        text = dialect.target(step, view)
        reply = chat.reply(text)
        labels = torch.zeros(len(reply), 1 + len(self._digits))
        labels[:, 0] = 1
        if self._digits and not step.is_question:
            token_at = {span: index for index, span in enumerate(chat.token_spans(text))}
            for axis, (start, end) in enumerate(native.coordinates(text)):
                tokens = [token_at.get((at, at + 1), -1) for at in range(start, end)]
                if -1 in tokens:
                    raise InputError("this tokenizer joins digits together; set label_spread=0")
                spread = self._recipe.label_spread * dialect.frame.extent(view)[axis % 2]
                labels[tokens, 0] = 0
                labels[tokens, 1:] = soft_digits(text[start:end], spread)
        return reply, labels


def soft_digits(coordinate: str, spread: float) -> Tensor:
    """[digits, 10]: a Gaussian around the coordinate, as each digit's odds given those before it.

    A near miss then costs less than a far one, which plain cross-entropy cannot tell apart.
    """
    mass = (-0.5 * ((torch.arange(10 ** len(coordinate)) - int(coordinate)) / spread) ** 2).exp()
    rows = []
    for digit in coordinate:
        by_digit = mass.view(10, -1)
        rows.append(by_digit.sum(dim=1) / mass.sum())
        mass = by_digit[int(digit)]
    return torch.stack(rows)
