"""What import-linter can't see: the names that plugins import, and what they declare."""

import ast
import importlib
import tomllib
from pathlib import Path

import pytest

PLUGINS = sorted(Path(__file__).parents[1].glob("plugins/mage-plugin-*"))


@pytest.mark.parametrize("plugin", PLUGINS, ids=lambda path: path.name)
def test_a_plugin_imports_only_public_names_of_packages_that_it_declares(plugin):
    project = tomllib.loads((plugin / "pyproject.toml").read_text())["project"]
    declared = {each.partition("==")[0].replace("-", "_") for each in project["dependencies"]}
    own = plugin.name.replace("-", "_")
    imports = [
        node
        for path in (plugin / own).rglob("*.py")
        for node in ast.walk(ast.parse(path.read_text("utf-8")))
        if isinstance(node, ast.ImportFrom) and node.module.startswith("mage_")
    ]
    assert imports
    for node in imports:
        if (package := node.module.partition(".")[0]) != own:
            assert package in declared
            public = importlib.import_module(node.module).__all__
            assert {alias.name for alias in node.names} <= set(public)
