import json
import re
import shutil

import pytest

import mage_core

HOSTILE = "</script><img src=x onerror=\"document.title='run'\"><!-- {{ 7*7 }} <b>é</b>"
TALKER = f"""
@attrs.define
class Talk:
    turns: int = 0

    def observe(self):
        text = {HOSTILE!r}
        over = self.turns > 0
        return Observation(text, (text,), done=over, category=text, measures={{text: 1.0}})

    def step(self, action):
        self.turns += 1

@attrs.frozen
class Talker:
    rules, max_turns = "Talk.", 1

    def tasks(self, split):
        return ["a", {HOSTILE!r}]

    def start(self, task, rng):
        return Talk()

@hookimpl
def mage_environments():
    return {{"talker": Talker}}
"""


def embedded(path):
    return json.loads(re.search(r'id="episodes">(.*?)</script>', path.read_text("utf-8"))[1])


@pytest.fixture(scope="module")
def browser():
    program = shutil.which("chromium") or shutil.which("google-chrome")
    if not program:
        pytest.skip("needs Chromium")
    with pytest.importorskip("playwright.sync_api").sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program)


@pytest.fixture
def visit(browser):
    """Opens a file, and fails on any error or any further request."""
    page, faults = browser.new_page(offline=True), []
    page.on("pageerror", faults.append)
    page.on("console", faults.append)
    page.on("request", lambda request: request.is_navigation_request() or faults.append(request))
    yield lambda path: page.goto(path.as_uri()) and page
    page.close()
    assert faults == []


@pytest.mark.browser
def test_a_runs_report_shows_its_curves_results_and_transcripts(adapted, visit):
    page = visit(adapted.path / "report.html")
    assert page.locator("figure", has_text="Training success").locator("polyline").count() == 3
    legend = page.locator("figure:has(svg[aria-label=Reward]) .legend").inner_text()
    assert all(name in legend for name in ("no_memory", "other_memory", "ceiling"))
    assert "throw=paper" in page.locator("table", has_text="By opponent").inner_text()

    everything = int(page.inner_text("#count").split()[0])
    page.select_option("[name=source]", "training step 60")
    page.select_option("[name=opponent]", "rps-favourite throw=rock")
    page.select_option("[name=outcome]", "got better")
    assert 0 < page.locator("#list button").count() < everything / 20
    page.locator("#list button").last.click()
    assert page.locator("#episode article").count() == 3
    shown = page.inner_text("#episode")
    assert all(text in shown for text in ("threw rock", "Reflects: The opp", "advantage", "reward"))
    page.fill("[name=text]", "threw paper")
    assert page.inner_text("#count").startswith("0 of")


@pytest.mark.browser
def test_text_from_environments_and_models_stays_text(plugin, visit, tmp_path):
    options = [plugin(TALKER), "environment=talker", "engine=random", "eval.tasks=4"]
    mage_core.evaluate({}, options, out=tmp_path / "<i>")
    page = visit(tmp_path / "<i>/report.html")
    assert (page.title(), page.locator("img, b").count()) == ("MAGE: <i>", 0)
    assert page.inner_text("#episode .answer") == f"> {HOSTILE}"
    assert HOSTILE in page.locator("table", has_text="By kind of task").inner_text()


def test_folders_are_paired_on_the_tasks_that_they_share(mage, adapted, tmp_path):
    mage("eval", "quickstart", "engine=random", "eval.tasks=300", "--out", "chance")
    mage("eval", "kuhn", "engine=random", "eval.tasks=9", "--out", "poker")
    assert mage("report", "chance", adapted.path, "poker").out == "report.html\n"
    page = (tmp_path / "report.html").read_text("utf-8")
    chance = json.loads((tmp_path / "chance/results.json").read_text())["attempts"][2]["success"]
    paired = page.partition("Paired differences")[2].partition("</table>")[0]
    assert "chance, 300 tasks" in paired
    assert f"{adapted.after.attempts[2].success - chance:+.1%}" in paired
    assert "poker shares no task" in page


def test_a_long_run_with_long_answers_stays_small_and_is_sampled_throughout(adapted, tmp_path):
    run = shutil.copytree(adapted.path, tmp_path / "run")
    line = json.loads((run / "trajectories/step-000001.jsonl").read_text().partition("\n")[0])
    line["turns"] = [
        turn | {"text": "<" * 3000, "observation": "é" * 900} for turn in line["turns"]
    ]
    for step in range(1, 151):
        (run / f"trajectories/step-{step:06}.jsonl").write_text(f"{json.dumps(line)}\n" * 10)
    page = mage_core.write_report([run], tmp_path / "long.html")
    assert 5e6 < page.stat().st_size < 20e6
    assert {"training step 1", "training step 150"} <= {e["source"] for e in embedded(page)}


def test_it_refuses_what_is_no_run_and_overwrites_only_reports(mage, adapted, tmp_path):
    (tmp_path / "thesis.html").write_text("mine")
    assert "holds no run" in mage("report", ".").err
    assert "is no report" in mage("report", adapted.path, "--out", "thesis.html").err
    assert (tmp_path / "thesis.html").read_text() == "mine"
    run = shutil.copytree(adapted.path, tmp_path / "run")
    (run / "metrics.jsonl").write_text("{}}\n")
    assert "metrics.jsonl is damaged" in mage("report", run).err
