import json
import random
import shutil
import sys
import time

import pytest
from hypothesis import given
from hypothesis import strategies as st

from mage_core import UserError, evaluate
from mage_plugin_webshop import catalogue
from mage_plugin_webshop.environment import DEMO, WebShop
from mage_plugin_webshop.words import terms

ITEMS = "items_shuffle_1000.json"


@pytest.fixture
def data(tmp_path):
    return shutil.copytree(DEMO, tmp_path / "my shop")


def visit_for(words, data=None, **options):
    shop = WebShop(data, **options)
    tasks = [*shop.tasks("train"), *shop.tasks("test")]
    visits = (shop.start(str(task), random.Random(0)) for task in tasks)
    return next(visit for visit in visits if words in visit.goal.text)


def after(visit, *actions):
    for action in actions:
        visit.step(action)
    return visit.observe()


@pytest.mark.parametrize(
    ("clicks", "score"),
    [
        (["demo01", "white", "blue", "features", "< prev"], 1),
        (["demo01", "blue", "< prev", "demo01"], 2 / 3),
        (["demo01", "green"], 2 / 3),
    ],
)
def test_a_purchase_scores_by_what_fits_and_pays_only_when_all_does(clicks, score):
    visit = visit_for("dishwasher safe mugs with color: blue")
    actions = ["search[Ceramic mugs]", *(f"click[{link}]" for link in clicks), "click[Buy Now]"]
    seen = after(visit, *actions)
    assert (seen.done, seen.measures["score"], seen.reward) == (True, score, 10 * (score == 1))


def test_a_product_of_another_kind_scores_nothing():
    seen = after(visit_for("mugs"), "search[jasmine]", "click[demo17]", "click[buy now]")
    assert (seen.done, seen.measures["score"]) == (True, 0)


def test_pages_go_on_past_the_last_hit():
    seen = after(visit_for("mugs"), "search[tea]", "click[next >]")
    assert seen.shown == "Back to Search\nPage 2 (Total results: 4)\n< Prev\nNext >"


@given(st.lists(st.text() | st.text().map("search[{}]".format) | st.text().map("click[{}]".format)))
def test_any_action_is_taken_or_changes_nothing(actions):
    visit = WebShop().start("0", random.Random(0))
    for action in actions:
        before, seen = visit.observe(), after(visit, action)
        assert not seen.invalid or (seen.text, seen.anchor) == (before.text, before.anchor)


def test_text_is_split_as_lucene_splits_it():
    assert terms("The men's 3.5mm slip-ons, $1,000.") == ["men", "3.5mm", "slip", "on", "1,000"]


@pytest.mark.parametrize("piece", ["_", "a.", "[", "1,"])
def test_a_huge_query_is_handled_quickly(piece):
    visit, started = visit_for("mugs"), time.process_time()
    after(visit, f"search[{piece * 50_000}]")
    assert time.process_time() - started < 3


def test_a_model_among_legal_actions_writes_only_the_query(rollout, scripted):
    engine = scripted(lambda request: request.choices[-1] if request.choices else "tea")
    (episode,) = rollout("webshop", engine=engine)
    assert engine.requests[0].prompt.endswith("> search[")
    assert (episode.turns[0].answer, episode.turns[0].invalid) == ("search[tea]", False)


def test_results_have_the_score_and_the_share_of_goals_that_can_be_won(data):
    # Once chosen, this value counts as plain blue, which is unlike the goal's words.
    (data / ITEMS).write_text(
        (data / ITEMS).read_text("utf-8").replace("Blue", "Blue1901"), "utf-8"
    )
    shop = WebShop(data, split="paper")
    overrides = {"engine": "random", "eval.tasks": len(shop.tasks("test"))}
    found = evaluate("webshop", overrides | {"environment": {"data": data, "split": "paper"}})
    assert found.ceiling == {"success": 48 / 52}
    assert 0 <= found.attempts[0].measures["score"] < 1


def test_the_papers_recipe_refuses_the_demo_and_runs_on_a_catalogue_of_its_size(data, run_a_step):
    with pytest.raises(UserError, match="princeton-nlp/WebShop"):
        run_a_step("paper/webshop")
    items = json.loads((data / ITEMS).read_bytes())
    items[0]["customization_options"]["Number"] = [{"value": str(n)} for n in range(200)]
    (data / ITEMS).write_text(json.dumps(items))
    run_a_step("paper/webshop", f"environment.data={data}")


def test_the_index_is_built_once_and_again_when_a_file_changes(data, monkeypatch):
    builds, build = [], catalogue._build
    monkeypatch.setattr(catalogue, "_build", lambda files: builds.append(build(files)))
    assert "Straw Hat" in after(visit_for("mugs", data), "search[straw]").text
    visit_for("mugs", data)
    assert len(builds) == 1
    items = json.loads((data / ITEMS).read_bytes())
    items[12] |= {"name": "Straw Boater", "images": [], "availability_status": "unused"}
    (data / ITEMS).write_text(json.dumps(items, indent=2), "utf-8-sig", newline="\r\n")
    assert "Straw Boater" in after(visit_for("mugs", data), "search[straw]").text


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        (ITEMS, None, "princeton-nlp/WebShop"),
        (ITEMS, '[{"asin": "A"', "no valid JSON"),
        (ITEMS, '[{"asin": "A"}]', "can't read product 0: KeyError"),
        (ITEMS, "{}", "no list of products"),
        ("title_nouns.json", None, "spacy download en_core_web_sm"),
    ],
)
def test_missing_or_broken_data_is_explained(data, monkeypatch, name, text, message):
    monkeypatch.setitem(sys.modules, "spacy", None)
    (data / name).write_text(text) if text else (data / name).unlink()
    with pytest.raises(UserError, match=message):
        WebShop(data).tasks("train")


def test_paying_the_score_rewards_a_purchase_that_fits_in_part():
    visit = visit_for("dishwasher safe mugs with color: blue", pay="score")
    seen = after(visit, "search[Ceramic mugs]", "click[demo01]", "click[buy now]")
    assert (seen.reward, seen.success) == (pytest.approx(20 / 3), False)


def test_an_outline_shortens_the_pages_and_keeps_their_links():
    outlined, plain = visit_for("mugs", show="outline"), visit_for("mugs")
    actions = ["search[zzz]", "search[tea]", "search[ceramic mugs]", "click[demo01]", "click[blue]"]
    seen = [after(outlined, action) for action in actions]
    nothing, teas, _, unchosen, chosen = (each.shown for each in seen)
    assert (nothing, unchosen, chosen) == ("No results", "Choose color", "Ready to buy")
    assert teas == "[demo20] Chamomile Tea\n[demo17] Jasmine Tea\n[demo18] Ginger Tea"
    assert [each.actions for each in seen] == [after(plain, action).actions for action in actions]
