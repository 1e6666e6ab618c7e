import made
import pytest
import torch
import yaml

import clickwise
from clickwise.training.muon import Muon


def test_it_moves_weights_as_torchs_own_does():
    torch.manual_seed(0)
    ours = [torch.randn(shape) for shape in ((4, 30), (4, 30), (50, 4))]
    theirs, start = ([each.clone() for each in ours] for _ in range(2))
    stock = torch.optim.Muon(theirs, 0.01, 0.1, 0.9, adjust_lr_fn="match_rms_adamw")
    optimizers = Muon(ours, 0.01, 0.1), stock
    for _ in range(5):
        for own, other in zip(ours, theirs, strict=True):
            own.grad = torch.randn_like(own)
            other.grad = own.grad.clone()
        for optimizer in optimizers:
            optimizer.step()
    for own, other, first in zip(ours, theirs, start, strict=True):
        assert (own - other).norm() < 0.05 * (other - first).norm()  # torch's works in bf16


def test_a_run_from_before_the_key_resumes_by_its_own_recipe(qwen, data, tmp_path):
    clickwise.train(
        "sft", data, run := tmp_path / "run", model=qwen, max_steps=1, adapter_optimizer="adamw"
    )
    saved = yaml.safe_load((run / "recipe.yaml").read_text())
    del saved["adapter_optimizer"], saved["trackers"]
    made.write(run / "recipe.yaml", yaml.safe_dump(saved))
    with pytest.raises(clickwise.InputError, match="adapter_optimizer was 'adamw'"):
        clickwise.train("sft", data, run, model=qwen, max_steps=2)
    assert len(clickwise.train(run / "recipe.yaml", data, run, max_steps=2).log) == 2
