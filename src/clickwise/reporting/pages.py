"""What every HTML page shares: escaping, its style, and screenshots held inside it."""

import base64
import io
from pathlib import Path
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined

from clickwise.data.files import staged
from clickwise.steps import Screenshot


def write_page(path: Path, template: str, **values: Any) -> None:
    loader, escapes = PackageLoader("clickwise.reporting", "."), template.endswith(".html")
    pages = Environment(loader=loader, autoescape=escapes, undefined=StrictUndefined)
    html = pages.get_template(template).render(data_uri=data_uri, **values)
    with staged(path) as draft:
        draft.write_text(html, encoding="utf-8", errors="replace")


def data_uri(screenshot: Screenshot, longest_side: int = 900) -> str:
    image = screenshot.pixels()
    image.thumbnail((longest_side, longest_side))
    image.save(encoded := io.BytesIO(), "WEBP", quality=80, method=2)
    return "data:image/webp;base64," + base64.b64encode(encoded.getvalue()).decode()
