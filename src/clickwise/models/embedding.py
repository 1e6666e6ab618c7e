"""How alike two texts are in meaning, by a sentence-embedding model."""

from functools import lru_cache

import torch
import transformers
from torch import Tensor
from transformers import AutoModel, AutoTokenizer

from clickwise.errors import InputError

DEFAULT_MODEL = "sentence-transformers/all-MiniLM-L6-v2"
_MOST_TOKENS = 256


class EmbeddingCosine:
    """Mean-pooled, on the CPU. Each text is embedded alone, so no score depends on a batch."""

    def __init__(self, model: str) -> None:
        transformers.logging.disable_progress_bar()
        try:
            self._tokenizer = AutoTokenizer.from_pretrained(model, trust_remote_code=False)
            self._model = AutoModel.from_pretrained(
                model, dtype=torch.float32, use_safetensors=True, trust_remote_code=False
            ).eval()
        except (OSError, ValueError) as error:
            cause = str(error).strip().splitlines()[0]
            raise InputError(
                f"{model}: cannot be loaded ({cause}); name a sentence-embedding model"
            ) from error
        self._vector = lru_cache(maxsize=65_536)(self._embed)

    def __call__(self, first: str, second: str) -> float:
        """From 0 to 1: a negative cosine counts as none, and so does a blank text."""
        first, second = first.strip(), second.strip()
        if first == second or not first or not second:
            return float(first == second)
        return (self._vector(first) @ self._vector(second)).clamp(0, 1).item()

    @torch.no_grad()
    def _embed(self, text: str) -> Tensor:
        tokens = self._tokenizer(
            text, truncation=True, max_length=_MOST_TOKENS, return_tensors="pt"
        )
        mean = self._model(**tokens).last_hidden_state[0].mean(dim=0)
        return torch.nn.functional.normalize(mean, dim=0)
