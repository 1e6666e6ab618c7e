import re
import subprocess
import sys

import made
import policies
import pytest
import stock
import torch
from safetensors.torch import load_file

import clickwise
from clickwise import InputError
from clickwise.models.weights import save_policy


def test_an_export_is_its_base_with_the_adapter_merged(architecture, tmp_path):
    policy, step = policies.trainable(architecture), made.step()
    save_policy(policy, tmp_path / "run")
    out = clickwise.export(tmp_path / "run", tmp_path / "out")
    ours, base = (load_file(each / "model.safetensors") for each in (out, architecture))
    assert ours.keys() == base.keys()
    assert not list(out.glob("adapter*"))
    reply = policy.chat.reply("click(120,500)")
    merged = stock.log_probs(stock.load(out), policy.processor, step, reply)
    torch.testing.assert_close(merged, policy.log_probs([step], [[reply]])[:, 0], atol=1e-4, rtol=0)


def test_the_cards_example_runs_without_clickwise(model, data, tmp_path):
    settings = {"precision": "fp32", "max_pixels": 6000, "max_reply_tokens": 8, "max_steps": 2}
    clickwise.train(
        "sft", data, run := tmp_path / "run", model=model, learning_rate=0.01, **settings
    )
    clickwise.eval(run, data, tmp_path / "held-out")
    clickwise.export(run, tmp_path / "mine", scores=[tmp_path / "held-out"])
    card = (tmp_path / "mine/README.md").read_text()
    assert "| held-out | action | accuracy | 0.0% | 0.0% to 32.4% | 8 |" in card
    assert "| validation |" in card
    assert str(tmp_path.parent) not in card

    (image := made.noise((300, 200)).pixels()).save(tmp_path / "screenshot.png")
    code = (
        "import sys; sys.modules['clickwise'] = None\n"
        + re.findall("```python(.*?)```", card, re.S)[0]
    )
    command = [sys.executable, "-X", "utf8", "-c", code]
    printed = subprocess.check_output(command, cwd=tmp_path, timeout=120).decode()
    for each in (run, tmp_path / "mine"):
        assert clickwise.predict(each, image, "Click OK", precision="fp32").text == printed.strip()


def test_nothing_is_overwritten_and_no_score_is_borrowed(smolvlm, data, tmp_path):
    save_policy(policies.trainable(smolvlm), tmp_path / "run")
    clickwise.eval(smolvlm, data, tmp_path / "base", max_reply_tokens=1)
    with pytest.raises(InputError, match="other weights"):
        clickwise.export(tmp_path / "run", tmp_path / "out", scores=[tmp_path / "base"])
    clickwise.eval(tmp_path / "run", data, tmp_path / "zoomed", max_reply_tokens=1, zoom=True)
    with pytest.raises(InputError, match="other zoom"):
        clickwise.export(tmp_path / "run", tmp_path / "out", scores=[tmp_path / "zoomed"])
    with pytest.raises(InputError, match="exists"):
        clickwise.export(tmp_path / "run", tmp_path / "base")
