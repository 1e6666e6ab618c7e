"""The dialects by name, and which published models speak them."""

import re
from dataclasses import replace
from functools import cache

from clickwise.dialects.dialect import Dialect
from clickwise.dialects.frames import (
    FRACTIONS,
    FRAMES,
    QWEN2_RESIZE,
    QWEN3_RESIZE,
    RESIZED,
    THOUSANDTHS,
    Resize,
)
from clickwise.dialects.grammars import (
    mai_ui,
    native,
    os_atlas,
    r1,
    seeclick,
    tool_call,
    ui_tars,
    uiloop,
)
from clickwise.errors import choose

_NATIVE = Dialect(native, THOUSANDTHS, ("native", "native"), reply_tokens=128)
_QWEN = Dialect(tool_call, THOUSANDTHS, ("qwen", "qwen.point"), QWEN2_RESIZE)

DIALECTS = {
    "native": _NATIVE,
    "native-pixels": replace(_NATIVE, frame=RESIZED),
    "uiloop": Dialect(uiloop, THOUSANDTHS, ("uiloop", "uiloop")),
    "qwen2-vl": replace(_QWEN, prompts=("qwen", "qwen2-vl.point"), bare_points=True),
    "qwen2.5-vl": replace(_QWEN, frame=RESIZED),
    "qwen3-vl": replace(_QWEN, resize=QWEN3_RESIZE),
    "ui-tars-1": Dialect(
        ui_tars, THOUSANDTHS, ("ui-tars", "ui-tars-1.point"), QWEN2_RESIZE, bare_points=True
    ),
    "ui-tars-1.5": Dialect(
        ui_tars, RESIZED, ("ui-tars", "ui-tars-1.5.point"), Resize(28, 78_400, 12_845_056)
    ),
    "os-atlas": Dialect(
        os_atlas, THOUSANDTHS, ("os-atlas", "os-atlas.point"), QWEN2_RESIZE, bare_points=True
    ),
    "seeclick": Dialect(seeclick, FRACTIONS, ("seeclick", "seeclick.point"), bare_points=True),
    "ui-r1": Dialect(r1.UI_R1, RESIZED, ("ui-r1", "ui-r1"), QWEN2_RESIZE, 1024, arguments=False),
    "gui-r1": Dialect(r1.GUI_R1, RESIZED, ("gui-r1", "gui-r1.point"), QWEN2_RESIZE, 1024),
    "mai-ui": Dialect(mai_ui, THOUSANDTHS, ("mai-ui", "mai-ui.point"), QWEN3_RESIZE),
}

# Whole names only: a fine-tune keeps its base's architecture, but not its frame or grammar.
_SIZE = r"\d+(?:\.\d+)?[bm](?:-a\d+b)?"
_PUBLISHED = {
    rf"qwen2-vl-{_SIZE}-instruct": "qwen2-vl",
    rf"qwen2\.5-vl-{_SIZE}-instruct": "qwen2.5-vl",
    rf"qwen3-vl-{_SIZE}-(?:instruct|thinking)": "qwen3-vl",
    rf"ui-tars-{_SIZE}-(?:sft|dpo)": "ui-tars-1",
    rf"ui-tars-1\.5-{_SIZE}": "ui-tars-1.5",
    rf"os-atlas-(?:base|pro)-{_SIZE}": "os-atlas",
    "seeclick": "seeclick",
    rf"qwen2\.5-vl-{_SIZE}-ui-r1(?:-e)?": "ui-r1",
    rf"gui-r1(?:-{_SIZE})?": "gui-r1",
    rf"mai-ui-{_SIZE}": "mai-ui",
    rf"(?:smolvlm2?|ovis2)(?:-{_SIZE})?(?:-video)?(?:-instruct|-hf)?": "native",
}


@cache
def dialect_named(name: str) -> Dialect:
    """A name may go on with @FRAME, for the same grammar in another frame, and with @yx."""
    family, *changes = name.split("@")
    dialect = choose("dialect", family, DIALECTS)
    for change in changes:
        frame = choose("frame", change, FRAMES | {"yx": None})
        dialect = replace(dialect, frame=frame) if frame else replace(dialect, y_first=True)
    return dialect


def in_own_frame(name: str, own: str | None) -> str:
    """A bare `uiloop` takes the frame of the dialect that a model speaks already."""
    if name.lower() != "uiloop" or not own:
        return name
    spoken = dialect_named(own)
    if spoken.lists_elements:
        return own
    parts = ["uiloop"]
    if spoken.frame is not THOUSANDTHS:
        parts += (key for key, frame in FRAMES.items() if frame is spoken.frame)
    if spoken.y_first:
        parts.append("yx")
    return "@".join(parts)


def published_dialect(model: str) -> str | None:
    """The dialect of a hub id, folder or served model that has a published checkpoint's name."""
    name = re.sub(r"-(?:awq|fp8|gptq-int\d)$", "", re.split(r"[/\\]|--", model.lower())[-1])
    return next((each for pattern, each in _PUBLISHED.items() if re.fullmatch(pattern, name)), None)
