"""The wire format of protocol buffers. Damaged data raises ValueError."""

from collections.abc import Iterator
from typing import Any

_VARINT, _COUNTED = 0, 2
_FIXED_BYTES = {1: 8, 5: 4}  # by wire type


def fields(message: memoryview) -> Iterator[tuple[int, Any]]:
    """The number and value of each field of a message: an integer, or bytes."""
    while message:
        key, message = _varint(message)
        number, kind = key >> 3, key & 7
        if not number or (kind not in (_VARINT, _COUNTED) and kind not in _FIXED_BYTES):
            raise ValueError("a field is of no known kind")
        value, message = (_FIXED_BYTES[kind], message) if kind in _FIXED_BYTES else _varint(message)
        if kind == _VARINT:
            yield number, value
        elif value > len(message):
            raise ValueError("a field is cut off")
        else:
            yield number, message[:value]
            message = message[value:]


def integers(value: int | memoryview) -> Iterator[int]:
    """Of a repeated field, which holds one integer or several packed together."""
    if isinstance(value, int):
        yield value
        return
    while value:
        each, value = _varint(value)
        yield each


def _varint(data: memoryview) -> tuple[int, memoryview]:
    value = 0
    for index, byte in enumerate(data[:10]):
        value |= (byte & 0x7F) << 7 * index
        if byte < 0x80:
            return value, data[index + 1 :]
    raise ValueError("a number does not end")
