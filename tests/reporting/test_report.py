from dataclasses import replace

import made
import pytest

from clickwise.browser.chromium import open_page
from clickwise.reporting import write_report
from clickwise.steps import Prediction

HTML = '"><script>document.title = "run"</script><b id="x">'


def test_clicks_are_drawn_in_place_and_text_stays_text(tmp_path):
    step = made.step(instruction=HTML, prediction=Prediction(HTML, made.click(21, 28)))
    stages = {"before": [replace(step, prediction=Prediction("?"))], "after": [step]}
    log = [{"step": number, "reward": number / 10, "kl": None} for number in range(1, 200)]
    write_report(tmp_path / "a.html", "Title", stages, {"grpo": log})
    with open_page((1000, 800)) as page:
        page.goto((tmp_path / "a.html").as_uri())
        assert (page.title(), page.locator("#x").count()) == ("Title", 0)
        assert page.inner_text("figcaption b") == page.text_content("code >> nth=1") == HTML
        assert page.locator("tbody b").all_inner_texts() == ["0.0%", "100.0%"]
        assert page.locator(".plot").count() == 1
        shot, dot = (page.locator(name).bounding_box() for name in ("image", ".point"))
    assert (dot["x"] + dot["width"] / 2 - shot["x"]) / shot["width"] == pytest.approx(
        0.25, abs=0.01
    )
    assert (dot["y"] + dot["height"] / 2 - shot["y"]) / shot["height"] == pytest.approx(
        0.5, abs=0.01
    )
