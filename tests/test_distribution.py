"""The packages, as someone outside the checkout gets them. `nox -s packages` runs this."""

import json
import subprocess
import sys
import tarfile
import zipfile
from pathlib import Path

import pytest

pytestmark = pytest.mark.packages

ROOT = Path(__file__).parents[1]
SOURCES = [ROOT / "mage_core", *ROOT.glob("plugins/*/mage_plugin_*")]
STEP = "model.path=tiny train.steps=1 train.groups=1 eval.tasks=2 environment.max_turns=2"


def run(*command, cwd=ROOT):
    done = subprocess.run(command, cwd=cwd, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


@pytest.fixture(scope="module")
def dist(tmp_path_factory):
    folder = tmp_path_factory.mktemp("dist")
    run(ROOT / ".uv/bin/uv", "build", "--all-packages", "--out-dir", folder)
    return folder


@pytest.fixture(scope="module")
def scripts(tmp_path_factory):
    """Of an empty environment."""
    folder = tmp_path_factory.mktemp("environment")
    run(sys.executable, "-m", "venv", folder)
    return folder / "bin"


def installed(scripts):
    return {each["name"] for each in json.loads(run(scripts / "pip", "list", "--format=json"))}


@pytest.mark.parametrize("source", SOURCES, ids=lambda path: path.name)
def test_a_wheel_and_an_sdist_hold_all_of_a_package(dist, source):
    wanted = {f"{source.name}/{name}" for name in run("git", "ls-files", cwd=source).split()}
    (wheel,), (sdist,) = (dist.glob(f"{source.name}-*{end}") for end in (".whl", ".tar.gz"))
    assert f"{source.name}/py.typed" in wanted <= set(zipfile.ZipFile(wheel).namelist())
    with tarfile.open(sdist) as archive:
        assert wanted <= {name.partition("/")[2] for name in archive.getnames()}


def test_wheels_bring_only_what_they_need_and_train(dist, scripts, tmp_path):
    wanted = [f"mage-plugin-{name}==0.1.0+mage" for name in ("sokoban", "grpo")]
    run(scripts / "pip", "install", "--no-compile", "--find-links", dist, *wanted, cwd=tmp_path)
    names = installed(scripts)
    assert {name for name in names if "mage" in name} == {
        "mage-core",
        "mage-plugin-sokoban",
        "mage-plugin-grpo",
    }
    assert not names & {"open_spiel", "vllm", "openai", "wandb", "textworld", "pytest"}
    assert "The run is in" in run(scripts / "mage", "train", "sokoban", *STEP.split(), cwd=tmp_path)


def test_an_install_from_git_trains_and_takes_a_new_plugin(scripts, tmp_path):
    ours = [name for name in installed(scripts) if name.startswith("mage")]
    run(scripts / "pip", "uninstall", "--yes", "mage-core", *ours)
    url = f"git+{ROOT.as_uri()}"
    plugins = [f"{url}#subdirectory=plugins/mage-plugin-{name}" for name in ("sokoban", "grpo")]
    run(scripts / "pip", "install", "--no-compile", url, *plugins, cwd=tmp_path)
    run(scripts / "mage", "new", "shaper", "mine", cwd=tmp_path)
    run(scripts / "pip", "install", "-e", "./mage-plugin-mine[test]", cwd=tmp_path)
    assert "1 passed" in run(scripts / "pytest", "mage-plugin-mine", cwd=tmp_path)
    assert "mage-plugin-mine 0.1.0" in run(scripts / "mage", "plugins", "mine", cwd=tmp_path)
    trained = run(scripts / "mage", "train", "sokoban", "shaper=mine", *STEP.split(), cwd=tmp_path)
    assert "The run is in" in trained
