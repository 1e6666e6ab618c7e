"""The JavaScript that reads a page. Each file is one function, which may use dom.js."""

from functools import cache
from pathlib import Path


@cache
def script(name: str) -> str:
    shared, own = (
        (Path(__file__).parent / f"{each}.js").read_text(encoding="utf-8") for each in ("dom", name)
    )
    return f"(...given) => {{\n{shared}\nconst main =\n{own}\nreturn main(...given);\n}}"
