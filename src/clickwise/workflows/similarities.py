"""Text similarities by name, for the rewards and protocols that must be handed their model."""

from collections.abc import Mapping
from functools import cache
from typing import Any

from clickwise.errors import InputError
from clickwise.rewards import Reward, load_reward, needs_elements
from clickwise.scoring import Similarity, word_f1


@cache
def similarity_named(name: str) -> Similarity:
    """words, embedding, or embedding:MODEL for a hub id or folder other than the default."""
    kind, _, model = name.partition(":")
    if name.lower() == "words":
        return word_f1
    if kind.lower() != "embedding":
        raise InputError(f"unknown similarity {name!r}; use words, embedding or embedding:MODEL")
    from clickwise.models.embedding import DEFAULT_MODEL, EmbeddingCosine

    return EmbeddingCosine(model or DEFAULT_MODEL)


def reward_named(name: str, options: Mapping[str, Any]) -> Reward:
    if needs_elements(name) and "similarity" in options:
        options = {**options, "similarity": similarity_named(str(options["similarity"]))}
    return load_reward(name, options)
