"""The manual's links, configs, commands and code. A block that can't run here says why above it."""

import re
import shlex
import sys
from pathlib import Path

import pytest

from mage_core import load_config
from mage_core.ablation.grid import grid
from mage_core.config import layers
from mage_core.config.reference import reference
from mage_core.registry import Registry

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *ROOT.glob("docs/*.md"), *ROOT.glob("plugins/*/README.md")]
BLOCK = re.compile(r"(?:<!-- ([^\n]*) -->\n)?```(\w+)\n(.*?)```", re.S)


def blocks(page):
    return BLOCK.findall(page.read_text("utf-8"))


def commands(text):
    """The arguments of each call of `mage`, however it is launched."""
    calls = re.findall(r"(?m)(?:^|run\.py .*?)mage (.*)|-m mage_core (.*)", text)
    return [shlex.split("".join(call), comments=True) for call in calls]


def pages(*languages):
    having = [page for page in PAGES if any(block[1] in languages for block in blocks(page))]
    chosen = sorted(having if languages else PAGES)
    return pytest.mark.parametrize("page", chosen, ids=lambda page: str(page.relative_to(ROOT)))


@pages()
def test_links_lead_somewhere(page):
    for path, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)", page.read_text("utf-8")):
        target = page.parent / (path or page.name)
        assert target.exists()
        if anchor:
            text = (target / "README.md" if target.is_dir() else target).read_text("utf-8")
            headings = re.findall(r"(?m)^#+ (.*)", text.lower())
            assert anchor in [re.sub(r"[^\w -]", "", each).replace(" ", "-") for each in headings]


def test_the_reference_is_current_and_explains_every_key():
    page = (ROOT / "docs/reference.md").read_text("utf-8")
    assert page == reference(Registry()), "run `nox -s reference`"
    assert "|  |" not in page


@pages("yaml")
def test_example_configs_load(page, tmp_path):
    for text in (text for _, language, text in blocks(page) if language == "yaml"):
        (tmp_path / "example.yaml").write_text(text)
        assert all(
            cell.resolved.config.environment for cell in grid(tmp_path / "example.yaml", [], 1)[1]
        )


@pages("sh")
def test_commands_that_cannot_run_here_have_sound_configs(page):
    for _, source, *rest in (c for note, _, text in blocks(page) if note for c in commands(text)):
        overrides = [argument for argument in rest if "=" in argument]
        assert load_config(source.removeprefix("runs/"), overrides).environment


@pytest.mark.slow
@pages("sh", "python")
def test_commands_and_code_run_in_order(page, mage, monkeypatch, tiny_model, tmp_path):
    """Every run is cut down to a tiny model and a few meta-episodes."""
    given = layers._override_layer

    def shrunk(overrides):
        layer = given(overrides)
        if "config" in sys.argv[1:2]:  # It runs nothing, and its recipe may have suites.
            return layer
        small = {"train": {"steps": 1, "groups": 1}, "eval": {"tasks": 2}, "model.path": "tiny"}
        small |= {"rollout.max_response_tokens": 2}
        if dict(layer).get("method") in ("a-mem", "memento"):
            layer += given({"reflector.embedder": str(tiny_model)})
        return given(small) + layer

    monkeypatch.setattr(layers, "_override_layer", shrunk)
    for note, language, text in blocks(page):
        if note.endswith(".py"):
            (tmp_path / note).write_text(text)
        elif language == "python":
            exec(text, {})
        elif language == "sh" and not note:
            for arguments in commands(text.replace("--seeds 3", "--seeds 1")):
                result = mage(*arguments)
                assert result.status == 0, result.err
