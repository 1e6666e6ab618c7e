"""The rewards that LPO (arXiv 2506.09373) is compared with.

Each reads the reply in whichever dialect is being trained. With `reasoning`, its format also
needs a <think> block that says something.
"""

import math
import re

from clickwise.dialects import Reply
from clickwise.scoring import is_right, matches_but_for_points, right_actions
from clickwise.scoring.texts import words_match
from clickwise.steps import Action, Step

_THOUGHT = re.compile(r"\s*<think>\s*(?!</think>)\S.*?</think>", re.DOTALL)
_GUI_R1_REACH = 140  # pixels, on any screen


def exact_match(step: Step, reply: Reply, *, reasoning: bool = False) -> dict[str, float]:
    """Standing for UI-TARS: the label itself, but for a coordinate's rounding."""
    sides = zip(reply.view.screen, reply.view.seen, strict=True)
    rounding = [side / min(seen, 1000) / 2 + 1e-6 for side, seen in sides]

    def is_same(gold: Action, action: Action) -> bool:
        pairs = zip(gold.points, action.points, strict=False)
        near = all(abs(ours[i] - its[i]) <= rounding[i] for its, ours in pairs for i in (0, 1))
        return near and matches_but_for_points(gold, action)

    form, action = _format(reply, reasoning), reply.action and reply.action.without_stray_points()
    match = float(action is not None and any(is_same(each, action) for each in right_actions(step)))
    return {"format": form, "match": match, "total": form * match}


def ui_r1(step: Step, reply: Reply, *, reasoning: bool = False) -> dict[str, float]:
    """UI-R1 (arXiv 2503.21620): type + coordinate + format. Only a click's argument is checked."""
    kind = _has_type(step, reply)
    coordinate = kind and (step.action.type != "click" or is_right(step, reply.action))
    return {"format": _format(reply, reasoning), "type": kind, "coordinate": float(coordinate)}


def gui_r1(step: Step, reply: Reply, *, reasoning: bool = False) -> dict[str, float]:
    """GUI-R1 (arXiv 2504.10458): 0.8 accuracy + 0.2 format."""
    gold, action, form = step.action, reply.action, _format(reply, reasoning)
    if not (action and _has_type(step, reply)):
        accuracy = False
    elif gold.type == "click" and step.targets:
        accuracy = is_right(step, action)
    elif gold.type == "click":
        accuracy = math.dist(gold.points[0], action.points[0]) < _GUI_R1_REACH
    elif gold.type in ("type", "select", "scroll"):
        texts = gold.argument or "", action.argument or ""
        accuracy = texts[0] == texts[1] or words_match(*texts)
    else:
        accuracy = True
    return {"format": form, "accuracy": float(accuracy), "total": 0.8 * accuracy + 0.2 * form}


def infigui_r1(step: Step, reply: Reply, *, reasoning: bool = False) -> dict[str, float]:
    """InfiGUI-R1 (arXiv 2504.14239), unconfirmed: 0.1 format + 0.9 (0.2 type + 0.8 arguments)."""
    form, kind = _format(reply, reasoning), _has_type(step, reply)
    arguments = float(is_right(step, reply.action))
    total = 0.1 * form + 0.9 * (0.2 * kind + 0.8 * arguments)
    return {"format": form, "type": kind, "arguments": arguments, "total": total}


def _format(reply: Reply, reasoning: bool) -> float:
    return float(reply.well_formed and (not reasoning or bool(_THOUGHT.match(reply.text))))


def _has_type(step: Step, reply: Reply) -> float:
    return float(reply.action is not None and reply.action.type == step.action.type)
