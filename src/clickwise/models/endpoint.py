"""A model behind an OpenAI-compatible endpoint."""

import base64
import json
import logging
import os
import random
from collections.abc import Sequence
from dataclasses import replace
from typing import Any
from urllib.parse import parse_qsl, urlsplit

import openai
from PIL import Image

from clickwise.dialects import View, published_dialect
from clickwise.dialects.frames import RESIZED
from clickwise.errors import InputError
from clickwise.models.predictor import Answer, Deliver, Predictor, public_address
from clickwise.models.requests import require_sound, send_all
from clickwise.models.settings import Settings, unknown_dialect
from clickwise.steps import Query, Size
from clickwise.steps.screenshot import as_png

log = logging.getLogger(__name__)

_BAD_REQUESTS = ("HTTP 400", "HTTP 413", "HTTP 422")
_BROKEN_OFF = ("error", "abort", "content_filter")


class Endpoint(Predictor):
    """Each image is sent at the size that the model will see, so no server need resize it."""

    is_remote = True

    def __init__(
        self,
        name: str,
        base_url: str | None = None,
        concurrency: int = 8,
        timeout: float = 120,
        retries: int = 3,
        **overrides: object,
    ) -> None:
        self._address = public_address(base_url or "")
        require_sound(concurrency, timeout, retries)
        own = published_dialect(name)
        if not (dialect := overrides.get("dialect") or own):
            raise InputError(f"openai:{name}: {unknown_dialect()}")
        super().__init__(Settings.load(None, overrides | {"dialect": dialect}, own))
        self._name, self._concurrency = name, concurrency
        self._key = os.environ.get("OPENAI_API_KEY", "").strip() or "none"  # the client wants one
        parts = urlsplit(base_url or "")
        self._client = openai.OpenAI(
            base_url=parts._replace(query="", fragment="").geturl(),
            default_query=dict(parse_qsl(parts.query)),
            api_key=self._key,
            timeout=timeout,
            max_retries=retries,
        )
        self._warned = False

    def view(self, query: Query) -> View:
        return self.dialect.assume_view(query.screenshot.size, self.settings.max_pixels)

    def identity(self) -> str:
        return f"{self._name} at {self._address}"

    def description(self) -> dict[str, Any]:
        own = self.dialect.resize.max_pixels if self.dialect.resize else None
        return super().description() | {
            "max_pixels": self.settings.max_pixels or own,
            "weights": f"openai:{self._name}",
            "base_url": self._address,
        }

    def answer(self, queries: Sequence[Query], deliver: Deliver) -> None:
        def ask(index: int) -> str | None:
            """What is wrong with the server, if it is not just this request that it refuses."""
            deliver({index: (answer := self.answer_one(queries[index]))})
            return None if str(answer.failure).startswith(_BAD_REQUESTS) else answer.failure

        # Shuffled, so that a run of screenshots that break the server cannot block all the rest.
        place = {query.screenshot.digest: random.random() for query in queries}
        order = sorted(range(len(queries)), key=lambda i: place[queries[i].screenshot.digest])
        send_all(ask, order, self._concurrency, self._address)

    def answer_one(self, query: Query) -> Answer:
        view = self.view(query)
        with query.blamed():
            image = query.screenshot.pixels().resize(view.seen, Image.Resampling.BICUBIC)
        answer, prompt_tokens = self.complete(self.messages(query, image_part(image)), view.seen)
        return replace(answer, shrunk=self._was_shrunk(view, prompt_tokens))

    def complete(self, messages: Any, seen: Size, **sampling: Any) -> tuple[Answer, object]:
        """The greedy reply to any chat, and the number of tokens that the server counted in it."""
        response = None
        try:
            response = self._client.chat.completions.create(
                model=self._name,
                messages=messages,
                temperature=0,
                max_tokens=self.max_reply_tokens,
                **sampling,
            )
            text, ending = _text(response.choices[0].message), response.choices[0].finish_reason
        except (openai.AuthenticationError, openai.NotFoundError) as error:
            raise InputError(
                f"{self._address} refused ({self._cause(error)}); check --base-url, the model's "
                "name and OPENAI_API_KEY"
            ) from None
        except openai.APIStatusError as error:
            return Answer("", seen, self._cause(f"HTTP {error.status_code}: {error.body}")), None
        except openai.OpenAIError as error:
            return Answer("", seen, self._cause(error)), None
        except (AttributeError, TypeError, LookupError, ValueError):
            said = getattr(response, "error", None) or "no reply in it"
            return Answer("", seen, self._cause(f"not a chat completion: {said}")), None
        if ending in _BROKEN_OFF:
            return Answer("", seen, f"the server broke the reply off: {ending}"), None
        served = " ".join(
            str(each) for each in (response.model, response.system_fingerprint) if each
        )
        answer = Answer(text, seen, revision=served, cut_off=ending == "length")
        return answer, getattr(response.usage, "prompt_tokens", None)

    def _cause(self, error: object) -> str:
        text = str(error) if self._key == "none" else str(error).replace(self._key, "[the key]")
        return " ".join(text.encode(errors="replace").decode().split())[:300]

    def _was_shrunk(self, view: View, prompt_tokens: object) -> bool:
        """A server with a lower pixel cap than ours shifts a frame of resized pixels."""
        expected = view.seen[0] * view.seen[1] // 28**2
        too_few = isinstance(prompt_tokens, int) and 0 < prompt_tokens < expected
        if (shrunk := too_few and self.dialect.frame is RESIZED) and not self._warned:
            self._warned = True
            log.warning(
                f"the server counted {prompt_tokens} tokens for a prompt whose image alone has "
                f"{expected}, so it shrinks images and points will be off; "
                "set --max-pixels to its own cap"
            )
        return shrunk


def image_part(image: Image.Image) -> dict[str, Any]:
    url = f"data:image/png;base64,{base64.b64encode(as_png(image)).decode()}"
    return {"type": "image_url", "image_url": {"url": url}}


def _text(message: Any) -> str:
    """With any tool call that the server took out of the reply put back."""
    calls = (
        f'<tool_call>\n{{"name": {json.dumps(call.function.name)}, '
        f'"arguments": {call.function.arguments}}}\n</tool_call>'
        for call in message.tool_calls or ()
    )
    content = message.content
    parts = [each.get("text") for each in content] if isinstance(content, list) else [content]
    text = "\n".join(filter(None, [*parts, *calls]))
    return text.encode(errors="replace").decode()  # no file can hold half a character
