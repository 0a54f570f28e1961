import re
import shlex
from pathlib import Path

import pytest

from mage_core import load_config
from mage_core.config.layers import resolve

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *ROOT.glob("docs/*.md"), *ROOT.glob("plugins/*/README.md")]


def example(page, language):
    return re.search(rf"```{language}\n(.*?)```", (ROOT / page).read_text("utf-8"), re.S)[1]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))
def test_links_lead_somewhere(page):
    links = re.findall(r"\]\((?!http)([^)#]+)", page.read_text("utf-8"))
    assert [link for link in links if not (page.parent / link).exists()] == []


def test_the_example_config_loads(tmp_path):
    (tmp_path / "example.yaml").write_text(example("docs/config.md", "yaml"))
    assert load_config(tmp_path / "example.yaml").shaper.attempt_discount == 0.9


def test_every_key_is_in_the_reference():
    data, page = resolve({}).data, (ROOT / "docs/config.md").read_text("utf-8")
    sections = ("model", "episodes", "rollout", "prompts", "train", "eval")
    keys = [f"{section}.{key}" for section in sections for key in data[section]]
    assert [key for key in keys if f"`{key}`" not in page] == []


def test_the_example_opponent_plays(mage, tmp_path):
    (tmp_path / "stubborn.py").write_text(example("docs/plugins.md", "python"))
    result = mage(*shlex.split(example("docs/plugins.md", "sh"))[1:])
    assert (result.status, "no_memory" in result.out) == (0, True)
