"""Carrying an action out. Here screenshot pixels become CSS pixels."""

from contextlib import suppress

from playwright.sync_api import ElementHandle, Error, Page

from clickwise.browser.guard import OnSites
from clickwise.browser.scripts import script
from clickwise.browser.tab import Tab
from clickwise.browser.viewport import SCROLL_SHARE
from clickwise.steps import Action, Point, chord, keys_of

_WAYS = {"up": (0, -1), "down": (0, 1), "left": (-1, 0), "right": (1, 0)}
_KEYS = {
    "ctrl": "ControlOrMeta",
    "cmd": "ControlOrMeta",
    "command": "ControlOrMeta",
    "win": "Meta",
    "option": "Alt",
    "del": "Delete",
    "page_up": "PageUp",
    "page_down": "PageDown",
    **{name: f"Arrow{way.title()}" for way in _WAYS for name in (way, f"arrow{way}")},
}
_TAKES_TEXT = "field => field.matches(':read-write')"
_ENTRY = """(list, wanted) => {
    const folded = (text) => text.replace(/\\s+/g, " ").trim().toLowerCase();
    const options = [...(list.options ?? [])].filter((each) => !each.disabled);
    const entry = options.find((each) => each.label === wanted)
        ?? options.find((each) => folded(each.label) === folded(wanted));
    return list.options ? (entry?.index ?? -1) : null;
}"""


class CannotActError(Exception):
    """The page is as it was, so the model may try something else."""


def act(tab: Tab, page: Page, action: Action) -> None:
    """`page` is the one that the model was shown."""
    ratio = tab.profile.viewport.ratio
    points = [(x / ratio, y / ratio) for x, y in action.points]
    with tab.watched():
        with suppress(Error):
            page.wait_for_timeout(0)  # to hear of what happened while the model thought
        if page is not tab.page:
            raise CannotActError("another tab has taken its place")
        try:
            _act(tab, action, points)
        except Error:
            if not (page.is_closed() and page.context.pages):  # a pop-up may close itself
                raise
    if action.type == "home":
        tab.home()
    tab.settle()


def _act(tab: Tab, action: Action, points: list[Point]) -> None:
    page, viewport = tab.page, tab.profile.viewport
    point = points[0] if points else None
    match action.type:
        case "click":
            page.mouse.click(*points[0])
        case "double_click":
            page.mouse.dblclick(*points[0])
        case "right_click":
            page.mouse.click(*points[0], button="right")
        case "long_press":
            page.mouse.click(*points[0], delay=800)
        case "hover":
            page.mouse.move(*points[0])
        case "drag":
            page.mouse.move(*points[0])
            page.mouse.down()
            page.mouse.move(*points[1], steps=10)
            page.mouse.up()
        case "scroll":
            across, down = (SCROLL_SHARE * each for each in _WAYS[action.direction or "down"])
            page.mouse.move(*(point or (viewport.width / 2, viewport.height / 2)))
            page.mouse.wheel(across * viewport.width, down * viewport.height)
        case "type":
            _type(tab, point, action.text or "")
        case "select":
            _select(page, point, action.text or "")
        case "key":
            _press(page, action.text or "")
        case "back":
            _back(page)
        case "wait":
            page.wait_for_timeout(1000)
        case "open_app":
            raise CannotActError("a browser has no apps")


def _type(tab: Tab, point: Point | None, text: str) -> None:
    """With a point, the text replaces what the field held."""
    page = tab.page
    if point:
        page.mouse.click(*point)
    if not (field := _element(page, None)) or not field.evaluate(_TAKES_TEXT):
        raise CannotActError("there is no text field there")
    if tab.secrets:
        text, frame, rule = tab.secrets.filled(text), field.owner_frame(), tab.guard.rule
        if field.evaluate("field => field.type === 'password'"):
            tab.secrets.add(text.removesuffix("\n"))
        is_trusted = frame and isinstance(rule, OnSites) and rule.includes(frame.evaluate("origin"))
        if tab.secrets.are_in(text) and not is_trusted:
            raise CannotActError("that field belongs to a site that is not allowed")
    if point and field.evaluate("field => /date|time|month|week/.test(field.type)"):
        try:
            field.fill(text.strip())
        except Error:
            raise CannotActError("that field takes a date or time in ISO form") from None
        return
    if point:
        page.keyboard.press("ControlOrMeta+a")
        page.keyboard.press("Backspace")
    page.keyboard.type(text)


def _select(page: Page, point: Point | None, text: str) -> None:
    element = _element(page, point)
    index = element.evaluate(_ENTRY, text) if element else None
    if element and index is not None:
        if index < 0 or element.is_disabled():
            raise CannotActError("that list has no such entry")
        element.select_option(index=index)
        return
    if point:
        page.mouse.click(*point)
    frame = (element and element.owner_frame()) or page.main_frame
    try:
        frame.get_by_role("option", name=text, exact=True).first.click(timeout=1500)
    except Error:
        raise CannotActError("there is no list with that entry there") from None


def _press(page: Page, text: str) -> None:
    keys = [_KEYS.get(key, key.title() if len(key) > 1 else key) for key in keys_of(chord(text))]
    held = []
    try:
        for key in keys:
            page.keyboard.down(key)
            held.append(key)
    except Error as error:
        if "Unknown key" not in str(error):
            raise
        raise CannotActError("there is no such key") from None
    finally:
        for key in reversed(held):
            page.keyboard.up(key)


def _back(page: Page) -> None:
    """From the first page of a new tab, that is to the tab before."""
    history = page.context.new_cdp_session(page).send("Page.getNavigationHistory")
    if any(each["url"] != "about:blank" for each in history["entries"][: history["currentIndex"]]):
        page.go_back(wait_until="commit")
    elif page is not page.context.pages[0]:
        page.close()
    else:
        raise CannotActError("there is no page before this one")


def _element(page: Page, point: Point | None) -> ElementHandle | None:
    """The one at the point, or else the focused one, in whichever frame."""
    frame, place = page.main_frame, point and list(point)
    while True:
        hit = frame.evaluate_handle(script("hit"), place)
        element = hit.get_property("element").as_element()
        if not (inner := element and element.content_frame()):
            return element
        frame, place = inner, hit.evaluate("hit => hit.point")
