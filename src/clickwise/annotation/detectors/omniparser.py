"""A client for OmniParser V2's own server, omnitool/omniparserserver in its repository."""

import base64
from typing import Annotated
from urllib.parse import unquote, urlsplit

import urllib3
from pydantic import AfterValidator, BaseModel, FiniteFloat, ValidationError

from clickwise.annotation.detectors import DetectionError, Elements
from clickwise.errors import InputError, explain
from clickwise.models.predictor import public_address
from clickwise.models.requests import require_sound
from clickwise.steps import BOX_LAYOUTS, Element, Screenshot
from clickwise.steps.screenshot import as_png

NAME = "omniparser"

_Fraction = Annotated[FiniteFloat, AfterValidator(lambda value: min(max(value, 0), 1))]


class _Item(BaseModel):
    type: str  # "text" or "icon"
    bbox: tuple[_Fraction, _Fraction, _Fraction, _Fraction]  # corners
    content: str | None = None  # the text that it read, or its caption for an icon


class _Parsed(BaseModel):
    parsed_content_list: list[_Item]


class OmniParser:
    """The server takes one screenshot at a time, so more in flight would only time out."""

    def __init__(
        self, url: str | None, concurrency: int = 2, timeout: float = 120, retries: int = 3
    ) -> None:
        require_sound(concurrency, timeout, retries)
        address = public_address(url or "", "--detector-url, as in http://localhost:8000")
        self._address = address.removesuffix("/parse")
        self.identity, self.concurrency = f"{NAME} at {self._address}", concurrency
        given = urlsplit(url or "")
        self._url = f"{self._address}/parse/{'?' * bool(given.query)}{given.query}"
        self._pool = urllib3.PoolManager(
            headers=urllib3.make_headers(
                basic_auth=unquote(given.netloc.rpartition("@")[0]) or None
            ),
            maxsize=concurrency,
            timeout=timeout,
            retries=urllib3.Retry(
                retries,
                allowed_methods=None,
                status_forcelist=(429, 500, 502, 503, 504),
                backoff_factor=0.5,
                raise_on_status=False,
            ),
        )

    def detect(self, screenshot: Screenshot) -> Elements:
        body = {"base64_image": base64.b64encode(as_png(screenshot.pixels())).decode()}
        try:
            response = self._pool.request("POST", self._url, json=body, redirect=False)
        except urllib3.exceptions.HTTPError as error:
            raise DetectionError(type(getattr(error, "reason", error)).__name__) from None
        if response.status in (401, 403, 404, 405):
            raise InputError(
                f"{self._address} refused (HTTP {response.status}); check --detector-url"
            )
        if response.status != 200:
            raise DetectionError(f"HTTP {response.status}")
        try:
            items = _Parsed.model_validate_json(response.data).parsed_content_list
            return tuple(_element(item, screenshot) for item in items)
        except ValidationError as error:
            raise DetectionError(f"not OmniParser's answer: {explain(error, ())}") from None


def _element(item: _Item, screenshot: Screenshot) -> Element:
    corners = BOX_LAYOUTS["fractions"](*item.bbox, screenshot.size)
    (left, right), (top, bottom) = (sorted(round(e, 1) for e in corners[i::2]) for i in (0, 1))
    name = " ".join((item.content or "").split()) or None
    return Element((left, top, right, bottom), role=item.type, name=name, detector=NAME)
