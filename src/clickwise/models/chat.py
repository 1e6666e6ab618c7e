"""A model's chat template, cut at the places where the image, the prompt and the reply go."""

from typing import Any

from clickwise.errors import InputError

_PROMPT, _REPLY = "PROMPT_GOES_HERE", "REPLY_GOES_HERE"
_THINK = "<think>"


class Chat:
    """Prompts and replies are tokenized as plain text: they cannot spell a special token."""

    def __init__(self, processor: Any) -> None:
        self._tokenizer = tokenizer = processor.tokenizer
        ask = {"role": "user", "content": [{"type": "image"}, {"type": "text", "text": _PROMPT}]}
        answer = {"role": "assistant", "content": [{"type": "text", "text": _REPLY}]}
        asked = processor.apply_chat_template([ask], add_generation_prompt=True, tokenize=False)
        answered = processor.apply_chat_template([ask, answer], tokenize=False)

        self.trunk, _, cue = asked.partition(_PROMPT)  # the trunk holds the image's placeholder
        if processor.image_token not in self.trunk:
            raise InputError("the chat template puts the image after the text; use another")
        self._cue: list[int] = tokenizer.encode(cue, add_special_tokens=False)
        before, _, after = answered.partition(_REPLY)
        self.stop: int = tokenizer.encode(after, add_special_tokens=False)[0]
        self._opens_reasoning = cue.rstrip().endswith(_THINK)
        if self._opens_reasoning:
            self._lead = "</think>"
        else:
            self._lead = before.removeprefix(asked) if before.startswith(asked) else ""

    def prompt(self, text: str) -> list[int]:
        """The tokens from the end of the trunk to the start of the reply."""
        return self._encode(text)["input_ids"] + self._cue

    def reply(self, text: str) -> list[int]:
        return [*self._encode(self._lead + text)["input_ids"], self.stop]

    def token_spans(self, text: str) -> list[tuple[int, int]]:
        """The characters of `text` that each token of its reply spells, the stop token aside."""
        spans = self._encode(self._lead + text, return_offsets_mapping=True)["offset_mapping"]
        return [(start - len(self._lead), end - len(self._lead)) for start, end in spans]

    def digits(self) -> list[int]:
        return self._tokenizer.convert_tokens_to_ids(list("0123456789"))

    def text(self, reply: list[int]) -> str:
        """The whole reply, with any tag that the template opened for it."""
        spoken = reply[:-1] if reply[-1] == self.stop else reply
        text = self._tokenizer.decode(spoken, clean_up_tokenization_spaces=False)
        return _THINK + text if self._opens_reasoning else text.strip()

    def _encode(self, text: str, **options: bool) -> Any:
        return self._tokenizer(text, add_special_tokens=False, split_special_tokens=True, **options)
