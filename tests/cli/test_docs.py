"""The manual's commands and examples."""

import re
import shlex
from dataclasses import replace
from pathlib import Path

import made
import pytest
from typer.main import get_command
from typer.testing import CliRunner

from clickwise.cli.arguments import overrides
from clickwise.cli.verbs import app
from clickwise.data import write_steps
from clickwise.steps import Element
from clickwise.training.recipe import load_recipe

ROOT = Path(__file__).parents[2]
PAGES = [*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")]


def commands(text):
    blocks = "".join(re.findall("```sh\n(.*?)```", text, re.S)).replace("\\\n", "")
    lines = re.findall("(?:^|-m )clickwise (.*)", blocks, re.M)
    return [shlex.split(line, comments=True) for line in lines if "$" not in line]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_every_command_parses_and_every_link_leads_somewhere(page):
    text = page.read_text()
    for verb, *arguments in commands(text):
        given = get_command(app).commands[verb].make_context(verb, arguments).params
        if verb in ("train", "check") and given["recipe"]:
            keys = overrides(given["settings"], None) | {"prompt_file": None}
            assert load_recipe(given["recipe"], keys)
    for name, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", text):
        target = page.parent / name if name else page
        assert target.exists(), name
        if anchor:
            headings = re.findall("^#+ (.*)", target.read_text().lower(), re.M)
            assert anchor in [re.sub(r"[^\w -]", "", each).replace(" ", "-") for each in headings]


def test_the_path_from_own_data_to_an_export(smolvlm, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_steps(made.dataset(), Path("steps.jsonl"))
    write_steps(made.dataset(6)[8:], Path("held-out.jsonl"))
    made.write(Path("shots/1.png"), made.png())
    own = re.search("## On your own data.*?\n## ", (ROOT / "README.md").read_text(), re.S)[0]
    reports, exporting = ((ROOT / f"docs/{n}.md").read_text() for n in ("reports", "exporting"))
    for command in [*commands(own), *commands(reports)[:2], *commands(exporting)]:
        command = [each.replace("262144", "4096") for each in command]
        if "train" in command or "--recipe" in command:
            command += [] if "--model" in command else ["--model", str(smolvlm)]
            command += ["max_steps=1", "max_reply_tokens=4"]
        done = CliRunner().invoke(app, command, catch_exceptions=False)
        assert done.exit_code == (command[0] == "predict"), done.output  # it has learnt nothing
    assert all(Path(each).is_file() for each in ("click.png", "my-model/model.safetensors"))


@pytest.mark.parametrize("paper, name", [("lpo", "ovis2"), ("uiloop", "qwen")])
def test_reproducing_a_paper(paper, name, tiny_model, tmp_path, monkeypatch):
    """On one rank, with tiny weights, and made-up steps in the place of each public dataset."""
    monkeypatch.chdir(tmp_path)
    steps = [replace(s, elements=(Element(s.targets[0].bounds, "OK"),)) for s in made.dataset(6)]
    write_steps(steps[8:], Path("held-out.jsonl"))
    for each in ("steps", "data/androidcontrol", "data/omniact", "data/guiact"):
        write_steps(steps[:8], Path(f"{each}.parquet"))
    page = (ROOT / f"docs/reproducing-{paper}.md").read_text()
    for verb, *arguments in commands(page.partition("\n## The ")[0]):
        data = "held-out.jsonl" if verb == "eval" else "steps.parquet"
        swaps = dict.fromkeys(("ovis2-8b", "Qwen/Qwen2.5-VL-7B-Instruct"), str(tiny_model(name)))
        command = [verb, *(data if ":" in each else swaps.get(each, each) for each in arguments)]
        if verb in ("train", "check"):
            command += ["max_steps=1", "max_reply_tokens=4", "max_pixels=4096"]
        done = CliRunner().invoke(app, command, catch_exceptions=False)
        assert done.exit_code == 0, done.output
    assert len(list(Path("runs").glob("*/result.json"))) == 2
