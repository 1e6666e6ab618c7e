"""A model that answers queries, and says how likely any reply is."""

from collections.abc import Iterator, Sequence
from typing import Any

import torch
from peft import PeftModel
from torch import Tensor

from clickwise.dialects import DIALECTS, Reply, View, render_prompt
from clickwise.errors import InputError
from clickwise.models.chat import Chat
from clickwise.models.decoder import Decoder, starts
from clickwise.models.identity import hub_revision
from clickwise.models.linear import PackedLinears
from clickwise.models.sampling import Sampling, grow
from clickwise.models.settings import Settings
from clickwise.models.tree import Tree
from clickwise.models.vision import Vision
from clickwise.steps import Query

Tokens = list[int]

_SAMPLING_TOKENS = 16_384  # the most nodes that the trees of one sampling pass may grow to


class Policy:
    def __init__(self, model: Any, processor: Any, settings: Settings, dtype: torch.dtype) -> None:
        self.model = model  # a transformers model, which peft may have wrapped
        self.processor, self.settings = processor, settings
        self.dialect = DIALECTS[settings.dialect]
        self.template = settings.prompt or self.dialect.template
        self.chat = Chat(processor)
        stock = model.get_base_model() if isinstance(model, PeftModel) else model
        self.vision = Vision(stock, processor, self.chat.trunk, dtype)
        self.decoder = Decoder(stock, self.vision, dtype)
        self._packed = PackedLinears(self.decoder.layers, self.decoder.device, dtype)

    def view(self, query: Query) -> View:
        return self.vision.trunk(query.screenshot.size).view

    def prompt(self, query: Query) -> Tokens:
        """The tokens between the screenshot and the reply."""
        return self.chat.prompt(render_prompt(self.template, query))

    def read(self, query: Query, reply: Tokens) -> Reply:
        return self.dialect.read(self.chat.text(reply), self.view(query))

    def require_fit(self, query: Query, limit: int | None = None) -> None:
        """A prompt is never cut, so one that is too long is refused."""
        limit = limit or self.model.config.get_text_config().max_position_embeddings
        with query.blamed():
            trunk = self.vision.trunk(query.screenshot.size)
            if (length := len(trunk) + len(self.prompt(query))) > limit:
                raise InputError(
                    f"the prompt has {length:,} tokens, {len(trunk.image_slots):,} of them image "
                    f"tokens, and the limit is {limit:,}; lower max_pixels, or shorten the text"
                )

    def description(self) -> dict[str, Any]:
        """What someone would need to know to get the same replies."""
        return self.settings.model_dump(exclude={"version", "base"}) | {
            "prompt": self.template,
            "weights": self.model.name_or_path,
            "revision": hub_revision(self.model),
            "device": self.decoder.device.type,
            "precision": "bf16" if self.decoder.dtype == torch.bfloat16 else "fp32",
        }

    def predict(self, queries: Sequence[Query]) -> list[Reply]:
        """The most likely reply to each query."""
        for query in queries:
            self.require_fit(query)
        replies = self.sample(queries, Sampling(max_tokens=self.settings.max_reply_tokens))
        return [self.read(query, reply) for query, [reply] in zip(queries, replies, strict=True)]

    @torch.no_grad()
    def sample(
        self, queries: Sequence[Query], sampling: Sampling, seed: int = 0
    ) -> list[list[Tokens]]:
        """A group of replies to each query. The draws do not depend on how queries are packed."""
        shape = len(queries), sampling.count, sampling.max_tokens
        draws = torch.rand(shape, generator=torch.Generator().manual_seed(seed))
        groups: list[list[Tokens]] = [[] for _ in queries]
        growth = sampling.count * sampling.max_tokens
        with self._packed.in_use():
            for pack in self._even_packs(queries, growth):
                trees, places = self._trees([(queries[i], self.prompt(queries[i])) for i in pack])
                order = [index for _, index in sorted(zip(places, pack, strict=True))]
                stop = self.chat.stop
                replies = grow(self.decoder, trees, sampling, stop, draws[order].flatten(0, 1))
                for number, reply in enumerate(replies):
                    groups[order[number // sampling.count]].append(reply)
        return groups

    def log_probs(
        self,
        queries: Sequence[Query],
        groups: Sequence[Sequence[Tokens]],
        temperature: float = 1.0,
        also: Sequence[int] = (),
    ) -> Tensor:
        """[reply tokens, 1 + len(also)], reply after reply, in one packed pass.

        Column 0 is for the reply's own token; the rest, for each of `also` in its place.
        """
        texts = []
        replies: list[Tokens] = []
        for query, group in zip(queries, groups, strict=True):
            prompt = self.prompt(query)
            texts += [(query, prompt + reply[:-1]) for reply in group]  # nothing follows the last
            replies += group
        trees, places = self._trees(texts)
        offsets = starts(trees)
        nodes = [
            offsets[tree] + node
            for (tree, text), reply in zip(places, replies, strict=True)
            for node in trees[tree].paths[text][-len(reply) :]
        ]
        tokens = [[token, *also] for reply in replies for token in reply]
        hidden = self.decoder.run_trees(trees, self.decoder.attention(trees))
        return self.decoder.log_probs(
            hidden, torch.tensor(nodes), torch.tensor(tokens), temperature
        )

    def packs(
        self, queries: Sequence[Query], reply_tokens: Sequence[int], budget: int
    ) -> Iterator[list[int]]:
        """Indices of queries that fit one pass: a screenshot, and `budget` tokens more."""
        on_screenshot: dict[str, list[int]] = {}
        for index, query in enumerate(queries):
            on_screenshot.setdefault(query.screenshot.digest, []).append(index)
        pack: list[int] = []
        used = 0
        for indices in on_screenshot.values():
            trunk = len(self.vision.trunk(queries[indices[0]].screenshot.size))
            used += trunk if pack else 0
            for index in indices:
                cost = len(self.prompt(queries[index])) + reply_tokens[index]
                if pack and used + cost > budget:
                    yield pack
                    pack, used = [], 0
                pack.append(index)
                used += cost
        if pack:
            yield pack

    def _even_packs(self, queries: Sequence[Query], growth: int) -> Iterator[list[int]]:
        """Sampling pads every tree to the largest, so only trunks of like length go together."""
        alike: dict[int, list[int]] = {}
        for index, query in enumerate(queries):
            length = len(self.vision.trunk(query.screenshot.size))
            alike.setdefault(length.bit_length(), []).append(index)
        for indices in alike.values():
            own = [queries[index] for index in indices]
            for pack in self.packs(own, [growth] * len(own), _SAMPLING_TOKENS):
                yield [indices[index] for index in pack]

    def _trees(self, texts: list[tuple[Query, Tokens]]) -> tuple[list[Tree], list[tuple[int, int]]]:
        """A tree for each screenshot, and where each text went: which tree, which of its paths."""
        numbers: dict[str, int] = {}
        members: list[list[tuple[Query, Tokens]]] = []
        places = []
        for query, text in texts:
            number = numbers.setdefault(query.screenshot.digest, len(members))
            if number == len(members):
                members.append([])
            places.append((number, len(members[number])))
            members[number].append((query, text))
        trees = []
        for own in members:
            screenshot = own[0][0].screenshot
            trees.append(Tree(screenshot, self.vision.trunk(screenshot.size), [t for _, t in own]))
        return trees, places
