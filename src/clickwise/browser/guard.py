"""What a browser may send, and where it may go.

This listens to the whole browser, because a page's own routes see no redirect and no worker.
"""

from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from typing import Any, NamedTuple, Protocol

from playwright.sync_api import Browser, BrowserContext, CDPSession, Error, WebSocketRoute

from clickwise.browser.addresses import (
    is_waived,
    looks_destructive,
    matches,
    on_site,
    origin,
    path_of,
    public,
)

_ASSETS = ("Script", "Stylesheet", "Image", "Font", "Media")
_NO_FORMS = """addEventListener("submit", (event) => {
    event.preventDefault();
    event.stopImmediatePropagation();
}, true);
HTMLFormElement.prototype.submit = () => {};"""


class Request(NamedTuple):
    method: str
    url: str
    kind: str  # as Chromium names resources; "Embedded" for the first document of a frame


class Rule(Protocol):
    def allows(self, request: Request) -> bool: ...


@dataclass(frozen=True)
class OnSites:
    """Anything may be sent, but pages come only from these sites."""

    sites: tuple[str, ...]

    def allows(self, request: Request) -> bool:
        return request.kind != "Document" or self.includes(request.url)

    def includes(self, url: str) -> bool:
        return any(on_site(url, site) for site in self.sites)


@dataclass(frozen=True)
class ReadOnly:
    """Nothing that could change the app, and no page from another origin."""

    starts: tuple[str, ...]
    allowed: tuple[str, ...] = ()  # patterns of the requests that may be sent all the same
    skipped: tuple[str, ...] = ()  # patterns of further addresses to keep away from

    def allows(self, request: Request) -> bool:
        method, url, kind = request
        if kind == "Document" and not self.includes(url):
            return False
        if matches(url, self.skipped):
            return False
        if is_waived(url, self.allowed) or (method == "GET" and url in self.starts):
            return True
        is_asset = kind in _ASSETS and "." in path_of(url).partition("?")[0].rpartition("/")[2]
        return method in ("GET", "HEAD") and (is_asset or not looks_destructive(path_of(url)))

    def includes(self, url: str) -> bool:
        return origin(url) in map(origin, self.starts)


class Guard:
    def __init__(self, rule: Rule) -> None:
        self.rule = rule
        self.blocked: Counter[str] = Counter()  # by method and address
        self.last_page: str | None = None  # that it kept the browser from
        self._frames: set[str] = set()
        self._embedding: set[str] = set()  # requests for a frame's first document

    @contextmanager
    def on(self, browser: Browser) -> Iterator[None]:
        session = browser.new_browser_cdp_session()
        session.on("Fetch.requestPaused", lambda event: self._decide(session, event))
        session.send("Fetch.enable")
        try:
            yield
        finally:
            with suppress(Error):
                session.detach()

    def extend_to(self, context: BrowserContext) -> None:
        """A form that uses GET, or a socket, can change an app too."""
        if isinstance(self.rule, ReadOnly):
            context.add_init_script(_NO_FORMS)
            context.route_web_socket(lambda url: True, self._socket)

    def _socket(self, route: WebSocketRoute) -> None:
        if self._passes(Request("WebSocket", route.url, "WebSocket")):
            route.connect_to_server()

    def _decide(self, session: CDPSession, event: dict[str, Any]) -> None:
        kind, sent, paused = event["resourceType"], event["request"], event["requestId"]
        if kind == "Document" and self._is_embedded(session, event):
            kind = "Embedded"
        with suppress(Error):  # its page has closed
            if self._passes(Request(sent["method"], sent["url"], kind)):
                session.send("Fetch.continueRequest", {"requestId": paused})
            else:  # an aborted navigation leaves the page as it was
                session.send("Fetch.failRequest", {"requestId": paused, "errorReason": "Aborted"})

    def _passes(self, request: Request) -> bool:
        if not (allowed := self.rule.allows(request)):
            address = public(request.url.partition("?")[0])
            self.blocked[f"{request.method} {address}"] += 1
            if request.kind == "Document":
                self.last_page = address
        return allowed

    def _is_embedded(self, session: CDPSession, event: dict[str, Any]) -> bool:
        is_first = event["frameId"] not in self._frames
        self._frames.add(event["frameId"])
        if not (is_first or event.get("redirectedRequestId") in self._embedding):
            return False
        with suppress(Error):  # only tabs, and frames in a process of their own, are targets
            target = session.send("Target.getTargetInfo", {"targetId": event["frameId"]})
            if target["targetInfo"]["type"] != "iframe":
                return False
        self._embedding.add(event["requestId"])
        return True
