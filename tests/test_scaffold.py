import importlib.metadata
import re
import shlex
import subprocess
import sys
import tomllib

import pytest

from mage_core.scaffold.package import USES

LONGEST = {"opponent": 15, "environment": 40}


@pytest.fixture
def install(monkeypatch, tmp_path):
    """Does what an editable install does: adds the entry point, and the folder to the path."""

    def add(folder):
        project = tomllib.loads((folder / "pyproject.toml").read_text())["project"]
        ((name, module),) = project["entry-points"]["mage"].items()
        info = folder / f"{module}-{project['version']}.dist-info"
        info.mkdir()
        (info / "METADATA").write_text(f"Name: {project['name']}\nVersion: {project['version']}\n")
        (info / "entry_points.txt").write_text(f"[mage]\n{name} = {module}\n")
        monkeypatch.syspath_prepend(folder)
        assert importlib.metadata.version(project["name"])

    return add


@pytest.mark.parametrize("kind", USES)
def test_a_new_package_passes_its_test_and_can_be_named(mage, install, short, tmp_path, kind):
    printed = mage("new", kind, f"my-{kind}").out
    folder = tmp_path / f"mage-plugin-my-{kind}"
    source = (folder / f"mage_plugin_my_{kind}/__init__.py").read_text()
    assert len(source.splitlines()) <= LONGEST.get(kind, 70)
    install(folder)
    (test,) = folder.glob("tests/*.py")
    exec(f"{test.read_text()}\ntest_it_keeps_its_promises()", {})
    assert f"my-{kind}  (mage-plugin-my-{kind} 0.1.0)" in mage("plugins").out
    result = mage(*shlex.split(printed.splitlines()[-1])[1:], *short)
    assert (result.status, "By attempt" in result.out) == (0, True), result.err


def test_its_test_runs_before_it_is_installed(mage, tmp_path):
    mage("new", "shaper", "meta-episode")
    command = [sys.executable, "-m", "pytest", "-p", "no:xdist", "mage-plugin-meta-episode"]
    assert "1 passed" in subprocess.run(command, capture_output=True, text=True).stdout


@pytest.mark.parametrize(
    ("kind", "name", "message"),
    [
        ("oponent", "x", "Did you mean 'opponent'"),
        ("opponent", "../x", "can't name a plugin"),
        ("opponent", "mcts", "already provides"),
        ("opponent", "kuhn", "would replace it"),
        ("opponent", "here", "already exists"),
    ],
)
def test_a_bad_name_is_refused(mage, tmp_path, kind, name, message):
    (tmp_path / "mage-plugin-here").mkdir()
    result = mage("new", kind, name)
    assert (result.status, bool(re.search(message, result.err))) == (2, True)
    assert [path.name for path in tmp_path.rglob("*")] == ["mage-plugin-here"]
