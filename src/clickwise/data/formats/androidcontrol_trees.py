"""The elements in an AndroidAccessibilityForest.

Field numbers are those of android_env/proto/a11y/*.proto in google-deepmind/android_env.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from clickwise.data.formats.candidates import as_name, in_reading_order, shows
from clickwise.data.formats.wire import fields, integers
from clickwise.errors import InputError
from clickwise.steps import Box, Element, Size

_WINDOWS, _TREE, _NODES = 1, 11, 1  # of a forest, a window and a tree
_ID, _BOUNDS, _CLASS, _DESCRIPTION, _HINT, _TEXT = 1, 2, 3, 4, 5, 7
_CHECKABLE, _CLICKABLE, _EDITABLE, _LONG_CLICKABLE, _VISIBLE, _CHILDREN = 12, 14, 15, 19, 23, 25

# By how a class's name ends. The first match counts, as a RadioButton is a Button too.
_ROLES = {
    "field": ("EditText", "AutoCompleteTextView"),
    "checkbox": ("CheckBox", "CheckedTextView"),
    "option": ("RadioButton",),
    "switch": ("Switch", "SwitchCompat", "SwitchMaterial", "ToggleButton"),
    "slider": ("SeekBar", "RatingBar", "Slider"),
    "list": ("Spinner", "ListView", "GridView", "RecyclerView"),
    "tab": ("Tab", "TabView"),
    "button": ("Button",),
    "image": ("Image", "ImageView"),
    "text": ("TextView",),
}


@dataclass(frozen=True)
class _Node:
    id: int
    children: tuple[int, ...]
    box: Box
    class_name: str
    name: str | None
    hint: str | None
    visible: bool
    clickable: bool
    editable: bool
    checkable: bool


def forest_elements(forest: bytes, screen: Size) -> tuple[Element, ...]:
    """The controls and texts of every window, in the screen's pixels."""
    try:
        trees = [
            [_node(node) for node in _repeated(tree, _NODES)]
            for window in _repeated(memoryview(forest), _WINDOWS)
            for tree in _repeated(window, _TREE)
        ]
    except (ValueError, TypeError) as error:
        raise InputError(
            f"its accessibility tree is damaged ({error}); get the file again"
        ) from None
    return in_reading_order(element for nodes in trees for element in _elements(nodes, screen))


def _elements(nodes: list[_Node], screen: Size) -> Iterator[Element]:
    unread = {node.id: node for node in nodes if not (node.clickable or node.editable)}
    for node in nodes:
        is_control = node.clickable or node.editable or node.checkable
        if node.visible and (is_control or node.name) and shows(node.box, screen):
            name = node.name or (_text_within(node, unread) if node.clickable else None)
            yield Element(node.box, role=_role(node), name=name, label=node.hint)


def _text_within(container: _Node, unread: dict[int, _Node]) -> str | None:
    """Not that of the controls inside it. Nodes leave `unread`, since a tree may have cycles."""
    texts, waiting = [], list(reversed(container.children))
    while waiting:
        if node := unread.pop(waiting.pop(), None):
            if node.visible and node.name:
                texts.append(node.name)
            waiting += reversed(node.children)
    return as_name(" ".join(dict.fromkeys(texts)))


def _role(node: _Node) -> str:
    if node.editable:
        return "field"
    by_behaviour = "checkbox" if node.checkable else "button" if node.clickable else "text"
    by_class = (role for role, endings in _ROLES.items() if node.class_name.endswith(endings))
    return next(by_class, by_behaviour)


def _node(message: memoryview) -> _Node:
    listed = list(_fields(message))
    own = dict(listed)  # a field that is zero, false or empty is not written

    def text(number: int) -> str:
        return str(own.get(number, b""), errors="replace")

    sides = dict(_fields(own.get(_BOUNDS, memoryview(b""))))
    left, top, right, bottom = (_int32(sides.get(number, 0)) for number in (1, 2, 3, 4))
    children = (integers(value) for number, value in listed if number == _CHILDREN)
    return _Node(
        id=_int32(own.get(_ID, 0)),
        children=tuple(_int32(child) for some in children for child in some),
        box=(left, top, right, bottom),
        class_name=text(_CLASS),
        name=as_name(text(_TEXT), text(_DESCRIPTION)),
        hint=as_name(text(_HINT)),
        visible=bool(own.get(_VISIBLE)),
        clickable=bool(own.get(_CLICKABLE) or own.get(_LONG_CLICKABLE)),
        editable=bool(own.get(_EDITABLE)),
        checkable=bool(own.get(_CHECKABLE)),
    )


def _repeated(message: memoryview, wanted: int) -> Iterator[Any]:
    return (value for number, value in _fields(message) if number == wanted)


def _fields(message: int | memoryview) -> Iterator[tuple[int, Any]]:
    if isinstance(message, int):
        raise ValueError("a number is in the place of a message")
    return fields(message)


def _int32(value: int) -> int:
    """A negative number is written as its two's complement."""
    return (value + 2**31) % 2**32 - 2**31
