"""The elements among a Multimodal-Mind2Web row's positive and negative candidates."""

import json

from clickwise.data.formats.candidates import MAX_NAME, as_name, in_reading_order, shows
from clickwise.data.formats.mind2web_html import node_texts
from clickwise.data.formats.reading import Row
from clickwise.steps import Box, Element, Point, Size

COLUMNS = {"neg_candidates", "cleaned_html"}


def _by_word(**words: str) -> dict[str, str]:
    return {word: role for role, listed in words.items() for word in listed.split()}


_TAGS = _by_word(
    link="a",
    button="button summary",
    field="input textarea",
    list="select",
    option="option",
    item="li",
    label="label",
    image="img svg",
    heading="h1 h2 h3 h4 h5 h6",
    cell="td th",
)
_INPUT_TYPES = _by_word(
    button="button submit reset image file", checkbox="checkbox", option="radio", slider="range"
)
# Any other ARIA role is kept as it is.
_ARIA_ROLES = _by_word(
    field="textbox searchbox spinbutton",
    list="combobox listbox",
    option="radio menuitemradio",
    checkbox="menuitemcheckbox",
    item="menuitem listitem treeitem",
    image="img",
    cell="gridcell columnheader rowheader",
)
_NOT_ROLES = ("none", "presentation", "generic")
_TEXT_TAGS = ("text", "span", "p", "b", "strong", "i", "em", "small")


def page_elements(row: Row, corner: Point, window: Size) -> tuple[Element, ...]:
    """Those that show in the window with this corner on the page, in the window's pixels."""
    shown = []
    for listed in (*row["pos_candidates"], *(row["neg_candidates"] or ())):
        candidate = json.loads(listed)
        attributes = json.loads(candidate["attributes"])
        if (box := _box(attributes, corner)) and shows(box, window):
            node = candidate.get("backend_node_id") or attributes.get("backend_node_id") or ""
            shown.append((box, candidate.get("tag", "").lower(), attributes, str(node)))
    texts = node_texts(row.get("cleaned_html") or "", {node for *_, node in shown})
    return in_reading_order(
        _element(box, tag, attributes, texts.get(node, "")) for box, tag, attributes, node in shown
    )


def _box(attributes: Row, corner: Point) -> Box | None:
    if not (rectangle := attributes.get("bounding_box_rect")):
        return None
    x, y, width, height = map(float, rectangle.split(","))
    left, top = x - corner[0], y - corner[1]
    return left, top, left + width, top + height


def _element(box: Box, tag: str, attributes: Row, text: str) -> Element:
    kind = (attributes.get("type") or "").lower() if tag == "input" else ""
    role = _role(tag, kind, attributes) or ("text" if text and tag in _TEXT_TAGS else None)
    # Neither a list's options nor all that a part of the page says is a name for it.
    if tag == "select" or (len(text) > MAX_NAME and role not in ("link", "button", "text")):
        text = ""
    shows_value = tag == "input" and role in ("button", "field") and kind != "password"
    name = as_name(
        attributes.get("aria_label"),
        text,
        *map(attributes.get, ("alt", "title", "placeholder")),
        attributes.get("value") if shows_value else None,
    )
    return Element(box, role=role, name=name)


def _role(tag: str, kind: str, attributes: Row) -> str | None:
    stated = next(iter((attributes.get("role") or "").lower().split()), "")
    if stated and stated not in _NOT_ROLES and (tag, stated) != ("input", "combobox"):
        return _ARIA_ROLES.get(stated) or as_name(stated)
    return _INPUT_TYPES.get(kind) or _TAGS.get(tag)
