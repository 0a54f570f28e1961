"""Compares the plugin with recordings of the original WebShop."""

import json
import lzma
import random

import pytest

from mage_plugin_webshop.environment import WebShop
from mage_plugin_webshop.score import score
from mage_plugin_webshop.store import Store
from mage_plugin_webshop.words import terms


@pytest.fixture(scope="module")
def data(reference_data):
    return reference_data / "webshop"


@pytest.fixture(scope="module")
def stores(data):
    return {seed: Store(data, full=False, human=False, seed=seed) for seed in (0, 1000)}


@pytest.fixture(scope="module")
def asins(stores):
    return [offer[0] for offer in stores[0].catalogue.offers()]


def recorded(data, name):
    with lzma.open(data / "reference" / f"{name}.jsonl.xz") as lines:
        return [json.loads(line) for line in lines]


@pytest.mark.parametrize("seed", [0, 1000])
def test_all_goals_and_prices_are_equal(data, stores, asins, seed):
    goals = stores[seed].goals
    assert [
        {
            "asin": goal.product.asin,
            "instruction_text": goal.text,
            "attributes": goal.attributes,
            "goal_options": dict(goal.options),
            "price_upper": goal.limit,
        }
        for goal in goals
    ] == recorded(data, f"goals_seed{seed}")
    prices = json.loads((data / f"reference/prices_seed{seed}.json").read_text())
    assert dict(zip(asins, goals.prices, strict=True)) == prices


def test_all_scores_are_equal(data, stores, asins):
    purchases = recorded(data, "rewards")
    assert len(purchases) == 2000
    for purchase in purchases:
        store = stores[purchase["seed"]]
        goal = store.goals[purchase["goal_index"]]
        bought = store.catalogue.product(asins.index(purchase["asin"]))
        nouns = store.catalogue.nouns(goal.product), store.catalogue.nouns(bought)
        found = score(goal, bought, purchase["price"], purchase["options"].values(), nouns)
        assert found == purchase["reward"]


def test_searches_agree_with_lucene(data, stores, asins):
    searches = recorded(data, "search_top50")
    assert len(searches) == 405
    same_top_ten = 0
    for search in searches:
        assert terms(search["query"]) == search["tokens"]
        found = [asins[number] for number in stores[0].catalogue.search(search["query"])]
        expected = [asin for asin, _ in search["hits"]]
        assert found[:1] == expected[:1]
        same_top_ten += found[:10] == expected[:10]
    assert same_top_ten == 405


def test_episodes_replay_word_for_word(data, stores):
    episodes = recorded(data, "trajectories")
    assert len(episodes) == 90
    for episode in episodes:
        visit = stores[episode["seed"]].visit(episode["goal_index"])
        assert visit.observe().text == episode["observation"]
        for step in episode["steps"]:
            visit.step(step["action"])
            seen = visit.observe()
            assert seen.text == step["observation"]
            assert (seen.measures["score"], seen.done) == (step["reward"], step["done"])
            if not seen.done:
                links = ["search"] if seen.actions is None else [a[6:-1] for a in seen.actions]
                assert links == step["available"]["clickables"]


def test_the_goals_that_cannot_be_won_are_known(stores):
    store = stores[0]
    assert sum(not store.visit(n).winnable for n in range(len(store.goals))) == 458


def test_the_default_split_shares_no_product_even_across_seeds(data, stores):
    def products(seed, split):
        tasks = WebShop(data, goal_seed=seed).tasks(split)
        return {stores[seed].goals[task].product.asin for task in tasks}

    assert products(0, "test") == products(1000, "test")
    assert not products(0, "train") & products(1000, "test")
    paper = WebShop(data, split="paper")
    assert (paper.tasks("test"), paper.tasks("train")) == (range(500), range(500, 6910))


def test_there_are_thirteen_human_goals(data):
    shop = WebShop(data, goals="human")
    tasks = [*shop.tasks("train"), *shop.tasks("test")]
    goals = [shop.start(str(task), random.Random(0)).goal for task in tasks]
    assert len(goals) == 13
    assert any(g.text.startswith("i need a 120 ml") and g.options == ["120ml"] for g in goals)


def test_the_tagger_gives_the_recorded_nouns(data, stores, tmp_path):
    pytest.importorskip("en_core_web_sm")
    for path in data.glob("items_*.json"):
        (tmp_path / path.name).write_bytes(path.read_bytes())
    Store(tmp_path, full=False, human=False, seed=0)
    expected = json.loads((data / "reference/title_nouns.json").read_text())
    assert json.loads((tmp_path / "title_nouns.json").read_text()) == expected
