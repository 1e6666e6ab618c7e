"""Gzipped TFRecord files of tf.train.Example, which need no TensorFlow to read."""

import gzip
import zlib
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from clickwise.data.formats.wire import fields, integers
from clickwise.errors import InputError

_MAX_RECORD_BYTES = 1 << 30


def read_examples(path: Path) -> Iterator[tuple[str, dict[str, list[Any]]]]:
    """Each record's place, and its features as lists of bytes or integers. Gzip checks the data."""
    try:
        with gzip.open(path) as file:
            # A record is its length in 8 bytes, a checksum, its data and another checksum.
            for number, header in enumerate(iter(lambda: file.read(12), b""), 1):
                if (length := int.from_bytes(header[:8], "little")) > _MAX_RECORD_BYTES:
                    raise ValueError("a record is over 1 GB")
                yield f"{path}, record {number}", _features(memoryview(file.read(length + 4))[:-4])
    except (OSError, EOFError, zlib.error, ValueError, LookupError, TypeError) as error:
        raise InputError(f"{path}: not a gzipped TFRecord file ({error}); get it again") from None


def _features(example: memoryview) -> dict[str, list[Any]]:
    features: dict[str, list[Any]] = {}
    for _, entry in fields(dict(fields(example))[1]):
        pair = dict(fields(entry))
        values = features[bytes(pair[1]).decode()] = []
        for kind, listed in fields(pair[2]):
            for _, value in fields(listed):
                if kind == 1:
                    values.append(bytes(value))
                elif kind == 3:
                    values += integers(value)
    return features
