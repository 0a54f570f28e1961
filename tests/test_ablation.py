import json
import subprocess
import sys

import pytest

import mage_core
from mage_core.ablation.grid import grid

QUICK = ("quickstart", "engine=random", "eval.tasks=20")
FRAGILE = """
import os, pathlib
from mage_core.rollout.engines import Random

@attrs.frozen
class Fragile(Random):
    def start(self, model):
        if pathlib.Path("break").exists():
            os.kill(os.getpid(), 9)
        return self

@hookimpl
def mage_engines():
    return {"fragile": Fragile}
"""


def test_commas_outside_brackets_make_the_axes():
    overrides = ["shaper=single,final", "population=[cfr],[mcts, {name: cfr, greedy: true}]"]
    _, cells = grid("kuhn", [*overrides, "train={steps: 3, groups: 2}"], 1)
    assert [tuple(cell.labels.values()) for cell in cells] == [
        (shaper, population)
        for shaper in ("single", "final")
        for population in ("[cfr]", "[mcts, {name: cfr, greedy: true}]")
    ]
    assert [len(cell.resolved.config.population) for cell in cells] == [1, 2, 1, 2]
    assert {cell.resolved.config.train.steps for cell in cells} == {3}


@pytest.mark.parametrize(
    ("name", "count"), [("shaper", 3), ("population", 3), ("mixed", 3), ("anchors", 2)]
)
@pytest.mark.parametrize(("base", "steps"), [("tictactoe", 40), ("paper/tictactoe", 150)])
def test_the_papers_ablations_have_distinct_cells_at_either_scale(name, count, base, steps):
    _, cells = grid(f"ablation/{name}", [f"extends={base}"], 1)
    assert len({json.dumps(cell.resolved.data) for cell in cells}) == count
    assert {cell.resolved.config.train.steps for cell in cells} == {steps}


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["shaper=single,cumulativ"], "Did you mean 'cumulative'"),
        (["shaper=single,single"], "same value twice"),
        (["shaper="], "one or more values"),
        (["seed=1,2"], "--seeds"),
        (["--seeds", "0"], "at least 1"),
        (
            [f"train.{key}={','.join(map(str, range(1, 99)))}" for key in ("steps", "groups")],
            "2,000",
        ),
    ],
)
def test_a_mistake_in_any_cell_stops_the_ablation_before_it_starts(
    mage, tmp_path, arguments, message
):
    result = mage("ablate", "quickstart", *arguments)
    assert (result.status, message in result.err, list(tmp_path.iterdir())) == (2, True, [])


def test_a_failed_cell_is_survived_and_only_it_is_run_again(mage, plugin, tmp_path):
    command = ("ablate", *QUICK, plugin(FRAGILE), "engine=fragile,random", "--seeds=2", "--out=a")
    (tmp_path / "break").touch()
    first = mage(*command)
    assert (first.status, first.err.count("killed by signal 9")) == (1, 2)
    assert [line.split()[:3] for line in first.out.splitlines()[2:]][0] == ["fragile", "0", "2"]  # noqa: RUF015
    (tmp_path / "break").unlink()
    logs = {log: log.stat().st_mtime_ns for log in tmp_path.glob("a/cells/*random/*.log")}
    second = mage(*command, "--jobs=2")
    assert (second.status, "to_do=2" in second.err, len(logs)) == (0, True, 2)
    assert logs == {log: log.stat().st_mtime_ns for log in logs}
    assert "eval.tasks was 20 and is now 21" in mage(*command, "eval.tasks=21").err

    # With two seeds, Student's interval is 12.71 times half their distance on either side.
    a, b = (
        mage_core.evaluate(QUICK[0], [*QUICK[1:], f"seed={seed}"]).attempts[-1].reward
        for seed in (0, 1)
    )
    figure = json.loads((tmp_path / "a/cells.json").read_text())[1]["figures"]["last reward"]
    mean, margin = (a + b) / 2, 12.706 * abs(a - b) / 2
    assert [figure["mean"], *figure["interval"]] == pytest.approx(
        [mean, mean - margin, mean + margin], abs=1e-3
    )


@pytest.mark.slow
def test_cells_also_start_where_processes_are_not_forked(tmp_path):
    commands = [(["config", name], str(tmp_path / name)) for name in ("quickstart", "absent")]
    script = "from mage_core.ablation import launcher as l; l._prepare = lambda _: 'spawn'"
    command = [sys.executable, "-c", f"{script}; l.main(1, False)"]
    done = subprocess.run(command, input=json.dumps(commands), capture_output=True, text=True)
    assert done.stdout == "0 0\n1 2\n"
    assert "unknown recipe" in (tmp_path / "absent").read_text()


@pytest.mark.slow
def test_methods_that_train_are_trained_and_the_others_evaluated(short, tmp_path):
    options = ("quickstart", [*short, "method=gigpo,react"])
    found = mage_core.ablate(*options, seeds=1, out=tmp_path)
    assert [len(cell.evaluations) for cell in found.cells] == [1, 1]
    assert [path.parts[-3] for path in tmp_path.glob("cells/*/*/model")] == ["method=gigpo"]
    assert mage_core.ablate(*options, seeds=1, out=tmp_path) == found
    assert "Paired differences" in (tmp_path / "report.html").read_text()
