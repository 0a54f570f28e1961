import pytest

from mage_core import UserError, load_config
from mage_core.config import files
from mage_core.config.layers import resolve
from mage_core.config.methods import METHODS
from mage_core.credit.shapers import Cumulative, Single
from mage_core.registry import Registry


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("recipe", Registry().provided("recipe"))
def test_a_resolved_config_resolves_to_itself(recipe, method, tmp_path):
    first = resolve(recipe, [f"method={method}"])
    (tmp_path / "saved.yaml").write_text(files.dump(first.data))
    assert load_config(tmp_path / "saved.yaml") == first.config


def test_later_layers_win_and_a_method_comes_before_the_keys_beside_it(tmp_path):
    (tmp_path / "a.yaml").write_text("seed: 1\ntrain: {steps: 5, group_size: 3, groups: 2}")
    (tmp_path / "b.yaml").write_text("extends: a.yaml\nepisodes: {attempts: 2}\nmethod: grpo")
    config = load_config(tmp_path / "b.yaml", ["train.steps=7"])
    assert (config.seed, config.train.steps, config.train.groups) == (1, 7, 2)
    assert (config.train.group_size, config.episodes.attempts) == (24, 2)
    assert (config.shaper, config.normalizer.step_weight) == (Single(), 0)
    config = load_config(tmp_path / "b.yaml", ["train.group_size=4", "method=lamer"])
    assert (config.train.group_size, config.episodes.attempts) == (4, 3)


def test_the_model_tiny_trains_all_its_weights_at_its_own_rate_unless_told_otherwise():
    config = load_config("kuhn", ["model.path=tiny", "optimizer=ppo"])
    assert (config.model.train_layers, config.model.freeze_embeddings) == (None, False)
    assert (config.optimizer.learning_rate, config.optimizer.warmup) == (2e-3, 8)
    told = resolve("kuhn", ["optimizer.learning_rate=0.1", "model={path: tiny, train_layers: 1}"])
    for config in (told.config, load_config(told.data)):
        assert (config.optimizer.learning_rate, config.model.train_layers) == (0.1, 1)


def test_a_swap_keeps_only_the_options_that_were_set_and_still_apply():
    source = {"shaper": {"attempt_discount": 0.9, "step_discount": 0.5}}
    assert load_config(source, ["shaper=cumulative"]).shaper == Cumulative(0.5, 0.9)
    assert load_config(source, {"shaper": "single"}).shaper == Single(0.5)
    swapped = load_config(resolve("kuhn").data, ["environment=tictactoe"])
    assert swapped.environment.max_turns == 8


def test_entries_of_one_name_are_different_opponents():
    population = "population=[mcts, {name: mcts, simulations: 9}, random, random, cfr]"
    labels = [member.label for member in load_config("kuhn", [population]).population]
    assert labels == ["mcts simulations=100", "mcts simulations=9", "random", "random #2", "cfr"]


def test_a_suite_is_the_config_with_its_overrides():
    resolved = resolve("kuhn", ["seed=4", "eval.suites.unseen={population: [cfr], eval.tasks: 5}"])
    suite = resolved.suites["unseen"]
    assert ([m.label for m in suite.population], suite.eval.tasks, suite.seed) == (["cfr"], 5, 4)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_file_as_windows_saves_it_gives_the_same_config(tmp_path, encoding):
    text = "# größer\r\nextends: kuhn\r\n\r\noptimizer:\r\n  learning_rate: 1e-6\r\n"
    (tmp_path / "my run.yaml").write_bytes(text.encode(encoding))
    expected = load_config("kuhn", {"optimizer.learning_rate": 0.000001})
    assert load_config(tmp_path / "my run.yaml") == expected


@pytest.mark.parametrize(
    ("override", "message"),
    [
        ("trian.steps=1", "unknown key 'trian'. Did you mean 'train'"),
        ("train.step=1", "train: unknown key 'step'. Did you mean 'steps'"),
        ("shaper.atempt_discount=1", "shaper: unknown key .* 'attempt_discount'"),
        ("shaper=diferential", "unknown shaper 'diferential'. Did you mean 'differential'"),
        ("method=gigp", "unknown method 'gigp'. Did you mean 'gigpo'"),
        ("population=[{name: mtcs}]", r"population\[0\]: unknown opponent .* 'mcts'"),
        ("population=[{name: mcts, simulation: 3}]", "Did you mean 'simulations'"),
        ("population=[{name: mcts, weight: -1}]", "'weight' must be >= 0"),
        ("population=[{weight: 1}]", "needs a name"),
        ("population=mcts", "population: expected a list"),
        ("train=3", "train: expected keys and values"),
        ("train.steps=0", "'steps' must be >= 1"),
        ("train.steps=2.5", "train.steps: expected a whole number"),
        ("train.steps=true", "train.steps: expected a whole number"),
        ("optimizer.learning_rate=.nan", "learning_rate: expected a number"),
        ("episodes.stop_on_success=maybe", "expected true or false"),
        ("episodes.retry=frseh", "episodes.retry: unknown value .* 'fresh'"),
        ("environment=openspiel", "environment.game: is required"),
        ("eval.suites.a={population: [nobody]}", "eval.suites.a: .*unknown opponent"),
        ("eval.suites.a={model.path: x}", "unknown suite key 'model'"),
        ("eval.suites={a/b: {}}", "can't name a suite"),
        ("eval.suites=[a]", "eval.suites: expected keys and values"),
        ("train.steps", "expected an override"),
        ("seed=[1", "seed=.1, line 1"),
    ],
)
def test_a_mistake_is_named(override, message):
    with pytest.raises(UserError, match=message):
        load_config("kuhn", [override])


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("seed: 1\nseed: 2", 'line 2: found duplicate key "seed"'),
        ("extends: bad.yaml", "circle"),
        ("extends: gone.yaml", "no config file"),
        ("extends: khun", "Did you mean 'kuhn'"),
        ("- seed", "expected keys and values"),
        ("seed: !!python/object/apply:os.getpid []", "line 1"),
    ],
)
def test_a_broken_file_is_named(tmp_path, text, message):
    (tmp_path / "bad.yaml").write_text(text)
    with pytest.raises(UserError, match=message):
        load_config(tmp_path / "bad.yaml")
