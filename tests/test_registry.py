import importlib.metadata
from types import SimpleNamespace

import pytest

from mage_core import UserError, load_config

OPPONENT = """
import attrs
from mage_core import hookimpl

@attrs.frozen
class Mine:
    throw: str = "rock"

    def act(self, view, rng):
        return self.throw

@hookimpl
def {hook}():
    return {{"{name}": Mine}}
"""


def write_plugin(folder, name="mine", hook="mage_opponents"):
    (folder / "mine.py").write_text(OPPONENT.format(name=name, hook=hook))
    (folder / "run.yaml").write_text("extends: quickstart\nplugins: [./mine.py]")
    return folder / "run.yaml"


def test_a_single_file_beside_the_config_is_a_plugin(tmp_path, rollout):
    (episode,) = rollout(write_plugin(tmp_path), "population=[{name: mine, throw: paper}]")
    assert {outcome.observation for outcome in episode.outcomes} == {"The opponent threw paper"}


def test_two_claims_on_one_name_name_both_plugins(tmp_path):
    with pytest.raises(UserError, match=r"both mage-plugin-mcts and .*mine\.py .* 'mcts'"):
        load_config(write_plugin(tmp_path, name="mcts"))


def test_a_misspelled_hook_names_its_plugin(tmp_path):
    with pytest.raises(UserError, match=r"mine\.py .*mage_oponents"):
        load_config(write_plugin(tmp_path, hook="mage_oponents"))


def test_a_missing_plugin_names_the_package_to_install(monkeypatch):
    monkeypatch.setattr(importlib.metadata, "entry_points", lambda group: [])
    with pytest.raises(UserError, match="mage-plugin-kuhn"):
        load_config({"population": ["kuhn-aggressive"]})


def test_a_broken_plugin_stops_only_the_runs_that_need_it(monkeypatch):
    broken = SimpleNamespace(name="chess", dist=None, load=lambda: __import__("no_such_library"))
    installed = importlib.metadata.entry_points(group="mage")
    monkeypatch.setattr(importlib.metadata, "entry_points", lambda group: [broken, *installed])
    assert load_config("quickstart").environment.max_turns == 2
    with pytest.raises(UserError, match=r"chess failed to load: .*no_such_library"):
        load_config("quickstart", ["environment=chess"])
